#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schedule/executor.hpp"
#include "schedule/stage_flow.hpp"
#include "schedule/unit_queue.hpp"

namespace proctor {

struct SchedulerOptions {
  std::optional<size_t> jobs;  // tests at once; by default `cores` CPU tests, and GPU tests as GPUs allow
  size_t cores = 1;
  int repeat = 0;
  bool fail_fast = true;
  int faults_forgiven =
      1;  // further attempts for a test whose worker is lost; it may be the test that kills it
};

// Assigns every attempt of a run. It touches the world through the ports alone and reads no clock: times
// are since the run's start. Call `dispatch`, feed it the allocator's reports, and repeat until `done`.
class Scheduler {
 public:
  Scheduler(const Plan& plan, const SchedulerOptions& options, Allocator& allocator, Evidence& evidence,
            Ledger& ledger);

  void dispatch(Seconds now);
  void handle(const Report& report, Seconds now);
  void interrupt(const std::string& reason);

  bool done() const { return m_flow.done() && m_slots.empty(); }
  Verdict verdict() const;
  std::string stop_reason() const { return m_flow.stop_reason().value_or(""); }

 private:
  // A test's progress.
  struct Progress {
    int started = 0;
    int to_start = 0;  // attempts that are owed and not yet in a worker's hands
    int in_hand = 0;   // running, or promised to a worker
    int faults = 0;
    bool fresh = false;
    bool adopted = false;  // so that its executable may have changed unseen
    std::optional<AppliedWaiver> waiver;
    std::string key;
    std::string obstacle;
    bool refused = false;  // the obstacle is the allocator's
  };
  // A worker and its grant.
  struct Slot {
    std::unique_ptr<Worker> worker;
    Packer::Start held;
    AttemptStarted attempt;
    std::optional<size_t> promised;
    std::set<size_t> done;
  };

  const PlannedTest& planned(TestRef test) const { return m_plan.stages[test.stage].tests[test.test]; }
  int repeats_of(TestRef test) const;
  Assignment assignment_of(size_t job) const;

  void admit_tests(Seconds now);
  void admit(TestRef test, Seconds now);
  void start_what_fits(Seconds now);
  bool try_start(const Packer::Start& start, Seconds now);
  void open_slot(std::unique_ptr<Worker> worker, const Packer::Start& start, Seconds now);
  void note_refusal(size_t job, const Refusal& refusal);
  void refuse(size_t job, const std::string& reason);
  bool abandon_hopeless();
  void stop(const std::string& reason, bool interrupted);

  void take(size_t job);
  void give_back(size_t job, bool still_owed);
  void settle(size_t job);
  void begin_attempt(Slot& slot, Seconds now);
  void end_attempt(Slot& slot, Attempt attempt, bool may_retry);
  void continue_or_close(WorkerId id, bool worker_ended, Seconds now);
  void promise_next(Slot& slot, Seconds now);

  const Plan& m_plan;
  SchedulerOptions m_options;
  Allocator& m_allocator;
  Evidence& m_evidence;
  Ledger& m_ledger;
  StageFlow m_flow;
  TestQueue m_queue;
  std::map<size_t, Progress> m_open;  // by job
  std::map<WorkerId, Slot> m_slots;
  WorkerId m_next_worker = 0;
  Refusal m_refused;  // all refusals of the latest dispatch
  std::set<std::string> m_noticed;
};

}  // namespace proctor
