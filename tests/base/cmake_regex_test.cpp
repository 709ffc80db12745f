#include "base/cmake_regex.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

bool cmake_finds(std::string_view expression, const std::string& text) {
  return CmakeRegex::compile(expression).value().found_in(text);
}

}  // namespace

TEST_CASE("CMake's anchors match only at the ends of the text, and its dot matches a newline") {
  CHECK(cmake_finds("^a.b$", "a\nb"));
  CHECK_FALSE(cmake_finds("^b", "a\nb"));
  CHECK_FALSE(cmake_finds("a$", "a\n"));
  CHECK_FALSE(cmake_finds("a\n^b", "a\nb"));
  CHECK(cmake_finds("x|^a", "ab"));
}

TEST_CASE("what other dialects take for syntax is ordinary text to CMake") {
  CHECK(cmake_finds("a{2}", "a{2}"));
  CHECK_FALSE(cmake_finds("a{2}", "aa"));
  CHECK(cmake_finds("\\d\\1", "d1"));
  CHECK(cmake_finds("^[]\\^-]+$", "]\\^-"));
  CHECK_FALSE(cmake_finds("[^a-c]", "abc"));
  CHECK(cmake_finds("[ü]", "ü"));
}

TEST_CASE("an expression that CMake refuses does not compile") {
  for (const char* expression : {"(", "a)", "*a", "a*?", "[a", "[b-a]", "a\\"}) {
    CHECK_FALSE(CmakeRegex::compile(expression));
  }
}

}  // namespace proctor::testing
