// The part of the Scheduler that adds units to an entry at run time: the parts that a worker has listed, and
// the closing attempt.

#include <algorithm>
#include <numeric>
#include <utility>

#include "plan/estimates.hpp"
#include "schedule/part_order.hpp"
#include "schedule/scheduler.hpp"

namespace proctor {

std::vector<Seconds> Scheduler::estimates_of(UnitId entry, const Parts& parts) {
  const PlannedTest& test = planned(m_queue.test_of(entry));
  if (!m_case_durations) {
    m_case_durations = m_read_case_durations ? m_read_case_durations() : Durations{};
  }
  return estimate_parts(parts, m_queue.packer().unit(entry).estimate, [&](const std::string& name) {
    const auto stored = estimate_of(*m_case_durations, name, Runner{.kind = test.runner->kind});
    return stored ? stored : estimate_of(m_plan.catalog->durations, name, *test.runner);
  });
}

void Scheduler::admit_parts(UnitId entry, Seconds now) {
  const std::vector<Seconds> estimates = estimates_of(entry, record_of(entry).parts);
  std::vector<size_t> running;
  for (size_t part = 1; part <= estimates.size(); ++part) {
    if (!rule_of({entry.entry, part}).reused_from) {
      running.push_back(part);
    }
  }
  m_tests.at(entry.entry).open_units += running.size();
  for (const size_t part : running) {
    m_queue.add_part({entry.entry, part}, estimates[part - 1], rule_of({entry.entry, part}));
    admit_unit({entry.entry, part}, now);
  }
  // A run may have been killed right after it had found that all parts are reused.
  if (running.empty() && m_tests.at(entry.entry).open_units == 0) {
    finish_test(entry);
  }
}

// With --repeat, several workers may list the same entry at once. The first listing is used.
void Scheduler::admit_listing(Slot& slot, const Parts& parts, const std::vector<GpuDemand>& demands,
                              Seconds now) {
  if (std::exchange(slot.has_listed, true)) {
    return;
  }
  const UnitId unit = slot.placement.unit;
  CasesFound found{slot.attempt.test, slot.attempt.number, record_of(unit).parts, record_of(unit).rules};
  if (!found.parts.empty()) {
    m_ledger.emit(found);
    return;
  }
  std::vector<size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  const bool has_demands = demands.size() == parts.size();
  if (m_queue.may_overlap(unit)) {
    order = long_parts_first(estimates_of(unit, parts));
    if (has_demands) {
      large_parts_first(order, demands);
    }
  }
  const auto reused = m_evidence.reused_parts(found.test, parts);
  for (const size_t listed : order) {
    found.parts.push_back(parts[listed]);
    const PartRule unconstrained{.part = found.parts.size()};
    PartRule rule = unconstrained;
    if (has_demands && demands[listed] != m_queue.demand_of(unit)) {
      rule.demand = demands[listed];
    }
    if (!reused.empty()) {
      rule.reused_from = reused[listed];
    }
    if (rule != unconstrained) {
      found.rules.rules.push_back(std::move(rule));
    }
  }
  m_ledger.emit(found);
  admit_parts(unit, now);
}

void Scheduler::admit_closing(size_t entry) {
  const UnitId unit{entry, k_closing_part};
  ++m_tests.at(entry).open_units;
  m_queue.add_part(unit, Seconds(1), {});
  m_units[unit] = {.to_start = 1, .needs_fresh_process = true};
  settle(unit);
}

void Scheduler::on_update(Slot& slot, const CasesListed& listed, Seconds now) {
  if (listed.parts.empty()) {
    on_update(slot, WorkerLost{listed.worker, "no case was found in it", false}, now);
    return;
  }
  // What a process collects may depend on the GPUs that it sees.
  if (!slot.has_listed && listed.worker_ended && (is_on_retired_gpu(slot) || slot.attempt.is_cross_check)) {
    on_update(slot, WorkerLost{listed.worker, "its listing was not used"}, now);
    return;
  }
  if (listed.worker_ended) {
    pass_on_observation(slot.attempt.test, slot.attempt.part, listed.observation);
  }
  admit_listing(slot, listed.parts, listed.demands, now);
  unassign(slot.placement.unit, false);
  continue_or_close(listed.worker, listed.worker_ended, now);
}

}  // namespace proctor
