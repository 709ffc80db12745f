#include "agent/agent.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <filesystem>

#include "agent/frameworks/process_runner.hpp"
#include "agent/frameworks/pytest_runner.hpp"
#include "agent/rank_runner.hpp"
#include "gpu/lock.hpp"
#include "gpu/nvidia_smi.hpp"
#include "process/exchange.hpp"
#include "process/process_tree.hpp"

namespace proctor {
namespace {

constexpr Seconds k_release_poll{0.1};
// An idle GPU's reading drifts by this much.
constexpr long long k_memory_slack_mib = 256;

class Agent {
 public:
  explicit Agent(Channel& controller)
      : m_controller(controller),
        m_supervisor(controller),
        m_processes(m_supervisor),
        m_pytest(m_supervisor) {}

  void serve() {
    // Any other order was meant for a job that had ended before it arrived.
    while (auto order = m_supervisor.next_order()) {
      auto* first = std::get_if<TestRequest>(&*order);
      for (auto job = first != nullptr ? std::optional(std::move(*first)) : std::nullopt; job;
           job = m_pytest.announced_job()) {
        m_controller.send(encode(AgentReply(run(*job))));
      }
    }
  }

 private:
  TestDone run(const TestRequest& job) {
    for (size_t i = m_marks.size(); i < job.gpus.size(); ++i) {
      m_marks.emplace_back(job.gpus[i].lock);
    }
    const Seconds started = steady_now();
    TestDone done;
    Attempt& attempt = done.report.attempt;
    std::error_code ignored;  // whatever needs the folder reports it
    if (!job.ranks.folder.empty()) {
      std::filesystem::create_directories(job.ranks.folder, ignored);
      const OpenCreation for_the_test(true);
      std::filesystem::create_directory(job.ranks.meeting, ignored);
    }
    if (const auto begun = m_supervisor.begin_attempt(job); begun && !job.ranks.launcher.empty()) {
      done = run_on_ranks(m_supervisor, job);
    } else if (begun) {
      attempt = job.kind == "pytest" ? m_pytest.run(job) : m_processes.run(job);
    } else {
      attempt.reason = begun.error().message;
      if (m_pytest.alive()) {
        m_pytest.kill();
      }
    }
    attempt.duration = steady_now() - started;
    done.attempt_id = job.attempt_id;
    done.worker_ended = !m_pytest.alive();
    if (done.worker_ended) {
      done.gpus_free = await_release(job, went_wrong(attempt.outcome) || m_supervisor.killed_something());
      m_marks.clear();
    }
    take_in_log(attempt);
    if (!job.ranks.folder.empty()) {
      std::filesystem::remove_all(job.ranks.folder, ignored);
      std::filesystem::remove_all(job.ranks.meeting, ignored);
    }
    return done;
  }

  void take_in_log(Attempt& attempt) {
    AttemptLog& log = m_supervisor.log();
    log.explain(attempt);
    if (!attempt.ran && !attempt.shared_failure) {
      log.note(attempt.reason);
    }
    if (const auto closed = log.close(); !closed && is_acceptable(attempt.outcome)) {
      attempt.outcome = Outcome::not_run;
      attempt.reason = closed.error().message;
    }
    attempt.metrics = log.metrics();
    std::ranges::copy(m_supervisor.leaks(), std::back_inserter(attempt.leaks));
  }

  // The driver frees a dead process's memory some time after the process is gone. Everything of ours is
  // dead by now, so a process that still runs is a stranger's, and there is no use in waiting for it.
  bool await_release(const TestRequest& job, bool ended_badly) {
    if (m_unanswered >= k_most_unanswered_queries ||
        std::ranges::all_of(job.gpus, &std::string::empty, &GrantedGpu::uuid)) {
      return true;
    }
    for (const Seconds deadline = steady_now() + job.gpu_release; !m_supervisor.cancelled();) {
      auto users = query_gpu_users(job.tolerated, m_supervisor.cancel_fd());
      m_unanswered = users ? 0 : m_unanswered + 1;
      if (m_unanswered >= k_most_unanswered_queries) {
        break;
      }
      if (!users) {
        m_supervisor.pause(k_release_poll);
        continue;
      }
      std::erase_if(*users, [&](const GpuUser& user) {
        return std::ranges::find(job.gpus, user.uuid, &GrantedGpu::uuid) == job.gpus.end();
      });
      if (users->empty() && (!ended_badly || memory_is_back(job))) {
        return true;
      }
      const bool only_strangers = !users->empty() && std::ranges::all_of(*users, is_running, &GpuUser::pid);
      if (only_strangers || steady_now() >= deadline) {
        break;
      }
      m_supervisor.pause(k_release_poll);
    }
    return false;
  }

  bool memory_is_back(const TestRequest& job) {
    const auto used = query_used_memory(m_supervisor.cancel_fd());
    return std::ranges::all_of(job.gpus, [&](const GrantedGpu& gpu) {
      const auto now = used.find(gpu.uuid);
      return !gpu.idle_mib || now == used.end() || now->second <= *gpu.idle_mib + k_memory_slack_mib;
    });
  }

  Channel& m_controller;
  Supervisor m_supervisor;
  ProcessRunner m_processes;
  PytestRunner m_pytest;
  std::vector<GpuInUse> m_marks;
  int m_unanswered = 0;  // queries in a row
};

}  // namespace

void serve_as_agent() {
  // Under another name, `pkill proctor` leaves it to clean up.
  ::prctl(PR_SET_NAME, k_agent_name);
  ::fcntl(k_agent_fd, F_SETFD, FD_CLOEXEC);
  Channel controller{Descriptor(k_agent_fd)};
  Agent(controller).serve();
}

}  // namespace proctor
