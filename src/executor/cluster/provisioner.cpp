#include "executor/cluster/provisioner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/text.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/cluster/time_limit.hpp"

namespace proctor {
namespace {

constexpr Seconds k_preflight_timeout{900};
constexpr Seconds k_longest_first_backoff{5};
constexpr Seconds k_top_up_interval{0.25};
// Calls to the batch system run in order, so a long queue of submissions would delay listings and
// cancellations.
constexpr size_t k_most_unanswered_submissions = 8;

bool is_live(const ClusterJob& job) {
  return !job.ended() && (!job.stopping() || job.fault());
}

std::string job_name(size_t number) {
  return fmt::format("job-{}", number);
}

}  // namespace

PoolId pool_of_stage(const ClusterRun& run, size_t stage) {
  const Plan& plan = run.plan;
  const StageDefinition* definition = plan.stages[stage].definition;
  const auto& all = plan.catalog->definitions;
  // A stage that runs one test at a time gains nothing from several jobs.
  return run.cluster.config.share_work || !definition->parallel ? static_cast<size_t>(definition - all.data())
                                                                : all.size() + stage;
}

TestSite site_in_job(const Cluster& cluster, const StageDefinition& stage, const Gpu& device, int tasks) {
  TestSite site{.env = {{"PROCTOR_GPUS", std::to_string(stage.gpus)}},
                .device = device,
                .wrapper = cluster.batch.settings_for(stage).wrapper};
  if (stage.gpus == 0) {
    site.env["CUDA_VISIBLE_DEVICES"] = "";
  }
  if (stage.nodes > 1) {
    site.ranks = {.count = tasks, .folder = cluster.spool.folder()};
    if (tasks > 1) {
      site.wrapper = cluster.batch.settings_for(stage).rank_wrapper;
      site.ranks.launcher = cluster.batch.launcher(stage, tasks);
      site.ranks.launcher.push_back(cluster.spool.program());
    }
  }
  return site;
}

Provisioner::Provisioner(const ClusterRun& run, const Cluster& cluster, JobTracker& tracker,
                         RequestBuilder& requests, std::string log_folder)
    : m_run(run),
      m_cluster(cluster),
      m_tracker(tracker),
      m_requests(requests),
      m_log_folder(std::move(log_folder)),
      m_stages(run.plan.stages.size()) {}

Result<> Provisioner::request(PoolId pool, const Backlog& backlog) {
  if (m_cluster.clock.now() >= m_pools[pool].next_check) {
    top_up(m_pools[pool], backlog);
  }
  const std::string& failure = m_pools[pool].failure;
  return failure.empty() ? Result<>{} : fail(ErrorKind::unavailable, failure);
}

void Provisioner::note_job(const ClusterJob& job) {
  m_pools[pool_of_stage(m_run, job.spec().stage)].jobs.push_back(&job);
  m_jobs_in_run.push_back(&job);
}

bool Provisioner::has_room_for_a_job() {
  if (m_tracker.unanswered_submissions() >= k_most_unanswered_submissions || m_tracker.is_in_outage()) {
    return false;
  }
  if (!m_run.most_jobs) {
    return true;
  }
  std::erase_if(m_jobs_in_run, [](const ClusterJob* job) { return job->ended(); });
  return std::cmp_less(
      std::ranges::count_if(m_jobs_in_run, [](const ClusterJob* job) { return is_live(*job); }),
      *m_run.most_jobs);
}

Provisioner::Waiting Provisioner::list_waiting(const Backlog& backlog) const {
  constexpr Seconds k_lifetime_per_test{0.0001};
  Waiting waiting{.in_order = backlog()};
  for (const TestRef test : waiting.in_order) {
    waiting.by_stage[test.stage].push_back(test);
  }
  waiting.stale_at =
      m_cluster.clock.now() + k_lifetime_per_test * static_cast<double>(waiting.in_order.size());
  return waiting;
}

// Gives a job to each shard that has waiting tests and no job, as long as there are more waiting tests than
// jobs that have yet to start.
void Provisioner::top_up(PoolState& pool, const Backlog& backlog) {
  std::erase_if(pool.jobs, [&](const ClusterJob* job) {
    return job->ended() && (!job->fault() || m_accounted.contains(job));
  });
  std::set<size_t> with_job;
  size_t in_pool = 0;
  size_t not_started = 0;
  for (const ClusterJob* job : pool.jobs) {
    // A job is not replaced before its fault has been taken into account.
    if (is_live(*job) || job->fault()) {
      ++in_pool;
      not_started += job->started() ? 0 : 1;
      with_job.insert(job->spec().stage);
    }
  }
  if (in_pool == 0 || m_cluster.clock.now() >= pool.waiting.stale_at) {
    pool.waiting = list_waiting(backlog);
  }
  const std::vector<TestRef>& waiting = pool.waiting.in_order;

  std::string last_fault;
  bool may_get_job = false;
  for (const auto& [stage, tests] : pool.waiting.by_stage) {
    if (with_job.contains(stage)) {
      continue;
    }
    const StageState& state = m_stages[stage];
    if (state.faults > config().retries || state.given_up) {
      last_fault = fmt::format("{} (gave up after {})", state.last_fault,
                               counted(static_cast<size_t>(state.faults), m_cluster.batch.names().job));
      continue;
    }
    may_get_job = true;
    const bool parallel = definition(stage).parallel;
    if (m_cluster.clock.now() >= state.not_before && not_started < waiting.size() &&
        (in_pool == 0 || parallel) && has_room_for_a_job()) {
      // The job also needs time for the test that it will be offered first, which may be another shard's.
      auto work = parallel ? tests : waiting;
      if (work.front() != waiting.front()) {
        work.push_back(waiting.front());
      }
      submit(stage, work);
      ++in_pool, ++not_started;
    }
  }
  pool.next_check = m_cluster.clock.now() + k_top_up_interval;
  pool.failure = in_pool == 0 && !may_get_job ? last_fault : "";
  pool.lacks_hosts = in_pool == 0 || not_started > 0;
}

void Provisioner::submit(size_t stage, const std::vector<TestRef>& tests) {
  const StageDefinition& defined = definition(stage);
  const JobSettings settings = m_cluster.batch.settings_for(defined);
  StageState& state = m_stages[stage];
  const std::string name = job_name(++m_job_count);
  std::optional<TestRequest> preflight;
  std::set<std::string> excluded;
  if (defined.gpus > 0) {
    excluded.insert(m_nodes_with_sick_gpus.begin(), m_nodes_with_sick_gpus.end());
  }
  if (!settings.preflight.empty() && !defined.is_step()) {
    // The clusters of a fleet share one folder of logs.
    const std::string prefix = m_run.cluster.name.empty() ? "" : m_run.cluster.name + "-";
    preflight =
        m_requests.make_check(prefix + name + "-preflight", defined, settings.preflight, k_preflight_timeout,
                              site_in_job(m_cluster, defined, Gpu{}, defined.nodes));
    excluded.insert(m_bad_nodes[settings.preflight].begin(), m_bad_nodes[settings.preflight].end());
  }
  std::vector<const PlannedTest*> work(tests.size());
  std::ranges::transform(tests, work.begin(),
                         [&](TestRef test) { return &m_run.plan.stages[test.stage].tests[test.test]; });
  const Seconds wanted =
      std::max(state.shortest_limit, job_time_limit(work, preflight ? preflight->timeout : Seconds(0)));
  const JobSpec spec{.stage = stage,
                     .nodes = defined.nodes,
                     .limit = settings.fixed_limit.value_or(std::min(wanted, state.longest_limit)),
                     .limit_can_grow = !settings.fixed_limit && wanted < state.longest_limit,
                     .uses_launcher = settings.uses_launcher};
  auto job = ClusterJob::create(m_cluster, name, spec, m_log_folder, preflight);
  if (!job) {
    state = {.faults = 1, .given_up = true, .last_fault = "not submitted: " + job.error().message};
    return;
  }
  const std::string folder = m_cluster.spool.folder_of(name);
  const bool checks_type = settings.checks_gpu_type && defined.gpu_type && defined.known_gpu_type;
  if (checks_type) {
    job->require_gpu_type(*defined.gpu_type);
  }
  const bool is_type_known = defined.gpu_type && defined.gpu_type->capability && !checks_type;
  const GpuProbe probe = defined.gpus == 0 ? GpuProbe::none
                         : is_type_known   ? GpuProbe::devices
                                           : GpuProbe::type;
  std::set<std::string> avoided;
  std::ranges::set_difference(state.avoided_nodes, excluded, std::inserter(avoided, avoided.end()));
  excluded.insert(avoided.begin(), avoided.end());
  m_tracker.submit(
      std::move(*job),
      {name, m_run.plan.stages[stage].name, &defined, spec.limit, m_run.high_priority, std::move(excluded),
       folder, relay_command(m_cluster.spool.program(), {folder, config().patience, probe}),
       std::move(avoided)});
  note_job(m_tracker.jobs().back().job);
}

bool Provisioner::wait_for_room(StageState& state) {
  constexpr int k_most_doublings = 2;
  state.not_before = m_cluster.clock.now() + std::min(config().poll, k_longest_first_backoff) *
                                                 std::pow(2.0, std::min(state.waits, k_most_doublings));
  return ++state.waits == 1;
}

void Provisioner::learn_from(const ClusterJob& job) {
  constexpr int k_most_doublings = 5;
  const JobFault& fault = *job.fault();
  const size_t own = job.spec().stage;
  StageState& state = m_stages[own];
  const bool refused = job.id().empty();
  // Neither waiting out an outage nor learning a time limit uses up a retry.
  const bool learns_limit = fault.longest_limit && *fault.longest_limit < state.longest_limit;
  state.faults += (refused && m_tracker.is_in_outage()) || learns_limit ? 0 : 1;
  state.given_up = fault.is_final;
  state.waits = 0;
  // A submission may be refused because the bad nodes were excluded. The earlier fault is then the real
  // cause.
  if (!refused || !state.has_had_job) {
    const auto& bad = m_bad_nodes[m_cluster.batch.settings_for(definition(own)).preflight];
    state.last_fault = fault.reason;
    if (refused && !bad.empty()) {
      state.last_fault += "; the preflight failed on " + join_some({bad.begin(), bad.end()}, 4);
    }
    if (refused && !m_nodes_with_sick_gpus.empty()) {
      state.last_fault += "; a GPU is faulty on " +
                          join_some({m_nodes_with_sick_gpus.begin(), m_nodes_with_sick_gpus.end()}, 4);
    }
  }
  state.has_had_job = state.has_had_job || !refused;
  if (refused && !learns_limit) {
    state.not_before =
        m_cluster.clock.now() + std::min(config().poll, k_longest_first_backoff) *
                                    std::pow(2.0, std::min(state.faults - 1, k_most_doublings));
    state.avoided_nodes.clear();
  } else if (!fault.bad_node.empty()) {
    state.avoided_nodes.insert(fault.bad_node);
  }
  state.longest_limit = fault.longest_limit.value_or(state.longest_limit);
  for (size_t stage = 0; fault.hit_time_limit && stage < m_stages.size(); ++stage) {
    if (pool_of_stage(m_run, stage) == pool_of_stage(m_run, own)) {
      m_stages[stage].shortest_limit = 2 * job.spec().limit;
    }
  }
}

void Provisioner::account_for_faults(std::vector<Update>& updates) {
  for (const JobTracker::Tracked& tracked : m_tracker.jobs()) {
    const ClusterJob& job = tracked.job;
    if (!job.fault() || m_accounted.contains(&job)) {
      continue;
    }
    const PlannedStage& stage = m_run.plan.stages[job.spec().stage];
    if (job.fault()->failed_preflight && !job.fault()->bad_node.empty()) {
      m_bad_nodes[m_cluster.batch.settings_for(*stage.definition).preflight].insert(job.fault()->bad_node);
    }
    if (job.fault()->has_sick_gpu && !job.fault()->bad_node.empty()) {
      m_nodes_with_sick_gpus.insert(job.fault()->bad_node);
    }
    // When a submission fails, only the next listing tells a refusal from an outage.
    if (job.ended() && (!job.id().empty() || tracked.listed)) {
      m_accounted.insert(&job);
      if (!job.fault()->is_full) {
        learn_from(job);
      } else if (!wait_for_room(m_stages[job.spec().stage])) {
        continue;
      }
      updates.emplace_back(ExecutorNotice{fmt::format("{}: {}", stage.name, job.fault()->reason)});
    }
  }
}

std::vector<JournaledResult> Provisioner::recover_jobs(std::vector<Update>& updates) {
  std::vector<JournaledResult> results;
  while (auto reopened = m_cluster.spool.reopen(job_name(m_job_count + 1), m_log_folder)) {
    auto job = ClusterJob::recover(m_cluster, job_name(++m_job_count), std::move(*reopened), results);
    if (!job) {
      updates.emplace_back(ExecutorNotice{job.error().message});
    } else if (job->spec().stage < m_stages.size()) {
      m_tracker.add_recovered(std::move(*job));
      note_job(m_tracker.jobs().back().job);
    }
  }
  return results;
}

}  // namespace proctor
