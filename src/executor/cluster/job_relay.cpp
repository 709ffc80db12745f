#include "executor/cluster/job_relay.hpp"

#include <poll.h>

#include "base/files.hpp"
#include "agent/agent_process.hpp"
#include "agent/protocol.hpp"
#include "process/line_file.hpp"
#include "gpu/nvidia_smi.hpp"

namespace proctor {
namespace {

JobReady readiness(bool probe) {
  JobReady ready{.node = environment_value("SLURMD_NODENAME").value_or("")};
  if (probe) {
    Diagnostics ignored;
    const auto all = probe_gpus().gpus;
    const auto visible = environment_value("CUDA_VISIBLE_DEVICES");
    if (const auto gpus = visible ? visible_gpus(all, *visible, ignored) : all; !gpus.empty()) {
      ready.gpu = gpus.front().name;
      ready.sm = gpus.front().sm();
    }
  }
  return ready;
}

class Relay {
 public:
  Relay(const std::string& folder, Seconds patience, AgentProcess& agent)
      : m_orders(folder + k_orders_file),
        m_journal(folder + k_journal_file),
        m_patience(patience),
        m_agent(agent) {}

  Result<> serve() {
    constexpr int k_poll_ms = 5;
    while (pass_orders()) {
      pollfd watched{m_agent.channel.fd(), POLLIN};
      if (::poll(&watched, 1, k_poll_ms) > 0) {
        m_agent.channel.receive();
      }
      if (auto journaled = journal_replies(); !journaled) {
        return journaled;
      }
      if (m_agent.channel.closed()) {
        return fail("the agent was lost (" + stop_agent(m_agent) + ")");
      }
      if (m_waiting_since && steady_now() - *m_waiting_since > m_patience) {
        if (!m_asking) {
          break;
        }
        // Lets the test finish, so that its result is there for a controller that resumes.
        m_agent.channel.send(encode(AgentOrder(NextJob{})));
        m_waiting_since.reset();
        m_asking = false;
      }
    }
    return append_line(m_journal, encode(AgentReply(JobLeft{})));
  }

 private:
  // False when told to leave.
  bool pass_orders() {
    for (const std::string& line : m_orders.read_politely()) {
      const auto order = decode_order(line);
      if (!order || std::holds_alternative<LeaveJob>(*order)) {
        return false;
      }
      const bool starts = std::holds_alternative<TestJob>(*order);
      // A question that was answered here already must not be answered twice.
      if (std::holds_alternative<JobPlan>(*order) || (std::holds_alternative<NextJob>(*order) && !m_asking)) {
        continue;
      }
      m_agent.channel.send(line);
      if (starts || std::exchange(m_asking, false)) {
        m_waiting_since.reset();
      }
    }
    return true;
  }

  Result<> journal_replies() {
    while (const auto line = m_agent.channel.take_line()) {
      const auto reply = decode_reply(*line);
      const auto* done = reply ? std::get_if<JobDone>(&*reply) : nullptr;
      m_asking = m_asking || (reply && std::holds_alternative<JobWantsNext>(*reply));
      if (m_asking || (done != nullptr && done->worker_ended)) {
        m_waiting_since = steady_now();
        m_orders.expect_news();
      }
      if (auto written = append_line(m_journal, *line); !written) {
        return written;
      }
    }
    return {};
  }

  LineReader m_orders;
  std::string m_journal;
  Seconds m_patience;
  AgentProcess& m_agent;
  std::optional<Seconds> m_waiting_since = steady_now();  // for the controller
  bool m_asking = false;
};

}  // namespace

Result<> serve_as_job(const std::string& folder, Seconds patience, bool probe) {
  if (!LineReader(folder + k_journal_file).read().empty()) {
    return fail("this job has run before; it must not carry out the same orders again");
  }
  auto agent = start_agent();
  if (!agent) {
    return fail(agent.error().message);
  }
  auto served = append_line(folder + k_journal_file, encode(AgentReply(readiness(probe)))).and_then([&] {
    return Relay(folder, patience, *agent).serve();
  });
  stop_agent(*agent);
  return served;
}

}  // namespace proctor
