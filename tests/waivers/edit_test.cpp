#include "waivers/edit.hpp"

#include "base/encoding.hpp"
#include "support/project.hpp"
#include "support/property.hpp"
#include "waivers/order.hpp"

namespace proctor::testing {
namespace {

std::string one_of(const Names& choices) {
  return choices[static_cast<size_t>(any_int(0, static_cast<int>(choices.size()) - 1))];
}

std::string with_line(const std::string& bytes, const std::string& line) {
  TextFile file = TextFile::parse(bytes).value();
  insert_waivers(file, {parse_waiver(line).value().value()});
  return file.bytes();
}

// Generates a waive file in any encoding, with comments, blank lines, mixed line ends and bytes that are not
// UTF-8.
std::string any_waive_file() {
  const std::string encoding = one_of({"UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE"});
  Names texts(static_cast<size_t>(any_int(0, 8)));
  for (std::string& text : texts) {
    text = one_of({"", "  ", "# note", encoding == "UTF-8" ? "# caf\xE9" : "# caf\xC3\xA9", "a SKIP (1)",
                   "k\tXFAIL  ", "full:H100/m SKIP (2) # x", "z UNSTABLE"});
  }
  if (any_int(0, 1) == 1) {
    std::ranges::sort(texts);
  }
  std::string bytes = encoding != "UTF-8" || any_int(0, 1) == 1 ? "\xEF\xBB\xBF" : "";
  for (const std::string& text : texts) {
    bytes += text + (&text == &texts.back() && any_int(0, 1) == 1 ? "" : one_of({"\n", "\r\n", "\r"}));
  }
  return encoding == "UTF-8" ? bytes : recode(bytes, "UTF-8", encoding.c_str()).value();
}

TEST_CASE("adding a waiver and removing it restores every byte") {
  check_property(2000, [] {
    const std::string original = any_waive_file();
    const std::string test = one_of({"0", "b", "n", "zz"});
    const Waivers before = waivers_in(TextFile::parse(original).value(), "");
    TextFile file = TextFile::parse(with_line(original, test + " SKIP (new)")).value();
    const Waivers after = waivers_in(file, "");
    RC_ASSERT(after.all().size() == before.all().size() + 1);
    RC_ASSERT(orders_of(before.all()).empty() || !orders_of(after.all()).empty());
    erase_waivers(file, after.naming(test));
    RC_ASSERT(file.bytes() == original);
  });
}

TEST_CASE("a new line keeps the file's order and its comments' places") {
  CHECK(with_line("# head\nb SKIP\n# about d\nd SKIP\n", "c SKIP") ==
        "# head\nb SKIP\nc SKIP\n# about d\nd SKIP\n");
  CHECK(with_line("# head\nb SKIP\n", "a SKIP") == "# head\na SKIP\nb SKIP\n");
  CHECK(with_line("# head\n\n# about b\nb SKIP\n", "a SKIP") == "# head\n\na SKIP\n# about b\nb SKIP\n");
  CHECK(with_line("a SKIP\nC SKIP\n", "b SKIP") == "a SKIP\nb SKIP\nC SKIP\n");
  CHECK(with_line("z SKIP\r\na SKIP", "m SKIP") == "z SKIP\r\na SKIP\r\nm SKIP");
}

TEST_CASE("a scoped line goes below an unscoped one that would override it") {
  CHECK(with_line("t SKIP\nu SKIP\n", "full:H100/t XFAIL") == "t SKIP\nfull:H100/t XFAIL\nu SKIP\n");
  CHECK(with_line("t SKIP\nfull:H100/t XFAIL\nu SKIP\n", "s SKIP") ==
        "s SKIP\nt SKIP\nfull:H100/t XFAIL\nu SKIP\n");
}

}  // namespace
}  // namespace proctor::testing
