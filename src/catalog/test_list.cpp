#include "catalog/test_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/comments.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

using Kind = YamlNode::Kind;

struct BoundName {
  Bound::Kind kind;
  std::string_view name;
};

constexpr std::array<BoundName, 4> k_bound_names{
    {{Bound::Kind::gte, "gte"}, {Bound::Kind::gt, "gt"}, {Bound::Kind::lte, "lte"}, {Bound::Kind::lt, "lt"}}};

void add_entry(Block& block, std::string_view text, LineKind kind, const Location& where,
               Diagnostics& diagnostics, std::string_view yaml_comment = "") {
  auto parsed = parse_marked_line(text, kind);
  if (!parsed) {
    diagnostics.error(where, parsed.error().message);
  } else if (!parsed->name.empty()) {
    block.entries.push_back({std::move(parsed->name), std::move(parsed->written), parsed->timeout,
                             parsed->isolated, parsed->marker, std::move(parsed->reason), where.line,
                             yaml_comment.empty()
                                 ? parsed->comment
                                 : std::string(trim(yaml_comment.substr(yaml_comment.find('#') + 1)))});
  }
}

// True if a text list would not certainly take YAML's comment for one.
bool is_cut_by_comment(const YamlNode& node) {
  if (node.comment.empty()) {
    return false;
  }
  const auto cut = parse_marked_line(node.text, LineKind::yaml_entry);
  const auto whole = parse_marked_line(node.text + " " + node.comment, LineKind::text_entry);
  return cut && (!whole || whole->name.size() > cut->name.size());
}

void read_entry(const YamlValue& item, Block& block, Diagnostics& diagnostics) {
  const YamlNode& node = item.node();
  const std::string_view text = trim(node.text);
  if (node.kind == Kind::mapping && node.fields.size() == 1) {
    const std::string whole = node.fields[0].key + ": " + node.fields[0].value->text;
    item.error(fmt::format("YAML reads this entry as a mapping because of its ': '; put it in quotes: - '{}'",
                           replace_all(trim(whole), "'", "''")));
  } else if (node.kind == Kind::mapping || node.kind == Kind::sequence) {
    item.error("an entry is one line of text; check the indentation, or put the entry in quotes");
  } else if (text.empty()) {
    item.error("an empty entry on or just above this line; name a test after the '-', or delete it");
  } else if (contains(text, "\n") || contains(text, "\r")) {
    item.error("an entry is one line of text; join its lines, or move a longer command into a script");
  } else if (is_cut_by_comment(node)) {
    item.error(
        fmt::format("YAML drops '{}' as a comment; if it belongs to the test, write - '{}', and "
                    "otherwise put a space after the '#'",
                    abridged(node.comment, 60),
                    replace_all(node.text + " " + std::string(trim(node.comment)), "'", "''")));
  } else {
    add_entry(block, text, LineKind::yaml_entry, item.where(), diagnostics, node.comment);
  }
}

// If a line is indented deeper than the entry above it, YAML joins it to that entry. This reports such lines.
void check_joined_lines(const YamlValue& item, const std::vector<std::string_view>& text,
                        Diagnostics& diagnostics) {
  const std::string& entry = item.node().text;
  const auto line = static_cast<size_t>(item.node().line);
  if (!contains(entry, " ") || line >= text.size() || contains(text[line - 1], entry)) {
    return;
  }
  const std::string_view next = trim(text[line]);
  const auto indent = [](std::string_view of) { return of.find_first_not_of(' '); };
  if (next.starts_with("- ") && indent(text[line]) > indent(text[line - 1])) {
    item.error(fmt::format("line {} is indented deeper, so YAML joins it to this entry; align the two '-'",
                           line + 1));
  } else if (const std::string_view own = trim(text[line - 1]);
             own.starts_with("- ") && entry.starts_with(trim(own.substr(2)))) {
    const std::string message = fmt::format(
        "YAML joins line {} to this entry; if it is an entry of its own, give it a '- ', and otherwise put "
        "both on one line",
        line + 1);
    // pytest runs a further target too, but a further command would become an argument and never run.
    const auto first_line = parse_marked_line(own.substr(2), LineKind::yaml_entry);
    const auto whole = parse_marked_line(entry, LineKind::yaml_entry);
    const bool adds_only_markers = first_line && whole && first_line->name == whole->name;
    if (is_pytest_selection(entry) || next.starts_with('-') || adds_only_markers) {
      diagnostics.warning(item.where(), message);
    } else {
      item.error(message);
    }
  }
}

void read_entries(const YamlValue& sequence, const std::vector<std::string_view>& text, Block& block,
                  Diagnostics& diagnostics) {
  const auto items = sequence.items();
  for (size_t i = 0; i < items.size(); ++i) {
    // Only the last entry on a line can continue on the next. Checking the others would read the line again
    // for each.
    if (i + 1 == items.size() || items[i + 1].node().line != items[i].node().line) {
      check_joined_lines(items[i], text, diagnostics);
    }
    read_entry(items[i], block, diagnostics);
  }
}

Clause read_range(const YamlValue& field) {
  Clause clause{.kind = Clause::Kind::range, .fact = field.key(), .line = field.where().line};
  if (field.has_only({"gte", "gt", "lte", "lt"}) && field.node().fields.empty()) {
    field.error(fmt::format("the range '{}' has no bounds; give gte, gt, lte or lt", field.key()));
  }
  for (const BoundName& row : k_bound_names) {
    if (const auto bound = field.find(row.name)) {
      clause.bounds.push_back({row.kind, bound->number().value_or(0)});
    }
  }
  return clause;
}

std::vector<Clause> read_condition(const YamlValue& condition) {
  std::vector<Clause> clauses;
  if (!condition.has_only({"terms", "ranges", "wildcards"})) {
    return clauses;
  }
  for (const YamlValue& section : condition.fields()) {
    if (section.key() == "ranges") {
      for (const YamlValue& field : section.fields()) {
        clauses.push_back(read_range(field));
      }
    } else if (section.key() == "terms" || section.key() == "wildcards") {
      for (const YamlValue& field : section.fields()) {
        clauses.push_back({.kind = section.key() == "terms" ? Clause::Kind::term : Clause::Kind::wildcard,
                           .fact = field.key(),
                           .values = field.texts(),
                           .line = field.where().line});
      }
    }
  }
  return clauses;
}

Block read_block(const YamlValue& value, const std::vector<std::string_view>& text,
                 Diagnostics& diagnostics) {
  Block block{.line = value.where().line};
  if (!value.has_only({"condition", "tests"})) {
    return block;
  }
  if (const auto condition = value.find("condition")) {
    block.clauses = read_condition(*condition);
  } else {
    value.error("this block has no 'condition'; add one ('condition: {}' selects it everywhere)");
  }
  if (const auto tests = value.require("tests")) {
    read_entries(*tests, text, block, diagnostics);
  }
  return block;
}

void read_launch(const YamlValue& parent, std::map<std::string, std::string>& settings) {
  constexpr int k_most_ranks = 1'000'000;
  const auto launch = parent.find("launch");
  if (!launch || !launch->has_only({"mode", "nodes", "world_size", "tasks_per_node", "gpus_per_node"})) {
    return;
  }
  for (const YamlValue& field : launch->fields()) {
    const std::string& text = settings[field.key()] = field.node().text;
    if (field.key() != "mode") {
      field.integer(0, k_most_ranks);
    } else if (text != "mpi" && text != "per_node") {
      field.error(fmt::format("unknown launch mode '{}'{}", text, suggestion(text, {"mpi", "per_node"})));
    }
  }
}

TestList list_named_after_file(const Source& source, Block block) {
  return {std::filesystem::path(source.name).stem().string(), source.at(1), {std::move(block)}};
}

// True if the file is a list of `case:` items. An ordinary list may also be named `tests`, but then the file
// has a version, or the list's items have conditions.
bool has_case_items(const YamlValue& root) {
  const auto* tests = root.node().find("tests");
  return tests != nullptr && root.node().find("version") == nullptr &&
         (tests->value->items.empty() || tests->value->items.front()->find("condition") == nullptr);
}

// Reads the format of TensorRT-LLM's QA lists, which has `case:` items in place of named lists and
// conditions.
TestList read_case_items(const YamlValue& root, const Source& source, Diagnostics& diagnostics) {
  root.has_only({"defaults", "tests"});
  std::map<std::string, std::string> defaults;
  if (const auto value = root.find("defaults"); value && value->has_only({"launch"})) {
    read_launch(*value, defaults);
  }
  const YamlValue tests = *root.find("tests");
  Block block{.line = tests.where().line};
  for (const YamlValue& item : tests.items()) {
    const size_t earlier = block.entries.size();
    auto launch = defaults;
    if (!item.is(Kind::mapping)) {
      item.error("each item of this list is written '- case: ENTRY'");
    } else if (const auto entry = item.require("case"); item.has_only({"case", "launch"}) && entry) {
      read_entry(*entry, block, diagnostics);
      read_launch(item, launch);
    }
    if (block.entries.size() > earlier) {
      block.entries.back().launch = std::move(launch);
    }
  }
  return list_named_after_file(source, std::move(block));
}

}  // namespace

std::string to_string(const Clause& clause) {
  std::vector<std::string> parts = clause.values;
  for (const Bound& bound : clause.bounds) {
    parts.push_back(fmt::format("{} {}", std::ranges::find(k_bound_names, bound.kind, &BoundName::kind)->name,
                                bound.value));
  }
  return clause.fact + ": " + join(parts, ", ");
}

std::vector<TestList> parse_yaml_lists(const Source& source, Diagnostics& diagnostics) {
  std::vector<TestList> lists;
  const auto document = parse_yaml(source, diagnostics);
  if (!document) {
    return lists;
  }
  const YamlValue root(*document, source, diagnostics);
  if (has_case_items(root)) {
    return {read_case_items(root, source, diagnostics)};
  }
  const auto text = lines(source.text);
  if (root.is(Kind::sequence)) {
    Block block{.line = root.where().line};
    read_entries(root, text, block, diagnostics);
    return {list_named_after_file(source, std::move(block))};
  }
  if (const auto version = root.find("version"); version && version->node().text != "0.0.1") {
    version->error(fmt::format("a test list has version 0.0.1, not '{}'", version->node().text));
  } else if (!version && root.is(Kind::mapping)) {
    root.error("a test list needs a version; add 'version: 0.0.1' at the top");
  }
  for (const YamlValue& context : root.fields()) {
    if (context.key() != "version") {
      TestList& list = lists.emplace_back(TestList{context.key(), context.where()});
      for (const YamlValue& block : context.items()) {
        list.blocks.push_back(read_block(block, text, diagnostics));
      }
    }
  }
  return lists;
}

TestList parse_text_list(const Source& source, std::string name, Diagnostics& diagnostics) {
  Block block{.line = 1};
  size_t number = 0;
  for (const std::string_view line : lines(source.text)) {
    add_entry(block, line, LineKind::text_entry, source.at(++number), diagnostics);
  }
  return {std::move(name), source.at(1), {std::move(block)}};
}

}  // namespace proctor
