#include "agent/frameworks/catch2.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>

#include "agent/frameworks/test_process.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

constexpr int k_catch2_all_skipped_code = 4;
constexpr int k_catch2_failure_code = 42;  // of recent versions; older ones count the failed assertions

// The quotes keep a name from being read as an option, a tag or an exclusion. They do not hide the prefix
// "exclude:", but Catch2 knows that only in lower case, and ignores case when it compares names.
std::string catch2_escaped(const std::string& name) {
  std::string escaped;
  for (const char c : name) {
    escaped += contains("\\,\"", {&c, 1}) ? std::string{'\\', c} : std::string{c};
  }
  return fmt::format("\"{}\"", name.starts_with("exclude:") ? "E" + escaped.substr(1) : escaped);
}

// Catch2 ignores case, and takes a star at either end as a wildcard even when it is escaped.
bool catch2_selects(const std::string& name, const std::string& other) {
  const std::string hidden = replace_all(name, "*", "\n");
  std::string pattern = hidden;
  for (const size_t end : {size_t{0}, pattern.size() - 1}) {
    pattern[end] = pattern[end] == '\n' ? '*' : pattern[end];
  }
  return wildcard_match(pattern, replace_all(other, "*", "\n"), Case::ignored);
}

// The XML reporter holds back what a test writes to std::cout, and loses it in a crash. So a single test gets
// the console reporter, whose totals are then that test's result.
bool suits_catch2_console(const BinarySelection& selection) {
  return selection.names.size() == 1 && std::ranges::none_of(selection.known, [&](const std::string& other) {
           const std::string& name = selection.names.front();
           return other.size() == name.size() && other != name && lower(other) == lower(name);
         });
}

BinaryReport read_catch2_console(const std::string& name, const BinaryEnding& ending) {
  Catch2Output output;
  for (const std::string_view line : lines(ending.report)) {
    output.read(line);
  }
  const Attempt attempt = judge_catch2(ending.status, output, ending.skip_reason);
  return {
      .cases = {{.id = name, .outcome = attempt.outcome, .reason = attempt.reason, .output = ending.report}},
      .complete = !output.totals.empty(),
      .log_text = ending.report};
}

// Indents as the console reporter does, so that no message can be taken for a line with a meaning.
std::string catch2_paragraph(std::string_view heading, std::string_view text) {
  return trim(text).empty() ? "" : fmt::format("{}  {}\n", heading, replace_all(trim(text), "\n", "\n  "));
}

// Writes a test's failures and messages in the console reporter's words, in which key lines are found.
std::string catch2_messages(pugi::xml_node test) {
  std::string text;
  std::string context;
  for (const pugi::xpath_node& found :
       test.select_nodes(".//Info | .//Warning | .//Expression[@success='false'] | .//Failure | "
                         ".//Exception[not(parent::Expression)] | "
                         ".//FatalErrorCondition[not(parent::Expression)]")) {
    const pugi::xml_node node = found.node();
    const std::string_view kind = node.name();
    if (kind == "Info") {
      context += catch2_paragraph("", node.child_value());
      continue;
    }
    if (kind == "Warning") {
      text += catch2_paragraph("warning:\n", node.child_value());
      continue;
    }
    for (const pugi::xpath_node& section : node.select_nodes("ancestor::Section")) {
      text += catch2_paragraph("", section.node().attribute("name").value());
    }
    text +=
        fmt::format("{}:{}: FAILED:\n", node.attribute("filename").value(), node.attribute("line").value());
    if (kind == "Expression") {
      text +=
          fmt::format("  {}( {} )\n", node.attribute("type").value(), trim(node.child_value("Original"))) +
          catch2_paragraph("with expansion:\n", node.child_value("Expanded"));
    }
    const auto inner = [&](const char* name) {
      return kind == name ? node.child_value() : node.child_value(name);
    };
    text += catch2_paragraph("explicitly with message:\n", inner("Failure")) +
            catch2_paragraph("due to unexpected exception with message:\n", inner("Exception")) +
            catch2_paragraph("due to a fatal error condition:\n", inner("FatalErrorCondition")) +
            (context.empty() ? "" : "with message:\n" + context) + "\n";
    context.clear();
  }
  return text;
}

CaseReport read_catch2_case(pugi::xml_node test) {
  const pugi::xml_node result = test.child("OverallResult");
  CaseReport report{
      .id = test.attribute("name").value(),
      .outcome = result.attribute("success").as_bool() ? Outcome::passed : Outcome::failed,
      .duration = Seconds(parse_number(result.attribute("durationInSeconds").value()).value_or(0))};
  for (const char* stream : {"StdOut", "StdErr"}) {
    const std::string_view printed = trim(result.child_value(stream));
    report.output += printed.empty() ? "" : fmt::format("{}\n", printed);
  }
  // The messages of a test that may fail are left out, because they would be taken for the cause.
  if (report.outcome == Outcome::failed || !test.select_node(".//Expression | .//Failure | .//Exception")) {
    report.output += catch2_messages(test);
  }
  if (report.outcome == Outcome::passed && result.attribute("skips").as_int() > 0) {
    const std::string_view reason = trim(test.select_node(".//Skip").node().child_value());
    report.outcome = Outcome::skipped;
    report.reason = reason.empty() ? "the test skipped itself" : lines(reason).front();
  }
  return report;
}

class Catch2Framework final : public BinaryFramework {
 public:
  RunnerKind kind() const override { return {.name = "catch2", .has_cases = true}; }

  std::optional<std::vector<std::string>> list_tests(const Query& query, Listed which) const override {
    // The pattern `*` includes hidden tests. The first option is Catch2 2's, and Catch2 3 refuses it.
    const std::string pattern = which == Listed::all ? "*" : "~[.]";
    Captured listing = query({"--list-test-names-only", pattern});
    if (listing.status && contains(listing.err, "list-test-names-only")) {
      listing = query({"--list-tests", "--verbosity", "quiet", pattern});
    }
    // Catch2 2 exits with the number of names, so any exit code is accepted.
    const bool listed = listing.status && listing.status->signal == 0 && !listing.out.empty();
    return listed ? std::optional(parse_catch2_listing(listing.out)) : std::nullopt;
  }

  // Catch2 3 obeys Bazel's variables.
  std::vector<std::string> selection_variables() const override {
    return {"TESTBRIDGE_TEST_ONLY", "TEST_TOTAL_SHARDS", "TEST_SHARD_INDEX", "TEST_SHARD_STATUS_FILE"};
  }

  std::vector<std::string> arguments(const BinarySelection& selection) const override {
    std::vector<std::string> words;
    for (const std::string& name : selection.names) {
      if (!words.empty()) {
        words.emplace_back(",");
      }
      std::ranges::move(catch2_selection(name, selection.known), std::back_inserter(words));
    }
    if (suits_catch2_console(selection)) {
      words.insert(words.end(), {"--reporter", "console"});
    } else {
      words.insert(words.end(), {"--reporter", "xml", "--durations", "yes"});
    }
    return words;
  }

  std::string report_option() const override { return "--out="; }

  BinaryReport read_report(const BinarySelection& selection, const BinaryEnding& ending) const override {
    return suits_catch2_console(selection) ? read_catch2_console(selection.names.front(), ending)
                                           : read_catch2_xml(ending);
  }

  bool delays_output() const override { return true; }
};

}  // namespace

std::vector<std::string> parse_catch2_listing(std::string_view output) {
  std::vector<std::string> names;
  for (const std::string_view line : lines(output)) {
    const bool quoted = line.starts_with("\"#") && line.ends_with('"');
    if (!trim(line).empty()) {
      names.emplace_back(trim(quoted ? line.substr(1, line.size() - 2) : line));
    }
  }
  return names;
}

std::vector<std::string> catch2_selection(const std::string& name, const std::vector<std::string>& known) {
  std::vector<std::string> words{catch2_escaped(name)};
  if (!name.starts_with('*') && !name.ends_with('*')) {
    return words;
  }
  for (const std::string& other : known) {
    if (catch2_selects(name, other) && !catch2_selects(other, name)) {
      words.push_back("~" + catch2_escaped(other));
    }
  }
  return words;
}

void Catch2Output::read(std::string_view line) {
  constexpr size_t k_shortest_rule = 40;
  const auto is_rule_of = [&](char c) {
    return line.size() >= k_shortest_rule && line.find_first_not_of(c) == std::string_view::npos;
  };
  // Totals count only at the end of the report, and after the rule that closes a test's own text.
  if (!in_test_text && (line.starts_with("All tests passed (") || line.starts_with("test cases: "))) {
    totals = line;
  } else if (!trim(line).empty() && !line.starts_with("assertions: ")) {
    totals.clear();
    in_test_text = is_rule_of('-') || (in_test_text && !is_rule_of('='));
  }
  has_failure = has_failure || line.ends_with(": FAILED:");
}

Attempt judge_catch2(ExitStatus status, const Catch2Output& output, const std::string& skip_reason) {
  const std::string totals = replace_all(output.totals, "failed as expected", "");
  if (totals.empty()) {
    // Catch2 2 exits with the number of failed assertions, which may happen to be 77.
    const bool skipped = status.is(k_skip_code) && !output.has_failure;
    return skipped ? judge_exit(status, skip_reason) : judge_early_exit(status);
  }
  const bool only_skips =
      contains(totals, "skipped") && !contains(totals, "passed") && !contains(totals, "failed");
  if (only_skips && (status.is(0) || status.is(k_catch2_all_skipped_code))) {
    return {.outcome = Outcome::skipped, .reason = "the test skipped itself"};
  }
  if (status.is(0) && !contains(totals, "failed")) {
    return {.outcome = Outcome::passed};
  }
  return {.outcome = Outcome::failed,
          .reason = status.is(0) ? "Catch2 reported a failure" : to_string(status)};
}

BinaryReport read_catch2_xml(const BinaryEnding& ending) {
  constexpr int k_highest_code = 255;
  pugi::xml_document document;
  const bool well_formed = document.load_string(ending.report.c_str());
  const pugi::xml_node totals = document.document_element().child("OverallResults");
  BinaryReport report{.complete = well_formed && totals};
  for (const pugi::xpath_node& found : document.select_nodes("//TestCase")) {
    const pugi::xml_node test = found.node();
    CaseReport one = read_catch2_case(test);
    report.log_text +=
        fmt::format("[proctor] {}: {}\n{}", one.id,
                    test.child("OverallResult") ? to_string(one.outcome) : "did not end", one.output);
    if (test.child("OverallResult")) {
      report.cases.push_back(std::move(one));
      continue;
    }
    report.unfinished = one.id;
    // A skip does not undo an assertion that has failed.
    if (contains(catch2_messages(test), ": FAILED:\n")) {
      report.cases.push_back(std::move(one));
    }
  }
  const ExitStatus status = ending.status;
  const bool has_failed = std::ranges::any_of(report.cases, is_failure, &CaseReport::outcome);
  const bool only_skips = std::ranges::all_of(
      report.cases, [](const CaseReport& one) { return one.outcome == Outcome::skipped; });
  const bool is_explained =
      status.is(0) || (only_skips && status.is(k_catch2_all_skipped_code)) ||
      (has_failed && (status.is(k_catch2_failure_code) || document.select_node("//FatalErrorCondition") ||
                      status.is(std::min(totals.attribute("failures").as_int(), k_highest_code))));
  if (report.complete && !is_explained) {
    report.problem = unexplained_exit(status);
  }
  return report;
}

const Framework& catch2_framework() {
  static const Catch2Framework framework;
  return framework;
}

}  // namespace proctor
