#include "plan/inner_test.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/package_entry.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

PytestEntry parsed_entry(const std::string& id) {
  return parse_pytest_entry(id).value_or(PytestEntry{});
}

// Returns an expression for -k or -m that holds where that of any entry does.
std::string any_filter(const std::vector<const PlannedTest*>& entries, std::string PytestEntry::*filter) {
  std::set<std::string> filters;
  for (const PlannedTest* entry : entries) {
    filters.insert(parsed_entry(entry->id).*filter);
  }
  if (filters.size() == 1 || filters.contains("")) {
    return *filters.begin();
  }
  return "(" + join({filters.begin(), filters.end()}, ") or (") + ")";
}

std::string inner_pytest_entry(const PlannedTest& first, const std::vector<const PlannedTest*>& entries,
                               std::string name) {
  // pytest knows two cases with the same id by one name, without the " #2" that tells them apart.
  if (const size_t number = name.rfind(" #");
      number != std::string::npos && parse_integer(name.substr(number + 2))) {
    name.resize(number);
  }
  PytestEntry inner = parsed_entry(first.id);
  name = package_argument(inner, name).value_or(name);
  inner.keywords = any_filter(entries, &PytestEntry::keywords);
  inner.marks = any_filter(entries, &PytestEntry::marks);
  const auto options = inner.option_words();
  const std::string rest = options.empty() ? "" : " " + quote_words(options);
  const PytestEntry plain = parsed_entry(name + rest);
  const bool reads_back =
      plain.own_arguments.value_or(plain.targets) == std::vector{name} && plain.option_words() == options;
  return (reads_back ? name : quote_word(name)) + rest;
}

void inherit_waivers(const Catalog& catalog, const Stage& stage, const PlannedTest& entry,
                     const std::string& name, PlannedTest& test) {
  const StageDefinition& definition = catalog.definition_of(stage);
  const GpuTypes& types = catalog.config.project.gpu_types;
  const auto names = waiving_names(entry.runner->kind, name);
  // An XFAIL on the entry expects a failure somewhere in it, which says nothing about this part.
  const auto deciding = [&](const std::optional<AppliedWaiver>& of_entry, const WaiverTarget& target) {
    auto waivers = case_waivers(catalog.waivers, entry.id, entry.runner->kind, target);
    std::erase_if(waivers, [&](const auto& waiver) { return std::ranges::count(names, waiver.first) == 0; });
    const auto own = waiver_of_case(waivers, entry.id, name);
    return is_skip(of_entry) || (!own && of_entry && of_entry->marker != Marker::xfail) ? of_entry : own;
  };
  test.waiver = deciding(entry.waiver, waiver_target(definition, stage.name));
  auto lines = catalog.waivers.naming(entry.id);
  for (const std::string& enclosing : names) {
    std::ranges::copy(catalog.waivers.naming(enclosing), std::back_inserter(lines));
  }
  test.device_waivers.clear();
  for (const DeviceScope& scope : device_scopes(lines, definition, types)) {
    const Gpu& device = scope.example();
    test.device_waivers.push_back(
        {scope, deciding(entry.waiver_on(device), waiver_target(definition, stage.name, device, types))});
  }
}

}  // namespace

bool filters_its_cases(const PlannedTest& entry) {
  const PytestEntry parsed = entry.runner->kind.has_node_ids ? parsed_entry(entry.id) : PytestEntry{};
  return !parsed.keywords.empty() || !parsed.marks.empty();
}

bool runs_by_name(const std::string& entry, const std::string& name) {
  const PytestEntry parsed = parsed_entry(entry);
  return !is_package_entry(parsed) || package_argument(parsed, name);
}

std::optional<PlannedTest> test_inside(const Catalog& catalog, const Stage& stage,
                                       const std::vector<const PlannedTest*>& entries,
                                       const std::string& name) {
  std::vector<const PlannedTest*> holders = entries;
  std::erase_if(holders, [&](const PlannedTest* candidate) {
    return candidate->runner->kind.has_node_ids && !runs_by_name(candidate->id, name);
  });
  if (holders.empty()) {
    return std::nullopt;
  }
  // A package finds its test wherever it is installed, whereas `*` takes the name for a path.
  const PlannedTest& entry = *std::ranges::min(holders, {}, [](const PlannedTest* candidate) {
    const PytestEntry parsed = parsed_entry(candidate->id);
    return std::tuple(candidate->always_skipped(), !is_package_entry(parsed), parsed.options.size());
  });
  const RunnerKind& kind = entry.runner->kind;
  PlannedTest test = entry;
  test.id = kind.has_node_ids ? inner_pytest_entry(entry, holders, name) : name;
  test.estimate.reset();
  test.comment.clear();
  test.shard = {};
  test.holder = entry.id;
  inherit_waivers(catalog, stage, entry, name, test);
  return test;
}

}  // namespace proctor
