#include "executor/local/local_executor.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "process/process_tree.hpp"
#include "plan/hardware.hpp"

namespace proctor {

class LocalAllocator::LocalWorker final : public Worker {
 public:
  LocalWorker(PooledAgent& agent, JobMaker& jobs, Placement placement, std::vector<Descriptor> locks,
              std::vector<Gpu> gpus)
      : m_agent(agent),
        m_jobs(jobs),
        m_placement(std::move(placement)),
        m_locks(std::move(locks)),
        m_gpus(std::move(gpus)) {}
  ~LocalWorker() override { m_agent.worker.reset(); }

  const std::vector<Gpu>& gpus() const override { return m_gpus; }

  std::string run(const Assignment& assignment) override {
    if (m_announced_log) {
      return *m_announced_log;
    }
    const AgentOrder order = m_jobs.make(assignment, m_placement, true);
    m_agent.channel.send(encode(order));
    return std::get<TestJob>(order).log;
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    NextJob next;
    if (assignment) {
      next.job = m_jobs.make(*assignment, m_placement, false);
      m_announced_log = next.job->log;
    }
    m_agent.channel.send(encode(AgentOrder(std::move(next))));
  }

  void cancel() override { m_agent.channel.send(encode(AgentOrder(CancelJob{}))); }

 private:
  PooledAgent& m_agent;
  JobMaker& m_jobs;
  Placement m_placement;
  std::vector<Descriptor> m_locks;
  std::vector<Gpu> m_gpus;
  std::optional<std::string> m_announced_log;
};

LocalAllocator::LocalAllocator(const Plan& plan, Inventory inventory, Workspace workspace,
                               Result<AgentProcess> first)
    : m_plan(plan),
      m_shared_folder(
          (std::filesystem::path(workspace.root) / plan.catalog->config.cluster.journals).string()),
      m_pool(std::move(inventory), plan.catalog->config),
      m_jobs(plan, std::move(workspace)) {
  const auto earlier = descendants();
  m_spared.insert(earlier.begin(), earlier.end());
  adopt_orphans();
  if (first) {
    m_agents.push_back({std::move(*first)});
  }
}

LocalAllocator::~LocalAllocator() {
  for (PooledAgent& agent : m_agents) {
    agent.channel.close();
  }
  std::ranges::for_each(m_agents, stop_agent);
}

std::optional<std::string> LocalAllocator::shortfall(const StageDefinition& stage) const {
  return proctor::shortfall(stage, gpus());
}

Result<LocalAllocator::PooledAgent*> LocalAllocator::idle_agent() {
  const auto idle = std::ranges::find_if(
      m_agents, [](const PooledAgent& agent) { return !agent.worker && agent.pid != 0; });
  if (idle != m_agents.end()) {
    return &*idle;
  }
  return start_agent().map([&](AgentProcess&& agent) {
    m_spared.insert(agent.pid);
    return &m_agents.emplace_back(PooledAgent{std::move(agent)});
  });
}

Placement LocalAllocator::placement(const StageDefinition& stage, const GpuPool::Claim& claim) const {
  Placement where{claim.env, claim.gpus};
  if (stage.nodes == 1) {
    return where;
  }
  // This machine's tokens mean nothing on the others.
  where.env = {{"PROCTOR_GPUS", std::to_string(stage.gpus)}};
  where.ranks = {.count = stage.task_count(), .folder = m_shared_folder};
  if (where.ranks.count > 1) {
    const Config& config = m_plan.catalog->config;
    for (const std::string& word : config.launcher.command) {
      where.ranks.launcher.push_back(
          replace_all(replace_all(replace_all(word, "{tasks}", std::to_string(where.ranks.count)), "{nodes}",
                                  std::to_string(stage.nodes)),
                      "{tasks_per_node}", std::to_string(where.ranks.count / stage.nodes)));
    }
    std::error_code ignored;
    const std::string own = std::filesystem::read_symlink("/proc/self/exe", ignored).string();
    where.ranks.launcher.push_back(config.cluster.proctor.empty() ? replace_all(own, " (deleted)", "")
                                                                  : config.cluster.proctor);
  }
  return where;
}

tl::expected<std::unique_ptr<Worker>, Refusal> LocalAllocator::grant(const GrantRequest& request) {
  auto claim = m_pool.claim(request.devices);
  if (!claim) {
    return tl::unexpected(claim.error());
  }
  const auto agent = idle_agent();
  if (!agent) {
    return tl::unexpected(Refusal{.reason = agent.error().message});
  }
  (*agent)->worker = request.id;
  (*agent)->devices = request.devices;
  std::vector<Gpu> granted;
  for (size_t i = 0; i < gpus().size(); ++i) {
    if (request.devices[i]) {
      granted.push_back(gpus()[i]);
    }
  }
  Placement where = placement(*m_plan.stages[request.test.stage].definition, *claim);
  where.sm = granted.empty() ? std::nullopt : granted.front().sm();
  return std::make_unique<LocalWorker>(**agent, m_jobs, std::move(where), std::move(claim->locks),
                                       std::move(granted));
}

// A dead agent's processes have become ours. Its test may be given to another only once they are gone.
std::string LocalAllocator::bury(PooledAgent& agent) {
  m_spared.erase(agent.pid);
  const std::string ending = stop_agent(agent);
  const Seconds deadline = steady_now() + Seconds(10);
  for (auto orphans = descendants(m_spared); !orphans.empty() && steady_now() < deadline;
       orphans = descendants(m_spared)) {
    for (const pid_t orphan : orphans) {
      ::kill(orphan, SIGKILL);
    }
    ::usleep(10'000);
    for (const pid_t orphan : orphans) {
      ::waitpid(orphan, nullptr, WNOHANG);
    }
  }
  m_pool.suspect(agent.devices);
  return "its worker was lost (" + ending + ")";
}

void LocalAllocator::read_reports(PooledAgent& agent, std::vector<Report>& reports) {
  agent.channel.receive();
  const auto report = [&](auto what) {
    if (agent.worker) {
      reports.push_back({*agent.worker, std::move(what)});
    }
  };
  const auto on_done = [&](JobDone& done) {
    if (done.gpus_free) {
      m_pool.vouch(agent.devices);
    } else {
      m_pool.suspect(agent.devices);
    }
    report(AttemptEnded{std::move(done.attempt), done.worker_ended});
  };
  while (const auto line = agent.channel.take_line()) {
    auto reply = decode_reply(*line);
    if (!reply) {
      agent.channel.close();
      break;
    }
    std::visit(Overloaded{on_done, [&](JobOutput& output) { report(OutputArrived{std::move(output.text)}); },
                          [&](JobWantsNext&) { report(NextWanted{}); }, [](auto&) {}},
               *reply);
  }
  if (agent.channel.closed()) {
    report(WorkerEnded{bury(agent)});
  }
}

std::vector<Report> LocalAllocator::wait(Seconds longest) {
  m_pool.expire();
  std::vector<pollfd> watched;
  for (const PooledAgent& agent : m_agents) {
    watched.push_back({agent.channel.fd(), POLLIN});
  }
  std::vector<Report> reports;
  if (::poll(watched.data(), watched.size(), poll_timeout(longest)) > 0) {
    auto polled = watched.begin();
    for (PooledAgent& agent : m_agents) {
      if ((polled++)->revents != 0) {
        read_reports(agent, reports);
      }
    }
  }
  return reports;
}

}  // namespace proctor
