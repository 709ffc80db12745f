#include "schedule/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/overloaded.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

Capacity capacity_of(const SchedulerOptions& options, size_t gpus) {
  return {gpus, options.jobs.value_or(std::numeric_limits<size_t>::max()),
          options.jobs.value_or(options.cores)};
}

std::optional<int> sm_of(const Worker& worker) {
  return worker.gpus().empty() ? std::nullopt : worker.gpus().front().sm();
}

}  // namespace

Scheduler::Scheduler(const Plan& plan, const SchedulerOptions& options, Allocator& allocator,
                     Evidence& evidence, Ledger& ledger)
    : m_plan(plan),
      m_options(options),
      m_allocator(allocator),
      m_evidence(evidence),
      m_ledger(ledger),
      m_flow(plan, allocator, evidence, ledger),
      m_queue(plan, allocator, capacity_of(options, allocator.gpus().size())) {}

Verdict Scheduler::verdict() const {
  return judge_run(m_ledger.record(), m_flow.interrupted());
}

// What only prepares the ground for the selected tests runs once.
int Scheduler::repeats_of(TestRef test) const {
  const PlannedStage& stage = m_plan.stages[test.stage];
  return stage.only_needed || (stage.definition->is_step() && m_flow.is_needed(test.stage))
             ? 0
             : m_options.repeat;
}

Assignment Scheduler::assignment_of(size_t job) const {
  Assignment assignment{m_queue.test_of(job), m_open.at(job).started + 1};
  const TestRecord& test = m_ledger.record().test(assignment.test);
  if (repeats_of(assignment.test) > 0 || test.attempts.empty()) {
    return assignment;
  }
  // When no case is to blame, as with a floor, the whole entry runs again.
  const auto cases = test.cases(false);
  if (std::ranges::any_of(cases, is_failure, &CaseResult::outcome)) {
    for (const CaseResult& result : cases) {
      if (result.outcome < Outcome::not_run) {
        assignment.settled_cases.push_back(result.id);
      }
    }
  }
  return assignment;
}

void Scheduler::dispatch(Seconds now) {
  do {
    admit_tests(now);
    start_what_fits(now);
  } while (abandon_hopeless());
  admit_tests(now);
}

void Scheduler::admit_tests(Seconds now) {
  for (bool more = true; more;) {
    const auto failed = m_flow.first_failed_stage();
    if (failed && m_options.fail_fast && !m_flow.stop_reason()) {
      stop(fmt::format("stopped early because {} failed", m_plan.stages[*failed].name), false);
    }
    const auto tests = m_flow.advance();
    std::ranges::for_each(tests, [&](TestRef test) { admit(test, now); });
    more = !tests.empty();
  }
}

void Scheduler::admit(TestRef test, Seconds now) {
  const size_t job = m_queue.job_of(test);
  if (!m_queue.has_devices(test)) {
    // The stage has its GPUs, so it is waivers for their architecture that leave this test none.
    for (const Gpu& gpu : m_allocator.gpus()) {
      if (const auto& waiver = planned(test).waiver_on(gpu.sm()); is_skip(waiver)) {
        m_flow.finish_test(test, {Outcome::waived, waiver->reason, waiver});
        return;
      }
    }
    m_flow.finish_test(test, {Outcome::not_run, "no GPU suits it"});
    return;
  }
  // A resumed run may have attempts behind it, and others in flight.
  const auto& attempts = m_ledger.record().test(test).attempts;
  Progress& progress = m_open[job] = {
      .started = attempts.empty() ? 0 : std::ranges::max(attempts, {}, &Attempt::number).number,
      .to_start = std::max(repeats_of(test), 1) - static_cast<int>(count_results(attempts)),
      .waiver = planned(test).waiver};
  if (progress.to_start <= 0) {
    const RetryPolicy& retry = m_plan.stages[test.stage].definition->retry;
    progress.to_start = repeats_of(test) == 0 && deserves_retry(attempts, retry, progress.waiver) ? 1 : 0;
  }
  while (auto worker = m_allocator.adopt(m_next_worker, test)) {
    progress.to_start = std::max(progress.to_start, 1);
    progress.adopted = true;
    open_slot(std::move(worker), {job}, now);
  }
  settle(job);
}

void Scheduler::start_what_fits(Seconds now) {
  m_refused = {};
  const Packer& packer = m_queue.packer();
  if (m_plan.stages.empty() || !m_allocator.pool_of(0)) {
    while (const auto start = packer.choose(now, m_refused.devices)) {
      try_start(*start, now);
    }
    return;
  }
  for (const size_t lane : packer.open_lanes()) {
    while (packer.is_open(lane) && try_start({*packer.waiting(lane).begin()}, now)) {
    }
  }
}

// False when the job has to wait for its pool.
bool Scheduler::try_start(const Packer::Start& start, Seconds now) {
  const TestRef test = m_queue.test_of(start.job);
  const auto backlog = [&] {
    std::vector<TestRef> tests;
    for (const size_t job : m_queue.packer().waiting(m_queue.packer().job(start.job).lane)) {
      tests.insert(tests.end(), static_cast<size_t>(m_open.at(job).to_start), m_queue.test_of(job));
    }
    return tests;
  };
  auto worker = m_allocator.grant({m_next_worker, test, start.devices, backlog});
  if (!worker) {
    if (!worker.error().for_now) {
      note_refusal(start.job, worker.error());
    }
    return !worker.error().for_now;
  }
  // In a pool, which GPU a test gets is known only now.
  if (const auto& waiver = planned(test).waiver_on(sm_of(**worker));
      is_skip(waiver) && m_open.at(start.job).started == 0) {
    m_queue.dequeue(start.job);
    m_open.erase(start.job);
    m_flow.finish_test(test, {Outcome::waived, waiver->reason, waiver});
  } else {
    open_slot(std::move(*worker), start, now);
  }
  return true;
}

void Scheduler::open_slot(std::unique_ptr<Worker> worker, const Packer::Start& start, Seconds now) {
  Slot& slot = m_slots[m_next_worker++] = {.worker = std::move(worker), .held = start};
  take(start.job);
  m_queue.packer().occupy(start, now);
  begin_attempt(slot, now);
}

void Scheduler::note_refusal(size_t job, const Refusal& refusal) {
  if (refusal.devices.any() && m_noticed.insert(refusal.reason).second) {
    m_ledger.emit(Notice{refusal.reason});
  }
  m_refused.devices |= refusal.devices;
  m_refused.hopeless |= refusal.hopeless;
  if (refusal.hopeless.any()) {
    m_refused.reason = refusal.reason;
  }
  if (refusal.devices.none()) {
    refuse(job, refusal.reason);
  }
}

void Scheduler::refuse(size_t job, const std::string& reason) {
  m_open.at(job).obstacle = reason;
  m_open.at(job).refused = true;
  settle(job);
}

// With nothing running, tests that wait only for hopeless GPUs would wait for ever.
bool Scheduler::abandon_hopeless() {
  bool abandoned = false;
  const Packer& packer = m_queue.packer();
  for (size_t lane = 0; m_slots.empty() && m_refused.hopeless.any() && lane < packer.lanes().size(); ++lane) {
    const Lane& wanted = packer.lanes()[lane];
    while ((wanted.suitable & ~m_refused.hopeless).count() < wanted.width && !packer.waiting(lane).empty()) {
      refuse(*packer.waiting(lane).begin(), m_refused.reason);
      abandoned = true;
    }
  }
  return abandoned;
}

void Scheduler::interrupt(const std::string& reason) {
  stop(reason, true);
}

void Scheduler::stop(const std::string& reason, bool interrupted) {
  const bool stopping = m_flow.stop_reason().has_value();
  m_flow.stop(reason, interrupted);
  if (stopping) {
    return;
  }
  for (auto& [id, slot] : m_slots) {
    slot.worker->cancel();
  }
  for (auto open = m_open.begin(); open != m_open.end();) {
    open->second.obstacle = reason;
    open->second.refused = false;
    settle((open++)->first);
  }
}

void Scheduler::take(size_t job) {
  Progress& progress = m_open.at(job);
  ++progress.in_hand;
  // Repeats of one test overlap only where each has GPUs of its own.
  if (--progress.to_start == 0 || m_plan.stages[m_queue.test_of(job).stage].definition->gpus == 0) {
    m_queue.dequeue(job);
  }
}

void Scheduler::give_back(size_t job, bool still_owed) {
  Progress& progress = m_open.at(job);
  --progress.in_hand;
  progress.to_start += still_owed ? 1 : 0;
  settle(job);
}

// Queues the test again, or finishes it once nothing of it is owed or in a worker's hands.
void Scheduler::settle(size_t job) {
  Progress& progress = m_open.at(job);
  if (progress.to_start > 0 && progress.obstacle.empty()) {
    m_queue.enqueue(job, progress.fresh);
    return;
  }
  m_queue.dequeue(job);
  if (progress.in_hand > 0) {
    return;
  }
  const TestRef test = m_queue.test_of(job);
  TestResult result = judge_test(m_ledger.record().test(test).attempts, repeats_of(test), progress.waiver);
  if (is_missing(result.outcome) && !progress.obstacle.empty()) {
    result.reason = progress.obstacle;
    result.refused = progress.refused;
  }
  // A pass proves nothing if the executable was replaced meanwhile; a failure still counts against it.
  if (!progress.key.empty() &&
      (result.outcome != Outcome::passed || (!progress.adopted && progress.key == m_evidence.key(test)))) {
    result.key = progress.key;
  }
  m_open.erase(job);
  m_flow.finish_test(test, std::move(result));
}

void Scheduler::begin_attempt(Slot& slot, Seconds now) {
  const size_t job = slot.held.job;
  const Assignment assignment = assignment_of(job);
  Progress& progress = m_open.at(job);
  if (progress.started++ == 0) {
    progress.waiver = planned(assignment.test).waiver_on(sm_of(*slot.worker));
  }
  slot.done.insert(job);
  slot.attempt = {assignment.test, assignment.attempt, now, slot.worker->run(assignment)};
  if (slot.held.devices.any()) {
    std::ranges::transform(slot.worker->gpus(), std::back_inserter(slot.attempt.gpus), &Gpu::index);
  }
  m_ledger.emit(slot.attempt);
  if (progress.key.empty()) {
    progress.key = m_evidence.key(assignment.test);  // last, since it may read a large executable
  }
}

void Scheduler::end_attempt(Slot& slot, Attempt attempt, bool may_retry) {
  const AttemptStarted& begun = slot.attempt;
  const StageDefinition& stage = *m_plan.stages[begun.test.stage].definition;
  attempt.number = begun.number;
  attempt.started = begun.started;
  attempt.log = attempt.log.empty() ? begun.log : attempt.log;
  attempt.place = slot.worker->place();
  attempt.gpus = begun.gpus;
  if (attempt.outcome == Outcome::cancelled && m_flow.stop_reason()) {
    attempt.reason = *m_flow.stop_reason();
  }
  if (const Config& config = m_plan.catalog->config; !config.floors.empty()) {
    std::vector<std::string> names{stage.gpu, stage.gpu_type ? stage.gpu_type->name : ""};
    for (const Gpu& gpu : slot.worker->gpus()) {
      const GpuType* type = config.gpu_types.of_device(gpu.name);
      names.push_back(type != nullptr ? type->name : gpu.name);
    }
    apply_floors(attempt, config.floors, planned(begun.test).id, names);
  }
  const bool lost = attempt.outcome == Outcome::not_run;
  m_ledger.emit(AttemptFinished{begun.test, std::move(attempt)});

  Progress& progress = m_open.at(slot.held.job);
  const auto& attempts = m_ledger.record().test(begun.test).attempts;
  const bool again =
      lost ? may_retry && ++progress.faults <= m_options.faults_forgiven
           : repeats_of(begun.test) == 0 && deserves_retry(attempts, stage.retry, progress.waiver);
  progress.fresh = progress.fresh || again;
  // After a resume, the retry may be in hand already.
  give_back(slot.held.job, again && (repeats_of(begun.test) > 0 || progress.in_hand == 1));
}

void Scheduler::promise_next(Slot& slot, Seconds now) {
  slot.promised = m_queue.successor(slot.held, slot.done, now, m_refused.devices);
  if (slot.promised) {
    take(*slot.promised);
  }
  slot.worker->announce_next(slot.promised ? std::optional(assignment_of(*slot.promised)) : std::nullopt);
}

void Scheduler::continue_or_close(WorkerId id, bool worker_ended, Seconds now) {
  Slot& slot = m_slots.at(id);
  const auto next = std::exchange(slot.promised, std::nullopt);
  m_queue.packer().vacate(slot.held);
  if (worker_ended) {
    m_slots.erase(id);
    if (next) {
      give_back(*next, true);
    }
  } else {
    slot.held.job = next.value();
    m_queue.packer().occupy(slot.held, now);
    begin_attempt(slot, now);
  }
}

void Scheduler::handle(const Report& report, Seconds now) {
  if (const auto* remark = std::get_if<Remark>(&report.what)) {
    m_ledger.emit(Notice{remark->text});
    return;
  }
  const auto found = m_slots.find(report.worker);
  if (found == m_slots.end()) {
    return;
  }
  Slot& slot = found->second;
  std::visit(Overloaded{
                 [&](const AttemptEnded& ended) {
                   end_attempt(slot, ended.attempt, true);
                   continue_or_close(report.worker, ended.worker_ended, now);
                 },
                 [](const Remark&) {},
                 [&](const NextWanted&) { promise_next(slot, now); },
                 [&](const OutputArrived& output) {
                   m_ledger.emit(OutputSeen{slot.attempt.test, output.text});
                 },
                 [&](const WorkerEnded& ended) {
                   end_attempt(slot,
                               {.outcome = m_flow.stop_reason() ? Outcome::cancelled : Outcome::not_run,
                                .reason = ended.fault,
                                .log = ended.log,
                                .duration = now - slot.attempt.started},
                               ended.retry);
                   continue_or_close(report.worker, true, now);
                 },
             },
             report.what);
}

}  // namespace proctor
