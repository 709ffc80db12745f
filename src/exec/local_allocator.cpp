#include "exec/local_allocator.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/overloaded.hpp"
#include "exec/agent.hpp"
#include "exec/process_tree.hpp"
#include "plan/hardware.hpp"

namespace proctor {

class LocalAllocator::LocalWorker final : public Worker {
 public:
  LocalWorker(AgentProcess& agent, JobMaker& jobs, GpuPool::Claim claim, std::optional<int> sm)
      : m_agent(agent), m_jobs(jobs), m_claim(std::move(claim)), m_sm(sm) {}
  ~LocalWorker() override { m_agent.worker.reset(); }

  std::string run(const Assignment& assignment) override {
    if (m_announced_log) {
      return *m_announced_log;
    }
    const AgentOrder order = m_jobs.make(assignment, m_claim, m_sm, true);
    m_agent.channel.send(encode(order));
    return std::get<TestJob>(order).log;
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    NextJob next;
    if (assignment) {
      next.job = m_jobs.make(*assignment, m_claim, m_sm, false);
      m_announced_log = next.job->log;
    }
    m_agent.channel.send(encode(AgentOrder(std::move(next))));
  }

  void cancel() override { m_agent.channel.send(encode(AgentOrder(CancelJob{}))); }

 private:
  AgentProcess& m_agent;
  JobMaker& m_jobs;
  GpuPool::Claim m_claim;
  std::optional<int> m_sm;
  std::optional<std::string> m_announced_log;
};

LocalAllocator::LocalAllocator(const Plan& plan, Inventory inventory, Workspace workspace)
    : m_pool(std::move(inventory), plan.catalog->config), m_jobs(plan, std::move(workspace)) {
  const auto earlier = descendants();
  m_spared.insert(earlier.begin(), earlier.end());
  adopt_orphans();
}

LocalAllocator::~LocalAllocator() {
  for (AgentProcess& agent : m_agents) {
    agent.channel.close();
  }
  for (const AgentProcess& agent : m_agents) {
    while (agent.pid != 0 && ::waitpid(agent.pid, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
}

std::optional<std::string> LocalAllocator::shortfall(const StageDefinition& stage) const {
  return proctor::shortfall(stage, gpus());
}

Result<LocalAllocator::AgentProcess*> LocalAllocator::idle_agent() {
  const auto idle = std::ranges::find_if(
      m_agents, [](const AgentProcess& agent) { return !agent.worker && agent.pid != 0; });
  if (idle != m_agents.end()) {
    return &*idle;
  }
  auto ends = Channel::open();
  if (!ends) {
    return fail(ends.error().message);
  }
  // /proc/self/exe is this very program, even after a build step has replaced its file. In a session of its
  // own, the agent is out of reach of the terminal's Ctrl-C, which is the scheduler's to act on.
  const auto pid = spawn({{k_agent_name, k_agent_argument}},
                         {Wiring::Group::own_session, {{ends->second.get(), k_agent_fd}}, "/proc/self/exe"});
  if (!pid) {
    return fail(pid.error().message);
  }
  m_spared.insert(*pid);
  return &m_agents.emplace_back(AgentProcess{*pid, std::move(ends->first)});
}

tl::expected<std::unique_ptr<Worker>, Refusal> LocalAllocator::grant(WorkerId id, const Devices& devices) {
  auto claim = m_pool.claim(devices);
  if (!claim) {
    return tl::unexpected(claim.error());
  }
  const auto agent = idle_agent();
  if (!agent) {
    return tl::unexpected(Refusal{.reason = agent.error().message});
  }
  (*agent)->worker = id;
  (*agent)->devices = devices;
  std::optional<int> sm;
  for (size_t i = gpus().size(); i-- > 0;) {
    sm = devices[i] ? gpus()[i].sm() : sm;
  }
  return std::make_unique<LocalWorker>(**agent, m_jobs, std::move(*claim), sm);
}

// A dead agent's processes have become ours. Its test may be given to another only once they are gone.
std::string LocalAllocator::bury(AgentProcess& agent) {
  int status = 0;
  while (::waitpid(agent.pid, &status, 0) < 0 && errno == EINTR) {
  }
  m_spared.erase(std::exchange(agent.pid, 0));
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
  return "its worker was lost (" + to_string(ExitStatus::from_wait(status)) + ")";
}

void LocalAllocator::read_reports(AgentProcess& agent, std::vector<Report>& reports) {
  agent.channel.receive();
  const auto report = [&](auto what) {
    if (agent.worker) {
      reports.push_back({*agent.worker, std::move(what)});
    }
  };
  const auto on_done = [&](JobDone& done) {
    if (!done.gpus_free) {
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
                          [&](JobWantsNext&) { report(NextWanted{}); }},
               *reply);
  }
  if (agent.channel.closed()) {
    report(WorkerEnded{bury(agent)});
  }
}

std::vector<Report> LocalAllocator::wait(Seconds longest) {
  std::vector<pollfd> watched;
  for (const AgentProcess& agent : m_agents) {
    watched.push_back({agent.channel.fd(), POLLIN});
  }
  std::vector<Report> reports;
  if (::poll(watched.data(), watched.size(), poll_timeout(longest)) > 0) {
    auto polled = watched.begin();
    for (AgentProcess& agent : m_agents) {
      if ((polled++)->revents != 0) {
        read_reports(agent, reports);
      }
    }
  }
  return reports;
}

}  // namespace proctor
