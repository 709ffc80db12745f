#include "executor/cluster/cluster_executor.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "executor/common/cluster_driver.hpp"

namespace proctor {

// What a worker has of its job's GPUs.
struct GpuShare {
  std::vector<int> indices;  // empty if it has all of them
  bool is_shared = false;
};

namespace {

// A launcher such as srun gives each test all of the job's GPUs.
bool can_divide_gpus(const ClusterJob& job, const StageDefinition& stage) {
  return stage.gpus > 0 && stage.nodes == 1 && !job.spec().uses_launcher &&
         job.devices().size() >= static_cast<size_t>(stage.gpus);
}

GpuShare share_of(const ClusterJob& job, const StageDefinition& stage, const WorkerRequest& request) {
  GpuShare share{.is_shared = request.shared_mib.has_value()};
  const bool is_part =
      can_divide_gpus(job, stage) && request.devices.count() < static_cast<size_t>(stage.gpus);
  for (size_t i = 0; is_part && i < request.devices.size(); ++i) {
    if (request.devices[i]) {
      share.indices.push_back(static_cast<int>(i));
    }
  }
  return share;
}

// If the job's GPUs cannot be told apart, one fault retires all of them.
DevicesRetired retirement_for(HostId host, const ClusterJob& job, const StageDefinition& stage,
                              const GpuFault& fault) {
  DevicesRetired retired{.host = host, .reason = fault.reason};
  for (size_t i = 0; i < std::min(static_cast<size_t>(stage.gpus), k_max_gpus); ++i) {
    retired.devices[i] = !can_divide_gpus(job, stage) || job.devices()[i].uuid == fault.uuid;
  }
  return retired;
}

Host host_of(HostId id, const ClusterJob& job, const StageDefinition& stage, std::optional<PoolId> pool) {
  constexpr size_t k_most_slots = 256;
  const Gpu gpu = job.gpus().empty() ? Gpu{.name = stage.gpu} : job.gpus().front();
  Host host{.id = id,
            .gpus = std::vector(std::min(static_cast<size_t>(stage.gpus), k_max_gpus), gpu),
            .pool = pool,
            .place = job.place()};
  const bool is_divisible = can_divide_gpus(job, stage);
  host.slots = is_divisible ? k_most_slots : 1;
  for (size_t i = 0; i < host.gpus.size(); ++i) {
    host.gpus[i].index = static_cast<int>(i);
    if (is_divisible) {
      host.gpus[i].uuid = job.devices()[i].uuid;
      host.gpus[i].memory_mib = job.devices()[i].memory_mib;
    }
  }
  return host;
}

}  // namespace

class ClusterExecutor::JobWorker final : public Worker {
 public:
  // `adopted` is true if the slot is running the worker's first test already.
  JobWorker(ClusterExecutor& owner, ClusterJob& job, SlotNumber slot, WorkerId id, GpuShare share,
            bool adopted)
      : m_owner(owner), m_job(job), m_slot(slot), m_id(id), m_share(std::move(share)), m_begun(adopted) {
    job.attach(slot, id);
  }
  ~JobWorker() override { m_job.detach(m_slot, m_id); }

  std::vector<int> gpu_indices() const override { return m_share.indices; }
  const std::vector<Gpu>& gpus() const override { return m_job.gpus(); }
  std::string place() const override { return m_job.place(); }

  std::string run(const Assignment& assignment) override {
    if (!std::exchange(m_begun, true)) {
      m_job.start_test(m_slot, request_for(assignment, true));
    }
    return m_job.current_log(m_slot);
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    const bool fits = assignment && m_job.takes_tests() &&
                      m_job.has_time_for(stage_of(*assignment).tests[assignment->test.test]);
    m_job.announce(m_slot, fits ? std::optional(request_for(*assignment, false)) : std::nullopt);
  }

  void cancel() override { m_job.cancel_test(m_slot); }

 private:
  const PlannedStage& stage_of(const Assignment& assignment) const {
    return m_owner.m_run.plan.stages[assignment.test.stage];
  }

  TestRequest request_for(const Assignment& assignment, bool first) const {
    const StageDefinition& stage = *stage_of(assignment).definition;
    const Gpu device = deciding_gpu(gpus());
    TestSite site = site_in_job(m_owner.m_cluster, stage, device, stage.task_count());
    give_devices(site, stage);
    TestRequest request = m_owner.m_requests->make(assignment, site, first);
    request.shares_gpu = m_share.is_shared;
    return request;
  }

  // A test with all of the stage's GPUs inherits the job's CUDA_VISIBLE_DEVICES.
  void give_devices(TestSite& site, const StageDefinition& stage) const {
    std::vector<std::string> tokens;
    for (size_t i = 0; stage.nodes == 1 && i < m_job.devices().size(); ++i) {
      if (m_share.indices.empty() || std::ranges::count(m_share.indices, static_cast<int>(i)) > 0) {
        tokens.push_back(m_job.devices()[i].token);
        site.gpus.push_back({m_job.devices()[i].uuid});
      }
    }
    if (!m_share.indices.empty()) {
      site.env["PROCTOR_GPUS"] = std::to_string(tokens.size());
      site.env["CUDA_VISIBLE_DEVICES"] = join(tokens, ",");
    }
  }

  ClusterExecutor& m_owner;
  ClusterJob& m_job;
  SlotNumber m_slot;
  WorkerId m_id;
  GpuShare m_share;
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
      m_tracker(m_run.plan, m_run.cluster.config, m_cluster) {}

// For a new run the spool is empty, so there is nothing to recover.
void ClusterExecutor::start(const RunRecord& record, const std::string& log_folder) {
  m_spool->start(record.header);
  const auto copy = m_spool->copied_root();
  m_requests.emplace(m_run.plan, Workspace{.root = copy.value_or(m_run.root),
                                           .logs = m_spool->folder(),
                                           .echo = m_run.echo,
                                           .is_copy = copy.has_value()});
  m_provisioner.emplace(m_run, m_cluster, m_tracker, *m_requests, log_folder);
  m_recovered = m_provisioner->recover_jobs(m_due);
  const auto is_recorded = [&](const AttemptId& id) {
    const auto attempts = record.stages.at(id.test.stage).tests.at(id.test.test).every_attempt();
    return std::ranges::find(attempts, id.number, &Attempt::number) != attempts.end();
  };
  std::erase_if(m_recovered, [&](const JournaledResult& result) { return is_recorded(result.id); });
  std::ranges::stable_sort(m_recovered, {}, [](const JournaledResult& result) { return result.id.number; });
  for (JobTracker::Tracked& tracked : m_tracker.jobs()) {
    for (const auto& [slot, attempt] : tracked.job.unadopted_attempts()) {
      if (is_recorded(attempt)) {
        tracked.job.discard(slot);
      }
    }
  }
}

Result<> ClusterExecutor::request_hosts(PoolId pool, const Backlog& backlog) {
  m_wanted.insert(pool);
  return m_provisioner->request(pool, backlog);
}

std::optional<std::string> ClusterExecutor::shortfall(const StageDefinition& stage) const {
  return job_shortfall(stage);
}

HostSupply ClusterExecutor::host_supply(PoolId pool) const {
  if (!m_tracker.is_reachable()) {
    return HostSupply::down;
  }
  return m_provisioner->lacks_hosts(pool) ? HostSupply::waiting : HostSupply::enough;
}

tl::expected<std::unique_ptr<Worker>, Refusal> ClusterExecutor::start_worker(const WorkerRequest& request) {
  ClusterJob& job = m_tracker.jobs().at(request.host).job;
  const PlannedTest& test = m_run.plan.stages[request.test.stage].tests[request.test.test];
  const StageDefinition& stage = *m_run.plan.stages[request.test.stage].definition;
  const bool can_launch = !job.spec().uses_launcher || !m_tracker.is_in_outage();
  if (job.takes_tests() && job.has_time_for(test) && can_launch) {
    return std::make_unique<JobWorker>(*this, job, job.free_slot(), request.id, share_of(job, stage, request),
                                       false);
  }
  if (job.takes_tests()) {
    job.drain();
  }
  return tl::unexpected(Refusal{Refusal::Kind::host_gone});
}

void ClusterExecutor::devices_retired(const DevicesRetired& retired) {
  m_tracker.jobs().at(retired.host).job.note_sick_gpu(retired.reason);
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
    for (const auto& [slot, attempt] : tracked.job.unadopted_attempts()) {
      if (is_wanted(attempt)) {
        return std::make_unique<JobWorker>(*this, tracked.job, slot, id, GpuShare{}, true);
      }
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
    ClusterJob& job = m_tracker.jobs()[host].job;
    const StageDefinition& stage = *m_run.plan.stages[job.spec().stage].definition;
    // The scheduler must hear of a faulty GPU before it hears how the attempts on it have ended.
    for (const GpuFault& fault : job.take_gpu_faults()) {
      if (m_offered.contains(host)) {
        updates.insert(updates.begin(), retirement_for(host, job, stage, fault));
      }
    }
    if (job.idle() && m_offered.insert(host).second) {
      updates.emplace_back(HostAdded{host_of(host, job, stage, pool_of(job.spec().stage))});
    } else if (!job.takes_tests() && m_offered.erase(host) > 0) {
      updates.emplace_back(HostRemoved{host});
    }
  }
}

std::vector<Update> ClusterExecutor::wait(Seconds longest) {
  // A GPU is idle until its test's end is seen, so the journals are read most often while tests end often.
  // Each round looks at every job. With thousands of them, rounds are rarer, and so take no more of a core.
  constexpr Seconds k_least_pause_per_job{0.00002};
  const auto pause = [&] {
    return std::max(std::clamp((m_cluster.clock.now() - m_last_update) / 20, Seconds(0.001), Seconds(0.01)),
                    k_least_pause_per_job * static_cast<double>(m_tracker.jobs().size()));
  };
  dismiss_unneeded_jobs();
  std::vector<Update> updates = std::exchange(m_due, {});
  const Seconds deadline = m_cluster.clock.now() + longest;
  do {
    m_tracker.poll(updates);
    m_provisioner->account_for_faults(updates);
    report_hosts(updates);
  } while (updates.empty() && m_cluster.clock.now() < deadline && m_cluster.clock.sleep(pause()));
  if (!updates.empty()) {
    m_last_update = m_cluster.clock.now();
  }
  return updates;
}

}  // namespace proctor
