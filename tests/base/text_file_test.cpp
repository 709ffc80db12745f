#include "base/text_file.hpp"

#include "base/encoding.hpp"
#include "support/catch.hpp"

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

}  // namespace
}  // namespace proctor::testing
