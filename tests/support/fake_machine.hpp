#pragma once

#include <functional>
#include <map>
#include <set>

#include "schedule/scheduler.hpp"

namespace proctor::testing {

// What becomes of one attempt.
struct Fate {
  Outcome outcome = Outcome::passed;
  double seconds = 1;
  bool loses_worker = false;
};

// Both ports on a clock that jumps from one report to the next. It throws when the scheduler breaks their
// contract, as by granting a GPU twice, and keeps a log of what ran where.
class FakeMachine final : public Allocator, public Evidence {
 public:
  struct Use {
    std::string stage;
    std::string test;
    WorkerId worker;
    Devices devices;
    double start;
    double end;
  };

  FakeMachine(const Plan& plan, std::vector<Gpu> gpus) : m_plan(plan), m_gpus(std::move(gpus)) {}

  std::function<Fate(const std::string& test, int attempt)> fate = [](const std::string&, int) {
    return Fate{};
  };
  std::set<std::string> proven;
  Devices foreign;  // in other hands until `foreign_until`
  double foreign_until = 0;
  std::optional<double> interrupt_at;

  // Throws if the run does not end.
  RunRecord run(const SchedulerOptions& options);
  const std::vector<Use>& uses() const { return m_uses; }
  const Use& use_of(const std::string& test) const;
  double now() const { return m_now; }
  const std::vector<Event>& events() const { return m_events; }

  const std::vector<Gpu>& gpus() const override { return m_gpus; }
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  tl::expected<std::unique_ptr<Worker>, Refusal> grant(const GrantRequest& request) override;
  std::vector<Report> wait(Seconds longest) override;
  std::string key(TestRef test) override { return id_of(test); }
  std::optional<RunId> proof(TestRef test) override;

 private:
  class FakeWorker;

  const std::string& id_of(TestRef test) const { return m_plan.stages[test.stage].tests[test.test].id; }

  const Plan& m_plan;
  std::vector<Gpu> m_gpus;
  double m_now = 0;
  Devices m_granted;
  std::multimap<double, Report> m_due;
  std::vector<Use> m_uses;
  std::vector<Event> m_events;
};

}  // namespace proctor::testing
