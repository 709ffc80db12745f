#include "executor/cluster/job_relay.hpp"

#include <poll.h>

#include "agent/agent_process.hpp"
#include "agent/protocol.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/nvidia_smi.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

constexpr const char* k_relay_argument = "__job";

HostReady ready_message(bool probe) {
  HostReady ready{.version = k_journal_version, .node = environment_value("SLURMD_NODENAME").value_or("")};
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
      : m_requests(folder + k_requests_file),
        m_journal(folder + k_journal_file),
        m_patience(patience),
        m_agent(agent) {}

  Result<> serve() {
    constexpr int k_poll_ms = 5;
    while (pass_requests()) {
      pollfd watched{m_agent.channel.fd(), POLLIN};
      if (::poll(&watched, 1, k_poll_ms) > 0) {
        m_agent.channel.receive();
      }
      if (auto journaled = journal_replies(); !journaled) {
        return journaled;
      }
      m_watch.check(m_agent, steady_now());
      if (m_agent.channel.closed()) {
        return fail(ErrorKind::unavailable, "the agent was lost (" + stop_agent(m_agent) + ")");
      }
      if (m_waiting_since && steady_now() - *m_waiting_since > m_patience) {
        if (!m_agent_wants_next) {
          break;
        }
        // The agent is waiting for its next test. The answer that there is none lets the current test finish,
        // so that a controller which resumes the run finds the result.
        m_agent.channel.send(encode(AgentRequest(NextTest{})));
        m_waiting_since.reset();
        m_agent_wants_next = false;
      }
    }
    return append_line(m_journal, encode(AgentReply(JobEnded{})));
  }

 private:
  // Returns false when the job is told to end.
  bool pass_requests() {
    for (const std::string& line : m_requests.read_with_backoff()) {
      const auto request = decode_request(line);
      if (!request || std::holds_alternative<EndJob>(*request)) {
        return false;
      }
      const bool starts = std::holds_alternative<TestRequest>(*request);
      // If the relay has answered the agent's question itself, the controller's late answer is dropped.
      if (std::holds_alternative<JobSpec>(*request) ||
          (std::holds_alternative<NextTest>(*request) && !m_agent_wants_next)) {
        continue;
      }
      m_watch = starts ? AgentWatch() : m_watch;
      m_agent.channel.send(line);
      if (starts || std::exchange(m_agent_wants_next, false)) {
        m_waiting_since.reset();
      }
    }
    return true;
  }

  Result<> journal_replies() {
    while (const auto line = m_agent.channel.take_line()) {
      const auto reply = decode_reply(*line);
      const auto* done = reply ? std::get_if<TestDone>(&*reply) : nullptr;
      m_agent_wants_next = m_agent_wants_next || (reply && std::holds_alternative<WantsNext>(*reply));
      if (m_agent_wants_next || (done != nullptr && done->worker_ended)) {
        m_waiting_since = steady_now();
        m_requests.reset_backoff();
      }
      if (auto written = append_line(m_journal, *line); !written) {
        return written;
      }
    }
    return {};
  }

  LineReader m_requests;
  std::string m_journal;
  Seconds m_patience;
  AgentProcess& m_agent;
  AgentWatch m_watch;
  std::optional<Seconds> m_waiting_since = steady_now();  // for the controller
  bool m_agent_wants_next = false;
};

}  // namespace

std::vector<std::string> relay_command(const std::string& program, const RelayOptions& options) {
  return {program, k_relay_argument, options.folder, std::to_string(options.patience.count()),
          options.probe ? "probe" : "trust"};
}

std::optional<RelayOptions> parse_relay_arguments(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4 || arguments[0] != k_relay_argument) {
    return std::nullopt;
  }
  return RelayOptions{arguments[1], Seconds(parse_number(arguments[2]).value_or(0)), arguments[3] == "probe"};
}

Result<> run_relay(const RelayOptions& options) {
  const std::string& folder = options.folder;
  if (!LineReader(folder + k_journal_file).read().empty()) {
    return fail(ErrorKind::conflict,
                "this job has run before; it must not carry out the same requests again");
  }
  auto agent = start_agent();
  if (!agent) {
    return fail(agent.error());
  }
  auto served =
      append_line(folder + k_journal_file, encode(AgentReply(ready_message(options.probe)))).and_then([&] {
        return Relay(folder, options.patience, *agent).serve();
      });
  stop_agent(*agent);
  return served;
}

}  // namespace proctor
