#include "schedule/suite_owners.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/wildcard.hpp"
#include "plan/ctest_entry.hpp"
#include "plan/shards.hpp"

namespace proctor {
namespace {

Attempt no_such_test(std::string reason) {
  return {.outcome = Outcome::failed, .ran = false, .missing = true, .reason = std::move(reason)};
}

int shard_of(const PlannedStage& stage) {
  int shard = 0;
  while (shard + 1 < stage.definition->shard_count() && stage.definition->stage_name(shard) != stage.name) {
    ++shard;
  }
  return shard;
}

// An entry of the stage, whether or not this run includes it.
struct Claimant {
  std::string id;
  std::optional<int> shard;  // nothing if it is in every shard
  bool is_waived = false;
  bool is_name = false;
  int line = 0;
  std::vector<size_t> tests;
};

Claimant claimant_of(const PlannedTest& test, int shard, const CtestSuite& suite) {
  const auto entry = CtestEntry::parse(test.id);
  return {test.id,
          test.shard.count > 1 ? std::nullopt : std::optional(shard),
          test.always_skipped(),
          entry && entry->is_name(),
          test.where.line,
          entry ? entry->select(suite) : std::vector<size_t>{}};
}

// An entry that names a test comes before those that merely match it. Otherwise the list's order counts.
std::vector<Claimant> listed_claimants(const Plan& plan, const StageDefinition& stage, const Runner& runner,
                                       const CtestSuite& suite) {
  std::vector<Claimant> claimants;
  const auto shards = tests_by_shard(*plan.catalog, stage);
  for (size_t shard = 0; shard < shards.size(); ++shard) {
    for (const PlannedTest& test : shards[shard]) {
      if (selects_from_suite(test.runner->kind) && test.runner->dir == runner.dir && test.shard.index == 0) {
        claimants.push_back(claimant_of(test, static_cast<int>(shard), suite));
      }
    }
  }
  std::ranges::stable_sort(claimants, {},
                           [](const Claimant& one) { return std::pair(!one.is_name, one.line); });
  return claimants;
}

std::set<size_t> selected_by(const std::vector<Claimant>& claimants) {
  std::set<size_t> tests;
  for (const Claimant& claimant : claimants) {
    tests.insert(claimant.tests.begin(), claimant.tests.end());
  }
  return tests;
}

class OwnerAssignment {
 public:
  OwnerAssignment(const Plan& plan, const std::vector<TestRef>& entries, const CtestSuite& suite)
      : m_plan(plan),
        m_entries(entries),
        m_suite(suite),
        m_stage(*plan.stages[entries.front().stage].definition),
        m_runner(*planned(entries.front()).runner),
        m_claimants(listed_claimants(plan, m_stage, m_runner, suite)),
        m_claims(suite.size()),
        m_owners{std::vector<std::optional<SuiteOwners::Owner>>(suite.size())} {}

  SuiteOwners assign() && {
    follow_selection();
    for (const Claimant& claimant : m_claimants) {
      for (const size_t test : claimant.tests) {
        m_claims[test] = m_claims[test] == nullptr ? &claimant : m_claims[test];
      }
    }
    assign_claimed_tests();
    add_helpers();
    std::map<std::string, const Claimant*> by_id;
    std::ranges::for_each(m_claimants, [&](const Claimant& one) { by_id.emplace(one.id, &one); });
    for (const TestRef entry : m_entries) {
      m_owners.when_empty.push_back(result_without_tests(*by_id.at(planned(entry).id)));
    }
    return std::move(m_owners);
  }

 private:
  const PlannedTest& planned(TestRef test) const { return m_plan.stages[test.stage].tests[test.test]; }

  // A test's exact name is never read as a pattern.
  bool is_excluded(size_t test) const {
    const auto names_it = [&](const std::string& name) {
      return name == m_suite.id(test) ||
             (wildcard_match(name, m_suite.id(test)) && m_suite.named(name).empty());
    };
    return !m_plan.stages[m_entries.front().stage].runs_whole &&
           std::ranges::any_of(m_plan.excluded_names, names_it);
  }

  // --test leaves entries out, and adds entries of its own for tests that the listed ones hold.
  void follow_selection() {
    std::set<std::string> planned_ids;
    std::set<int> planned_shards;
    for (const PlannedStage& stage : m_plan.stages) {
      if (stage.definition == &m_stage) {
        planned_shards.insert(shard_of(stage));
        std::ranges::for_each(stage.tests, [&](const PlannedTest& test) { planned_ids.insert(test.id); });
      }
    }
    std::set<std::string> known;
    std::ranges::for_each(m_claimants, [&](const Claimant& listed) { known.insert(listed.id); });
    const std::set<size_t> in_stage = selected_by(m_claimants);
    std::vector<Claimant> added;
    for (const TestRef entry : m_entries) {
      if (known.insert(planned(entry).id).second) {
        Claimant& one =
            added.emplace_back(claimant_of(planned(entry), shard_of(m_plan.stages[entry.stage]), m_suite));
        // A star may be part of the name that was asked for.
        if (const auto exact = m_suite.named(one.id); !exact.empty()) {
          one.tests = exact;
        }
        std::erase_if(one.tests, [&](size_t test) { return !in_stage.contains(test); });
      }
    }
    std::erase_if(m_claimants, [&](const Claimant& listed) {
      return !listed.is_waived && !planned_ids.contains(listed.id) &&
             (!added.empty() || !listed.shard || planned_shards.contains(*listed.shard));
    });
    const auto first_open = std::ranges::find(m_claimants, false, &Claimant::is_name);
    m_claimants.insert(first_open, added.begin(), added.end());
  }

  // Tests that are tied to each other stay in one shard, unless the plan has put their entries into several.
  void assign_claimed_tests() {
    const std::vector<size_t> first_tied = m_suite.first_tied_tests();
    std::map<size_t, int> shards_of_ties;
    for (size_t test = 0; test < m_suite.size(); ++test) {
      if (m_claims[test] != nullptr && m_claims[test]->shard) {
        shards_of_ties.emplace(first_tied[test], *m_claims[test]->shard);
      }
    }
    std::map<std::pair<std::string, int>, size_t> positions;
    for (size_t entry = 0; entry < m_entries.size(); ++entry) {
      positions[{planned(m_entries[entry]).id, shard_of(m_plan.stages[m_entries[entry].stage])}] = entry;
    }
    for (size_t test = 0; test < m_suite.size(); ++test) {
      const Claimant* claimant = m_claims[test];
      if (claimant == nullptr || is_excluded(test)) {
        continue;
      }
      const auto tied = shards_of_ties.find(first_tied[test]);
      const int shard = claimant->shard ? *claimant->shard
                        : tied != shards_of_ties.end()
                            ? tied->second
                            : shard_by_name(m_suite.id(first_tied[test]), m_stage.shard_count());
      if (const auto found = positions.find({claimant->id, shard}); found != positions.end()) {
        m_owners.of_test[test] = {found->second};
      }
    }
  }

  // The first entry that needs a fixture's test runs it, if the entry that selects it does not run here.
  void add_helpers() {
    std::vector<size_t> users;
    for (size_t test = 0; test < m_suite.size(); ++test) {
      if (m_owners.of_test[test]) {
        users.push_back(test);
      }
    }
    for (size_t i = 0; i < users.size(); ++i) {
      for (const size_t helper : m_suite.fixture_tests_of(users[i])) {
        const Claimant* claimant = m_claims[helper];
        const bool is_waived = claimant != nullptr && claimant->is_name && claimant->is_waived;
        if (!m_owners.of_test[helper] && !is_waived) {
          m_owners.of_test[helper] = {m_owners.of_test[users[i]]->entry, true};
          users.push_back(helper);
        }
      }
    }
  }

  // --test adds a name to every stage whose entries might hold it. Only the suite shows which of them do.
  bool runs_in_another_stage(const std::string& id, const std::vector<size_t>& tests) const {
    return std::ranges::any_of(m_plan.stages, [&](const PlannedStage& stage) {
      const auto same = std::ranges::find(stage.tests, id, &PlannedTest::id);
      if (stage.definition == &m_stage || same == stage.tests.end()) {
        return false;
      }
      const auto selected = selected_by(listed_claimants(m_plan, *stage.definition, m_runner, m_suite));
      return std::ranges::any_of(tests, [&](size_t test) { return selected.contains(test); });
    });
  }

  Attempt result_without_tests(const Claimant& claimant) const {
    if (!claimant.tests.empty() &&
        std::ranges::all_of(claimant.tests, [&](size_t test) { return is_excluded(test); })) {
      return {.outcome = Outcome::skipped, .reason = "--exclude-test leaves out all of its tests"};
    }
    if (std::ranges::any_of(claimant.tests, [&](size_t test) { return m_claims[test] == &claimant; })) {
      return {.outcome = Outcome::passed, .reason = "all of its cases are in other shards"};
    }
    if (!claimant.tests.empty()) {
      return {.outcome = Outcome::skipped, .reason = "other entries of the stage hold all of its tests"};
    }
    const auto entry = CtestEntry::parse(claimant.id);
    if (!entry) {
      return no_such_test(entry.error().message);
    }
    const std::vector<size_t> tests = entry->select(m_suite);
    if (tests.empty()) {
      return no_such_test(entry->explain_no_match(m_suite));
    }
    if (runs_in_another_stage(claimant.id, tests)) {
      return {.outcome = Outcome::skipped, .ran = false, .reason = "it belongs to another stage"};
    }
    return no_such_test("no such test in this stage: CTest has it, but no entry selects it");
  }

  const Plan& m_plan;
  const std::vector<TestRef>& m_entries;
  const CtestSuite& m_suite;
  const StageDefinition& m_stage;
  const Runner& m_runner;
  std::vector<Claimant> m_claimants;
  std::vector<const Claimant*> m_claims;  // by test
  SuiteOwners m_owners;
};

}  // namespace

SuiteOwners assign_owners(const Plan& plan, const std::vector<TestRef>& entries, const CtestSuite& suite) {
  return OwnerAssignment(plan, entries, suite).assign();
}

}  // namespace proctor
