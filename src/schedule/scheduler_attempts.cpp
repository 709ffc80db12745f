// The part of the Scheduler that follows an attempt from its start to its result.

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "plan/hardware_names.hpp"
#include "plan/pytest_entry.hpp"
#include "record/regression.hpp"
#include "record/rules.hpp"
#include "schedule/scheduler.hpp"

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
  slot.attempt.place = slot.worker->place();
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
      test.id, names, baselines_of(*m_plan.catalog, m_ledger.record(), slot.attempt.test, attempt));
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

// An observed process may go on only to further cases of the same entry and file.
bool Scheduler::may_follow(UnitId running, UnitId next) const {
  const TestRef test = m_queue.test_of(running);
  if (m_evidence.checkout_to_observe(test).empty() &&
      m_evidence.checkout_to_observe(m_queue.test_of(next)).empty()) {
    return true;
  }
  const auto files_of = [&](UnitId unit) {
    std::set<std::string> files;
    for (const std::string& name : record_of(unit).parts[unit.part - 1]) {
      files.insert(target_path(name));
    }
    return files;
  };
  const auto is_listed_part = [](UnitId unit) { return unit.part > 0 && unit.part != k_closing_part; };
  return running.entry == next.entry && is_listed_part(running) && is_listed_part(next) &&
         files_of(running) == files_of(next);
}

void Scheduler::pass_on_observation(TestRef test, size_t part,
                                    const std::optional<ObservedAccess>& observation) {
  if (m_evidence.checkout_to_observe(test).empty()) {
    return;
  }
  if (observation) {
    m_evidence.observed(test, part, *observation);
  } else {
    m_evidence.observed(test, part, {.doubt = "its agent did not report what it read"});
  }
}

void Scheduler::continue_or_close(WorkerId id, bool worker_ended, Seconds now) {
  Slot& slot = m_slots.at(id);
  const auto next = std::exchange(slot.announced, std::nullopt);
  m_queue.packer().vacate(slot.placement);
  if (worker_ended) {
    if (slot.placement.host) {
      m_workers_by_host.at(*slot.placement.host).erase(id);
    }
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
  if (ended.worker_ended) {
    pass_on_observation(test, slot.attempt.part, ended.report.observation);
  }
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
  if (slot.announced && !may_follow(running.unit, slot.announced->unit)) {
    slot.announced.reset();
  }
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
  pass_on_observation(slot.attempt.test, slot.attempt.part, std::nullopt);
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
