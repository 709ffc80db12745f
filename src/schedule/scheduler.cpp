#include "schedule/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "record/rules.hpp"

namespace proctor {

Scheduler::Scheduler(const Plan& plan, Executor& executor, Evidence& evidence, Ledger& ledger,
                     CaseDurations case_durations)
    : m_plan(plan),
      m_executor(executor),
      m_evidence(evidence),
      m_ledger(ledger),
      m_read_case_durations(std::move(case_durations)),
      m_flow(plan, executor, evidence, ledger),
      m_queue(plan, executor, ledger.record().header.repeat == 0),
      m_closing(plan, ledger.record()) {}

Verdict Scheduler::verdict() const {
  return judge_run(m_ledger.record(), m_flow.interrupted());
}

// --repeat does not apply to a stage that runs only because the selected tests need it.
int Scheduler::repeats_of(TestRef test) const {
  const PlannedStage& stage = m_plan.stages[test.stage];
  const bool is_only_needed =
      stage.only_needed || (stage.definition->is_step() && m_flow.is_needed(test.stage));
  return std::max(planned(test).repeats, is_only_needed ? 0 : m_ledger.record().header.repeat);
}

int Scheduler::repeats_of(UnitId unit) const {
  return rule_of(unit).is_fixture ? 0 : repeats_of(m_queue.test_of(unit));
}

// By the attempts that count so far.
int Scheduler::attempts_owed(UnitId unit) const {
  const auto attempts = record_of(unit).attempts_at(unit.part);
  const int missing = std::max(repeats_of(unit), 1) - static_cast<int>(count_results(attempts));
  if (missing > 0 || repeats_of(unit) > 0) {
    return std::max(missing, 0);
  }
  return deserves_retry(attempts, stage_of(m_queue.test_of(unit)).retry, m_tests.at(unit.entry).waiver) ? 1
                                                                                                        : 0;
}

Assignment Scheduler::assignment_of(UnitId unit) const {
  Assignment assignment{m_queue.test_of(unit), m_tests.at(unit.entry).attempts_started + 1, unit.part};
  assignment.demand = m_queue.demand_of(unit);
  const TestRecord& test = record_of(unit);
  if (unit.part == k_closing_part) {
    assignment.closes = m_closing.source_for(assignment.test);
    return assignment;
  }
  assignment.observed = m_evidence.checkout_to_observe(assignment.test);
  // Whether a cluster's job has time for the next unit is known only when this one ends. A repeated unit may
  // go to several workers.
  if (const auto follower = m_queue.follower(unit);
      follower && assignment.observed.empty() && !m_units.at(unit).is_cross_check &&
      !m_executor.pool_of(assignment.test.stage) && repeats_of(unit) == 0) {
    assignment.follower = m_queue.test_of(*follower);
  }
  if (unit.part > 0) {
    assignment.cases.only = test.parts[unit.part - 1];
  }
  // A floor judges the metrics of one attempt, so a retry under a floor runs every case again. So does a
  // cross-check, which may come to stand for the whole unit.
  if (repeats_of(unit) == 0 && !planned(assignment.test).has_floor && !m_units.at(unit).is_cross_check) {
    assignment.cases.except = settled_cases(test.attempts_at(unit.part));
  }
  return assignment;
}

void Scheduler::dispatch(Seconds now) {
  do {
    review_gpus(now);
    admit_tests(now);
    start_what_fits(now);
  } while (dismiss_idle_suspects() || request_hosts() || give_up_without_gpus() ||
           give_up_on_unusable_devices());
  admit_tests(now);
}

void Scheduler::admit_tests(Seconds now) {
  for (bool more = true; more;) {
    const auto failed = m_flow.first_failed_stage();
    if (failed && m_ledger.record().header.fail_fast && !m_flow.stop_reason()) {
      stop(fmt::format("stopped early because {} failed", m_plan.stages[*failed].name), false);
    }
    const auto tests = m_flow.advance();
    std::ranges::for_each(tests, [&](TestRef test) { admit_test(test, now); });
    more = admit_released_units(now) || !tests.empty();
  }
}

// In a resumed run, the test may have earlier attempts, and may have been split already.
void Scheduler::admit_test(TestRef test, Seconds now) {
  if (!m_queue.can_be_placed(test)) {
    finish_unplaceable(test);
    return;
  }
  const UnitId entry = m_queue.whole_entry(test);
  const TestRecord& record = record_of(entry);
  TestProgress& progress = m_tests[entry.entry] = {.waiver = planned(test).waiver};
  for (const Attempt* attempt : record.every_attempt()) {
    progress.attempts_started = std::max(progress.attempts_started, attempt->number);
  }
  if (record.parts.empty()) {
    progress.open_units = 1;
    admit_unit(entry, now);
  } else {
    progress.attempts_started = std::max(progress.attempts_started, 1);  // the listing took a number
    admit_parts(entry, now);
  }
}

// The stage has enough GPUs, so the cause must be waivers that skip this test on them.
void Scheduler::finish_unplaceable(TestRef test) {
  for (const Host& host : m_executor.initial_hosts()) {
    for (const Gpu& gpu : host.gpus) {
      if (const auto& waiver = planned(test).waiver_on(gpu); is_skip(waiver)) {
        m_flow.finish_test(test, {Outcome::waived, waiver->reason, waiver});
        return;
      }
    }
  }
  m_flow.finish_test(test, {Outcome::not_run, "no GPU suits it"});
}

void Scheduler::admit_unit(UnitId unit, Seconds now) {
  const TestRef test = m_queue.test_of(unit);
  UnitProgress& progress = m_units[unit] = {.to_start = attempts_owed(unit)};
  if (std::ranges::any_of(record_of(unit).set_aside, [&](const Attempt& earlier) {
        return earlier.part == unit.part && earlier.set_aside == SetAside::shared_gpu;
      })) {
    progress.needs_fresh_process = progress.needs_whole_gpu = true;
    m_queue.steer(unit, true, {});
  }
  if (m_flow.stop_reason()) {
    progress.obstacle = Obstacle{*m_flow.stop_reason()};
  }
  hold_if_needed(unit);
  while (auto worker = m_executor.adopt(m_next_worker, test, unit.part)) {
    progress.to_start = std::max(progress.to_start, 1);
    m_tests.at(unit.entry).adopted = true;
    open_slot(std::move(worker), {unit}, now);
  }
  settle(unit);
}

void Scheduler::interrupt(const std::string& reason) {
  stop(reason, true);
}

void Scheduler::stop(const std::string& reason, bool interrupted) {
  const bool already_stopping = m_flow.stop_reason().has_value();
  m_flow.stop(reason, interrupted);
  if (already_stopping) {
    return;
  }
  for (auto& [id, slot] : m_slots) {
    if (!std::exchange(slot.is_cancelled, true)) {
      slot.worker->cancel();
    }
  }
  while (!m_suspects.suspects().empty()) {
    m_suspects.dismiss(m_suspects.suspects().front().gpus);
  }
  for (auto open = m_units.begin(); open != m_units.end();) {
    open->second.obstacle = Obstacle{reason};
    settle((open++)->first);
  }
}

void Scheduler::assign(UnitId unit) {
  UnitProgress& progress = m_units.at(unit);
  ++progress.assigned;
  m_queue.count_assigned(unit, 1);
  // Repeats of one unit overlap only if each has GPUs of its own, and they share no build folder.
  const TestRef test = m_queue.test_of(unit);
  if (--progress.to_start == 0 || stage_of(test).gpus == 0 ||
      selects_from_suite(planned(test).runner->kind)) {
    m_queue.dequeue(unit);
  }
}

void Scheduler::unassign(UnitId unit, bool run_again) {
  UnitProgress& progress = m_units.at(unit);
  --progress.assigned;
  progress.to_start += run_again ? 1 : 0;
  m_queue.count_assigned(unit, -1);
  settle(unit);
}

// Queues the unit if it needs another attempt. Otherwise closes it as soon as no worker has it.
void Scheduler::settle(UnitId unit) {
  const UnitProgress& progress = m_units.at(unit);
  const bool replaced_by_parts = unit.part == 0 && !record_of(unit).parts.empty();
  if (progress.to_start > 0 && !progress.obstacle && !replaced_by_parts) {
    if (!m_gate.holds(unit)) {
      m_queue.enqueue(unit, progress.needs_fresh_process);
    }
    return;
  }
  m_queue.dequeue(unit);
  if (progress.assigned > 0 || m_suspects.holds(unit)) {
    return;
  }
  TestProgress& test = m_tests.at(unit.entry);
  test.obstacle = progress.obstacle ? progress.obstacle : test.obstacle;
  m_units.erase(unit);
  m_gate.close(unit);
  if (--test.open_units > 0) {
    return;
  }
  if (unit.part != k_closing_part && !test.obstacle && m_closing.is_due(m_queue.test_of(unit))) {
    admit_closing(unit.entry);
  } else {
    finish_test(unit);
  }
}

void Scheduler::finish_test(UnitId last_unit) {
  const TestRef test = m_queue.test_of(last_unit);
  const TestProgress progress = std::move(m_tests.extract(last_unit.entry).mapped());
  TestResult result = judge_test(record_of(last_unit), repeats_of(test), progress.waiver);
  if (planned(test).is_split_by_suite() && !record_of(last_unit).parts.empty()) {
    require_metrics(result, record_of(last_unit), m_plan.catalog->config.project.floors, progress.gpu_names);
  }
  if (is_missing(result.outcome) && progress.obstacle) {
    result.reason = progress.obstacle->reason;
    result.refused = progress.obstacle->from_executor;
  }
  m_evidence.test_ended(test, result, progress.adopted);
  m_flow.finish_test(test, std::move(result));
}

}  // namespace proctor
