#include "plan/stage_tests.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/shell_words.hpp"
#include "plan/facts.hpp"
#include "plan/pytest_entry.hpp"
#include "plan/shards.hpp"

namespace proctor {
namespace {

std::vector<PlannedTest> distinct_tests(const TestList& list, const StageDefinition& definition) {
  std::vector<PlannedTest> tests;
  std::unordered_map<std::string_view, size_t> positions;
  for (const Entry* entry : selected_entries(list, stage_facts(definition))) {
    const auto [position, is_new] = positions.emplace(entry->id, tests.size());
    PlannedTest& test = is_new ? tests.emplace_back(PlannedTest{.id = entry->id}) : tests[position->second];
    test.where = {list.where.file, entry->line};
    test.timeout = entry->timeout.value_or(definition.timeout);
    test.isolated = test.isolated || entry->isolated;
    test.waiver = entry->marker ? std::optional<AppliedWaiver>({*entry->marker, entry->reason, test.where})
                                : std::nullopt;
  }
  return tests;
}

// A marker in the waive file takes precedence over a marker in the list.
void apply_waivers(const Waivers& waivers, WaiverTarget target, PlannedTest& test) {
  const auto listed = test.waiver;
  const auto deciding = [&] {
    const auto waiver = applied(deciding_line(waivers, test.id, target));
    return waiver ? waiver : listed;
  };
  test.waiver = deciding();
  if (target.sm) {
    return;
  }
  for (const Waiver* line : waivers.naming(test.id)) {
    target.sm = scope_sm(line->scope);
    if (target.sm) {
      test.device_waivers[*target.sm] = deciding();
    }
  }
}

}  // namespace

const std::optional<AppliedWaiver>& PlannedTest::waiver_on(std::optional<int> sm) const {
  const auto found = sm ? device_waivers.find(*sm) : device_waivers.end();
  return found == device_waivers.end() ? waiver : found->second;
}

bool PlannedTest::always_skipped() const {
  return is_skip(waiver) &&
         std::ranges::all_of(device_waivers, [](const auto& pair) { return is_skip(pair.second); });
}

bool PlannedTest::may_share_process() const {
  if (!runner->kind.has_node_ids || isolated) {
    return false;
  }
  const auto entry = parse_pytest_entry(id);
  return entry && entry->options.empty() && entry->keywords.empty() && entry->marks.empty();
}

std::vector<std::vector<PlannedTest>> tests_by_shard(const Catalog& catalog,
                                                     const StageDefinition& definition) {
  std::vector<PlannedTest> tests;
  if (definition.is_step()) {
    tests.push_back(
        {.id = quote_words(definition.step), .where = definition.where, .timeout = definition.timeout});
  } else if (const auto list = catalog.lists.find(definition.list); list != catalog.lists.end()) {
    tests = distinct_tests(list->second, definition);
  }
  std::vector<WeightedTest> weights;
  weights.reserve(tests.size());
  for (PlannedTest& test : tests) {
    test.runner = &catalog.runner_for(test.id, definition);
    test.estimate = catalog.durations.of(test.id);
    weights.push_back({test.id, test.estimate});
  }
  const auto assigned = assign_shards(weights, definition.shard_count());
  std::vector<std::vector<PlannedTest>> shards(static_cast<size_t>(definition.shard_count()));
  for (size_t i = 0; i < tests.size(); ++i) {
    apply_waivers(catalog.waivers, waiver_target(definition, definition.stage_name(assigned[i])), tests[i]);
    shards[static_cast<size_t>(assigned[i])].push_back(std::move(tests[i]));
  }
  return shards;
}

}  // namespace proctor
