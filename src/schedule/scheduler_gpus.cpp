// The part of the Scheduler that decides when an attempt's GPU is to blame for it: because other tests shared
// the GPU, or because it is sick. Such an attempt is set aside, and its unit runs again.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "catalog/resource_match.hpp"
#include "plan/hardware.hpp"
#include "record/gpu_notes.hpp"
#include "record/gpu_words.hpp"
#include "record/rules.hpp"
#include "schedule/scheduler.hpp"

namespace proctor {
namespace {

// How long a retry waits for another GPU than the one on which it failed, before it takes any.
constexpr Seconds k_wait_for_another_gpu{10};
constexpr Seconds k_wait_for_same_gpu{3600};
// The test itself may be what breaks GPUs, and it must not go on to break them all.
constexpr int k_most_gpus_lost = 3;
constexpr size_t k_most_notices_of_a_kind = 20;

// On a dead GPU, a test may well skip itself or fail as expected.
bool is_plain_pass(const Attempt& attempt) {
  return attempt.outcome == Outcome::passed && std::ranges::all_of(attempt.cases, [](const CaseResult& one) {
           return one.outcome == Outcome::passed || one.outcome == Outcome::waived;
         });
}

bool shows_working_gpu(Outcome outcome) {
  return outcome == Outcome::passed || outcome == Outcome::flaky || outcome == Outcome::xpassed;
}

GpuSet gpus_of(const Placement& placement) {
  return {placement.host.value_or(0), placement.devices};
}

}  // namespace

bool Scheduler::is_on_retired_gpu(const Slot& slot) const {
  if (!slot.placement.host) {
    return false;
  }
  const Devices& retired = m_queue.host(*slot.placement.host).retired;
  return checks_whole_node(stage_of(slot.attempt.test)) ? retired.any()
                                                        : (retired & slot.placement.devices).any();
}

bool Scheduler::is_narrowed(const Slot& slot) const {
  const StageDefinition& stage = stage_of(slot.attempt.test);
  return slot.placement.host && takes_resource_rules(stage) &&
         std::cmp_less(slot.attempt.gpu_count, checks_whole_node(stage)
                                                   ? m_queue.host(*slot.placement.host).host.gpus.size()
                                                   : static_cast<size_t>(stage.gpus));
}

// Only pytest's reasons are the tests' own words, so with other runners, any skip may be for lack of GPUs.
void Scheduler::warn_about_narrowed_skip(const Slot& slot, const Attempt& attempt) {
  const PlannedTest& test = planned(slot.attempt.test);
  const auto may_lack_gpus = [&](const auto& result) {
    return result.outcome == Outcome::skipped &&
           (!test.runner->kind.has_node_ids || mentions_gpus(result.reason));
  };
  const auto skipped = std::ranges::find_if(attempt.cases, may_lack_gpus);
  const bool is_case = skipped != attempt.cases.end();
  if (!attempt.set_aside && (is_case || may_lack_gpus(attempt)) && is_narrowed(slot) &&
      !resource_rules_of(*m_plan.catalog, stage_of(slot.attempt.test), test).empty() &&
      ++m_narrowed_skips <= k_most_notices_of_a_kind) {
    m_ledger.emit(Notice{fmt::format(
        "{} skipped itself ({}) with {}, fewer than {} has; if it needs more, put a rule for it first in "
        "'resources'",
        is_case ? skipped->id : test.id, is_case ? skipped->reason : attempt.reason,
        counted(static_cast<size_t>(attempt.gpu_count), "GPU"),
        m_plan.stages[slot.attempt.test.stage].name)});
  }
}

void Scheduler::note_gpus(Slot& slot, const Assignment& assignment) {
  const Placement& placement = slot.placement;
  const StageDefinition& stage = stage_of(assignment.test);
  AttemptStarted& attempt = slot.attempt;
  attempt.gpu_count = placement.host && stage.nodes == 1 ? static_cast<int>(placement.devices.count())
                                                         : assignment.demand.gpus.value_or(stage.gpus);
  // A job that cannot divide its GPUs gives each test all of them, however few it has asked for.
  if (placement.host && attempt.gpu_count > 0) {
    const Host& host = m_queue.host(*placement.host).host;
    if (host.pool && host.slots == 1 && slot.worker->gpu_indices().empty()) {
      attempt.gpu_count = stage.gpus;
    }
  }
  attempt.memory_mib = assignment.demand.memory_mib;
  attempt.shareable = placement.shared_mib > 0;
  attempt.is_cross_check = m_units.at(placement.unit).is_cross_check;
  // Nobody knows who ran beside an attempt while the run had no controller.
  const auto& running = record_of(placement.unit).running;
  const auto adopted = std::ranges::find(running, attempt.part, &AttemptStarted::part);
  if (!placement.host && adopted != running.end()) {
    attempt.shareable = adopted->shareable;
    attempt.is_cross_check = adopted->is_cross_check;
  }
  slot.has_had_neighbour = !placement.host && attempt.shareable;
  if (placement.shared_mib == 0) {
    return;
  }
  for (const WorkerId id : m_workers_by_host.at(placement.host.value())) {
    if (Slot& other = m_slots.at(id); id != slot.id && gpus_of(other.placement) == gpus_of(placement)) {
      slot.has_had_neighbour = other.has_had_neighbour = true;
    }
  }
}

std::optional<SetAside> Scheduler::cause_to_set_aside(const Slot& slot, const Attempt& attempt) const {
  if (slot.attempt.is_cross_check) {
    return SetAside::cross_check;
  }
  if (attempt.outcome == Outcome::cancelled && m_flow.stop_reason()) {
    return std::nullopt;
  }
  if (is_on_retired_gpu(slot) &&
      (!is_plain_pass(attempt) || checks_whole_node(stage_of(slot.attempt.test)))) {
    return SetAside::retired_gpu;
  }
  const bool would_count =
      is_failure(excused(attempt.outcome, attempt.ran, m_tests.at(slot.placement.unit.entry).waiver));
  // If an earlier test of the process may be the cause, a run of this one alone would only hide the failure.
  const bool can_repeat = !attempt.missing && attempt.part != k_closing_part &&
                          (!attempt.shared_failure || slot.done.size() == 1);
  return slot.has_had_neighbour && would_count && can_repeat ? std::optional(SetAside::shared_gpu)
                                                             : std::nullopt;
}

void Scheduler::judge_gpus(const Slot& slot, Attempt& attempt, Seconds now) {
  attempt.gpu_count = slot.attempt.gpu_count;
  attempt.memory_mib = slot.attempt.memory_mib;
  attempt.shareable = slot.attempt.shareable;
  attempt.shared_gpu = slot.has_had_neighbour;
  attempt.set_aside = cause_to_set_aside(slot, attempt);
  warn_about_narrowed_skip(slot, attempt);
  if (!slot.placement.host || slot.placement.devices.none()) {
    return;
  }
  const std::vector<Gpu>& gpus = m_queue.host(*slot.placement.host).host.gpus;
  for (size_t device = 0; device < gpus.size(); ++device) {
    if (const auto& memory = gpus[device].memory_mib; memory && slot.placement.devices[device]) {
      attempt.device_memory_mib = std::min(*memory, attempt.device_memory_mib.value_or(*memory));
    }
  }
  watch_attempt(slot, attempt, gpus[first_device(slot.placement.devices)].name, now);
}

void Scheduler::watch_attempt(const Slot& slot, const Attempt& attempt, const std::string& model,
                              Seconds now) {
  const UnitId unit = slot.placement.unit;
  const bool has_failed = is_failure(excused(attempt.outcome, attempt.ran, m_tests.at(unit.entry).waiver));
  const bool has_passed = shows_working_gpu(attempt.outcome);
  if (attempt.set_aside == SetAside::cross_check) {
    const bool has_result = (has_failed || has_passed) && !is_on_retired_gpu(slot);
    m_suspects.note_cross_check(unit, attempt.number, has_result ? std::optional(has_passed) : std::nullopt,
                                now);
    return;
  }
  if (has_passed) {
    m_suspects.note_pass(gpus_of(slot.placement), model, unit);
    return;
  }
  const PlannedTest& test = planned(slot.attempt.test);
  const bool may_list_instead = unit.part == 0 && (test.split != Split::none || test.has_case_rules);
  // To find a GPU that fails tests is the purpose of a check of the node, so there the failure stands.
  const bool can_be_cross_checked = takes_resource_rules(stage_of(slot.attempt.test)) &&
                                    !checks_whole_node(stage_of(slot.attempt.test)) &&
                                    repeats_of(unit) == 0 && unit.part != k_closing_part &&
                                    !rule_of(unit).is_fixture && !awaits_suite(unit) && !attempt.missing &&
                                    !attempt.shared_failure && (attempt.ran || !may_list_instead);
  if (!has_failed || !can_be_cross_checked || is_on_retired_gpu(slot) || m_flow.stop_reason()) {
    return;
  }
  if (const size_t peers = m_queue.places_for(unit); peers > 1) {
    m_suspects.note_failure(gpus_of(slot.placement), model, peers, {unit, attempt.number, slot.id},
                            attempt.duration, now);
  }
}

void Scheduler::steer_retry(const Slot& slot, Seconds now) {
  const UnitId unit = slot.placement.unit;
  UnitProgress& progress = m_units.at(unit);
  progress.needs_fresh_process = true;
  progress.needs_whole_gpu = progress.needs_whole_gpu || slot.attempt.shareable;
  // In a check of the node, a pass on another GPU would hide the fault of this one.
  const bool stays = checks_whole_node(stage_of(slot.attempt.test));
  Restriction restriction = stays ? Restriction{} : m_suspects.elsewhere();
  if (const Placement& failed = slot.placement; failed.host && failed.devices.any()) {
    restriction.excluded[*failed.host] |= stays ? ~failed.devices : failed.devices;
  }
  const bool is_steered = repeats_of(unit) == 0 && (!stays || is_narrowed(slot));
  if (is_steered && m_queue.steer(unit, progress.needs_whole_gpu, restriction)) {
    m_steered_until[unit] = now + (stays ? k_wait_for_same_gpu : k_wait_for_another_gpu);
  } else {
    m_queue.steer(unit, progress.needs_whole_gpu, {});
  }
}

void Scheduler::continue_after_set_aside(const Slot& slot, const Attempt& attempt, Seconds now) {
  const UnitId unit = slot.placement.unit;
  UnitProgress& progress = m_units.at(unit);
  bool again = repeats_of(unit) > 0 || progress.assigned == 1;
  if (attempt.set_aside == SetAside::cross_check) {
    progress.is_cross_check = false;
    m_queue.steer(unit, progress.needs_whole_gpu, {});
    again = again && count_results(record_of(unit).attempts_at(unit.part)) == 0;
  } else if (attempt.set_aside == SetAside::shared_gpu) {
    steer_retry(slot, now);
    if (++m_sharing_failures <= k_most_notices_of_a_kind) {
      const TestRecord& test = record_of(unit);
      m_ledger.emit(Notice{fmt::format("{} failed while it shared a GPU ({}), so it runs again alone",
                                       unit.part > 0 ? join_some(test.parts[unit.part - 1], 1) : test.id,
                                       attempt.reason)});
    }
  } else if (++progress.gpus_lost >= k_most_gpus_lost) {
    progress.obstacle = Obstacle{fmt::format("GPUs were retired under it {} times, so it may break them; {}",
                                             k_most_gpus_lost, m_queue.host(*slot.placement.host).retirement),
                                 true};
  }
  unassign(unit, again);
}

// A retry leaves out the cases that have passed, so once there is one, the failure before it must stay.
void Scheduler::excuse_failures(UnitId unit, const std::vector<SuspectGpus::Failure>& failures,
                                GpusRetired& event) const {
  const auto is_excused = [&](const Attempt& attempt) {
    return std::ranges::count(failures, attempt.number, &SuspectGpus::Failure::attempt) > 0;
  };
  std::vector<Attempt> excused_attempts = record_of(unit).attempts_at(unit.part);
  std::erase_if(excused_attempts, [](const Attempt& attempt) { return is_missing(attempt.outcome); });
  const size_t others = std::erase_if(excused_attempts, std::not_fn(is_excused));
  const UnitProgress& progress = m_units.at(unit);
  const bool is_retried = others > 0 || (progress.assigned > 0 && !progress.is_cross_check);
  if (excused_attempts.empty() || (is_retried && !settled_cases(excused_attempts).empty())) {
    return;
  }
  for (const Attempt& attempt : excused_attempts) {
    event.set_aside.push_back({m_queue.test_of(unit), attempt.number});
  }
  if (failures.back().cross_check > 0 && !is_retried) {
    event.counted.push_back({m_queue.test_of(unit), failures.back().cross_check});
  }
}

void Scheduler::retire(const DevicesRetired& retired) {
  if (!m_queue.knows(retired.host)) {
    return;
  }
  const KnownHost& known = m_queue.host(retired.host);
  GpusRetired event;
  std::vector<std::string> names;
  Devices devices;
  for (size_t device = 0; device < known.host.gpus.size(); ++device) {
    if (const Gpu& gpu = known.host.gpus[device]; retired.devices[device] && !known.retired[device]) {
      devices.set(device);
      event.gpus.push_back({gpu.index, gpu.name, gpu.uuid, known.host.place, retired.reason});
      names.push_back(describe(event.gpus.back()));
    }
  }
  if (devices.none()) {
    return;
  }
  m_queue.retire(retired.host, devices, names.back());
  m_has_retired_gpus = true;
  std::map<UnitId, std::vector<SuspectGpus::Failure>> by_unit;
  for (const SuspectGpus::Failure& failure : m_suspects.dismiss({retired.host, devices})) {
    by_unit[failure.unit].push_back(failure);
  }
  for (const auto& [unit, failures] : by_unit) {
    excuse_failures(unit, failures, event);
  }
  m_ledger.emit(event);
  for (const std::string& name : names) {
    m_ledger.emit(Notice{name});
  }
  for (const auto& [unit, failures] : by_unit) {
    withdraw_cross_check(unit);
    if (UnitProgress& progress = m_units.at(unit); progress.assigned == 0 && !progress.is_cross_check) {
      progress.to_start = attempts_owed(unit);
      settle(unit);
    }
  }
}

void Scheduler::withdraw_cross_check(UnitId unit) {
  UnitProgress& progress = m_units.at(unit);
  const bool is_wanted =
      std::ranges::count(m_suspects.suspects(), std::optional(unit), &SuspectGpus::Suspect::checking) > 0;
  if (progress.is_cross_check && progress.assigned == 0 && !is_wanted) {
    progress.is_cross_check = false;
    progress.to_start = attempts_owed(unit);
    m_queue.dequeue(unit);
    m_queue.steer(unit, progress.needs_whole_gpu, {});
  }
}

// With fail-fast, a failure that waits must not let further tests start that its stage would have stopped.
bool Scheduler::delays_fail_fast(const SuspectGpus::Suspect& suspect) const {
  if (!m_ledger.record().header.fail_fast) {
    return false;
  }
  std::set<UnitId> idle;
  for (const SuspectGpus::Suspect& any : m_suspects.suspects()) {
    for (const SuspectGpus::Failure& failure : any.failures) {
      if (const UnitProgress& progress = m_units.at(failure.unit);
          progress.to_start + progress.assigned == 0) {
        idle.insert(failure.unit);
      }
    }
  }
  std::map<size_t, size_t> idle_units;  // by entry
  std::map<size_t, size_t> idle_tests;  // by stage
  for (const UnitId unit : idle) {
    if (++idle_units[unit.entry] == m_tests.at(unit.entry).open_units) {
      ++idle_tests[m_queue.test_of(unit).stage];
    }
  }
  return std::ranges::any_of(suspect.failures, [&](const SuspectGpus::Failure& failure) {
    const size_t stage = m_queue.test_of(failure.unit).stage;
    return idle_tests[stage] == m_flow.open_tests(stage);
  });
}

void Scheduler::advance_trial(const SuspectGpus::Suspect& suspect, Seconds now) {
  if (suspect.checking) {
    const UnitProgress& progress = m_units.at(*suspect.checking);
    if (progress.assigned == 0 && (progress.obstacle || !m_queue.has_host_for(*suspect.checking))) {
      m_suspects.dismiss(suspect.gpus);
    }
    return;
  }
  const auto check = m_suspects.next_cross_check(suspect);
  // A unit that is being retried anyway may answer the question by itself.
  if (!check || m_units.at(check->unit).to_start + m_units.at(check->unit).assigned > 0) {
    return;
  }
  UnitProgress& progress = m_units.at(check->unit);
  if (progress.obstacle || !m_queue.steer(check->unit, true, check->restriction)) {
    m_suspects.dismiss(suspect.gpus);
    return;
  }
  m_suspects.begin(suspect.gpus, *check, now);
  m_steered_until.erase(check->unit);
  progress.is_cross_check = progress.needs_fresh_process = true;
  progress.to_start = 1;
  settle(check->unit);
}

void Scheduler::settle_released_failures() {
  for (const UnitId unit : m_suspects.take_released()) {
    if (m_units.contains(unit)) {
      withdraw_cross_check(unit);
      settle(unit);
    }
  }
}

void Scheduler::review_gpus(Seconds now) {
  // The loop works on copies, because it removes suspects.
  for (const SuspectGpus::Suspect& suspect : std::vector(m_suspects.suspects())) {
    if (std::ranges::count(m_suspects.suspects(), suspect.gpus, &SuspectGpus::Suspect::gpus) == 0) {
      continue;
    }
    const bool is_checking = suspect.checking && m_units.at(*suspect.checking).assigned > 0;
    const bool is_on_trial = m_suspects.is_on_trial(suspect);
    if (suspect.convicted) {
      const DevicesRetired retired{suspect.gpus.host, suspect.gpus.devices,
                                   "unrelated tests kept failing there, and then passed elsewhere"};
      retire(retired);
      m_executor.devices_retired(retired);
    } else if ((!is_checking && m_suspects.has_expired(suspect, now)) ||
               (!is_on_trial && delays_fail_fast(suspect))) {
      m_suspects.dismiss(suspect.gpus);
    } else if (is_on_trial) {
      advance_trial(suspect, now);
    }
    if (suspect.checking && m_units.contains(*suspect.checking)) {
      withdraw_cross_check(*suspect.checking);
    }
  }
  settle_released_failures();
  std::erase_if(m_steered_until, [&](const auto& steered) {
    const auto& [unit, until] = steered;
    const bool is_over = !m_units.contains(unit) || now >= until || !m_queue.has_host_for(unit);
    if (is_over && m_units.contains(unit)) {
      m_queue.steer(unit, m_units.at(unit).needs_whole_gpu, {});
    }
    return is_over;
  });
  for (auto& [id, slot] : m_slots) {
    if (m_has_retired_gpus && is_on_retired_gpu(slot) && !std::exchange(slot.is_cancelled, true)) {
      slot.worker->cancel();
    }
  }
}

void Scheduler::withhold_gpus_on_trial() {
  for (const SuspectGpus::Suspect& suspect : m_suspects.suspects()) {
    if (m_suspects.is_on_trial(suspect) && !suspect.is_checked_itself) {
      m_queue.packer().withhold(suspect.gpus.host, suspect.gpus.devices);
    }
  }
}

// Nothing more can be learnt about an idle GPU, or by a trial while nothing runs. Returns true if there was
// such a suspect.
bool Scheduler::dismiss_idle_suspects() {
  std::vector<GpuSet> idle;
  for (const SuspectGpus::Suspect& suspect : m_suspects.suspects()) {
    if (m_suspects.is_on_trial(suspect)
            ? m_slots.empty() && !m_was_refused
            : !m_queue.packer().is_in_use(suspect.gpus.host, suspect.gpus.devices)) {
      idle.push_back(suspect.gpus);
    }
  }
  for (const GpuSet& gpus : idle) {
    m_suspects.dismiss(gpus);
  }
  settle_released_failures();
  return !idle.empty();
}

// Returns true if it gave up on some tests. A pool may still get other hosts.
bool Scheduler::give_up_without_gpus() {
  if (!m_has_retired_gpus && !m_slots.empty()) {
    return false;
  }
  bool gave_up = false;
  for (const size_t lane : m_queue.packer().ready_lanes()) {
    if (!m_queue.pool_of_lane(lane) && !m_queue.packer().has_host_for(lane) && !m_queue.is_restricted(lane)) {
      refuse_lane(lane, m_queue.explain_lack_of_gpus(lane));
      gave_up = true;
    }
  }
  return gave_up;
}

}  // namespace proctor
