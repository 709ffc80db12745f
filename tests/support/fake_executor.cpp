#include "support/fake_executor.hpp"

#include <algorithm>
#include <stdexcept>

#include "plan/hardware.hpp"
#include "schedule/packer.hpp"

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

// Keeps its process for the next test in the same cases as a pytest worker does.
class FakeExecutor::FakeWorker final : public Worker {
 public:
  FakeWorker(FakeExecutor& executor, const WorkerRequest& request)
      : m_executor(executor), m_request(request) {
    const auto& all = executor.m_gpus.at(request.host);
    for (size_t i = 0; i < all.size(); ++i) {
      if (request.devices[i]) {
        m_gpus.push_back(all[i]);
      }
    }
  }
  ~FakeWorker() override { m_executor.m_workers.erase(m_request.id); }

  const std::vector<Gpu>& gpus() const override { return m_gpus; }

  std::string run(const Assignment& assignment) override {
    const PlannedStage& stage = m_executor.m_plan.stages[assignment.test.stage];
    const PlannedTest& test = stage.tests[assignment.test.test];
    expect(!m_use || m_announced == test.id, "a worker runs only the test that was announced to it");
    const size_t of_stage = stage.definition->takes_all_gpus() ? m_executor.m_gpus[m_request.host].size()
                                                               : static_cast<size_t>(stage.definition->gpus);
    expect(
        m_gpus.size() == std::min(of_stage, static_cast<size_t>(assignment.demand.gpus.value_or(k_max_gpus))),
        "a test gets as many GPUs as its rule or its stage asks for");
    expect(!m_use || m_demand == assignment.demand, "a worker's tests have one demand");
    expect(!m_request.shared_mib || m_request.shared_mib == assignment.demand.memory_mib,
           "a sharer gets the memory of its rule");
    m_demand = assignment.demand;
    for (const Gpu& gpu : m_gpus) {
      expect(suits(gpu, *stage.definition), "a test gets GPUs of its stage's type");
    }
    m_attempt = m_executor.script(test.id, assignment);
    if (m_request.host == 0 && (m_request.devices & m_executor.broken).any()) {
      m_attempt = {Outcome::failed, 1.0 / 64};
    } else if (m_attempt.fails_beside_others && !m_executor.neighbours_of(m_request).empty()) {
      m_attempt.outcome = Outcome::failed;
    }
    const double end = m_executor.now() + m_attempt.seconds;
    m_use = m_executor.m_uses.size();
    m_executor.m_uses.push_back({stage.name, test.id, m_request.id, m_request.host, m_request.devices,
                                 assignment.cases, m_executor.now(), end, m_request.shared_mib.value_or(0),
                                 assignment.part});
    if (m_attempt.loses_worker) {
      report(end, WorkerLost{m_request.id, "lost"});
    } else if (!m_attempt.parts.empty()) {
      report(end, CasesListed{m_request.id, m_attempt.parts, true, m_attempt.demands});
    } else if (test.may_share_process()) {
      report(end, NextWanted{m_request.id});
    } else {
      report(end, ended(m_attempt.outcome, true));
    }
    return "log";
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    if (!m_cancelled) {
      m_announced = assignment ? m_executor.id_of(assignment->test) : "";
      report(m_executor.now(),
             ended(m_attempt.outcome, !assignment || m_attempt.outcome == Outcome::timeout));
    }
  }

  void cancel() override {
    m_cancelled = true;
    std::erase_if(m_executor.m_due, [&](const auto& due) { return due.second.first == m_request.id; });
    Use& use = m_executor.m_uses[*m_use];
    if (use.end > m_executor.now()) {
      use.end = m_executor.now();
      report(m_executor.now(), ended(Outcome::cancelled, true));
    } else {
      report(m_executor.now(), WorkerLost{m_request.id});
    }
  }

 private:
  AttemptEnded ended(Outcome outcome, bool worker_ended) const {
    return {m_request.id,
            {{.outcome = outcome, .duration = Seconds(m_attempt.seconds), .cases = m_attempt.cases}},
            worker_ended};
  }
  void report(double when, Update update) {
    m_executor.m_due.emplace(when, std::pair(m_request.id, std::move(update)));
  }

  FakeExecutor& m_executor;
  WorkerRequest m_request;
  std::vector<Gpu> m_gpus;
  FakeAttempt m_attempt;
  GpuDemand m_demand;
  std::optional<size_t> m_use;
  std::string m_announced;
  bool m_cancelled = false;
};

std::vector<Host> FakeExecutor::initial_hosts() const {
  std::vector<Host> hosts;
  hosts.reserve(m_gpus.size());
  for (const auto& gpus : m_gpus) {
    hosts.push_back(
        {hosts.size(), gpus, m_options.jobs.value_or(SIZE_MAX), m_options.jobs.value_or(m_options.cores)});
  }
  return hosts;
}

std::optional<std::string> FakeExecutor::shortfall(const StageDefinition& stage) const {
  const bool served =
      std::ranges::any_of(m_gpus, [&](const auto& gpus) { return !proctor::shortfall(stage, gpus); });
  return served ? std::nullopt : proctor::shortfall(stage, m_gpus.front());
}

tl::expected<std::unique_ptr<Worker>, Refusal> FakeExecutor::start_worker(const WorkerRequest& request) {
  constexpr double k_patience = 1000;
  long long taken_mib = request.shared_mib.value_or(0);
  for (const WorkerRequest& other : neighbours_of(request)) {
    expect(request.shared_mib && other.shared_mib, "no GPU is given out twice");
    taken_mib += *other.shared_mib;
  }
  if (request.shared_mib) {
    expect(request.devices.count() == 1, "only a test of one GPU shares it");
    const Gpu& gpu = m_gpus[request.host][first_device(request.devices)];
    expect(taken_mib * 10 <= gpu.memory_mib.value_or(0) * 9, "sharers take at most 90% of a GPU's memory");
  }
  expect((request.devices & m_retired[request.host]).none(), "no retired GPU is given out");
  if (const Devices taken = request.devices & foreign;
      request.host == 0 && taken.any() && now() < foreign_until) {
    return tl::unexpected(
        Refusal{Refusal::Kind::devices_busy, foreign_reason, taken, now() > k_patience ? taken : Devices()});
  }
  m_workers.emplace(request.id, request);
  return std::make_unique<FakeWorker>(*this, request);
}

std::vector<WorkerRequest> FakeExecutor::neighbours_of(const WorkerRequest& request) const {
  std::vector<WorkerRequest> found;
  for (const auto& [id, other] : m_workers) {
    if (id != request.id && other.host == request.host && (other.devices & request.devices).any()) {
      found.push_back(other);
    }
  }
  return found;
}

void FakeExecutor::devices_retired(const DevicesRetired& retired) {
  m_retired[retired.host] |= retired.devices;
  m_retired_by_scheduler.push_back(retired);
}

// It waits far longer than it is asked to, which keeps a simulated hour cheap.
std::vector<Update> FakeExecutor::wait(Seconds /*longest*/) {
  constexpr double k_step = 5;
  expect(++m_waits < 100'000, "a run ends");
  if (m_due.empty() || m_due.begin()->first > now() + k_step) {
    m_clock.advance(Seconds(k_step));
    return {};
  }
  auto due = m_due.extract(m_due.begin());
  m_clock.advance(Seconds(due.key() - now()));
  if (const auto* lost = std::get_if<DevicesRetired>(&due.mapped().second)) {
    m_retired[lost->host] |= lost->devices;
  }
  return {std::move(due.mapped().second)};
}

std::optional<TestResult> FakeExecutor::result_without_running(TestRef test) {
  return proven.contains(id_of(test))
             ? std::optional(TestResult{.outcome = Outcome::reused, .reused_from = 1})
             : std::nullopt;
}

const FakeExecutor::Use& FakeExecutor::use_of(const std::string& test) const {
  const auto found = std::ranges::find(m_uses, test, &Use::test);
  expect(found != m_uses.end(), "the test has run");
  return *found;
}

RunRecord FakeExecutor::run(const FakeRunOptions& options) {
  m_options = options;
  for (const auto& [when, loss] : losses) {
    m_due.emplace(when, std::pair(SIZE_MAX, loss));
  }
  EventLog log(m_events);
  Ledger ledger({&log});
  ledger.emit(opening_event(
      {.id = 2, .started = m_clock.wall_time(), .repeat = options.repeat, .fail_fast = options.fail_fast},
      m_plan));
  const auto signal = [&] {
    return m_waits > 0 && interrupt_at && now() >= *interrupt_at ? std::optional<std::string>("interrupted")
                                                                 : std::nullopt;
  };
  const RunFinished ending = run_to_end(m_plan, *this, *this, ledger, m_clock, {signal});
  expect(m_workers.empty(), "every GPU is given back");
  ledger.emit(ending);
  return ledger.record();
}

}  // namespace proctor::testing
