#include "executor/cluster/cluster_executor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {

class ClusterExecutor::JobWorker final : public Worker {
 public:
  // `adopted` is true if the job is running the worker's first test already.
  JobWorker(ClusterExecutor& owner, ClusterJob& job, WorkerId id, bool adopted)
      : m_owner(owner), m_job(job), m_begun(adopted) {
    job.attach(id);
  }
  ~JobWorker() override { m_job.detach(); }

  const std::vector<Gpu>& gpus() const override { return m_job.gpus(); }
  std::string place() const override { return m_job.place(); }

  std::string run(const Assignment& assignment) override {
    if (!std::exchange(m_begun, true)) {
      m_job.start_test(request_for(assignment, true));
    }
    return m_job.current_log();
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    const bool fits = assignment && !m_job.stopping() &&
                      m_job.has_time_for(stage_of(*assignment).tests[assignment->test.test]);
    m_job.announce(fits ? std::optional(request_for(*assignment, false)) : std::nullopt);
  }

  void cancel() override { m_job.cancel_test(); }

 private:
  const PlannedStage& stage_of(const Assignment& assignment) const {
    return m_owner.m_run.plan.stages[assignment.test.stage];
  }

  TestRequest request_for(const Assignment& assignment, bool first) const {
    const StageDefinition& stage = *stage_of(assignment).definition;
    const Gpu device = deciding_gpu(gpus());
    return m_owner.m_requests->make(assignment,
                                    site_in_job(m_owner.m_cluster, stage, device, stage.task_count()), first);
  }

  ClusterExecutor& m_owner;
  ClusterJob& m_job;
  bool m_begun;
};

// Stands for an attempt that ended while the run had no controller.
class ClusterExecutor::FinishedWorker final : public Worker {
 public:
  explicit FinishedWorker(const JournaledResult& result)
      : m_gpus(result.gpus), m_place(result.place), m_log(result.report.attempt.log) {}

  const std::vector<Gpu>& gpus() const override { return m_gpus; }
  std::string place() const override { return m_place; }
  std::string run(const Assignment& /*assignment*/) override { return m_log; }
  void announce_next(const std::optional<Assignment>& /*assignment*/) override {}
  void cancel() override {}

 private:
  std::vector<Gpu> m_gpus;
  std::string m_place;
  std::string m_log;
};

ClusterExecutor::ClusterExecutor(ClusterRun run, std::unique_ptr<BatchSystem> batch,
                                 std::unique_ptr<JobSpool> spool, Clock& clock)
    : m_run(std::move(run)),
      m_batch(std::move(batch)),
      m_spool(std::move(spool)),
      m_cluster{*m_batch, *m_spool, clock},
      m_tracker(m_run.plan, m_cluster) {}

// For a new run the spool is empty, so there is nothing to recover.
void ClusterExecutor::start(const RunRecord& record, const std::string& log_folder) {
  m_requests.emplace(m_run.plan, Workspace{m_run.root, m_spool->folder(), m_run.echo});
  m_provisioner.emplace(m_run, m_cluster, m_tracker, *m_requests, log_folder);
  m_recovered = m_provisioner->recover_jobs(m_due);
  const auto is_recorded = [&](const AttemptId& id) {
    const auto& attempts = record.stages.at(id.test.stage).tests.at(id.test.test).attempts;
    return std::ranges::find(attempts, id.number, &Attempt::number) != attempts.end();
  };
  std::erase_if(m_recovered, [&](const JournaledResult& result) { return is_recorded(result.id); });
  std::ranges::stable_sort(m_recovered, {}, [](const JournaledResult& result) { return result.id.number; });
  for (JobTracker::Tracked& tracked : m_tracker.jobs()) {
    if (const auto attempt = tracked.job.unadopted_attempt(); attempt && is_recorded(*attempt)) {
      tracked.job.discard();
    }
  }
}

Result<> ClusterExecutor::request_hosts(PoolId pool, const Backlog& backlog) {
  m_wanted.insert(pool);
  return m_provisioner->request(pool, backlog);
}

std::optional<std::string> ClusterExecutor::shortfall(const StageDefinition& stage) const {
  if (stage.takes_all_gpus()) {
    return R"(a cluster job must know how many GPUs to ask for; replace 'gpu: all' with a type, "*" or CPU)";
  }
  if (stage.gpus % stage.nodes != 0) {
    return fmt::format("its {} cannot be spread evenly over {} nodes; change 'gpus' or 'nodes'",
                       counted(stage.gpus, "GPU"), stage.nodes);
  }
  return std::nullopt;
}

tl::expected<std::unique_ptr<Worker>, Refusal> ClusterExecutor::start_worker(const WorkerRequest& request) {
  ClusterJob& job = m_tracker.jobs().at(request.host).job;
  const PlannedTest& test = m_run.plan.stages[request.test.stage].tests[request.test.test];
  const bool can_launch = !job.spec().uses_launcher || !m_tracker.is_in_outage();
  if (job.idle() && job.has_time_for(test) && can_launch) {
    return std::make_unique<JobWorker>(*this, job, request.id, false);
  }
  if (!job.stopping() && !job.ended()) {
    job.dismiss();
  }
  return tl::unexpected(Refusal{Refusal::Kind::host_gone});
}

std::unique_ptr<Worker> ClusterExecutor::adopt(WorkerId id, TestRef test, size_t part) {
  const auto is_wanted = [&](const AttemptId& attempt) {
    return attempt.test == test && attempt.part == part;
  };
  if (const auto result = std::ranges::find_if(m_recovered, is_wanted, &JournaledResult::id);
      result != m_recovered.end()) {
    auto worker = std::make_unique<FinishedWorker>(*result);
    m_due.push_back(update_from_report(id, std::move(result->report), true));
    m_recovered.erase(result);
    return worker;
  }
  for (JobTracker::Tracked& tracked : m_tracker.jobs()) {
    if (const auto attempt = tracked.job.unadopted_attempt(); attempt && is_wanted(*attempt)) {
      return std::make_unique<JobWorker>(*this, tracked.job, id, true);
    }
  }
  return nullptr;
}

// The scheduler has just placed all that it can, so nothing is left for an offered job that is still idle.
void ClusterExecutor::dismiss_unneeded_jobs() {
  for (HostId host = 0; host < m_tracker.jobs().size(); ++host) {
    ClusterJob& job = m_tracker.jobs()[host].job;
    const bool unwanted = !job.started() && !m_wanted.contains(*pool_of(job.spec().stage));
    if (!job.ended() && !job.stopping() && (unwanted || (job.idle() && m_offered.contains(host)))) {
      job.dismiss();
    }
  }
  m_wanted.clear();
}

void ClusterExecutor::report_hosts(std::vector<Update>& updates) {
  for (HostId host = 0; host < m_tracker.jobs().size(); ++host) {
    const ClusterJob& job = m_tracker.jobs()[host].job;
    if (job.idle() && m_offered.insert(host).second) {
      const StageDefinition& stage = *m_run.plan.stages[job.spec().stage].definition;
      const Gpu gpu = job.gpus().empty() ? Gpu{.name = stage.gpu} : job.gpus().front();
      updates.emplace_back(
          HostAdded{{.id = host,
                     .gpus = std::vector(std::min(static_cast<size_t>(stage.gpus), k_max_gpus), gpu),
                     .pool = pool_of(job.spec().stage)}});
    } else if ((job.stopping() || job.ended()) && m_offered.erase(host) > 0) {
      updates.emplace_back(HostRemoved{host});
    }
  }
}

std::vector<Update> ClusterExecutor::wait(Seconds longest) {
  constexpr Seconds k_journal_poll{0.01};
  dismiss_unneeded_jobs();
  std::vector<Update> updates = std::exchange(m_due, {});
  const Seconds deadline = m_cluster.clock.now() + longest;
  do {
    m_tracker.poll(updates);
    m_provisioner->account_for_faults(updates);
    report_hosts(updates);
  } while (updates.empty() && m_cluster.clock.now() < deadline && m_cluster.clock.sleep(k_journal_poll));
  return updates;
}

}  // namespace proctor
