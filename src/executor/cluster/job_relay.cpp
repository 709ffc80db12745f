#include "executor/cluster/job_relay.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <map>

#include "agent/agent_process.hpp"
#include "agent/protocol.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "executor/cluster/job_gpus.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

constexpr const char* k_relay_argument = "__job";

constexpr std::array<std::string_view, 3> k_probe_names{"none", "devices", "type"};

class Relay {
 public:
  explicit Relay(const RelayOptions& options)
      : m_requests(options.folder + k_requests_file),
        m_journal(options.folder + k_journal_file),
        m_patience(options.patience) {}
  Relay(const Relay&) = delete;

  // Closing every channel first lets the agents clean up side by side.
  ~Relay() {
    for (auto& [number, slot] : m_slots) {
      slot.agent.channel.close();
    }
    for (auto& [number, slot] : m_slots) {
      stop_agent(slot.agent);
    }
  }

  // The first agent loads while the GPUs are probed.
  Result<> serve(GpuProbe probe) {
    auto served =
        open_slot(0).and_then([&](Slot* /*slot*/) { return write(m_gpus.emplace(probe).ready_message()); });
    while (served && !m_is_dismissed && !is_abandoned()) {
      served = pass_requests().and_then([&] { return m_is_dismissed ? Result<>{} : pass_replies(); });
    }
    return served.and_then([&] { return write(JobEnded{}); });
  }

 private:
  struct Slot {
    AgentProcess agent;
    AgentWatch watch;
    std::optional<Seconds> waiting_since = steady_now();  // for the controller
    bool wants_next = false;
    std::optional<TestRequest> announced;
  };

  Result<> write(const AgentReply& reply) { return append_line(m_journal, encode(reply)); }

  Result<Slot*> open_slot(SlotNumber number) {
    if (const auto found = m_slots.find(number); found != m_slots.end()) {
      return &found->second;
    }
    return start_agent().map(
        [&](AgentProcess&& agent) { return &m_slots.emplace(number, Slot{std::move(agent)}).first->second; });
  }

  bool has_waited_too_long(const Slot& slot) const {
    return slot.waiting_since && steady_now() - *slot.waiting_since > m_patience;
  }

  bool is_abandoned() const {
    return std::ranges::all_of(m_slots, [&](const auto& slot) {
      return !slot.second.wants_next && has_waited_too_long(slot.second);
    });
  }

  Result<> pass_requests() {
    for (const std::string& line : m_requests.read_with_backoff()) {
      const auto request = decode_request(line);
      m_is_dismissed = !request || std::holds_alternative<EndJob>(*request);
      if (m_is_dismissed) {
        break;
      }
      if (const auto number = slot_of(*request)) {
        const auto slot = open_slot(*number);
        if (!slot) {
          return fail(slot.error());
        }
        pass_request(**slot, *request, line);
      }
    }
    return {};
  }

  void pass_request(Slot& slot, const AgentRequest& request, const std::string& line) {
    // If the relay has answered the agent's question itself, the controller's late answer is dropped.
    if (std::holds_alternative<NextTest>(request) && !slot.wants_next) {
      return;
    }
    const auto* test = std::get_if<TestRequest>(&request);
    const bool starts = test != nullptr;
    if (starts) {
      slot.watch = {};
      m_gpus->begin_attempt(slot.agent.pid, *test);
    } else if (const auto* next = std::get_if<NextTest>(&request)) {
      slot.announced = next->test;
    }
    slot.agent.channel.send(line);
    if (starts || std::exchange(slot.wants_next, false)) {
      slot.waiting_since.reset();
    }
  }

  // The controller usually answers a slot within a few milliseconds.
  Seconds pause_between_reads() const {
    const Seconds recently = steady_now() - Seconds(0.1);
    const bool expects_request = std::ranges::any_of(m_slots, [&](const auto& slot) {
      return slot.second.waiting_since && *slot.second.waiting_since > recently;
    });
    return Seconds(expects_request ? 0.001 : 0.005);
  }

  Result<> pass_replies() {
    std::vector<pollfd> watched;
    watched.reserve(m_slots.size());
    for (const auto& [number, slot] : m_slots) {
      watched.push_back({slot.agent.channel.fd(), POLLIN});
    }
    ::poll(watched.data(), watched.size(), poll_timeout(pause_between_reads()));
    // Each append waits for the disk, so the replies of all slots are written together.
    std::vector<std::string> lines;
    auto polled = watched.begin();
    for (auto& [number, slot] : m_slots) {
      if ((polled++)->revents != 0) {
        slot.agent.channel.receive();
      }
      take_replies(number, slot, lines);
    }
    return (lines.empty() ? Result<>{} : append_line(m_journal, join(lines, "\n"))).and_then([&] {
      return watch_agents();
    });
  }

  Result<> watch_agents() {
    for (auto& [number, slot] : m_slots) {
      slot.watch.check(slot.agent, steady_now());
      if (slot.agent.channel.closed()) {
        return fail(ErrorKind::unavailable, "the agent was lost (" + stop_agent(slot.agent) + ")");
      }
      // The answer that there is no next test lets the current one finish, so that a controller which resumes
      // the run finds the result.
      if (slot.wants_next && has_waited_too_long(slot)) {
        pass_request(slot, NextTest{}, encode(AgentRequest(NextTest{})));
      }
    }
    return {};
  }

  void take_replies(SlotNumber number, Slot& slot, std::vector<std::string>& lines) {
    while (const auto line = slot.agent.channel.take_line()) {
      AgentReply reply = decode_reply(*line).value_or(TestOutput{});
      std::visit(
          [&](auto& message) {
            if constexpr (requires { message.slot; }) {
              message.slot = number;
            }
          },
          reply);
      auto* done = std::get_if<TestDone>(&reply);
      if (done != nullptr) {
        m_gpus->end_attempt(slot.agent.pid, done->report.attempt);
        if (const auto next = std::exchange(slot.announced, std::nullopt); next && !done->worker_ended) {
          m_gpus->begin_attempt(slot.agent.pid, *next);
        }
      }
      slot.wants_next = slot.wants_next || std::holds_alternative<WantsNext>(reply);
      if (slot.wants_next || (done != nullptr && done->worker_ended)) {
        slot.waiting_since = steady_now();
        m_requests.reset_backoff();
      }
      lines.push_back(encode(reply));
    }
  }

  LineReader m_requests;
  std::string m_journal;
  Seconds m_patience;
  std::map<SlotNumber, Slot> m_slots;
  std::optional<JobGpus> m_gpus;
  bool m_is_dismissed = false;
};

}  // namespace

std::vector<std::string> relay_command(const std::string& program, const RelayOptions& options) {
  return {program, k_relay_argument, options.folder, std::to_string(options.patience.count()),
          std::string(k_probe_names[static_cast<size_t>(options.probe)])};
}

std::optional<RelayOptions> parse_relay_arguments(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4 || arguments[0] != k_relay_argument) {
    return std::nullopt;
  }
  const auto* probe = std::ranges::find(k_probe_names, arguments[3]);
  return RelayOptions{
      arguments[1], Seconds(parse_number(arguments[2]).value_or(0)),
      probe == k_probe_names.end() ? GpuProbe::none : static_cast<GpuProbe>(probe - k_probe_names.begin())};
}

Result<> run_relay(const RelayOptions& options) {
  const std::string& folder = options.folder;
  if (!LineReader(folder + k_journal_file).read().empty()) {
    return fail(ErrorKind::conflict,
                "this job has run before; it must not carry out the same requests again");
  }
  return Relay(options).serve(options.probe);
}

}  // namespace proctor
