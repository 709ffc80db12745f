// The part of the Scheduler that runs entries which select from one suite, as CTest's do. One entry of a
// stage lists the suite, and all of them get their parts from that listing.

#include <algorithm>

#include "record/rules.hpp"
#include "schedule/scheduler.hpp"

namespace proctor {

const std::string& Scheduler::first_case_of(const PartRef& part) const {
  return m_ledger.record().test(part.test).parts[part.part - 1].front();
}

bool Scheduler::awaits_suite(UnitId unit) const {
  return unit.part == 0 && planned(m_queue.test_of(unit)).is_split_by_suite();
}

FixtureUse Scheduler::fixtures_in_use(const std::string& folder) const {
  FixtureUse use;
  for (const auto& [entry, progress] : m_tests) {
    const TestRef test = m_queue.test_of({entry});
    if (planned(test).runner->dir != folder) {
      continue;
    }
    for (const PartRule& rule : record_of({entry}).rules.rules) {
      if (rule.is_fixture) {
        use.fixture_tests.insert(first_case_of({test, rule.part}));
      }
      for (const PartRef& setup : rule.setups) {
        use.fixture_tests.insert(first_case_of(setup));
      }
      if (rule.is_fixture || !rule.setups.empty()) {
        use.parts.push_back({test, rule.part});
      }
    }
  }
  return use;
}

// An entry lists the suite itself only if the entries before it have failed to.
void Scheduler::hold_if_needed(UnitId unit) {
  const TestRef test = m_queue.test_of(unit);
  if (awaits_suite(unit)) {
    const auto [last, is_first] = m_last_in_suite.try_emplace({&stage_of(test), planned(test).runner}, unit);
    if (!is_first) {
      m_gate.hold(unit, {std::exchange(last->second, unit)});
    }
  } else if (const PartRule& rule = rule_of(unit); !rule.after.empty()) {
    std::vector<UnitId> earlier;
    for (const PartRef& other : rule.after) {
      if (!m_ledger.record().test(other.test).finished) {
        earlier.push_back({m_queue.whole_entry(other.test).entry, other.part});
      }
    }
    m_gate.hold(unit, earlier);
  }
}

// As under CTest, a set-up that is skipped or left out keeps nothing from running.
std::vector<std::string> Scheduler::failed_setups(UnitId unit) const {
  std::vector<std::string> failed;
  for (const PartRef& setup : rule_of(unit).setups) {
    const TestRecord& record = m_ledger.record().test(setup.test);
    const Outcome outcome = judge_attempts(record.attempts_at(setup.part), 0, std::nullopt).outcome;
    if (went_wrong(outcome) || outcome == Outcome::xfailed) {
      failed.push_back(first_case_of(setup));
    }
  }
  return failed;
}

bool Scheduler::admit_released_units(Seconds now) {
  bool any = false;
  while (const auto unit = m_gate.take_released()) {
    any = true;
    const auto failed = failed_setups(*unit);
    if (failed.empty() || m_units.at(*unit).assigned > 0) {
      settle(*unit);
      continue;
    }
    const TestRef test = m_queue.test_of(*unit);
    const auto& ids = record_of(*unit).parts[unit->part - 1];
    const CaseWaivers waivers = case_waivers(m_plan, test.stage, planned(test), Gpu{}, ids);
    AttemptReport report;
    for (const std::string& id : ids) {
      report.cases.push_back(is_skip(waiver_of_case(waivers, planned(test).id, id))
                                 ? CaseReport{id, CaseReport::Ending::left_out, Outcome::waived}
                                 : case_without_fixture(id, failed));
    }
    close_without_worker(*unit, judge_attempt(report, planned(test).id, waivers), now);
  }
  return any;
}

void Scheduler::close_without_worker(UnitId unit, Attempt attempt, Seconds now) {
  attempt.number = attempt.number > 0 ? attempt.number : ++m_tests.at(unit.entry).attempts_started;
  attempt.part = unit.part;
  attempt.started = now;
  // A further attempt would end in the same way, so this one stands for all repeats.
  const int repeats = is_acceptable(attempt.outcome) ? m_units.at(unit).to_start : 1;
  for (int repeat = 1; repeat < repeats; ++repeat) {
    m_ledger.emit(AttemptFinished{m_queue.test_of(unit), attempt});
    attempt.number = ++m_tests.at(unit.entry).attempts_started;
  }
  m_ledger.emit(AttemptFinished{m_queue.test_of(unit), std::move(attempt)});
  m_units.at(unit).to_start = 0;
  settle(unit);
}

void Scheduler::on_update(Slot& slot, const SuiteListed& listed, Seconds now) {
  const UnitId lister = slot.placement.unit;
  const TestRef listing_test = slot.attempt.test;
  std::vector<TestRef> entries;
  for (const auto& [unit, progress] : m_units) {
    const TestRef test = m_queue.test_of(unit);
    if (awaits_suite(unit) && &stage_of(test) == &stage_of(listing_test) &&
        planned(test).runner == planned(listing_test).runner) {
      entries.push_back(test);
    }
  }
  std::ranges::sort(entries, {}, [](TestRef test) { return std::pair(test.stage, test.test); });
  // On a cluster, what a test leaves on its node is lost if the next one goes to another job.
  const TiedTests tied = m_executor.pool_of(listing_test.stage) ? TiedTests::together : TiedTests::apart;
  auto shares = share_suite(m_plan, entries, CtestSuite(listed.tests), tied,
                            fixtures_in_use(planned(listing_test).runner->dir));

  // The listing was no attempt at the entry's tests, so it leaves the entry as if it had not started.
  UnitProgress& listing = m_units.at(lister);
  --listing.assigned;
  ++listing.to_start;
  for (SuiteShare& share : shares) {
    pass_on_observation(share.found.test, 0, listed.observation);
    const bool has_listed = share.found.test == listing_test;
    share.found.number = share.result.number = has_listed ? slot.attempt.number : 0;
    share.result.log = slot.attempt.log;
    if (!share.found.parts.empty()) {
      m_ledger.emit(share.found);
    }
  }
  for (SuiteShare& share : shares) {
    const UnitId entry = m_queue.whole_entry(share.found.test);
    if (share.found.parts.empty()) {
      close_without_worker(entry, std::move(share.result), now);
    } else {
      admit_parts(entry, now);
      settle(entry);
    }
  }
  continue_or_close(listed.worker, true, now);
}

}  // namespace proctor
