#pragma once

#include <functional>
#include <map>
#include <set>

#include "schedule/run_loop.hpp"
#include "support/fake_clock.hpp"
#include "support/fake_evidence.hpp"

namespace proctor::testing {

// What becomes of one attempt.
struct FakeAttempt {
  Outcome outcome = Outcome::passed;
  double seconds = 1;
  bool loses_worker = false;
  std::vector<CaseResult> cases;
  // If there are any, the worker lists these parts instead of running the entry.
  std::vector<std::vector<std::string>> parts;
  std::vector<GpuDemand> demands;
  bool fails_beside_others = false;  // it fails if another test is on its GPU when it starts
};

struct FakeRunOptions {
  std::optional<size_t> jobs;
  size_t cores = 1;
  int repeat = 0;
  bool fail_fast = true;
};

// An executor and its evidence, on a clock that jumps from one update to the next. It keeps a log of what ran
// where, and throws if the scheduler breaks the port's contract, for example by giving out a GPU twice.
class FakeExecutor final : public Executor, public NoEvidence {
 public:
  struct Use {
    std::string stage;
    std::string test;
    WorkerId worker;
    HostId host;
    Devices devices;
    CaseSelection cases;
    double start;
    double end;
    long long shared_mib;
    size_t part;
  };

  // One host for each list of GPUs.
  FakeExecutor(const Plan& plan, std::vector<std::vector<Gpu>> hosts)
      : m_plan(plan), m_gpus(std::move(hosts)) {}

  std::function<FakeAttempt(const std::string& test, const Assignment&)> script =
      [](const std::string&, const Assignment&) { return FakeAttempt{}; };
  std::set<std::string> proven;
  Devices foreign;  // on the first host, a foreign process uses these until `foreign_until`
  double foreign_until = 0;
  std::string foreign_reason = "a foreign process uses it";
  std::optional<double> interrupt_at;
  Devices broken;  // on the first host, every test fails at once on these, and nothing reports it
  std::multimap<double, DevicesRetired> losses;  // the updates that it sends at these times

  // Throws if the run does not end.
  RunRecord run(const FakeRunOptions& options);
  const std::vector<Use>& uses() const { return m_uses; }
  const Use& use_of(const std::string& test) const;
  double now() const { return m_clock.now().count(); }
  const std::vector<Event>& events() const { return m_events; }
  const std::vector<DevicesRetired>& retired_by_scheduler() const { return m_retired_by_scheduler; }

  void start(const RunRecord& /*record*/, const std::string& /*log_folder*/) override {}
  std::optional<PoolId> pool;  // of every stage; it gets no hosts, so this serves only to test the queue

  std::vector<Host> initial_hosts() const override;
  std::optional<PoolId> pool_of(size_t /*stage*/) const override { return pool; }
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  tl::expected<std::unique_ptr<Worker>, Refusal> start_worker(const WorkerRequest& request) override;
  void devices_retired(const DevicesRetired& retired) override;
  std::vector<Update> wait(Seconds longest) override;
  std::optional<TestResult> result_without_running(TestRef test) override;

 private:
  class FakeWorker;

  std::vector<WorkerRequest> neighbours_of(const WorkerRequest& request) const;
  const std::string& id_of(TestRef test) const { return m_plan.stages[test.stage].tests[test.test].id; }

  const Plan& m_plan;
  std::vector<std::vector<Gpu>> m_gpus;
  FakeRunOptions m_options;
  FakeClock m_clock;
  int m_waits = 0;
  std::map<WorkerId, WorkerRequest> m_workers;
  std::map<HostId, Devices> m_retired;
  std::vector<DevicesRetired> m_retired_by_scheduler;
  std::multimap<double, std::pair<WorkerId, Update>> m_due;
  std::vector<Use> m_uses;
  std::vector<Event> m_events;
};

}  // namespace proctor::testing
