#include "schedule/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "plan/hardware_names.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

// Every name by which a floor may refer to the GPUs that the worker has.
std::vector<std::string> gpu_names(const StageDefinition& stage, const Worker& worker,
                                   const GpuTypes& types) {
  if (worker.gpus().empty()) {
    return hardware_names(stage, types);
  }
  std::vector<std::string> names;
  for (const Gpu& gpu : worker.gpus()) {
    std::ranges::move(hardware_names(stage, types, &gpu), std::back_inserter(names));
  }
  return names;
}

}  // namespace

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
  // Whether a cluster's job has time for the next unit is known only when this one ends. A repeated unit may
  // go to several workers.
  if (const auto follower = m_queue.follower(unit); follower && !m_units.at(unit).is_cross_check &&
                                                    !m_executor.pool_of(assignment.test.stage) &&
                                                    repeats_of(unit) == 0) {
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

void Scheduler::start_what_fits(Seconds now) {
  m_unusable.clear();
  m_was_refused = false;
  m_queue.packer().release_withheld();
  withhold_gpus_on_trial();
  // A unit that waits a moment for its GPUs keeps a later one from taking the last slot. Otherwise the order
  // of tests would depend on how quickly nvidia-smi answers.
  std::optional<UnitId> delayed;
  while (const auto placement = m_queue.packer().choose(now)) {
    if (delayed && *delayed < placement->unit && has_one_slot_left(*placement->host)) {
      break;
    }
    if (!try_start(*placement, now)) {
      delayed = delayed.value_or(placement->unit);
    } else if (delayed == placement->unit) {
      delayed.reset();
    }
  }
}

bool Scheduler::has_one_slot_left(HostId host) const {
  const auto taken =
      std::ranges::count_if(m_slots, [&](const auto& slot) { return slot.second.placement.host == host; });
  return static_cast<size_t>(taken) + 1 >= m_queue.host(host).host.slots;
}

bool Scheduler::try_start(const Placement& placement, Seconds now) {
  const UnitId unit = placement.unit;
  const TestRef test = m_queue.test_of(unit);
  auto worker = m_executor.start_worker(
      {m_next_worker, test, *placement.host, placement.devices,
       placement.shared_mib > 0 ? std::optional(placement.shared_mib) : std::nullopt});
  if (!worker) {
    note_refusal(placement, worker.error());
    return worker.error().kind != Refusal::Kind::devices_busy || !worker.error().reason.empty();
  }
  // In a pool, it is known only now which GPU the test gets.
  const auto& waiver = planned(test).waiver_on(deciding_gpu((*worker)->gpus()));
  if (is_skip(waiver) && planned(test).is_split_by_suite() && !rule_of(unit).is_fixture &&
      !m_units.at(unit).is_cross_check) {
    m_tests.at(unit.entry).waiver = waiver;
    close_without_worker(unit, {.outcome = Outcome::waived, .reason = waiver->reason}, now);
  } else if (is_skip(waiver) && unit.part == 0 && m_tests.at(unit.entry).attempts_started == 0) {
    m_queue.dequeue(unit);
    m_units.erase(unit);
    m_tests.erase(unit.entry);
    m_flow.finish_test(test, {Outcome::waived, waiver->reason, waiver});
  } else {
    open_slot(std::move(*worker), placement, now);
  }
  return true;
}

void Scheduler::open_slot(std::unique_ptr<Worker> worker, const Placement& placement, Seconds now) {
  const WorkerId id = m_next_worker++;
  Slot& slot = m_slots[id] = {.id = id, .worker = std::move(worker), .placement = placement};
  assign(placement.unit);
  m_queue.packer().occupy(placement, now);
  begin_attempt(slot, now);
}

void Scheduler::note_refusal(const Placement& placement, const Refusal& refusal) {
  switch (refusal.kind) {
    case Refusal::Kind::devices_busy:
      if (!refusal.reason.empty() && m_noticed.insert(refusal.reason).second) {
        m_ledger.emit(Notice{refusal.reason});
      }
      m_was_refused = true;
      m_queue.packer().withhold(*placement.host, refusal.busy);
      if (refusal.unusable.any()) {
        m_unusable[*placement.host] |= refusal.unusable;
        m_unusable_reason = refusal.reason;
      }
      break;
    case Refusal::Kind::host_gone:
      m_queue.remove_host(*placement.host);
      break;
    case Refusal::Kind::cannot_run:
      refuse(placement.unit, refusal.reason);
      break;
  }
}

// Returns true if it gave up on some tests, which may let other stages start.
bool Scheduler::request_hosts() {
  std::vector<std::pair<PoolId, std::vector<size_t>>> pools;  // in the order of their first units
  for (const size_t lane : m_queue.packer().ready_lanes()) {
    if (const auto pool = m_queue.pool_of_lane(lane)) {
      const auto known = std::ranges::find_if(pools, [&](const auto& one) { return one.first == *pool; });
      (known != pools.end() ? *known : pools.emplace_back(*pool, std::vector<size_t>{}))
          .second.push_back(lane);
    }
  }
  bool gave_up = false;
  for (const auto& waiting : pools) {
    const auto backlog = [&] {
      std::vector<TestRef> tests;
      for (const UnitId unit : m_queue.backlog(waiting.second)) {
        tests.insert(tests.end(), static_cast<size_t>(m_units.at(unit).to_start), m_queue.test_of(unit));
      }
      return tests;
    };
    if (const auto requested = m_executor.request_hosts(waiting.first, backlog); !requested) {
      for (const size_t lane : waiting.second) {
        refuse_lane(lane, requested.error().message);
      }
      gave_up = true;
    }
  }
  return gave_up;
}

// When nothing is running, a test that needs an unusable GPU would wait for ever. Returns true if there was
// one.
bool Scheduler::give_up_on_unusable_devices() {
  if (!m_slots.empty() || m_unusable.empty()) {
    return false;
  }
  bool gave_up = false;
  for (const size_t lane : m_queue.packer().ready_lanes()) {
    if (!m_queue.pool_of_lane(lane) && !m_queue.is_restricted(lane) &&
        !m_queue.packer().has_host_for(lane, m_unusable)) {
      refuse_lane(lane, m_unusable_reason);
      gave_up = true;
    }
  }
  return gave_up;
}

void Scheduler::refuse(UnitId unit, const std::string& reason) {
  m_units.at(unit).obstacle = Obstacle{reason, true};
  settle(unit);
}

void Scheduler::refuse_lane(size_t lane, const std::string& reason) {
  for (const auto& waiting = m_queue.packer().waiting(lane); !waiting.empty();) {
    refuse(*waiting.begin(), reason);
  }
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

void Scheduler::begin_attempt(Slot& slot, Seconds now) {
  const UnitId unit = slot.placement.unit;
  const Assignment assignment = assignment_of(unit);
  TestProgress& progress = m_tests.at(unit.entry);
  if (progress.attempts_started++ == 0) {
    progress.waiver = planned(assignment.test).waiver_on(deciding_gpu(slot.worker->gpus()));
  }
  slot.done.insert(unit);
  slot.has_listed = false;
  m_evidence.attempt_starts(assignment.test);
  slot.attempt = {
      assignment.test, assignment.attempt, now, slot.worker->run(assignment), slot.worker->gpu_indices(),
      unit.part};
  note_gpus(slot, assignment);
  m_ledger.emit(slot.attempt);
}

void Scheduler::check_floors(const Slot& slot, Attempt& attempt) {
  const ProjectSettings& project = m_plan.catalog->config.project;
  if (project.floors.empty()) {
    return;
  }
  const PlannedTest& test = planned(slot.attempt.test);
  std::vector<std::string>& names = m_tests.at(slot.placement.unit.entry).gpu_names;
  names = gpu_names(stage_of(slot.attempt.test), *slot.worker, project.gpu_types);
  // Any test of a suite may be the one that reports a metric.
  apply_floors(
      attempt,
      test.is_split_by_suite() ? floors_with_metrics(project.floors, attempt.metrics) : project.floors,
      test.id, names);
}

void Scheduler::end_attempt(Slot& slot, Attempt attempt, bool may_retry, Seconds now) {
  const AttemptStarted& begun = slot.attempt;
  const StageDefinition& stage = stage_of(begun.test);
  attempt.number = begun.number;
  attempt.part = begun.part;
  attempt.started = begun.started;
  attempt.log = attempt.log.empty() ? begun.log : attempt.log;
  attempt.place = slot.worker->place();
  attempt.gpus = begun.gpus;
  if (attempt.outcome == Outcome::cancelled && m_flow.stop_reason()) {
    attempt.reason = *m_flow.stop_reason();
  }
  const bool is_closing = begun.part == k_closing_part;
  if (attempt.needs_closing) {
    m_closing.note_need(begun.test);
  } else if (is_closing && attempt.outcome == Outcome::passed) {
    m_ledger.emit(Notice{fmt::format("{}; the report is in {}", attempt.reason, attempt.log)});
  }
  if (!is_closing) {
    check_floors(slot, attempt);
  }
  judge_gpus(slot, attempt, now);
  const bool lost = attempt.outcome == Outcome::not_run;
  // A suite's test that its worker could not start would fare no better on another.
  may_retry = may_retry && (!selects_from_suite(planned(begun.test).runner->kind) || attempt.cases.empty());
  m_evidence.attempt_ended(slot.id, begun.test, attempt, m_tests.at(slot.placement.unit.entry).waiver);
  const Event finished = AttemptFinished{begun.test, std::move(attempt)};
  m_ledger.emit(finished);
  if (const Attempt& ended = std::get<AttemptFinished>(finished).attempt; ended.set_aside) {
    continue_after_set_aside(slot, ended, now);
    return;
  }

  const UnitId unit = slot.placement.unit;
  UnitProgress& progress = m_units.at(unit);
  const bool repeated = repeats_of(unit) > 0;
  const bool again = lost ? may_retry && ++progress.workers_lost <= m_executor.lost_worker_retries()
                          : !repeated && !is_closing &&
                                deserves_retry(record_of(unit).attempts_at(unit.part), stage.retry,
                                               m_tests.at(unit.entry).waiver);
  if (again) {
    steer_retry(slot, now);
  }
  // In a resumed run, another worker may have the retry already.
  unassign(unit, again && (repeated || progress.assigned == 1));
}

void Scheduler::continue_or_close(WorkerId id, bool worker_ended, Seconds now) {
  Slot& slot = m_slots.at(id);
  const auto next = std::exchange(slot.announced, std::nullopt);
  m_queue.packer().vacate(slot.placement);
  if (worker_ended) {
    m_slots.erase(id);
    m_evidence.worker_ended(id);
    if (next) {
      unassign(next->unit, true);
    }
  } else {
    slot.placement = next.value();
    m_queue.packer().occupy(slot.placement, now);
    begin_attempt(slot, now);
  }
}

void Scheduler::on_update(Slot& slot, const AttemptEnded& ended, Seconds now) {
  const TestRef test = slot.attempt.test;
  std::vector<std::string> ids(ended.report.cases.size());
  std::ranges::transform(ended.report.cases, ids.begin(), &CaseReport::id);
  const CaseWaivers waivers =
      case_waivers(m_plan, test.stage, planned(test), deciding_gpu(slot.worker->gpus()), ids);
  end_attempt(slot, judge_attempt(ended.report, planned(test).id, waivers), true, now);
  continue_or_close(ended.worker, ended.worker_ended, now);
}

void Scheduler::on_update(Slot& slot, const NextWanted& wanted, Seconds now) {
  const bool must_end = is_on_retired_gpu(slot) || slot.attempt.is_cross_check;
  if (!wanted.parts.empty() && !must_end) {
    admit_listing(slot, wanted.parts, wanted.demands, now);
  }
  const Placement& running = slot.placement;
  const bool should_end = running.host && !m_queue.follower(running.unit) &&
                          m_suspects.wants_new_process({*running.host, running.devices}, slot.id);
  slot.announced = must_end || should_end ? std::nullopt : m_queue.successor(running, slot.done, now);
  if (slot.announced) {
    assign(slot.announced->unit);
  }
  slot.worker->announce_next(slot.announced ? std::optional(assignment_of(slot.announced->unit))
                                            : std::nullopt);
}

void Scheduler::on_update(Slot& slot, const OutputArrived& output, Seconds /*now*/) {
  m_ledger.emit(OutputSeen{slot.attempt.test, output.text});
}

void Scheduler::on_update(Slot& slot, const WorkerLost& lost, Seconds now) {
  end_attempt(slot,
              {.outcome = m_flow.stop_reason() ? Outcome::cancelled : Outcome::not_run,
               .reason = lost.reason,
               .log = lost.log,
               .duration = now - slot.attempt.started},
              lost.retry, now);
  continue_or_close(lost.worker, true, now);
}

void Scheduler::handle(const Update& update, Seconds now) {
  std::visit(Overloaded{
                 [&](const HostAdded& added) { m_queue.add_host(added.host); },
                 [&](const HostRemoved& removed) { m_queue.remove_host(removed.host); },
                 [&](const DevicesRetired& retired) { retire(retired); },
                 [&](const ExecutorNotice& notice) { m_ledger.emit(Notice{notice.text}); },
                 [&](const auto& from_worker) {
                   if (const auto slot = m_slots.find(from_worker.worker); slot != m_slots.end()) {
                     on_update(slot->second, from_worker, now);
                   }
                 },
             },
             update);
}

}  // namespace proctor
