#include "plan/stage_tests.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/shell_words.hpp"
#include "base/wildcard.hpp"
#include "catalog/resource_match.hpp"
#include "plan/estimates.hpp"
#include "plan/facts.hpp"
#include "plan/hardware.hpp"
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
    test.comment = entry->comment;
    test.timeout = entry->timeout.value_or(definition.timeout);
    test.has_listed_timeout = entry->timeout.has_value();
    test.isolated = test.isolated || entry->isolated;
    test.waiver = entry->marker ? std::optional<AppliedWaiver>({*entry->marker, entry->reason, test.where})
                                : std::nullopt;
  }
  return tests;
}

// A marker in the waive file takes precedence over a marker in the list.
void apply_waivers(const Catalog& catalog, const StageDefinition& definition, const std::string& stage,
                   PlannedTest& test) {
  const GpuTypes& types = catalog.config.project.gpu_types;
  const auto listed = test.waiver;
  const auto deciding = [&](const WaiverTarget& target) {
    const auto waiver = applied(deciding_line(catalog.waivers, test.id, target));
    return waiver ? waiver : listed;
  };
  test.waiver = deciding(waiver_target(definition, stage));
  for (const DeviceScope& scope : device_scopes(catalog.waivers.naming(test.id), definition, types)) {
    test.device_waivers.push_back(
        {scope, deciding(waiver_target(definition, stage, scope.example(), types))});
  }
}

bool has_floor(const PlannedTest& test, const std::vector<Floor>& floors) {
  return std::ranges::any_of(floors, [&](const Floor& floor) { return wildcard_match(floor.test, test.id); });
}

// A floor judges the metrics of one attempt, and the ranks of a multi-node test start together.
Split split_of(const PlannedTest& test, const StageDefinition& definition) {
  if (selects_from_suite(test.runner->kind)) {
    return definition.nodes > 1 ? Split::none : Split::by_case;
  }
  return test.isolated || definition.nodes > 1 || test.has_floor ? Split::none : test.runner->split;
}

void apply_resources(const std::vector<ResourceRule>& all, const StageDefinition& definition,
                     PlannedTest& test) {
  const auto rules = rules_for_entry(all, definition, test.id, *test.runner, test.split != Split::none);
  if (!rules.empty() && is_unconditional(rules.back())) {
    test.demand = demand_in(definition, rules.back().demand);
  }
  test.widest_demand = test.demand;
  for (const ResourceRule& rule : rules) {
    const GpuDemand demand = demand_in(definition, rule.demand);
    test.widest_demand = covering(test.widest_demand, demand);
    test.has_case_rules = test.has_case_rules || demand != test.demand;
  }
}

bool spreads_over_shards(const PlannedTest& test) {
  if (test.split == Split::none) {
    return false;
  }
  if (test.is_split_by_suite()) {
    return test.is_suite() && !test.has_floor;
  }
  const auto targets = parse_pytest_entry(test.id).value_or(PytestEntry{}).targets;
  return std::ranges::any_of(targets, [&](const std::string& target) {
    const std::string path = target_path(target);
    return path != target_path(targets.front()) ||
           (path == target && (test.split == Split::by_case || !path.ends_with(".py")));
  });
}

}  // namespace

const std::optional<AppliedWaiver>& PlannedTest::waiver_on(const Gpu& gpu) const {
  const auto found = std::find_if(device_waivers.rbegin(), device_waivers.rend(),
                                  [&](const DeviceWaiver& on) { return on.scope.covers(gpu); });
  return found == device_waivers.rend() ? waiver : found->waiver;
}

bool PlannedTest::always_skipped() const {
  return is_skip(waiver) &&
         std::ranges::all_of(device_waivers, [](const DeviceWaiver& on) { return is_skip(on.waiver); });
}

bool PlannedTest::may_share_process() const {
  if (!runner->kind.has_node_ids || isolated || runner->isolate == Isolate::entry) {
    return false;
  }
  const auto entry = parse_pytest_entry(id);
  return entry && !entry->own_arguments && entry->options.empty() && entry->keywords.empty() &&
         entry->marks.empty();
}

bool PlannedTest::is_suite() const {
  if (!runner->kind.has_node_ids) {
    return selects_from_suite(runner->kind) && is_open_ctest_entry(id);
  }
  return std::ranges::any_of(
      parse_pytest_entry(id).value_or(PytestEntry{}).targets,
      [](const std::string& target) { return target_path(target) == target && !target.ends_with(".py"); });
}

double gpus_taken(const StageDefinition& stage, const PlannedTest& test) {
  const bool shares = test.demand.memory_mib && test.may_share_gpu() && stage.gpu_type;
  if (const auto memory = shares ? memory_of_type(stage.gpu_type->name) : std::nullopt) {
    return 1.0 /
           static_cast<double>(std::max(shareable_mib(memory->least_mib) / *test.demand.memory_mib, 1LL));
  }
  return test.demand.gpus.value_or(stage.gpus);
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
    test.estimate = estimate_of(catalog.durations, test.id, *test.runner);
    test.has_floor = has_floor(test, catalog.config.project.floors);
    test.split = split_of(test, definition);
    apply_resources(catalog.config.project.resources, definition, test);
    if (definition.shard_count() > 1 && spreads_over_shards(test)) {
      test.shard.count = definition.shard_count();
      test.estimate = test.estimate ? std::optional(*test.estimate / test.shard.count) : std::nullopt;
    } else {
      weights.push_back({test.id, test.estimate});
    }
  }
  const auto assigned = assign_shards(weights, definition.shard_count());
  std::vector<std::vector<PlannedTest>> shards(static_cast<size_t>(definition.shard_count()));
  const auto add = [&](PlannedTest test, int shard) {
    apply_waivers(catalog, definition, definition.stage_name(shard), test);
    shards[static_cast<size_t>(shard)].push_back(std::move(test));
  };
  auto next_assigned = assigned.begin();
  for (PlannedTest& test : tests) {
    if (test.shard.count == 1) {
      add(std::move(test), *next_assigned++);
      continue;
    }
    for (; test.shard.index < test.shard.count; ++test.shard.index) {
      add(test, test.shard.index);
    }
  }
  return shards;
}

}  // namespace proctor
