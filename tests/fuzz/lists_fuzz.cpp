// Test lists in both forms, their entries and markers, and the words of a command or pytest entry.
// Links: plan

#include <algorithm>

#include "base/shell_syntax.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "catalog/test_list.hpp"
#include "catalog/yaml_text.hpp"
#include "catalog/yaml_tree.hpp"
#include "fuzz/harness.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor::fuzz {
namespace {

void check_marked_line(std::string_view line, LineKind kind) {
  const auto parsed = parse_marked_line(line, kind);
  if (!parsed) {
    PROPERTY(!parsed.error().message.empty());
    return;
  }
  PROPERTY(trim(line).starts_with(parsed->written));
  PROPERTY(replace_all(parsed->written, "\\", "").starts_with(replace_all(parsed->name, "\\", "")));
  PROPERTY(trim(line).ends_with(parsed->comment));
  PROPERTY(parsed->marker || parsed->reason.empty());
  PROPERTY(!parsed->timeout || *parsed->timeout > Seconds(0));

  // `proctor list` prints entries as they were written, and its output must be a valid list.
  const auto again = parse_marked_line(parsed->written, kind);
  PROPERTY(again && again->name == parsed->name && again->written == parsed->written);
  PROPERTY(again->marker == parsed->marker && again->reason == parsed->reason);
  PROPERTY(again->timeout == parsed->timeout && again->isolated == parsed->isolated);

  const auto bare = parse_marked_line(escape_name(parsed->name), kind);
  PROPERTY(bare && bare->name == parsed->name && !bare->marker && !bare->timeout && !bare->isolated);
}

void check_words(std::string_view text) {
  PROPERTY(split_words(quote_word(text)).value() == std::vector{std::string(text)});
  const auto syntax = find_shell_syntax(text);
  PROPERTY(!syntax || contains(text, *syntax));
  if (const auto words = split_words(text)) {
    PROPERTY(split_words(quote_words(*words)).value() == *words);
    PROPERTY(!find_shell_syntax(quote_words(*words)));
  }
}

void check_pytest_entry(const std::string& text) {
  const auto entry = parse_pytest_entry(text);
  if (!entry) {
    return;
  }
  PROPERTY(!entry->targets.empty());
  std::vector<std::string> words = entry->option_words();
  for (const std::string& target : entry->targets) {
    PROPERTY(target.starts_with(target_path(target)));
    words.push_back(target);
  }
  // These words are pytest's command line, so they must mean there what the entry meant.
  const auto again = parse_pytest_entry(quote_words(words));
  PROPERTY(again && again->targets == entry->targets && again->options == entry->options);
  PROPERTY(again->keywords == entry->keywords && again->marks == entry->marks);
}

void check_list(const TestList& list, const Source& source) {
  PROPERTY(lies_in(list.where, source));
  for (const Block& block : list.blocks) {
    PROPERTY(lies_in(source.at(block.line), source));
    for (const Clause& clause : block.clauses) {
      PROPERTY(lies_in(source.at(clause.line), source) && to_string(clause).starts_with(clause.fact));
    }
    for (const Entry& entry : block.entries) {
      PROPERTY(lies_in(source.at(entry.line), source));
      PROPERTY(!entry.id.empty() && entry.written.starts_with(entry.id));
      // A NUL would cut the test's arguments short, and a line end would split the entry in `proctor list`.
      PROPERTY(entry.written.find_first_of(std::string_view("\0\r\n", 3)) == std::string::npos);
    }
  }
}

// A line must mean the same when it is quoted and put into a YAML list.
void check_as_yaml_entry(std::string_view line) {
  const auto parsed = parse_marked_line(line, LineKind::yaml_entry);
  if (!parsed || parsed->name.empty()) {
    return;
  }
  Diagnostics diagnostics;
  const auto lists = parse_yaml_lists(
      {"list", "version: 0.0.1\nl:\n- condition: {}\n  tests:\n  - " + yaml_scalar(line) + "\n"},
      diagnostics);
  PROPERTY(diagnostics.all().empty());
  PROPERTY(lists.at(0).blocks.at(0).entries.at(0).written == parsed->written);
}

// An accepted file must have been read to its end, so appending a second document must cause an error.
void check_read_to_the_end(const Source& source) {
  Diagnostics diagnostics;
  const auto longer = parse_yaml({source.name, source.text + "\n--- last\n"}, diagnostics);
  PROPERTY(!longer || longer->root->text.ends_with("last"));
}

void check_lists(std::string_view bytes) {
  const auto source = as_source(bytes);
  if (!source) {
    return;
  }
  Diagnostics diagnostics;
  check_list(parse_text_list(*source, "list", diagnostics), *source);
  for (const TestList& list : parse_yaml_lists(*source, diagnostics)) {
    check_list(list, *source);
  }
  check_places(diagnostics, *source);
  check_read_to_the_end(*source);

  // Checking the first line is enough, because the fuzzer's mutations bring every line to the top.
  const std::string_view line = split(source->text, '\n').front();
  for (const LineKind kind : {LineKind::yaml_entry, LineKind::text_entry, LineKind::waiver}) {
    check_marked_line(line, kind);
  }
  check_words(line);
  check_pytest_entry(std::string(line));
  check_as_yaml_entry(line);
}

const Target k_lists("lists", check_lists);

}  // namespace
}  // namespace proctor::fuzz
