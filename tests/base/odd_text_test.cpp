#include "base/encoding.hpp"
#include "base/json_depth.hpp"
#include "base/shell_words.hpp"
#include "base/text_file.hpp"
#include "support/catch.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

std::string without_line(const std::string& bytes, int line) {
  TextFile file = TextFile::parse(bytes).value();
  file.edit({{line, std::nullopt}});
  return file.bytes();
}

TEST_CASE("an edit does not fuse a lone CR with the next line's LF") {
  CHECK(without_line("a\rb\n\nc\n", 2) == "a\r\r\nc\n");
}

TEST_CASE("a file is still read in its encoding when its first line is gone") {
  const std::string wide = recode("a\n\xE2\x82\xAC\n", "UTF-8", "UTF-16LE").value();
  CHECK(decode_text(without_line(wide, 1)).value() == "\xE2\x82\xAC\n");
  CHECK(decode_text(without_line("a\n\xFF\xFE\n", 1)).value() == "\xC3\xBF\xC3\xBE\n");
  CHECK(decode_text(without_line("a\n\xEF\xBB\xBF", 1)).value() == "\n");
}

TEST_CASE("Windows-1252 is read from its first byte to its last") {
  CHECK(decode_text("a\x80\x81\xFF").value() == "a\xE2\x82\xAC\xEF\xBF\xBD\xC3\xBF");
}

TEST_CASE("only an operator that is a word of its own gets a warning") {
  CHECK(shell_operator_warning("a && b"));
  CHECK(!shell_operator_warning("a\\ && b"));
  CHECK(!shell_operator_warning("a '&&' \\; b"));
  CHECK(!shell_operator_warning("sh -c '" + repeated("a && ", 100'000) + "'"));
}

TEST_CASE("brackets in JSON strings are no nesting") {
  CHECK(!where_json_is_too_deep(repeated("[", 64)));
  CHECK(where_json_is_too_deep(repeated("[", 65)) == 64U);
  CHECK(!where_json_is_too_deep(R"(["\")" + repeated("[", 99) + "\"" + repeated(",[]", 99) + "]"));
}

}  // namespace
}  // namespace proctor::testing
