#include "server/checkout/fewer_gpus.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "catalog/resource_match.hpp"
#include "plan/hardware.hpp"
#include "plan/stage_tests.hpp"

namespace proctor {
namespace {

using Condition = std::tuple<std::string, std::string, std::string>;
// For each condition, the position of its first rule and the GPUs that this gives.
using Grants = std::map<Condition, std::pair<size_t, int>>;

Grants grants_of(const Catalog& catalog, const StageDefinition& stage, const PlannedTest& test) {
  std::vector<ResourceRule> rules = resource_rules_of(catalog, stage, test);
  if (rules.empty() || !is_unconditional(rules.back())) {
    // A CTest test that no rule matches gets what its RESOURCE_GROUPS ask for, which may be one GPU.
    if (test.is_split_by_suite() && !stage.takes_all_gpus()) {
      rules.push_back({.resource_group = "*", .demand = {1}});
    }
    rules.emplace_back();
  }
  Grants grants;
  for (const ResourceRule& rule : rules) {
    const int gpus = demand_in(stage, rule.demand).gpus.value_or(std::numeric_limits<int>::max());
    grants.try_emplace({rule.test, rule.marker, rule.resource_group}, grants.size(), gpus);
  }
  return grants;
}

// The GPUs of a case that meets these two conditions and no other.
int gpus_with(const Grants& grants, const Condition& one, const Condition& other) {
  auto first = grants.at({});
  for (const Condition* condition : {&one, &other}) {
    const auto found = grants.find(*condition);
    first = found == grants.end() ? first : std::min(first, found->second);
  }
  return first.second;
}

// Nothing is known about the cases, so any of them may meet any conditions. Only the one that counts before
// and the one that counts after make a difference.
bool has_a_loser(const Grants& before, const Grants& after) {
  return std::ranges::any_of(before, [&](const auto& old_grant) {
    return std::ranges::any_of(after, [&](const auto& new_grant) {
      return new_grant.second.second < old_grant.second.second &&
             gpus_with(after, old_grant.first, new_grant.first) <
                 gpus_with(before, old_grant.first, new_grant.first);
    });
  });
}

std::map<std::string, Grants> grants_by_test(const Catalog& catalog, const StageDefinition& stage) {
  std::map<std::string, Grants> grants;
  for (const auto& shard : tests_by_shard(catalog, stage)) {
    for (const PlannedTest& test : shard) {
      grants.emplace(test.id, grants_of(catalog, stage, test));
    }
  }
  return grants;
}

}  // namespace

bool gives_fewer_gpus(const Catalog& old_catalog, const StageDefinition& before, const Catalog& new_catalog,
                      const StageDefinition& after) {
  const bool has_rules =
      !old_catalog.config.project.resources.empty() || !new_catalog.config.project.resources.empty();
  if (!has_rules || !takes_resource_rules(before) || before.gpus == 1) {
    return false;
  }
  const auto now = grants_by_test(new_catalog, after);
  std::set<std::pair<Grants, Grants>> changes;
  for (auto& [id, grants] : grants_by_test(old_catalog, before)) {
    if (const auto found = now.find(id); found != now.end() && found->second != grants) {
      changes.emplace(std::move(grants), found->second);
    }
  }
  return std::ranges::any_of(changes,
                             [](const auto& change) { return has_a_loser(change.first, change.second); });
}

}  // namespace proctor
