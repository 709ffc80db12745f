#include "evidence/plan_terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/digest.hpp"
#include "base/wildcard.hpp"
#include "catalog/resource_match.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/hardware.hpp"
#include "plan/hardware_names.hpp"
#include "plan/pytest_entry.hpp"
#include "record/regression.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_waiver_of_case = "the waiver of ";

std::string device_name(const Gpu& gpu) {
  return fmt::format("{} sm{} {} MiB", gpu.name, gpu.sm().value_or(0), gpu.memory_mib.value_or(0));
}

std::string hardware_of(const StageDefinition& stage, const Inventory& inventory) {
  std::vector<std::string> words{stage.gpu, stage.arch, fmt::format("{} on {}", stage.gpus, stage.nodes)};
  if (stage.takes_all_gpus()) {
    std::ranges::transform(inventory.gpus, std::back_inserter(words), device_name);
  }
  for (const Gpu& gpu : device_kinds(stage, inventory)) {
    words.push_back(device_name(gpu) + (!gpu.name.empty() && inventory.declared ? " declared" : ""));
  }
  // A fleet's inventory names no GPU.
  if (inventory.declared && inventory.gpus.empty() && stage.gpus > 0) {
    words.emplace_back("declared");
  }
  return term_value(words);
}

// A waiver's reason and place cannot change a result, so only its marker counts.
void add_waivers(Terms& terms, const Catalog& catalog, const StageDefinition& stage, const std::string& shard,
                 const PlannedTest& test, const Gpu& gpu) {
  const auto marker_on_device = [&](const std::optional<AppliedWaiver>& waiver) {
    return term_value({gpu.name, std::string(waiver ? to_string(waiver->marker) : "")});
  };
  if (const auto& waiver = test.waiver_on(gpu)) {
    terms["its waiver"] += marker_on_device(waiver);
  }
  if (!test.runner->kind.has_cases) {
    return;
  }
  const auto target = waiver_target(stage, shard, gpu, catalog.config.project.gpu_types);
  for (const auto& [name, waiver] : case_waivers(catalog.waivers, test.id, test.runner->kind, target)) {
    terms[std::string(k_waiver_of_case) + name] += marker_on_device(waiver);
  }
}

// A pass says only that the metric was within the limit of its time, so it stands for no other limit.
void add_regression_limits(Terms& terms, const Floor& floor,
                           const std::map<std::string, MetricBaselines>& by_device) {
  for (const auto& [device, baselines] : by_device) {
    for (const auto& [metric, baseline] : baselines) {
      const auto limit = regression_limit(floor, {.name = metric.first, .unit = metric.second}, baselines);
      if (limit && wildcard_match(floor.metric, metric.first)) {
        terms["the baseline of " + metric.first] += term_value(
            {device, metric.second, fmt::format("{} {}", limit->worst, limit->better == Better::higher)});
      }
    }
  }
}

void add_floors(Terms& terms, const Catalog& catalog, const StageDefinition& stage, const PlannedTest& test,
                const Gpu& gpu) {
  const ProjectSettings& project = catalog.config.project;
  const auto text = [](const std::optional<double>& limit) { return limit ? fmt::format("{}", *limit) : ""; };
  for (const Floor& floor : project.floors) {
    // On a cluster, a job may report a device whose names the stage's type does not foretell.
    if (wildcard_match(floor.test, test.id)) {
      const bool applies = names_hardware(floor.gpu, hardware_names(stage, project.gpu_types, &gpu));
      terms["the floor for " + floor.metric] +=
          term_value({floor.gpu, text(floor.least), text(floor.most), text(floor.regression_percent),
                      applies ? "applies" : ""});
      add_regression_limits(terms, floor, baselines_of(catalog, stage, test.id));
    }
  }
}

// Only the rules that can change what the test's cases get count, and only by their effect.
void add_resources(Terms& terms, const Catalog& catalog, const StageDefinition& stage,
                   const PlannedTest& test) {
  const bool depends_on_cases = test.has_case_rules || test.is_split_by_suite();
  for (const ResourceRule& rule : resource_rules_of(catalog, stage, test)) {
    const GpuDemand demand = demand_in(stage, rule.demand);
    if (depends_on_cases || (is_unconditional(rule) && demand != GpuDemand{})) {
      terms["its 'resources'"] +=
          term_value({rule.test, rule.marker, rule.resource_group,
                      fmt::format("{} {} {}", demand.gpus.value_or(0), demand.memory_mib.value_or(0),
                                  test.is_split_by_suite() && rule.demand.gpus)});
    }
  }
}

}  // namespace

std::vector<Gpu> device_kinds(const StageDefinition& stage, const Inventory& inventory) {
  std::map<std::string, Gpu> by_name;
  for (const Gpu& gpu : inventory.gpus) {
    if (suits(gpu, stage) || stage.takes_all_gpus()) {
      by_name.emplace(device_name(gpu), gpu);
    }
  }
  std::vector<Gpu> kinds;
  std::ranges::transform(by_name, std::back_inserter(kinds), [](const auto& named) { return named.second; });
  kinds.resize(std::max<size_t>(kinds.size(), 1));
  return kinds;
}

Terms definition_terms(const Config& config, const StageDefinition& stage, const Runner& runner,
                       const Inventory& inventory) {
  Terms terms{
      {"the stage's name", stage.name},
      {"the hardware", hardware_of(stage, inventory)},
      {"the stage's 'tasks'", fmt::format("{} {}", stage.task_count(), stage.tasks == Tasks::leader)},
      {"the stage's 'parallel'", fmt::format("{}", stage.parallel)},
      {"the limit on silence", fmt::format("{}", stage.silence.value_or(Seconds(0)).count())},
      {"the runner's kind", runner.kind.name},
      {"the runner's folder", runner.dir},
      {"the runner's command", term_value(runner.command)},
  };
  for (const auto& [name, value] : stage.env) {
    terms["the stage's variable " + name] = value;
  }
  for (const auto& [name, value] : runner.env) {
    terms["the runner's variable " + name] = value;
  }
  if (runner.isolate == Isolate::entry) {
    terms["the runner's 'isolate'"] = "entry";
  }
  if (config.project.gpu_ids == GpuIds::index && (stage.gpus > 0 || stage.takes_all_gpus())) {
    terms["'gpu_ids'"] = "index";
  }
  if (stage.is_step()) {
    terms["the step's command"] = term_value(stage.step);
  }
  if (stage.outputs) {
    terms["the step's 'outputs'"] = term_value(*stage.outputs);
  }
  if (stage.nodes > 1) {
    terms["the launcher"] = term_value(config.operator_settings.launcher.command);
  }
  if (const auto& sandbox = config.operator_settings.sandbox) {
    terms["the sandbox"] = sandbox->identity;
  }
  return terms;
}

Terms test_terms(const Catalog& catalog, const StageDefinition& stage, const std::string& shard,
                 const PlannedTest& test, const std::vector<Gpu>& devices) {
  // A list's TIMEOUT overrides a test's own marker, which the stage's limit of the same length does not.
  Terms terms{{"its timeout", fmt::format("{} {}", test.timeout.count(), test.has_listed_timeout)}};
  if (test.isolated) {
    terms["its ISOLATION marker"] = "set";
  }
  if (test.split != Split::none) {
    terms["how it is split"] = test.split == Split::by_file ? "by file" : "by case";
  }
  if (test.shard.count > 1) {
    terms["this shard's share of its cases"] = fmt::format("{} of {}", test.shard.index, test.shard.count);
  }
  // A test binary refuses a name if the comment could be the rest of it.
  const RunnerKind& kind = test.runner->kind;
  if (!test.comment.empty() && kind.has_cases && !kind.has_node_ids && !selects_from_suite(kind)) {
    terms["the comment on its line"] = test.comment;
  }
  add_resources(terms, catalog, stage, test);
  for (const Gpu& gpu : devices) {
    add_waivers(terms, catalog, stage, shard, test, gpu);
    add_floors(terms, catalog, stage, test, gpu);
  }
  return terms;
}

std::string imported_files(const std::vector<PlannedTest>& entries) {
  std::set<std::string> paths;
  for (const PlannedTest& entry : entries) {
    for (const std::string& target : parse_pytest_entry(entry.id).value_or(PytestEntry{}).targets) {
      paths.insert(target_path(target));
    }
  }
  return sha256(term_value({paths.begin(), paths.end()}));
}

std::string suite_division(const std::vector<std::vector<PlannedTest>>& shards, const Runner& runner) {
  std::multimap<int, std::string> by_line;
  // Tests that are tied to an entry's tests follow it into its shard, which matters only to a spread entry.
  std::vector<std::string> homes;
  bool has_spread_entry = false;
  for (size_t shard = 0; shard < shards.size(); ++shard) {
    for (const PlannedTest& test : shards[shard]) {
      if (selects_from_suite(test.runner->kind) && test.runner->dir == runner.dir && test.shard.index == 0) {
        by_line.emplace(test.where.line, test.id);
        homes.push_back(fmt::format("{} {}", shard, test.id));
        has_spread_entry = has_spread_entry || test.shard.count > 1;
      }
    }
  }
  std::vector<std::string> words = has_spread_entry ? homes : std::vector<std::string>{};
  std::ranges::transform(by_line, std::back_inserter(words), [](const auto& line) { return line.second; });
  return sha256(term_value(words));
}

std::string tied_entries(const Catalog& catalog, const StageDefinition& stage,
                         const std::vector<std::vector<PlannedTest>>& shards, const Runner& runner,
                         const std::vector<Gpu>& devices, const CtestTies& ties, CtestTies::Reach reach) {
  const auto is_of_untied_case = [&](const auto& term) {
    return term.first.starts_with(k_waiver_of_case) &&
           !ties.is_within(reach, term.first.substr(k_waiver_of_case.size()));
  };
  Terms entries;
  for (size_t shard = 0; shard < shards.size(); ++shard) {
    for (const PlannedTest& test : shards[shard]) {
      if (!selects_from_suite(test.runner->kind) || test.runner->dir != runner.dir ||
          !ties.is_within(reach, test.id)) {
        continue;
      }
      Terms waivers;
      for (const Gpu& gpu : devices) {
        add_waivers(waivers, catalog, stage, stage.stage_name(static_cast<int>(shard)), test, gpu);
      }
      std::erase_if(waivers, is_of_untied_case);
      entries[test.id] += digest_of(waivers);
    }
  }
  return digest_of(entries);
}

}  // namespace proctor
