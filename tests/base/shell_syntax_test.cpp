#include "base/shell_syntax.hpp"

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "support/project.hpp"
#include "support/property.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("unquoted operators and substitutions are found, attached to words too") {
  CHECK(find_shell_syntax("a&&b") == "&&");
  CHECK(find_shell_syntax("a; b") == ";");
  CHECK(find_shell_syntax("a 2>log") == ">");
  CHECK(find_shell_syntax("a\\ && b") == "&&");
  CHECK(find_shell_syntax("a `b`") == "`");
  CHECK(find_shell_syntax(R"x(test -n "$(b)")x") == "$(");
  CHECK(find_shell_syntax(R"(test -n "$SET")") == "$SET");
  CHECK(find_shell_syntax("a --in=$DATA/x") == "$DATA");
  CHECK(find_shell_syntax(R"(a "--in=$DATA/x")") == "$DATA");
  CHECK(find_shell_syntax(R"(./a.sh -c "$DATA/x")") == "$DATA");
}

TEST_CASE("quoted text, and a script for another interpreter, are no shell syntax") {
  CHECK(!find_shell_syntax(R"(a '&&' \; "b|c" '$HOME' \$x ^a$ $5 *.py "no $HOME")"));
  CHECK(!find_shell_syntax(R"x(sh -ec  "test $(nproc) = $N")x"));
  CHECK(!find_shell_syntax("sh -c '" + repeated("a && ", 100'000) + "'"));
  check_property(200, [](const Names& words) { RC_ASSERT(!find_shell_syntax(quote_words(words))); });
}

TEST_CASE("a leading assignment needs a shell only where it would be the program") {
  CHECK(contains(check_needs_no_shell("A=1 ./x").error().message, "sh -c 'A=1 ./x'"));
  CHECK(check_needs_no_shell("A=1 ./x", false));
  CHECK(check_needs_no_shell("env A=1 ./x"));
}

TEST_CASE("among separate words, only one that starts with shell syntax needs a shell") {
  for (const char* word : {"&& b", ">log", "$HOME/x"}) {
    CHECK_FALSE(check_needs_no_shell(Names{"a", word}));
  }
  CHECK(check_needs_no_shell(Names{"a", ">=1.2", "b|c", "--format=$x"}));
  CHECK(contains(check_needs_no_shell(Names{"a", "&&", "b"}).error().message, "sh -c 'a && b'"));
  CHECK(check_needs_no_shell(Names{"sh", "-c", "a && b"}));
  CHECK(check_needs_no_shell(Names{"find", ".", "-exec", "ls", "{}", ";"}));
}

}  // namespace
}  // namespace proctor::testing
