#include "support/fake_machine.hpp"

#include <algorithm>
#include <stdexcept>

#include "plan/hardware.hpp"

namespace proctor::testing {
namespace {

void expect(bool holds, const char* contract) {
  if (!holds) {
    throw std::logic_error(contract);
  }
}

struct EventLog final : Listener {
  explicit EventLog(std::vector<Event>& into) : events(into) {}
  void on_event(const Event& event, const RunRecord& /*record*/) override { events.push_back(event); }
  std::vector<Event>& events;
};

}  // namespace

// Lives on from test to test where a pytest worker would.
class FakeMachine::FakeWorker final : public Worker {
 public:
  FakeWorker(FakeMachine& machine, WorkerId id, Devices devices)
      : m_machine(machine), m_id(id), m_devices(devices) {
    for (size_t i = 0; i < machine.m_gpus.size(); ++i) {
      if (devices[i]) {
        m_gpus.push_back(machine.m_gpus[i]);
      }
    }
  }
  ~FakeWorker() override { m_machine.m_granted &= ~m_devices; }

  const std::vector<Gpu>& gpus() const override { return m_gpus; }

  std::string run(const Assignment& assignment) override {
    const PlannedStage& stage = m_machine.m_plan.stages[assignment.test.stage];
    const PlannedTest& test = stage.tests[assignment.test.test];
    expect(!m_use || m_announced == test.id, "a worker runs only the test that was announced to it");
    expect(std::cmp_equal(m_devices.count(), stage.definition->gpus),
           "a test gets as many GPUs as its stage asks for");
    for (size_t i = 0; i < m_machine.m_gpus.size(); ++i) {
      expect(!m_devices[i] || suits(m_machine.m_gpus[i], *stage.definition),
             "a test gets GPUs of its stage's type");
    }
    m_fate = m_machine.fate(test.id, assignment.attempt);
    const double end = m_machine.m_now + m_fate.seconds;
    m_use = m_machine.m_uses.size();
    m_machine.m_uses.push_back({stage.name, test.id, m_id, m_devices, m_machine.m_now, end});
    if (m_fate.loses_worker) {
      report(end, WorkerEnded{"lost"});
    } else if (test.may_share_process()) {
      report(end, NextWanted{});
    } else {
      report(end, AttemptEnded{attempt(m_fate.outcome)});
    }
    return "log";
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    if (!m_cancelled) {
      m_announced = assignment ? m_machine.id_of(assignment->test) : "";
      report(m_machine.m_now,
             AttemptEnded{attempt(m_fate.outcome), !assignment || m_fate.outcome == Outcome::timeout});
    }
  }

  void cancel() override {
    m_cancelled = true;
    std::erase_if(m_machine.m_due, [&](const auto& due) { return due.second.worker == m_id; });
    Use& use = m_machine.m_uses[*m_use];
    if (use.end > m_machine.m_now) {
      use.end = m_machine.m_now;
      report(m_machine.m_now, AttemptEnded{attempt(Outcome::cancelled)});
    } else {
      report(m_machine.m_now, WorkerEnded{});
    }
  }

 private:
  Attempt attempt(Outcome outcome) const { return {.outcome = outcome, .duration = Seconds(m_fate.seconds)}; }
  void report(double when, decltype(Report::what) what) {
    m_machine.m_due.emplace(when, Report{m_id, std::move(what)});
  }

  FakeMachine& m_machine;
  WorkerId m_id;
  Devices m_devices;
  std::vector<Gpu> m_gpus;
  Fate m_fate;
  std::optional<size_t> m_use;
  std::string m_announced;
  bool m_cancelled = false;
};

std::optional<std::string> FakeMachine::shortfall(const StageDefinition& stage) const {
  return proctor::shortfall(stage, m_gpus);
}

tl::expected<std::unique_ptr<Worker>, Refusal> FakeMachine::grant(const GrantRequest& request) {
  const Devices& devices = request.devices;
  constexpr double k_patience = 1000;
  expect((devices & m_granted).none(), "no GPU is granted twice");
  if (const Devices taken = devices & foreign; taken.any() && m_now < foreign_until) {
    return tl::unexpected(Refusal{taken, m_now > k_patience ? taken : Devices(), "in other hands"});
  }
  m_granted |= devices;
  return std::make_unique<FakeWorker>(*this, request.id, devices);
}

std::vector<Report> FakeMachine::wait(Seconds longest) {
  if (m_due.empty() || m_due.begin()->first > m_now + longest.count()) {
    m_now += longest.count();
    return {};
  }
  auto due = m_due.extract(m_due.begin());
  m_now = due.key();
  return {std::move(due.mapped())};
}

std::optional<RunId> FakeMachine::proof(TestRef test) {
  return proven.contains(id_of(test)) ? std::optional<RunId>(1) : std::nullopt;
}

const FakeMachine::Use& FakeMachine::use_of(const std::string& test) const {
  const auto found = std::ranges::find(m_uses, test, &Use::test);
  expect(found != m_uses.end(), "the test has run");
  return *found;
}

RunRecord FakeMachine::run(const SchedulerOptions& options) {
  EventLog log(m_events);
  Ledger ledger({&log});
  ledger.emit(opening_event({.id = 2, .repeat = options.repeat}, m_plan));
  Scheduler scheduler(m_plan, options, *this, *this, ledger);
  int rounds = 0;
  for (scheduler.dispatch(Seconds(m_now)); !scheduler.done(); scheduler.dispatch(Seconds(m_now))) {
    expect(++rounds < 100'000, "a run ends");
    for (const Report& report : wait(Seconds(5))) {
      scheduler.handle(report, Seconds(m_now));
    }
    if (interrupt_at && m_now >= *interrupt_at) {
      scheduler.interrupt("interrupted");
    }
  }
  expect(m_granted.none(), "every GPU is given back");
  ledger.emit(RunFinished{scheduler.verdict(), Seconds(m_now)});
  return ledger.record();
}

}  // namespace proctor::testing
