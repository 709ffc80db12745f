#include "base/shell_words.hpp"

#include "support/project.hpp"
#include "support/property.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("split_words follows the shell's quoting and expands nothing") {
  CHECK(split_words(R"(a  'b c' "d \" \n" e\ f '' $HOME;*)").value() ==
        Names{"a", "b c", R"(d " \n)", "e f", "", "$HOME;*"});
  CHECK_FALSE(split_words("it's"));
}

TEST_CASE("quoted words split back into the same words") {
  check_property(200,
                 [](const Names& words) { RC_ASSERT(split_words(quote_words(words)).value() == words); });
}

TEST_CASE("only an operator that is a word of its own gets a warning") {
  CHECK(shell_operator_warning("a && b"));
  CHECK(!shell_operator_warning("a\\ && b"));
  CHECK(!shell_operator_warning("a '&&' \\; b"));
  CHECK(!shell_operator_warning("sh -c '" + repeated("a && ", 100'000) + "'"));
}

}  // namespace
}  // namespace proctor::testing
