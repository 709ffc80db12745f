#include "report/junit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "base/encoding.hpp"
#include "report/failures.hpp"

namespace proctor {
namespace {

void set(pugi::xml_node node, const char* name, std::string_view text) {
  node.append_attribute(name) = printable_line(text).c_str();
}

void set_time(pugi::xml_node node, Seconds duration) {
  set(node, "time", fmt::format("{:.3f}", duration.count()));
}

void add_property(pugi::xml_node properties, std::string_view name, std::string_view value) {
  const pugi::xml_node property = properties.append_child("property");
  set(property, "name", name);
  set(property, "value", value);
}

const char* element_for(Outcome outcome) {
  if (!is_acceptable(outcome)) {
    return is_failure(outcome) ? "failure" : "error";
  }
  return outcome == Outcome::waived || outcome == Outcome::skipped || outcome == Outcome::xfailed ||
                 outcome == Outcome::unstable
             ? "skipped"
             : nullptr;
}

void add_case(pugi::xml_node suite, const std::string& stage, const CaseResult& result,
              const Attempt* attempt) {
  pugi::xml_node node = suite.append_child("testcase");
  set(node, "name", result.id);
  set(node, "classname", stage);
  set_time(node, result.duration);
  const pugi::xml_node properties = node.append_child("properties");
  add_property(properties, "outcome", to_string(result.outcome));
  if (result.outcome == Outcome::reused) {
    add_property(properties, "source", result.reason);
  }
  if (attempt != nullptr) {
    add_property(properties, "log", attempt->log);
  }
  const std::string tail =
      attempt != nullptr && needs_attention(result.outcome) ? printable(attempt->tail) : "";
  if (const char* element = element_for(result.outcome)) {
    const pugi::xml_node detail = node.append_child(element);
    set(detail, "message",
        fmt::format("{}{}{}", to_string(result.outcome), result.reason.empty() ? "" : ": ", result.reason));
    if (!is_acceptable(result.outcome)) {
      set(detail, "type", to_string(result.outcome));
      detail.text() = tail.c_str();
    }
  }
  if (!tail.empty()) {
    node.append_child("system-out").text() = tail.c_str();
  }
}

void add_test(pugi::xml_node suite, const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  const TestResult& result = test.result;
  const Attempt* attempt = test.representative_attempt();
  const auto cases = test.cases(run.header.repeat > 0);
  // An entry is reported as its cases, but only if they show its outcome. A waiver or a missed floor can give
  // the entry another outcome, and the entry then gets a test case of its own.
  const bool by_case = has_inner_cases(test, cases) && !result.waiver;
  for (size_t i = 0; by_case && i < cases.size(); ++i) {
    add_case(suite, stage.header.name, cases[i], attempt);
  }
  const bool cases_show_outcome =
      by_case && (is_acceptable(result.outcome) ||
                  std::ranges::find(cases, result.outcome, &CaseResult::outcome) != cases.end());
  if (!cases_show_outcome) {
    const bool repeated = run.header.repeat > 0 && test.attempts.size() > 1;
    add_case(suite, stage.header.name,
             {test.id, result.outcome, test.duration(),
              repeated ? repeat_tally(test) + "; " + result.reason : result.reason},
             attempt);
  }
}

void set_counts(pugi::xml_node node) {
  for (const auto& [name, path] : {std::pair{"tests", ".//testcase"},
                                   {"failures", ".//testcase/failure"},
                                   {"errors", ".//testcase/error"},
                                   {"skipped", ".//testcase/skipped"}}) {
    node.append_attribute(name) = node.select_nodes(path).size();
  }
}

void add_suite(pugi::xml_node root, const RunRecord& run, const StageRecord& stage) {
  const pugi::xml_node suite = root.append_child("testsuite");
  set(suite, "name", stage.header.name);
  Seconds total{};
  for (const TestRecord& test : stage.tests) {
    add_test(suite, run, stage, test);
    total += test.duration();
  }
  // A stage can fall short of passing although no test failed, for example if it is disabled, or if it is a
  // GPU stage whose tests were all skipped. A test case for the stage itself reports that.
  if (stage.verdict != Verdict::passed && !suite.select_node("testcase/failure | testcase/error")) {
    add_case(suite, stage.header.name,
             {stage.header.name, stage.header.gates ? Outcome::not_run : Outcome::skipped, {}, stage.reason},
             nullptr);
  }
  set_counts(suite);
  set_time(suite, total);
}

}  // namespace

std::string junit_xml(const RunRecord& run) {
  pugi::xml_document document;
  const pugi::xml_node root = document.append_child("testsuites");
  set(root, "name", fmt::format("{} run {}", run.header.project, run.header.id));
  for (const StageRecord& stage : run.stages) {
    add_suite(root, run, stage);
  }
  set_counts(root);
  set_time(root, run.end.duration);
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace proctor
