#include "report/junit.hpp"

#include <fmt/core.h>

#include <map>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "base/encoding.hpp"
#include "catalog/stage.hpp"
#include "record/gpu_notes.hpp"
#include "report/case_rows.hpp"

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

void add_case(pugi::xml_node suite, const std::string& stage, const std::string& name, const CaseRow& row) {
  const CaseResult& result = row.result;
  const Attempt* attempt = row.test != nullptr ? row.test->representative_attempt() : nullptr;
  pugi::xml_node node = suite.append_child("testcase");
  set(node, "name", name);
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
  const std::string note = row.test != nullptr ? set_aside_note(*row.test) : "";
  if (!note.empty()) {
    add_property(properties, "set_aside", note);
  }
  for (const auto& [key, value] : result.properties) {
    const bool is_taken = key == "outcome" || key == "source" || key == "log" || key == "set_aside";
    add_property(properties, is_taken ? "test." + key : key, value);
  }
  const std::string tail = needs_attention(result.outcome) ? printable(result.output) : "";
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

// Some readers keep only one test case of each name. A case that several entries hold is therefore named with
// its entry, and any name that still repeats gets a number.
std::vector<std::string> distinct_names(const std::vector<CaseRow>& rows) {
  std::map<std::string, size_t> uses;
  for (const CaseRow& row : rows) {
    ++uses[row.result.id];
  }
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const CaseRow& row : rows) {
    const std::string& id = row.result.id;
    const std::string wanted = printable_line(row.is_inner && uses[id] > 1 && id != row.test->id
                                                  ? fmt::format("{} (in {})", id, row.test->id)
                                                  : id);
    std::string& name = names.emplace_back(wanted);
    for (int number = 2; !taken.insert(name).second; ++number) {
      name = fmt::format("{} #{}", wanted, number);
    }
  }
  return names;
}

void set_counts(pugi::xml_node node) {
  for (const auto& [name, path] : {std::pair{"tests", ".//testcase"},
                                   {"failures", ".//testcase/failure"},
                                   {"errors", ".//testcase/error"},
                                   {"skipped", ".//testcase/skipped"}}) {
    node.append_attribute(name) = node.select_nodes(path).size();
  }
}

// The name of a stage that took any GPU, as under --any-gpu, does not tell where its tests ran.
void add_devices(pugi::xml_node suite, const RunRecord& run, const StageRecord& stage) {
  if (stage.header.gpu != k_any_gpu && run.retired_gpus.empty()) {
    return;
  }
  const pugi::xml_node properties = suite.append_child("properties");
  for (const RetiredGpu& gpu : run.retired_gpus) {
    add_property(properties, "retired_gpu", describe(gpu));
  }
  if (stage.header.gpu != k_any_gpu) {
    return;
  }
  add_property(properties, "gpu", k_any_gpu);
  std::set<std::string> devices;
  for (const TestRecord& test : stage.tests) {
    devices.insert(run.gpu_of(stage, test));
  }
  devices.erase(k_any_gpu);
  for (const std::string& device : devices) {
    add_property(properties, "device", device);
  }
}

void add_suite(pugi::xml_node root, const RunRecord& run, const StageRecord& stage) {
  const pugi::xml_node suite = root.append_child("testsuite");
  set(suite, "name", stage.header.name);
  add_devices(suite, run, stage);
  const std::vector<CaseRow> rows = case_rows(run, stage);
  const std::vector<std::string> names = distinct_names(rows);
  for (size_t i = 0; i < rows.size(); ++i) {
    add_case(suite, stage.header.name, names[i], rows[i]);
  }
  Seconds total{};
  for (const TestRecord& test : stage.tests) {
    total += test.duration();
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
