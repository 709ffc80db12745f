#include "catalog/resource_match.hpp"

#include <algorithm>

#include "base/wildcard.hpp"
#include "catalog/stage.hpp"

namespace proctor {
namespace {

// The id of a pytest case starts with the path that its entry names. An entry that is more than one plain
// path, and one that selects from a CTest suite, may hold any case.
bool may_match_case_of(std::string_view pattern, std::string_view entry, const Runner& runner) {
  if (!runner.kind.has_node_ids || entry.starts_with('.') || entry.starts_with('/') ||
      entry.find(' ') != std::string_view::npos) {
    return true;
  }
  const std::string_view start = pattern.substr(0, pattern.find('*'));
  return start.starts_with(entry) || (start != pattern && entry.starts_with(start));
}

}  // namespace

bool names_test(const std::string& pattern, std::string_view id) {
  const size_t end_of_file = id.find("::");
  return wildcard_match(pattern, id) || (end_of_file != std::string_view::npos &&
                                         (wildcard_match(pattern, id.substr(0, end_of_file)) ||
                                          wildcard_match(pattern, id.substr(0, id.find('[', end_of_file)))));
}

bool takes_resource_rules(const StageDefinition& stage) {
  return !stage.is_step() && stage.nodes == 1 && (stage.gpus > 0 || stage.takes_all_gpus());
}

bool may_match(const ResourceRule& rule, const StageDefinition& stage, const std::string& entry,
               const Runner& runner, bool is_split) {
  return (rule.test.empty() || names_test(rule.test, entry) ||
          (is_split && may_match_case_of(rule.test, entry, runner))) &&
         (rule.marker.empty() || runner.kind.has_node_ids) &&
         (rule.resource_group.empty() || runner.kind.name == k_ctest_kind) && takes_resource_rules(stage) &&
         any_wildcard_matches(rule.stages, stage.name);
}

std::vector<ResourceRule> rules_for_entry(const std::vector<ResourceRule>& rules,
                                          const StageDefinition& stage, const std::string& entry,
                                          const Runner& runner, bool is_split) {
  std::vector<ResourceRule> found;
  for (const ResourceRule& rule : rules) {
    if (!may_match(rule, stage, entry, runner, is_split)) {
      continue;
    }
    found.push_back(rule);
    if (names_test(rule.test, entry)) {
      found.back().test.clear();
    }
    if (is_unconditional(found.back())) {
      break;
    }
  }
  return found;
}

bool is_unconditional(const ResourceRule& rule) {
  return rule.test.empty() && rule.marker.empty() && rule.resource_group.empty();
}

bool matches(const ResourceRule& rule, const CaseTraits& traits) {
  return (rule.test.empty() || names_test(rule.test, traits.id)) &&
         (rule.marker.empty() || std::ranges::count(traits.markers, rule.marker) > 0) &&
         (rule.resource_group.empty() ||
          std::ranges::any_of(traits.gpu_resources, [&](const std::string& type) {
            return wildcard_match(rule.resource_group, type);
          }));
}

GpuDemand demand_in(const StageDefinition& stage, GpuDemand demand) {
  if (!takes_resource_rules(stage)) {
    return {};
  }
  if (demand.gpus && !stage.takes_all_gpus() && *demand.gpus >= stage.gpus) {
    demand.gpus.reset();
  }
  if (demand.gpus.value_or(stage.gpus) != 1) {
    demand.memory_mib.reset();
  }
  return demand;
}

GpuDemand covering(const GpuDemand& a, const GpuDemand& b) {
  return {a.gpus && b.gpus ? std::max(a.gpus, b.gpus) : std::nullopt,
          a.memory_mib && b.memory_mib ? std::max(a.memory_mib, b.memory_mib) : std::nullopt};
}

}  // namespace proctor
