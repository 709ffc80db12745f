#include "executor/local/local_executor.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/text.hpp"
#include "gpu/machine_facts.hpp"
#include "plan/hardware.hpp"
#include "process/process_tree.hpp"
#include "record/run_folders.hpp"

namespace proctor {
namespace {

// Each agent takes one of this process's descriptors. The GPUs' locks, the store and the reports need others.
size_t most_agents(size_t gpus) {
  const size_t others = 32 + 3 * gpus;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::max<size_t>(descriptors.rlim_cur, others + 1) - others;
}

}  // namespace

class LocalExecutor::LocalWorker final : public Worker {
 public:
  LocalWorker(PooledAgent& agent, RequestBuilder& requests, TestSite site, std::vector<Descriptor> locks,
              std::vector<Gpu> gpus)
      : m_agent(agent),
        m_requests(requests),
        m_site(std::move(site)),
        m_locks(std::move(locks)),
        m_gpus(std::move(gpus)) {}
  ~LocalWorker() override { m_agent.worker.reset(); }

  const std::vector<Gpu>& gpus() const override { return m_gpus; }

  std::vector<int> gpu_indices() const override {
    std::vector<int> indices(m_gpus.size());
    std::ranges::transform(m_gpus, indices.begin(), &Gpu::index);
    return indices;
  }

  std::string run(const Assignment& assignment) override {
    if (m_announced_log) {
      return *m_announced_log;
    }
    const AgentRequest request = m_requests.make(assignment, m_site, true);
    send(request);
    return std::get<TestRequest>(request).log;
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    NextTest next;
    if (assignment) {
      next.test = m_requests.make(*assignment, m_site, false);
      m_announced_log = next.test->log;
    }
    send(std::move(next));
  }

  void cancel() override {
    m_agent.watch.lose_patience();
    send(CancelTest{});
  }

 private:
  // If sending fails, the next read finds the socket closed and reports the worker as lost.
  void send(const AgentRequest& request) { (void)m_agent.transport.send(request); }

  PooledAgent& m_agent;
  RequestBuilder& m_requests;
  TestSite m_site;
  std::vector<Descriptor> m_locks;
  std::vector<Gpu> m_gpus;
  std::optional<std::string> m_announced_log;
};

// The first agent is started at once, so that it has loaded by the time that the first test is due.
LocalExecutor::LocalExecutor(const RunContext& context)
    : m_plan(context.plan),
      m_root(context.root),
      m_jobs(context.jobs),
      m_echo(context.echo),
      m_pool(context.inventory.gpus, context.plan.catalog->config.policy, system_clock()) {
  (void)idle_agent();  // a failure is reported when a worker needs an agent
}

LocalExecutor::~LocalExecutor() {
  // Closing every socket first lets the agents exit side by side.
  for (PooledAgent& agent : m_agents) {
    agent.process.channel.close();
  }
  for (PooledAgent& agent : m_agents) {
    stop_agent(agent.process);
  }
  if (std::error_code ignored; !m_exchange.empty()) {
    std::filesystem::remove_all(m_exchange, ignored);
  }
}

void LocalExecutor::start(const RunRecord& record, const std::string& log_folder) {
  // If the folder cannot be made, the tests that need it say why.
  std::error_code ignored;
  m_exchange = exchange_folder_in(record.header.store, record.header.id);
  std::filesystem::remove_all(m_exchange, ignored);
  std::filesystem::create_directory(m_exchange, log_folder, ignored);
  m_requests.emplace(m_plan, Workspace{m_root, log_folder, m_echo, m_exchange});
  const auto earlier = descendants();
  m_spared.insert(earlier.begin(), earlier.end());
  adopt_orphans();
}

// Without -j, CPU tests get one slot for each core, and GPU tests are limited only by the GPUs.
std::vector<Host> LocalExecutor::initial_hosts() const {
  const size_t most = most_agents(m_pool.gpus().size());
  return {{.gpus = m_pool.gpus(),
           .slots = std::min(m_jobs.value_or(most), most),
           .cpu_slots = std::min(m_jobs.value_or(usable_cores()), most)}};
}

std::optional<std::string> LocalExecutor::shortfall(const StageDefinition& stage) const {
  return proctor::shortfall(stage, m_pool.gpus());
}

Result<LocalExecutor::PooledAgent*> LocalExecutor::idle_agent() {
  const auto idle = std::ranges::find_if(
      m_agents, [](const PooledAgent& agent) { return !agent.worker && agent.process.pid != 0; });
  if (idle != m_agents.end()) {
    return &*idle;
  }
  return start_agent().map([&](AgentProcess&& agent) {
    m_spared.insert(agent.pid);
    return &m_agents.emplace_back(std::move(agent));
  });
}

TestSite LocalExecutor::site_for(const StageDefinition& stage, const GpuPool::Claim& claim) const {
  TestSite site{claim.env, claim.gpus};
  if (stage.takes_all_gpus() && claim.gpus.empty()) {
    site.env.erase("CUDA_VISIBLE_DEVICES");  // CUDA may find a GPU where nvidia-smi is missing or fails
  }
  if (stage.nodes == 1) {
    return site;
  }
  const OperatorSettings& settings = m_plan.catalog->config.operator_settings;
  // This machine's CUDA_VISIBLE_DEVICES would mean nothing on the other nodes.
  site.env = {{"PROCTOR_GPUS", std::to_string(stage.gpus)}};
  site.ranks = {.count = stage.task_count(),
                .folder = (std::filesystem::path(m_root) / settings.cluster.journals).string()};
  if (site.ranks.count > 1) {
    for (const std::string& word : settings.launcher.command) {
      site.ranks.launcher.push_back(
          replace_all(replace_all(replace_all(word, "{tasks}", std::to_string(site.ranks.count)), "{nodes}",
                                  std::to_string(stage.nodes)),
                      "{tasks_per_node}", std::to_string(site.ranks.count / stage.nodes)));
    }
    std::error_code ignored;
    const std::string own = std::filesystem::read_symlink("/proc/self/exe", ignored).string();
    site.ranks.launcher.push_back(settings.cluster.proctor.empty() ? replace_all(own, " (deleted)", "")
                                                                   : settings.cluster.proctor);
  }
  return site;
}

tl::expected<std::unique_ptr<Worker>, Refusal> LocalExecutor::start_worker(const WorkerRequest& request) {
  auto claim = m_pool.claim(request.devices);
  if (!claim) {
    return tl::unexpected(claim.error());
  }
  const auto agent = idle_agent();
  if (!agent) {
    return tl::unexpected(Refusal{Refusal::Kind::cannot_run, agent.error().message});
  }
  (*agent)->worker = request.id;
  (*agent)->devices = request.devices;
  (*agent)->watch = {};
  std::vector<Gpu> granted;
  for (size_t i = 0; i < m_pool.gpus().size(); ++i) {
    if (request.devices[i]) {
      granted.push_back(m_pool.gpus()[i]);
    }
  }
  TestSite site = site_for(*m_plan.stages[request.test.stage].definition, *claim);
  site.device = deciding_gpu(granted);
  return std::make_unique<LocalWorker>(**agent, *m_requests, std::move(site), std::move(claim->locks),
                                       std::move(granted));
}

// When an agent dies, its processes become children of this one. They are killed here, because the agent's
// test may be given to another worker only once they are gone. By default, the cause is how the agent ended.
WorkerLost LocalExecutor::reap(PooledAgent& agent, const std::string& cause) {
  constexpr Seconds k_longest{10};
  constexpr Seconds k_pause{0.01};
  Clock& clock = system_clock();
  m_spared.erase(agent.process.pid);
  const std::string ending = stop_agent(agent.process);
  const Seconds deadline = clock.now() + k_longest;
  for (auto orphans = descendants(m_spared); !orphans.empty() && clock.now() < deadline;
       orphans = descendants(m_spared)) {
    for (const pid_t orphan : orphans) {
      ::kill(orphan, SIGKILL);
    }
    clock.sleep(k_pause);
    for (const pid_t orphan : orphans) {
      ::waitpid(orphan, nullptr, WNOHANG);
    }
  }
  const auto survivors = descendants(m_spared);
  m_spared.insert(survivors.begin(), survivors.end());
  m_pool.mark_unverified(agent.devices);
  return {agent.worker.value_or(0), "its worker was lost (" + (cause.empty() ? ending : cause) + ")",
          survivors.empty()};
}

void LocalExecutor::read_updates(PooledAgent& agent, std::vector<Update>& updates) {
  const auto report = [&](auto update) {
    if (agent.worker) {
      update.worker = *agent.worker;
      updates.emplace_back(std::move(update));
    }
  };
  for (AgentReply& reply : agent.transport.receive(Transport::Read::now)) {
    if (auto* done = std::get_if<TestDone>(&reply)) {
      if (done->gpus_free) {
        m_pool.mark_free(agent.devices);
      } else {
        m_pool.mark_unverified(agent.devices);
      }
      if (agent.worker) {
        updates.push_back(update_from_report(*agent.worker, std::move(done->report), done->worker_ended));
      }
    } else if (auto* output = std::get_if<TestOutput>(&reply)) {
      report(OutputArrived{.text = std::move(output->text)});
    } else if (auto* question = std::get_if<WantsNext>(&reply)) {
      report(NextWanted{.parts = std::move(question->parts), .demands = std::move(question->demands)});
    }
  }
  if (agent.process.channel.closed()) {
    report(reap(agent));
  }
}

std::vector<Update> LocalExecutor::wait(Seconds longest) {
  m_pool.drop_stale_reservation();
  m_agents.remove_if([](const PooledAgent& agent) { return agent.process.pid == 0 && !agent.worker; });
  std::vector<pollfd> watched;
  for (const PooledAgent& agent : m_agents) {
    watched.push_back({agent.process.channel.fd(), POLLIN});
  }
  std::vector<Update> updates;
  if (::poll(watched.data(), watched.size(), poll_timeout(longest)) > 0) {
    auto polled = watched.begin();
    for (PooledAgent& agent : m_agents) {
      if ((polled++)->revents != 0) {
        read_updates(agent, updates);
      }
    }
  }
  const Seconds now = steady_now();
  for (PooledAgent& agent : m_agents) {
    if (agent.worker && agent.process.pid != 0) {
      agent.watch.check(agent.process, now);
      if (agent.process.channel.closed()) {
        updates.emplace_back(reap(agent, "it had stopped working"));
      }
    }
  }
  return updates;
}

}  // namespace proctor
