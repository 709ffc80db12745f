#include "executor/cluster/job_relay.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "agent/agent_process.hpp"
#include "agent/protocol.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "executor/cluster/job_gpus.hpp"
#include "executor/cluster/oom_kills.hpp"
#include "process/file_stamp.hpp"
#include "process/growth_watch.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

constexpr const char* k_relay_argument = "__job";

constexpr std::array<std::string_view, 3> k_probe_names{"none", "devices", "type"};

// Only changes of the file's time count, so no two clocks are compared.
class Lease {
 public:
  Lease(const std::string& job_folder, Seconds length)
      : m_path(std::filesystem::path(job_folder).parent_path().string() + k_lease_file), m_length(length) {}

  Result<> check() {
    const auto stamp = stamp_of(m_path);
    if (std::exchange(m_stamp, stamp) != stamp) {
      m_renewed = steady_now();
    }
    return steady_now() - m_renewed <= m_length
               ? Result<>{}
               : fail(ErrorKind::unavailable,
                      fmt::format("the controller has been silent for {}", format_duration(m_length)));
  }

 private:
  std::string m_path;
  Seconds m_length;
  std::optional<FileStamp> m_stamp;
  Seconds m_renewed = steady_now();
};

class Relay {
 public:
  explicit Relay(const RelayOptions& options)
      : m_requests(options.folder + k_requests_file),
        m_journal(options.folder + k_journal_file),
        m_patience(options.lease ? Seconds::max() : options.patience) {
    if (options.lease) {
      m_lease.emplace(options.folder, *options.lease);
      m_growth.emplace().add(options.folder + k_requests_file);
    }
  }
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
      if (served && m_lease) {
        served = m_lease->check();
      }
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
    OomBlame oom_blame{0};
  };

  // A host of its own shares its disk with nobody, and is gone after a crash.
  Result<> write_lines(const std::string& text) const {
    return m_lease ? append_to_file(m_journal, text + "\n") : append_line(m_journal, text);
  }
  Result<> write(const AgentReply& reply) const { return write_lines(encode(reply)); }

  bool is_woken_by_requests() const { return m_growth && m_growth->is_complete(); }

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
    for (const std::string& line :
         is_woken_by_requests() ? m_requests.read() : m_requests.read_with_backoff()) {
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
      slot.oom_blame = OomBlame(m_oom_kills.count());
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
    if (is_woken_by_requests()) {
      return Seconds(0.1);
    }
    const Seconds recently = steady_now() - Seconds(0.1);
    const bool expects_request = std::ranges::any_of(m_slots, [&](const auto& slot) {
      return slot.second.waiting_since && *slot.second.waiting_since > recently;
    });
    return Seconds(expects_request ? 0.001 : 0.005);
  }

  Result<> pass_replies() {
    std::vector<pollfd> watched;
    watched.reserve(m_slots.size() + 1);
    for (const auto& [number, slot] : m_slots) {
      watched.push_back({slot.agent.channel.fd(), POLLIN});
    }
    watched.push_back({m_growth ? m_growth->fd() : -1, POLLIN});
    ::poll(watched.data(), watched.size(), poll_timeout(pause_between_reads()));
    if (watched.back().revents != 0) {
      m_growth->take_grown();
    }
    // Each append waits for the disk, so the replies of all slots are written together.
    std::vector<std::string> lines;
    auto polled = watched.begin();
    for (auto& [number, slot] : m_slots) {
      if ((polled++)->revents != 0) {
        slot.agent.channel.receive();
      }
      take_replies(number, slot, lines);
    }
    return (lines.empty() ? Result<>{} : write_lines(join(lines, "\n"))).and_then([&] {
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
        slot.oom_blame.end_attempt(m_oom_kills.count(), done->report);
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
  std::optional<Lease> m_lease;
  std::optional<GrowthWatch> m_growth;
  std::map<SlotNumber, Slot> m_slots;
  std::optional<JobGpus> m_gpus;
  OomKills m_oom_kills;
  bool m_is_dismissed = false;
};

}  // namespace

std::vector<std::string> relay_command(const std::string& program, const RelayOptions& options) {
  return {program, k_relay_argument, options.folder, std::to_string(options.patience.count()),
          std::string(k_probe_names[static_cast<size_t>(options.probe)])};
}

std::vector<std::string> with_lease(std::vector<std::string> relay_command, Seconds lease) {
  relay_command.push_back(std::to_string(lease.count()));
  return relay_command;
}

std::optional<RelayOptions> parse_relay_arguments(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4 || arguments.size() > 5 || arguments[0] != k_relay_argument) {
    return std::nullopt;
  }
  const auto* probe = std::ranges::find(k_probe_names, arguments[3]);
  return RelayOptions{
      arguments[1], Seconds(parse_number(arguments[2]).value_or(0)),
      probe == k_probe_names.end() ? GpuProbe::none : static_cast<GpuProbe>(probe - k_probe_names.begin()),
      arguments.size() == 5 ? std::optional(Seconds(parse_number(arguments[4]).value_or(0))) : std::nullopt};
}

Result<> make_job_folder(const std::string& folder) {
  return append_to_file(folder + k_journal_file, "").and_then([&] {
    return append_to_file(folder + k_requests_file, "");
  });
}

Result<> run_relay(const RelayOptions& options) {
  const std::string& folder = options.folder;
  if (!LineReader(folder + k_journal_file).read().empty()) {
    return fail(ErrorKind::conflict,
                "this job has run before; it must not carry out the same requests again");
  }
  // A job with a host of its own starts before the controller can reach it.
  return (options.lease ? make_job_folder(folder) : Result<>{}).and_then([&] {
    return Relay(options).serve(options.probe);
  });
}

}  // namespace proctor
