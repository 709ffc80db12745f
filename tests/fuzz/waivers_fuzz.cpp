// Waive files: their encodings and lines, and writing, editing and merging them.
// The input's sections are three files: the base, ours and theirs.
// Links: check

#include <algorithm>
#include <set>

#include "base/date.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "catalog/waiver_text.hpp"
#include "fuzz/harness.hpp"
#include "waivers/diff.hpp"
#include "waivers/edit.hpp"
#include "waivers/filter.hpp"
#include "waivers/merge.hpp"

namespace proctor::fuzz {
namespace {

// Saving an edited file and parsing it again must give the same content.
TextFile saved_and_read(const TextFile& file) {
  const auto read = TextFile::parse(file.bytes());
  PROPERTY(read && read->text() == file.text());
  return *read;
}

std::optional<TextFile> read_text_file(std::string_view bytes) {
  const std::string shown = printable(bytes);
  PROPERTY(printable(shown) == shown);
  const auto text = decode_text(bytes);
  auto file = TextFile::parse(bytes);
  PROPERTY(text.has_value() == file.has_value());
  if (!file) {
    return std::nullopt;
  }
  PROPERTY(file->bytes() == bytes);
  PROPERTY(file->text() == *text || file->text() == *text + "\n");
  PROPERTY(decode_text(*text).value() == *text && recode(*text, "UTF-8", "UTF-32LE"));
  return std::move(*file);
}

void check_written(const Waiver& waiver) {
  const auto line = format_waiver(waiver);
  if (!line) {
    return;
  }
  const Waivers read = waivers_in(TextFile::parse(*line + "\nnext SKIP\n").value(), "");
  PROPERTY(read.all().size() == 2);
  const Waiver& first = read.all().front();
  PROPERTY(first.scope == waiver.scope && first.test == waiver.test && first.marker == waiver.marker);
  PROPERTY(first.owner == waiver.owner && first.expires == waiver.expires);
  PROPERTY(format_waiver(first).value() == *line);
}

void check_reading(const TextFile& file) {
  const Source source{"input", file.text()};
  Diagnostics diagnostics;
  const Waivers waivers = parse_waivers(source, diagnostics);
  check_places(diagnostics, source);
  for (const Waiver& waiver : waivers.all()) {
    PROPERTY(waiver.line == trim(file.lines().at(static_cast<size_t>(waiver.where.line - 1)).text));
    PROPERTY(!waiver.test.empty() && waiver.line.starts_with(waiver.name()));
    const auto date = parse_date(waiver.expires);
    PROPERTY(!date || format_date(*date) == waiver.expires);
  }
  if (!waivers.all().empty()) {
    const Waiver& first = waivers.all().front();
    PROPERTY(first.reason.empty() || mentions(first, first.reason));
    check_written(first);
  }
}

void check_editing(const TextFile& original, std::string_view reason) {
  const Waivers before = waivers_in(original, "");
  Waiver added{.test = "n.py::test_new", .marker = Marker::xfail, .reason = "r" + std::string(reason)};
  check_written(added);
  if (before.naming(added.test).empty()) {
    added.line = format_waiver(added).value();  // formatting must succeed for every reason
    TextFile file = original;
    insert_waivers(file, {added});
    file = saved_and_read(file);
    const Waivers after = waivers_in(file, "");
    PROPERTY(after.all().size() == before.all().size() + 1);
    erase_waivers(file, after.naming(added.test));
    PROPERTY(file.bytes() == original.bytes());
  }
  if (!before.all().empty()) {
    const Waiver& gone = before.all()[reason.size() % before.all().size()];
    TextFile file = original;
    erase_waivers(file, {&gone});
    auto kept = original.lines();
    kept.erase(kept.begin() + gone.where.line - 1);
    saved_and_read(file);
    PROPERTY(std::ranges::equal(file.lines(), kept, {}, &TextLine::end, &TextLine::end));
    PROPERTY(std::ranges::equal(file.lines(), kept, {}, &TextLine::stored, &TextLine::stored));
  }
}

using WaiversByName = std::map<std::string, std::vector<Waiver>>;

WaiversByName by_name(const TextFile& file) {
  WaiversByName named;
  for (const Waivers waivers = waivers_in(file, ""); const Waiver& waiver : waivers.all()) {
    named[waiver.name()].push_back(waiver);
  }
  return named;
}

void check_merging(const TextFile& base, const TextFile& ours, const TextFile& theirs) {
  PROPERTY(merge_waivers(base, ours, base).file.bytes() == ours.bytes());
  PROPERTY(merge_waivers(base, base, theirs).file.bytes() == theirs.bytes());
  PROPERTY(merge_waivers(base, ours, ours).file.bytes() == ours.bytes());

  const MergedWaivers merged = merge_waivers(base, ours, theirs);
  PROPERTY(merged.origins.size() == merged.file.lines().size());
  for (size_t i = 0; i < merged.origins.size(); ++i) {
    const auto [side, line] = merged.origins[i];
    const TextFile& from = side == MergeSide::ours ? ours : theirs;
    PROPERTY(line == 0 ? !merged.conflicts.empty()
                       : from.lines().at(static_cast<size_t>(line - 1)).text == merged.file.lines()[i].text);
  }

  std::array all{by_name(base), by_name(ours), by_name(theirs), by_name(saved_and_read(merged.file))};
  std::set<std::string> names;
  for (size_t side = 0; side < (merged.conflicts.empty() ? all.size() : 3); ++side) {
    std::ranges::for_each(all[side], [&](const auto& pair) { names.insert(pair.first); });
  }
  auto& [old, our, their, result] = all;
  for (const std::string& name : names) {
    const auto agree = [&](WaiversByName& a, WaiversByName& b) {
      return std::ranges::equal(a[name], b[name], equal_but_for_spacing);
    };
    const bool clash = !agree(our, old) && !agree(their, old) && !agree(our, their);
    PROPERTY(std::ranges::count(merged.conflicts, name, &WaiverConflict::name) == (clash ? 1 : 0));
    PROPERTY(!merged.conflicts.empty() || agree(result, agree(our, old) ? their : our));
  }
}

void check_waivers(std::string_view bytes) {
  const auto texts = sections<3>(bytes);
  const auto base = read_text_file(texts[0]);
  const auto ours = read_text_file(texts[1]);
  const auto theirs = read_text_file(texts[2]);
  if (base) {
    check_reading(*base);
    check_editing(*base, texts[1]);
  }
  if (base && ours && theirs) {
    check_merging(*base, *ours, *theirs);
  }
}

const Target k_waivers("waivers", check_waivers);

}  // namespace
}  // namespace proctor::fuzz
