#include "base/wildcard.hpp"

#include "support/property.hpp"

namespace proctor::testing {
namespace {

bool matches_by_definition(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) {
    return text.empty();
  }
  if (pattern.front() == '*') {
    return matches_by_definition(pattern.substr(1), text) ||
           (!text.empty() && matches_by_definition(pattern, text.substr(1)));
  }
  return !text.empty() && pattern.front() == text.front() &&
         matches_by_definition(pattern.substr(1), text.substr(1));
}

std::string any_text(const std::string& alphabet) {
  return *rc::gen::container<std::string>(static_cast<size_t>(any_int(0, 7)), rc::gen::elementOf(alphabet));
}

}  // namespace

TEST_CASE("only the star is special in a wildcard") {
  CHECK(wildcard_match("t.py::x[a-*]", "t.py::x[a-1]"));
  CHECK_FALSE(wildcard_match("t.py::x[ab]", "t.py::xa"));
  CHECK_FALSE(wildcard_match("a?c", "abc"));
  CHECK_FALSE(wildcard_match("*h100*", "H100"));
  CHECK(wildcard_match("*h100*", "H100", Case::ignored));
}

TEST_CASE("a wildcard agrees with its recursive definition") {
  check_property(3000, [] {
    const std::string pattern = any_text("aab**[?");
    const std::string text = any_text("aab[*");
    RC_ASSERT(wildcard_match(pattern, text) == matches_by_definition(pattern, text));
  });
}

TEST_CASE("a pattern matches whatever its stars are replaced by") {
  check_property(500, [] {
    const std::string pattern = any_text("ab*");
    std::string text;
    for (const char c : pattern) {
      text += c == '*' ? any_text("ab") : std::string(1, c);
    }
    RC_ASSERT(wildcard_match(pattern, text));
  });
}

}  // namespace proctor::testing
