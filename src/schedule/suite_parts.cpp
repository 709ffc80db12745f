#include "schedule/suite_parts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "catalog/resource_match.hpp"
#include "plan/hardware.hpp"
#include "schedule/suite_owners.hpp"

namespace proctor {
namespace {

// A test gets at least the GPUs that its RESOURCE_GROUPS ask for. Without a rule it gets just those, as under
// CTest, unless its stage checks the whole machine.
GpuDemand demand_of_test(const CtestTest& test, const std::vector<ResourceRule>& rules,
                         const StageDefinition& stage) {
  const CaseTraits traits{.id = test.name, .gpu_resources = test.gpu_resources};
  const auto rule =
      std::ranges::find_if(rules, [&](const ResourceRule& one) { return matches(one, traits); });
  GpuDemand demand = rule == rules.end() ? GpuDemand{} : rule->demand;
  if (!test.gpu_resources.empty() && (demand.gpus || !stage.takes_all_gpus())) {
    demand.gpus = std::max(demand.gpus.value_or(0), static_cast<int>(test.gpu_resources.size()));
  }
  return demand_in(stage, demand);
}

class SuitePartition {
 public:
  SuitePartition(const CtestSuite& suite, const SuiteOwners& owners, std::vector<SuiteShare>& shares)
      : m_suite(suite), m_owners(owners), m_shares(shares), m_parts(suite.size()) {}

  void make_parts(const std::vector<size_t>& order, TiedTests tied) {
    const std::vector<size_t> first_tied = m_suite.first_tied_tests();
    std::map<size_t, std::set<size_t>> entries_of_ties;
    for (const size_t test : order) {
      entries_of_ties[first_tied[test]].insert(entry_of(test));
      std::ranges::copy(m_suite.fixture_tests_of(test),
                        std::inserter(m_fixture_tests, m_fixture_tests.end()));
    }
    std::map<size_t, size_t> joint_parts;
    for (const size_t test : order) {
      CasesFound& found = m_shares[entry_of(test)].found;
      size_t part = found.parts.size() + 1;
      if (tied == TiedTests::together && entries_of_ties[first_tied[test]].size() == 1) {
        part = joint_parts.emplace(first_tied[test], part).first->second;
      }
      if (part > found.parts.size()) {
        found.parts.emplace_back();
        found.rules.rules.push_back({.part = part});
      }
      found.parts[part - 1].push_back(m_suite.id(test));
      m_parts[test] = PartRef{found.test, part};
      if (m_owners.of_test[test]->is_helper) {
        found.rules.helpers.push_back(m_suite.id(test));
      }
    }
  }

  void add_to_rule(size_t test, const FixtureUse& elsewhere) {
    const CtestTest& properties = m_suite[test];
    CasesFound& found = m_shares[entry_of(test)].found;
    PartRule& rule = found.rules.rules[m_parts[test]->part - 1];
    add_parts_of(properties.depends, test, rule.after);
    add_parts_of(m_suite.setups_of(test), test, rule.setups);
    rule.locks.insert(rule.locks.end(), properties.locks.begin(), properties.locks.end());
    rule.processors = std::max(rule.processors, properties.processors);
    rule.serial = rule.serial || properties.serial;
    if (!m_fixture_tests.contains(test)) {
      return;
    }
    // Two stages must not set up and clean up one fixture at the same time.
    if (found.parts[rule.part - 1].size() > 1) {
      rule.locks.push_back("fixture " + m_suite.id(test));
      return;
    }
    rule.is_fixture = true;
    if (elsewhere.fixture_tests.contains(m_suite.id(test))) {
      rule.after.insert(rule.after.end(), elsewhere.parts.begin(), elsewhere.parts.end());
    }
  }

  // A part of tied tests takes enough for each of them.
  void add_demand(size_t test, const Plan& plan) {
    const PartRef part = *m_parts[test];
    const PlannedStage& stage = plan.stages[part.test.stage];
    const PlannedTest& entry = stage.tests[part.test.test];
    const auto [rules, is_new] = m_resource_rules.try_emplace(entry_of(test));
    if (is_new) {
      rules->second = resource_rules_of(*plan.catalog, *stage.definition, entry);
    }
    const GpuDemand demand = demand_of_test(m_suite[test], rules->second, *stage.definition);
    auto& of_part = m_shares[entry_of(test)].found.rules.rules[part.part - 1].demand;
    of_part = covering(of_part.value_or(demand), demand);
  }

 private:
  size_t entry_of(size_t test) const { return m_owners.of_test[test]->entry; }

  void add_parts_of(const std::vector<size_t>& tests, size_t own, std::vector<PartRef>& parts) const {
    for (const size_t other : tests) {
      if (m_parts[other] && m_parts[other] != m_parts[own]) {
        parts.push_back(*m_parts[other]);
      }
    }
  }

  const CtestSuite& m_suite;
  const SuiteOwners& m_owners;
  std::vector<SuiteShare>& m_shares;
  std::vector<std::optional<PartRef>> m_parts;  // by test
  std::set<size_t> m_fixture_tests;
  std::map<size_t, std::vector<ResourceRule>> m_resource_rules;  // by entry
};

}  // namespace

std::vector<SuiteShare> share_suite(const Plan& plan, const std::vector<TestRef>& entries,
                                    const CtestSuite& suite, TiedTests tied, const FixtureUse& elsewhere) {
  const SuiteOwners owners = assign_owners(plan, entries, suite);
  std::vector<size_t> running;
  for (size_t test = 0; test < suite.size(); ++test) {
    if (owners.of_test[test]) {
      running.push_back(test);
    }
  }
  const auto order = suite.in_start_order(running);
  std::vector<SuiteShare> shares;
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    shares.push_back(
        {{.test = entries[entry]},
         order ? owners.when_empty[entry]
               : Attempt{.outcome = Outcome::failed, .ran = false, .reason = order.error().message}});
  }
  if (!order) {
    return shares;
  }
  SuitePartition partition(suite, owners, shares);
  partition.make_parts(*order, tied);
  for (const size_t test : *order) {
    partition.add_to_rule(test, elsewhere);
    partition.add_demand(test, plan);
  }
  for (SuiteShare& share : shares) {
    const PlannedTest& entry = plan.stages[share.found.test.stage].tests[share.found.test.test];
    for (PartRule& rule : share.found.rules.rules) {
      rule.demand = rule.demand == entry.widest_demand ? std::nullopt : rule.demand;
    }
    std::erase_if(share.found.rules.rules,
                  [](const PartRule& rule) { return rule == PartRule{.part = rule.part}; });
  }
  return shares;
}

}  // namespace proctor
