#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schedule/closing_groups.hpp"
#include "schedule/executor.hpp"
#include "schedule/part_order.hpp"
#include "schedule/stage_flow.hpp"
#include "schedule/suite_parts.hpp"
#include "schedule/suspect_gpus.hpp"
#include "schedule/unit_gate.hpp"
#include "schedule/unit_queue.hpp"

namespace proctor {

// Assigns every attempt of a run. It reaches the outside only through the executor and the evidence, and
// reads no clock: times are since the run's start. The options `repeat` and `fail_fast` come from the
// ledger's run header. Call `dispatch`, pass it the executor's updates, and repeat until `done`.
class Scheduler {
 public:
  Scheduler(const Plan& plan, Executor& executor, Evidence& evidence, Ledger& ledger,
            CaseDurations case_durations);

  // Starts everything that can start now.
  void dispatch(Seconds now);
  void handle(const Update& update, Seconds now);
  void interrupt(const std::string& reason);

  bool done() const { return m_flow.done() && m_slots.empty(); }
  Verdict verdict() const;
  std::string stop_reason() const { return m_flow.stop_reason().value_or(""); }

 private:
  // Why a unit gets no further attempt.
  struct Obstacle {
    std::string reason;
    bool from_executor = false;
  };
  struct TestProgress {
    int attempts_started = 0;
    size_t open_units = 0;
    bool adopted = false;  // an attempt began before a resume, so its executable may have changed unseen
    std::optional<AppliedWaiver> waiver;
    std::vector<std::string> gpu_names;  // by which floors know the GPUs of its latest attempt
    std::optional<Obstacle> obstacle;    // of the last unit that had one
  };
  struct UnitProgress {
    int to_start = 0;  // attempts that are still to be given to a worker
    int assigned = 0;  // attempts that are running, or announced to a worker
    int workers_lost = 0;
    int gpus_lost = 0;
    bool needs_fresh_process = false;
    bool needs_whole_gpu = false;
    bool is_cross_check = false;  // of the attempt that is waiting or running
    std::optional<Obstacle> obstacle;
  };
  struct Slot {
    WorkerId id = 0;
    std::unique_ptr<Worker> worker;
    Placement placement;
    AttemptStarted attempt;
    std::optional<Placement> announced;
    std::set<UnitId> done;
    bool has_listed = false;         // the running attempt has reported its parts
    bool has_had_neighbour = false;  // another attempt has shared the GPU of the running one
    bool is_cancelled = false;
  };

  const PlannedTest& planned(TestRef test) const { return m_plan.stages[test.stage].tests[test.test]; }
  const StageDefinition& stage_of(TestRef test) const { return *m_plan.stages[test.stage].definition; }
  const TestRecord& record_of(UnitId unit) const { return m_ledger.record().test(m_queue.test_of(unit)); }
  const PartRule& rule_of(UnitId unit) const { return record_of(unit).rules.of(unit.part); }
  int repeats_of(TestRef test) const;
  int repeats_of(UnitId unit) const;
  int attempts_owed(UnitId unit) const;
  Assignment assignment_of(UnitId unit) const;

  void admit_tests(Seconds now);
  void admit_test(TestRef test, Seconds now);
  void finish_unplaceable(TestRef test);
  void admit_unit(UnitId unit, Seconds now);

  // These are in scheduler_parts.cpp.
  std::vector<Seconds> estimates_of(UnitId entry, const Parts& parts);
  void admit_parts(UnitId entry, Seconds now);
  void admit_listing(Slot& slot, const Parts& parts, const std::vector<GpuDemand>& demands, Seconds now);
  void admit_closing(size_t entry);

  // These are in scheduler_suites.cpp.
  const std::string& first_case_of(const PartRef& part) const;
  bool awaits_suite(UnitId unit) const;
  FixtureUse fixtures_in_use(const std::string& folder) const;
  void hold_if_needed(UnitId unit);
  std::vector<std::string> failed_setups(UnitId unit) const;
  // Returns false if there was none.
  bool admit_released_units(Seconds now);
  void close_without_worker(UnitId unit, Attempt attempt, Seconds now);

  // These are in scheduler_gpus.cpp.
  bool is_on_retired_gpu(const Slot& slot) const;
  // True if the running attempt has fewer GPUs than its stage.
  bool is_narrowed(const Slot& slot) const;
  void warn_about_narrowed_skip(const Slot& slot, const Attempt& attempt);
  void note_gpus(Slot& slot, const Assignment& assignment);
  std::optional<SetAside> cause_to_set_aside(const Slot& slot, const Attempt& attempt) const;
  void judge_gpus(const Slot& slot, Attempt& attempt, Seconds now);
  void watch_attempt(const Slot& slot, const Attempt& attempt, const std::string& model, Seconds now);
  // The unit's next attempt gets a new process, a whole GPU, and if possible another one. In a check of the
  // node, it gets the same one.
  void steer_retry(const Slot& slot, Seconds now);
  void continue_after_set_aside(const Slot& slot, const Attempt& attempt, Seconds now);
  void excuse_failures(UnitId unit, const std::vector<SuspectGpus::Failure>& failures,
                       GpusRetired& event) const;
  void retire(const DevicesRetired& retired);
  void withdraw_cross_check(UnitId unit);
  bool delays_fail_fast(const SuspectGpus::Suspect& suspect) const;
  void advance_trial(const SuspectGpus::Suspect& suspect, Seconds now);
  void settle_released_failures();
  void review_gpus(Seconds now);
  void withhold_gpus_on_trial();
  bool dismiss_idle_suspects();
  bool give_up_without_gpus();

  void start_what_fits(Seconds now);
  bool has_one_slot_left(HostId host) const;
  // Returns false if the devices are busy only for a moment, which is a refusal without a reason.
  bool try_start(const Placement& placement, Seconds now);
  void open_slot(std::unique_ptr<Worker> worker, const Placement& placement, Seconds now);
  void note_refusal(const Placement& placement, const Refusal& refusal);
  bool request_hosts();
  bool give_up_on_unusable_devices();
  void refuse(UnitId unit, const std::string& reason);
  void refuse_lane(size_t lane, const std::string& reason);
  void stop(const std::string& reason, bool interrupted);

  void assign(UnitId unit);
  void unassign(UnitId unit, bool run_again);
  void settle(UnitId unit);
  void finish_test(UnitId last_unit);

  void begin_attempt(Slot& slot, Seconds now);
  void check_floors(const Slot& slot, Attempt& attempt);
  void end_attempt(Slot& slot, Attempt attempt, bool may_retry, Seconds now);
  bool may_follow(UnitId running, UnitId next) const;
  // Call it when the worker that has served `test` ends.
  void pass_on_observation(TestRef test, size_t part, const std::optional<ObservedAccess>& observation);
  void continue_or_close(WorkerId id, bool worker_ended, Seconds now);

  // Each handles one kind of update from the worker of `slot`.
  void on_update(Slot& slot, const AttemptEnded& ended, Seconds now);
  void on_update(Slot& slot, const CasesListed& listed, Seconds now);
  void on_update(Slot& slot, const SuiteListed& listed, Seconds now);
  void on_update(Slot& slot, const NextWanted& wanted, Seconds now);
  void on_update(Slot& slot, const OutputArrived& output, Seconds now);
  void on_update(Slot& slot, const WorkerLost& lost, Seconds now);

  const Plan& m_plan;
  Executor& m_executor;
  Evidence& m_evidence;
  Ledger& m_ledger;
  CaseDurations m_read_case_durations;
  std::optional<Durations> m_case_durations;  // read when an entry is first split
  StageFlow m_flow;
  UnitQueue m_queue;
  ClosingGroups m_closing;
  UnitGate m_gate;
  std::map<std::pair<const StageDefinition*, const Runner*>, UnitId> m_last_in_suite;
  std::map<size_t, TestProgress> m_tests;  // the unfinished ones, by UnitId::entry
  std::map<UnitId, UnitProgress> m_units;
  std::map<WorkerId, Slot> m_slots;
  std::map<HostId, std::set<WorkerId>> m_workers_by_host;
  WorkerId m_next_worker = 0;
  std::map<HostId, Devices> m_unusable;  // as of the latest dispatch
  std::string m_unusable_reason;
  std::set<std::string> m_noticed;
  bool m_was_refused = false;  // in the latest dispatch, because devices were busy
  SuspectGpus m_suspects;
  std::map<UnitId, Seconds> m_steered_until;  // of the retries that wait for another GPU
  bool m_has_retired_gpus = false;
  size_t m_sharing_failures = 0;
  size_t m_narrowed_skips = 0;
};

}  // namespace proctor
