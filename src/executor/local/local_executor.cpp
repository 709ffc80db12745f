#include "executor/local/local_executor.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "agent/agent_binary.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "gpu/health.hpp"
#include "gpu/machine_facts.hpp"
#include "gpu/nvidia_smi.hpp"
#include "plan/hardware.hpp"
#include "process/process_tree.hpp"
#include "record/run_folders.hpp"
#include "schedule/lane_fit.hpp"

namespace proctor {
namespace {

// Each agent takes one of this process's descriptors. The GPUs' locks, the store and the reports need others.
size_t most_agents(const std::vector<Gpu>& gpus) {
  const bool are_probed = !gpus.empty() && !gpus.front().uuid.empty();
  const size_t others = are_probed ? 48 + 5 * gpus.size() : 32 + 3 * gpus.size();
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::max<size_t>(descriptors.rlim_cur, others + 1) - others;
}

// The processes that a dead agent has left to this one. An agent has a session of its own, so whatever is in
// this process's session, such as nvidia-smi, is no test's.
std::vector<pid_t> adopted_processes(const std::set<pid_t>& spared) {
  auto found = descendants(spared);
  std::erase_if(found, [](pid_t pid) {
    const pid_t session = ::getsid(pid);
    return session < 0 || session == ::getsid(0);
  });
  return found;
}

}  // namespace

class LocalExecutor::LocalWorker final : public Worker {
 public:
  LocalWorker(LocalExecutor& executor, PooledAgent& agent, const WorkerRequest& request, GpuPool::Claim claim)
      : m_executor(executor),
        m_agent(agent),
        m_claim(std::move(claim)),
        m_site(executor.site_for(*executor.m_plan.stages[request.test.stage].definition, m_claim)),
        m_is_shared(request.shared_mib.has_value()) {
    for (size_t i = 0; i < executor.m_pool.gpus().size(); ++i) {
      if (request.devices[i]) {
        m_gpus.push_back(executor.m_pool.gpus()[i]);
      }
    }
    m_site.device = deciding_gpu(m_gpus);
  }
  ~LocalWorker() override {
    m_executor.m_pool.release(m_agent.devices);
    m_agent.worker.reset();
  }

  const std::vector<Gpu>& gpus() const override { return m_gpus; }

  std::vector<int> gpu_indices() const override {
    std::vector<int> indices(m_gpus.size());
    std::ranges::transform(m_gpus, indices.begin(), &Gpu::index);
    return indices;
  }

  std::string run(const Assignment& assignment) override {
    if (!m_gpus.empty()) {
      m_executor.m_pool.monitor().begin_attempt(m_agent.process.pid, uuids_of(m_gpus), !m_is_shared);
    }
    if (m_announced_log) {
      return *m_announced_log;
    }
    const AgentRequest request = make_request(assignment, true);
    send(request);
    return std::get<TestRequest>(request).log;
  }

  void announce_next(const std::optional<Assignment>& assignment) override {
    NextTest next;
    if (assignment) {
      next.test = make_request(*assignment, false);
      m_announced_log = next.test->log;
    }
    send(std::move(next));
  }

  void cancel() override {
    m_agent.watch.lose_patience();
    send(CancelTest{});
  }

 private:
  // If nvidia-smi is slow, a check of the node waits for it only after its last test.
  TestRequest make_request(const Assignment& assignment, bool first) {
    TestRequest request = m_executor.m_requests->make(assignment, m_site, first);
    m_claim.enforce_order(request.command.env);
    request.shares_gpu = m_is_shared;
    request.verify_gpus = m_agent.checks_node && (m_executor.is_last_to_start(assignment.test) ||
                                                  m_executor.m_pool.answers_quickly());
    return request;
  }

  // If sending fails, the next read finds the socket closed and reports the worker as lost.
  void send(const AgentRequest& request) { (void)m_agent.transport.send(request); }

  LocalExecutor& m_executor;
  PooledAgent& m_agent;
  GpuPool::Claim m_claim;
  TestSite m_site;
  bool m_is_shared;
  std::vector<Gpu> m_gpus;
  std::optional<std::string> m_announced_log;
};

// The first agent is started at once, so that it has loaded by the time that the first test is due.
LocalExecutor::LocalExecutor(const RunContext& context)
    : m_plan(context.plan),
      m_root(context.root),
      m_jobs(context.jobs),
      m_echo(context.echo),
      m_probe_error(context.inventory.probe_error),
      m_pool(context.inventory, context.plan.catalog->config) {
  // Asking whether there is any child is much quicker than listing them.
  if (siginfo_t ignored{}; ::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0) {
    const auto earlier = descendants();
    m_spared.insert(earlier.begin(), earlier.end());
  }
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
  m_pool.end_orphans();
  adopt_orphans();
}

// Without -j, CPU tests get one slot for each core, and GPU tests are limited only by the GPUs.
std::vector<Host> LocalExecutor::initial_hosts() const {
  const size_t most = most_agents(m_pool.gpus());
  return {{.gpus = m_pool.gpus(),
           .slots = std::min(m_jobs.value_or(most), most),
           .cpu_slots = std::min(m_jobs.value_or(usable_cores()), most)}};
}

std::optional<std::string> LocalExecutor::shortfall(const StageDefinition& stage) const {
  auto lack = proctor::shortfall(stage, m_pool.gpus());
  if (m_probe_error.empty()) {
    return lack;
  }
  if (checks_whole_node(stage)) {
    return "needs all of this machine's GPUs, but " + m_probe_error;
  }
  return lack && stage.gpus > 0 ? *lack + "; " + m_probe_error : lack;
}

bool LocalExecutor::is_last_to_start(TestRef test) {
  const auto [unstarted, is_new] = m_unstarted.try_emplace(test.stage);
  const std::vector<PlannedTest>& tests = m_plan.stages[test.stage].tests;
  for (size_t i = 0; is_new && i < tests.size(); ++i) {
    if (!tests[i].always_skipped()) {
      unstarted->second.insert(i);
    }
  }
  return unstarted->second.erase(test.test) > 0 && unstarted->second.empty();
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
    site.ranks.launcher.push_back(settings.cluster.proctor.empty() ? agent_binary_path()
                                                                   : settings.cluster.proctor);
  }
  return site;
}

tl::expected<std::unique_ptr<Worker>, Refusal> LocalExecutor::start_worker(const WorkerRequest& request) {
  auto claim = m_pool.claim(request.devices, request.shared_mib.has_value());
  if (!claim) {
    return tl::unexpected(claim.error());
  }
  const auto agent = idle_agent();
  if (!agent) {
    m_pool.release(request.devices);
    return tl::unexpected(Refusal{Refusal::Kind::cannot_run, agent.error().message});
  }
  (*agent)->worker = request.id;
  (*agent)->devices = request.devices;
  (*agent)->watch = {};
  (*agent)->checks_node =
      request.devices.any() && checks_whole_node(*m_plan.stages[request.test.stage].definition);
  return std::make_unique<LocalWorker>(*this, **agent, request, std::move(*claim));
}

// When an agent dies, its processes become children of this one. They are killed here, because the agent's
// test may be given to another worker only once they are gone. By default, the cause is how the agent ended.
WorkerLost LocalExecutor::reap(PooledAgent& agent, const std::string& cause) {
  constexpr Seconds k_longest{10};
  constexpr Seconds k_pause{0.01};
  Clock& clock = system_clock();
  m_spared.erase(agent.process.pid);
  m_pool.monitor().end_attempt(agent.process.pid);
  const std::string ending = stop_agent(agent.process);
  const Seconds deadline = clock.now() + k_longest;
  for (auto orphans = adopted_processes(m_spared); !orphans.empty() && clock.now() < deadline;
       orphans = adopted_processes(m_spared)) {
    for (const pid_t orphan : orphans) {
      ::kill(orphan, SIGKILL);
    }
    clock.sleep(k_pause);
    for (const pid_t orphan : orphans) {
      ::waitpid(orphan, nullptr, WNOHANG);
    }
  }
  const auto survivors = adopted_processes(m_spared);
  m_spared.insert(survivors.begin(), survivors.end());
  m_pool.doubt(agent.devices);
  return {agent.worker.value_or(0), "its worker was lost (" + (cause.empty() ? ending : cause) + ")",
          survivors.empty()};
}

// An agent asks only about its own GPUs. So if the last test of a check of the node had only some of them,
// the others are asked about here.
void LocalExecutor::check_other_gpus(const PooledAgent& ended) {
  const std::vector<Gpu>& gpus = m_pool.gpus();
  const bool is_alone = std::ranges::none_of(m_agents, [&](const PooledAgent& other) {
    return &other != &ended && other.worker && other.checks_node;
  });
  const bool is_last =
      std::ranges::all_of(m_unstarted, [](const auto& stage) { return stage.second.empty(); });
  if (ended.devices.count() < gpus.size() && !gpus.front().uuid.empty() && is_alone &&
      (is_last || m_pool.answers_quickly())) {
    for (const GpuFault& fault : gpu_faults(sample_gpus(uuids_of(gpus)), uuids_of(gpus))) {
      m_pool.retire(fault);
    }
  }
}

// The scheduler must hear of a GPU's retirement before the ending that the GPU has caused.
void LocalExecutor::report_end(PooledAgent& agent, TestDone done, std::vector<Update>& updates) {
  const MemoryUse memory = m_pool.monitor().end_attempt(agent.process.pid);
  done.report.attempt.peak_memory_mib = memory.peak_mib;
  done.report.attempt.gpus_used = memory.gpus_used;
  if (!done.gpus_free) {
    m_pool.doubt(agent.devices);
  }
  std::ranges::for_each(done.gpu_faults, [&](const GpuFault& fault) { m_pool.retire(fault); });
  const bool ends_node_check = done.worker_ended && std::exchange(agent.checks_node, false);
  if (ends_node_check && done.report.attempt.outcome != Outcome::cancelled) {
    check_other_gpus(agent);
  }
  std::ranges::move(m_pool.take_updates(), std::back_inserter(updates));
  if (ends_node_check && !done.gpu_faults.empty() && !went_wrong(done.report.attempt.outcome)) {
    updates.emplace_back(
        WorkerLost{*agent.worker, "a GPU failed during the test: " + done.gpu_faults.front().reason});
  } else {
    updates.push_back(update_from_report(*agent.worker, std::move(done.report), done.worker_ended));
  }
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
      if (agent.worker) {
        report_end(agent, std::move(*done), updates);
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
  std::vector<Update> updates = m_pool.take_updates();
  m_agents.remove_if([](const PooledAgent& agent) { return agent.process.pid == 0 && !agent.worker; });
  std::vector<pollfd> watched;
  for (const PooledAgent& agent : m_agents) {
    watched.push_back({agent.process.channel.fd(), POLLIN});
  }
  watched.push_back({m_pool.monitor().fd(), POLLIN});
  const int ready = ::poll(watched.data(), watched.size(), updates.empty() ? poll_timeout(longest) : 0);
  m_pool.maintain();
  std::ranges::move(m_pool.take_updates(), std::back_inserter(updates));
  if (ready > 0) {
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
