#include "support/fake_cluster.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"

namespace proctor::testing {

class FakeCluster::Batch final : public BatchSystem {
 public:
  explicit Batch(FakeCluster& cluster) : m_cluster(cluster) {}

  std::future<Submission> submit(JobRequest request) override {
    return call<Submission>([&cluster = m_cluster, request]() -> Submission {
      cluster.log.push_back("submit " + request.name);
      if (!cluster.refusal.empty()) {
        return fail(ErrorKind::unavailable, cluster.refusal);
      }
      if (auto error = cluster.objection(request)) {
        return tl::unexpected(std::move(*error));
      }
      const std::string number = std::to_string(++cluster.m_submitted);
      Job& job = cluster.job(request.name);
      job.request = request;
      job.status = {
          .id = "10" + number, .name = request.name, .state_text = "PENDING", .nodes = "n" + number};
      job.starts_at = cluster.m_clock.now() + Seconds(1);
      cluster.on_submit(job);
      return job.status.id;
    });
  }

  std::future<Result<std::vector<JobStatus>>> list() override {
    ++m_cluster.listings;
    return call<Result<std::vector<JobStatus>>>([&cluster = m_cluster] {
      std::vector<JobStatus> statuses;
      for (const auto& [name, job] : cluster.m_jobs) {
        if (!job.status.id.empty()) {
          statuses.push_back(job.status);
        }
      }
      return statuses;
    });
  }

  std::future<Result<>> cancel(std::vector<std::string> ids) override {
    return call<Result<>>([&cluster = m_cluster, ids]() -> Result<> {
      cluster.log.push_back("cancel " + join(ids, " "));
      for (auto& [name, job] : cluster.m_jobs) {
        if (std::ranges::count(ids, job.status.id) > 0 && job.status.state != JobState::ended) {
          end(job, EndCause::other, "CANCELLED");
        }
      }
      return {};
    });
  }

  const BatchNames& names() const override { return m_names; }
  JobSettings settings_for(const StageDefinition& stage) const override {
    return {.preflight = stage.slurm.preflight, .uses_launcher = stage.nodes > 1};
  }
  std::vector<std::string> launcher(const StageDefinition& /*stage*/, int /*tasks*/) const override {
    return {"launch"};
  }

 private:
  template <typename T>
  std::future<T> call(std::function<T()> work) {
    auto promise = std::make_shared<std::promise<T>>();
    m_cluster.m_calls.emplace_back([&cluster = m_cluster, promise, work = std::move(work)] {
      promise->set_value(cluster.down ? T(fail(ErrorKind::unavailable, "it is down")) : work());
    });
    for (; !m_cluster.stalled && !m_cluster.m_calls.empty(); m_cluster.m_calls.pop_front()) {
      m_cluster.m_calls.front()();
    }
    return promise->get_future();
  }

  FakeCluster& m_cluster;
  BatchNames m_names{"Batch", "launch", "cancel", "batch"};
};

class FakeCluster::Link final : public Transport {
 public:
  explicit Link(Job& job) : m_job(job) {}

  Result<> send(const AgentRequest& request) override {
    m_job.requests.push_back(request);
    return {};
  }
  std::vector<AgentReply> receive(Read /*read*/) override {
    const auto first = static_cast<std::ptrdiff_t>(std::exchange(m_read, m_job.journal.size()));
    return {m_job.journal.begin() + first, m_job.journal.end()};
  }
  std::string fetch_log(const std::string& /*path*/) override { return "kept.log"; }

 private:
  Job& m_job;
  size_t m_read = 0;
};

class FakeCluster::Spool final : public JobSpool {
 public:
  explicit Spool(FakeCluster& cluster) : m_cluster(cluster) {}

  const std::string& folder() const override { return m_folder; }
  const std::string& program() const override { return m_program; }
  Result<std::unique_ptr<Transport>> create(const std::string& job,
                                            const std::string& /*log_folder*/) override {
    return std::make_unique<Link>(m_cluster.m_jobs[job]);
  }
  std::optional<Reopened> reopen(const std::string& job, const std::string& /*log_folder*/) override {
    if (!m_cluster.m_jobs.contains(job)) {
      return std::nullopt;
    }
    return Reopened{std::make_unique<Link>(m_cluster.job(job)), m_cluster.job(job).requests};
  }
  std::string output_tail(const std::string& /*job*/) const override { return "its last words"; }
  void remove() override { m_cluster.log.emplace_back("remove the spool"); }

 private:
  FakeCluster& m_cluster;
  std::string m_folder = "/spool";
  std::string m_program = "/spool/proctor";
};

FakeCluster::FakeCluster(FakeClock& clock) : m_clock(clock) {
  clock.on_advance = [this] { advance(); };
}

std::unique_ptr<BatchSystem> FakeCluster::batch_system() {
  return std::make_unique<Batch>(*this);
}

std::unique_ptr<JobSpool> FakeCluster::spool() {
  return std::make_unique<Spool>(*this);
}

void FakeCluster::end(Job& job, EndCause cause, const std::string& state_text) {
  job.status.state = JobState::ended;
  job.status.end_cause = cause;
  job.status.state_text = state_text;
}

void FakeCluster::kill(const std::string& name, EndCause cause, const std::string& state_text) {
  Job& killed = job(name);
  for (const auto& [slot, running] : killed.running) {
    killed.journal.emplace_back(TestDone{.attempt_id = running.test.attempt_id,
                                         .report = {{.outcome = Outcome::failed, .reason = "signal SIGTERM"}},
                                         .slot = slot});
  }
  end(killed, cause, state_text);
}

void FakeCluster::advance() {
  while (!m_actions.empty() && m_actions.begin()->first <= m_clock.now()) {
    m_actions.extract(m_actions.begin()).mapped()();
  }
  for (; !stalled && !m_calls.empty(); m_calls.pop_front()) {
    m_calls.front()();
  }
  for (auto& [name, job] : m_jobs) {
    if (!job.status.id.empty() && job.status.state != JobState::ended) {
      advance(name, job);
    }
  }
}

void FakeCluster::advance(const std::string& name, Job& job) {
  if (job.status.state == JobState::pending) {
    if (m_clock.now() < job.starts_at) {
      return;
    }
    job.status.state = JobState::running;
    job.status.state_text = "RUNNING";
    job.journal.emplace_back(HostReady{
        .version = journal_version, .node = job.status.nodes, .gpus = gpus, .gpu_fault = job.gpu_fault});
  }
  const auto finish_test = [&](SlotNumber slot, Outcome result) {
    const TestRequest test = job.running.extract(slot).mapped().test;
    TestDone done{.attempt_id = test.attempt_id,
                  .report = {{.outcome = result, .reason = exit_reason}},
                  .failed_as_expected = failures_are_expected,
                  .slot = slot};
    done.gpu_faults = gpu_faults(job, test);
    job.journal.emplace_back(std::move(done));
  };
  for (auto next = job.running.begin(); next != job.running.end();) {
    if (const auto& [slot, running] = *next++; m_clock.now() >= running.done_at) {
      finish_test(slot, outcome(job, running.test));
    }
  }
  while (job.requests_read < job.requests.size() && job.status.state != JobState::ended) {
    const AgentRequest& request = job.requests[job.requests_read++];
    if (const auto* test = std::get_if<TestRequest>(&request)) {
      log.push_back(name + " runs " + test->id);
      const Seconds time = times_by_test.contains(test->id) ? times_by_test.at(test->id) : test_time;
      if (!job.running.emplace(test->slot, Running{*test, m_clock.now() + time}).second) {
        throw std::logic_error("a slot was given two tests at once");
      }
    } else if (const auto* cancel = std::get_if<CancelTest>(&request)) {
      if (job.running.contains(cancel->slot)) {
        finish_test(cancel->slot, Outcome::cancelled);
      }
    } else if (std::holds_alternative<EndJob>(request)) {
      job.journal.emplace_back(JobEnded{});
      end(job, EndCause::exited, "COMPLETED");
    }
  }
}

}  // namespace proctor::testing
