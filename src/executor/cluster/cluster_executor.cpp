#include "executor/cluster/cluster_executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/cluster/time_limit.hpp"

namespace proctor {
namespace {

constexpr Seconds k_preflight_timeout{900};
constexpr Seconds k_top_up_interval{0.25};
constexpr Seconds k_journal_poll{0.01};
// sbatch blocks, and running jobs must be fed meanwhile.
constexpr size_t k_submissions_per_round = 8;
constexpr std::string_view k_job_prefix = "job-";

}  // namespace

class SlurmAllocator::JobWorker final : public Worker {
 public:
  JobWorker(SlurmAllocator& owner, SlurmJob& job, WorkerId id, bool begun)
      : m_owner(owner), m_job(job), m_begun(begun) {
    job.attach(id);
  }
  ~JobWorker() override { m_job.detach(); }

  const std::vector<Gpu>& gpus() const override { return m_job.gpus(); }
  std::string place() const override { return m_job.place(); }

  std::string run(const Assignment& assignment) override {
    if (!std::exchange(m_begun, true)) {
      m_job.start_test(make(assignment, true));
    }
    return m_job.current_log();
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    const bool fits =
        assignment && !m_job.leaving() &&
        m_job.has_time_for(m_owner.m_plan.stages[assignment->test.stage].tests[assignment->test.test]);
    m_job.announce(fits ? std::optional(make(*assignment, false)) : std::nullopt);
  }

  void cancel() override { m_job.cancel_test(); }

 private:
  TestJob make(const Assignment& assignment, bool first) const {
    const size_t stage = assignment.test.stage;
    const auto sm = gpus().empty() ? std::nullopt : gpus().front().sm();
    return m_owner.m_maker.make(
        assignment, m_owner.placement(stage, sm, m_owner.m_plan.stages[stage].definition->task_count()),
        first);
  }

  SlurmAllocator& m_owner;
  SlurmJob& m_job;
  bool m_begun;
};

// Stands for an attempt that ended while the run had no controller.
class SlurmAllocator::FinishedWorker final : public Worker {
 public:
  explicit FinishedWorker(JournaledResult result) : m_result(std::move(result)) {}

  const std::vector<Gpu>& gpus() const override { return m_result.gpus; }
  std::string place() const override { return m_result.place; }
  std::string run(const Assignment& /*assignment*/) override { return m_result.attempt.log; }
  void announce_next(const std::optional<Assignment>& /*assignment*/) override {}
  void cancel() override {}

 private:
  JournaledResult m_result;
};

SlurmAllocator::SlurmAllocator(const Plan& plan, SlurmRun run)
    : m_plan(plan),
      m_run(std::move(run)),
      m_maker(plan, {m_run.root, m_run.folder, m_run.echo}),
      m_queue(plan, m_run.token),
      m_stages(plan.stages.size()) {}

std::optional<std::string> SlurmAllocator::shortfall(const StageDefinition& stage) const {
  if (stage.gpus % stage.nodes != 0) {
    return fmt::format("its {} cannot be spread evenly over {} nodes; change 'gpus' or 'nodes'",
                       counted(stage.gpus, "GPU"), stage.nodes);
  }
  return std::nullopt;
}

// A stage of one test at a time has nothing to gain from several jobs.
std::optional<size_t> SlurmAllocator::pool_of(size_t stage) const {
  const StageDefinition* definition = m_plan.stages[stage].definition;
  const auto& all = m_plan.catalog->definitions;
  return config().share_work || !definition->parallel ? static_cast<size_t>(definition - all.data())
                                                      : all.size() + stage;
}

Placement SlurmAllocator::placement(size_t stage, std::optional<int> sm, int tasks) const {
  const StageDefinition& definition = *m_plan.stages[stage].definition;
  Placement where{.env = {{"PROCTOR_GPUS", std::to_string(definition.gpus)}},
                  .sm = sm,
                  .wrapper = definition.slurm.wrapper};
  if (definition.gpus == 0) {
    where.env["CUDA_VISIBLE_DEVICES"] = "";
  }
  if (definition.nodes > 1) {
    where.ranks = {.count = tasks, .folder = m_run.folder};
    if (tasks > 1) {
      where.ranks.launcher = srun_words(definition, tasks);
      where.ranks.launcher.push_back(m_run.program);
    }
  }
  return where;
}

void SlurmAllocator::submit(size_t stage, const std::vector<TestRef>& tests) {
  const PlannedStage& planned = m_plan.stages[stage];
  const StageDefinition& definition = *planned.definition;
  StageState& state = m_stages[stage];
  const std::string name = fmt::format("{}{}", k_job_prefix, ++m_job_count);
  std::optional<TestJob> preflight;
  if (!definition.slurm.preflight.empty() && !definition.is_step()) {
    preflight = m_maker.make_check(name + "-preflight", definition, definition.slurm.preflight,
                                   k_preflight_timeout, placement(stage, std::nullopt, definition.nodes));
  }
  std::vector<const PlannedTest*> work(tests.size());
  std::ranges::transform(tests, work.begin(),
                         [&](TestRef test) { return &m_plan.stages[test.stage].tests[test.test]; });
  const auto fixed = definition.slurm.sbatch.contains("time")
                         ? parse_slurm_time(definition.slurm.sbatch.at("time"))
                         : std::nullopt;
  const Seconds wanted =
      std::max(state.least_limit, job_time_limit(work, preflight ? preflight->timeout : Seconds(0)));
  const auto& sandbox = m_plan.catalog->config.sandbox;
  const auto& wrapper = sandbox && !sandbox->jail.empty() ? sandbox->jail : definition.slurm.wrapper;
  const bool uses_srun = definition.nodes > 1 || (!wrapper.empty() && wrapper.front().ends_with("srun"));
  const JobPlan plan{.stage = stage,
                     .nodes = definition.nodes,
                     .limit = fixed.value_or(std::min(wanted, state.most_limit)),
                     .limit_can_grow = !fixed && wanted < state.most_limit,
                     .uses_srun = uses_srun};
  auto job = SlurmJob::create(m_run.folder + "/" + name, plan, m_run.store_logs, preflight);
  if (!job) {
    state = {.faults = 1, .is_final = true, .last_fault = "not submitted: " + job.error().message};
    return;
  }
  JobRequest request{planned.name, definition, {}, plan.limit, state.avoided};
  const auto& bad = m_bad_nodes[preflight ? definition.slurm.preflight : std::vector<std::string>{}];
  request.excluded.insert(bad.begin(), bad.end());
  if (m_run.high_priority) {
    request.overrides = config().high_priority;
  }
  const bool type_unknown = definition.gpus > 0 && !(definition.gpu_type && definition.gpu_type->capability);
  const std::string folder = job->folder();
  m_queue.submit(std::move(*job), allocation_arguments(request),
                 {m_run.folder + "/job.sh", m_run.program, k_job_argument, folder,
                  std::to_string(config().patience.count()), type_unknown ? "probe" : "trust"});
  ++m_submitted_this_round;
}

bool SlurmAllocator::is_waiting_for_slurm() const {
  const auto since = m_queue.unreachable_since();
  return since && steady_now() - *since < config().patience;
}

// Gives each shard with waiting tests a job, as long as there are more such tests than jobs on their way.
void SlurmAllocator::top_up(size_t pool, const std::vector<TestRef>& backlog) {
  std::map<size_t, std::vector<TestRef>> by_stage;
  for (const TestRef test : backlog) {
    by_stage[test.stage].push_back(test);
  }
  size_t live = 0;
  size_t coming = 0;
  size_t in_all = 0;
  bool undecided = false;
  for (const SlurmJob& job : m_queue.jobs()) {
    const bool counts = !job.ended() && (!job.leaving() || job.fault());
    in_all += counts ? 1 : 0;
    if (pool_of(job.plan().stage) == pool && (counts || (job.fault() && !m_accounted.contains(&job)))) {
      ++live;
      coming += job.started() ? 0 : 1;
      by_stage.erase(job.plan().stage);
    }
  }
  std::string last_fault;
  for (const auto& [stage, tests] : by_stage) {
    const StageState& state = m_stages[stage];
    if (state.faults > config().retries || state.is_final) {
      last_fault = fmt::format("{} (gave up after {})", state.last_fault,
                               counted(static_cast<size_t>(state.faults), "job"));
      continue;
    }
    undecided = true;
    const bool has_room = in_all < m_run.most_jobs.value_or(in_all + 1) &&
                          m_submitted_this_round < k_submissions_per_round && !is_waiting_for_slurm();
    if (has_room && steady_now() >= state.not_before && coming < backlog.size() &&
        (live == 0 || m_plan.stages[stage].definition->parallel)) {
      // It must also have time for the test that it will be offered first, whichever shard's that is.
      auto work = m_plan.stages[stage].definition->parallel ? tests : backlog;
      if (work.front() != backlog.front()) {
        work.push_back(backlog.front());
      }
      submit(stage, work);
      ++live, ++coming, ++in_all;
    }
  }
  m_pools[pool] = {steady_now() + k_top_up_interval, live == 0 && !undecided ? last_fault : ""};
}

tl::expected<std::unique_ptr<Worker>, Refusal> SlurmAllocator::grant(const GrantRequest& request) {
  const size_t pool = *pool_of(request.test.stage);
  const PlannedTest& test = m_plan.stages[request.test.stage].tests[request.test.test];
  for (SlurmJob& job : m_queue.jobs()) {
    if (job.idle() && pool_of(job.plan().stage) == pool) {
      if (job.has_time_for(test) && (!job.plan().uses_srun || !is_waiting_for_slurm())) {
        return std::make_unique<JobWorker>(*this, job, request.id, false);
      }
      job.dismiss();
    }
  }
  m_wanted.insert(pool);
  if (steady_now() >= m_pools[pool].next_look) {
    top_up(pool, request.backlog());
  }
  return tl::unexpected(Refusal{.reason = m_pools[pool].hopeless, .for_now = m_pools[pool].hopeless.empty()});
}

void SlurmAllocator::learn_from(const SlurmJob& job) {
  const JobFault& fault = *job.fault();
  const size_t own = job.plan().stage;
  StageState& state = m_stages[own];
  const bool refused = job.id.empty();
  // Neither waiting out an outage nor learning a partition's limit uses up a retry.
  state.faults +=
      (refused && is_waiting_for_slurm()) || (fault.most_time && *fault.most_time < state.most_limit) ? 0 : 1;
  state.is_final = fault.is_final;
  // When excluding bad nodes leaves Slurm none to offer, the cause to report is still the earlier one.
  if (!refused || state.last_fault.empty() || state.last_fault.starts_with("not submitted")) {
    const auto& bad = m_bad_nodes[m_plan.stages[own].definition->slurm.preflight];
    state.last_fault = fault.reason + (refused && !bad.empty() ? "; the preflight failed on " +
                                                                     join_some({bad.begin(), bad.end()}, 4)
                                                               : "");
  }
  if (refused) {
    state.not_before =
        steady_now() + std::min(config().poll, Seconds(5)) * std::pow(2.0, std::min(state.faults - 1, 5));
    state.avoided.clear();
  } else if (!fault.bad_node.empty()) {
    state.avoided.insert(fault.bad_node);
  }
  state.most_limit = fault.most_time.value_or(state.most_limit);
  for (size_t stage = 0; fault.hit_time_limit && stage < m_stages.size(); ++stage) {
    if (pool_of(stage) == pool_of(own)) {
      m_stages[stage].least_limit = 2 * job.plan().limit;
    }
  }
}

void SlurmAllocator::account_for_faults(std::vector<Report>& reports) {
  for (const SlurmJob& job : m_queue.jobs()) {
    const PlannedStage& stage = m_plan.stages[job.plan().stage];
    if (job.fault() && job.fault()->failed_preflight && !job.fault()->bad_node.empty()) {
      m_bad_nodes[stage.definition->slurm.preflight].insert(job.fault()->bad_node);
    }
    // Only the next squeue tells a refusal from an outage.
    if (job.ended() && job.fault() && (!job.id.empty() || m_queue.is_up_to_date()) &&
        m_accounted.insert(&job).second) {
      learn_from(job);
      reports.push_back({0, Remark{fmt::format("{}: {}", stage.name, job.fault()->reason)}});
    }
  }
}

std::vector<Report> SlurmAllocator::wait(Seconds longest) {
  // The scheduler has just offered every idle job what there was, so nothing is left for these.
  for (SlurmJob& job : m_queue.jobs()) {
    const bool unneeded = !job.started() && !m_wanted.contains(*pool_of(job.plan().stage));
    if (!job.ended() && !job.leaving() && (job.idle() || unneeded)) {
      job.dismiss();
    }
  }
  m_wanted.clear();
  m_submitted_this_round = 0;
  std::vector<Report> reports = std::exchange(m_due, {});
  const Seconds deadline = steady_now() + longest;
  do {
    m_queue.follow(reports);
    account_for_faults(reports);
  } while (reports.empty() && std::ranges::none_of(m_queue.jobs(), &SlurmJob::idle) &&
           steady_now() < deadline && ::usleep(static_cast<useconds_t>(k_journal_poll.count() * 1e6)) == 0);
  return reports;
}

void SlurmAllocator::recover(const RunRecord& record) {
  for (std::string folder; std::filesystem::exists(
           folder = fmt::format("{}/{}{}", m_run.folder, k_job_prefix, m_job_count + 1));) {
    ++m_job_count;
    auto job = SlurmJob::recover(folder, m_run.store_logs, m_recovered);
    if (job && job->plan().stage < m_stages.size()) {
      m_queue.jobs().push_back(std::move(*job));
    } else if (!job) {
      m_due.push_back({0, Remark{job.error().message}});
    }
  }
  const auto is_recorded = [&](const Ticket& ticket) {
    const auto& attempts = record.stages.at(ticket.test.stage).tests.at(ticket.test.test).attempts;
    return std::ranges::find(attempts, ticket.attempt, &Attempt::number) != attempts.end();
  };
  std::erase_if(m_recovered, [&](const JournaledResult& result) { return is_recorded(result.ticket); });
  std::ranges::stable_sort(m_recovered, {},
                           [](const JournaledResult& result) { return result.ticket.attempt; });
  for (SlurmJob& job : m_queue.jobs()) {
    if (const auto flight = job.unclaimed_flight(); flight && is_recorded(*flight)) {
      job.disown();
    }
  }
}

std::unique_ptr<Worker> SlurmAllocator::adopt(WorkerId id, TestRef test) {
  const auto result = std::ranges::find(
      m_recovered, test, [](const JournaledResult& journaled) { return journaled.ticket.test; });
  if (result != m_recovered.end()) {
    auto worker = std::make_unique<FinishedWorker>(*result);
    m_due.push_back({id, AttemptEnded{std::move(result->attempt)}});
    m_recovered.erase(result);
    return worker;
  }
  for (SlurmJob& job : m_queue.jobs()) {
    if (const auto flight = job.unclaimed_flight(); flight && flight->test == test) {
      return std::make_unique<JobWorker>(*this, job, id, true);
    }
  }
  return nullptr;
}

}  // namespace proctor
