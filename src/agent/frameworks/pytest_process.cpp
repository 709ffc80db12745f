#include "agent/frameworks/pytest_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "plan/pytest_entry.hpp"
#include "process/exchange.hpp"

namespace proctor {

// The text of proctor_pytest.py, built in by CMake.
extern const std::string_view k_proctor_pytest_py;

void fields(const auto& visit, CollectionError& error) {
  visit("id", error.id);
  visit("outcome", error.outcome);
  visit("reason", error.reason);
  visit("text", error.text);
}

namespace {

// The plugin's end of the socket. The number lies above those that shell wrappers use for redirections.
constexpr int k_plugin_fd = 57;
constexpr Seconds k_longest_exit{30};

// These are the plugin's messages. A run that is resumed after an upgrade finds the earlier release's plugin
// in its exchange folder, so the keys must not change.
struct Collecting {
  static constexpr const char* k_name = "collecting";
  std::string path;
  friend void fields(const auto& visit, Collecting& message) { visit("path", message.path); }
};
struct Collected {
  static constexpr const char* k_name = "collected";
  std::vector<std::string> cases;
  std::vector<std::string> deselected;
  std::vector<CollectionError> errors;
  friend void fields(const auto& visit, Collected& message) {
    visit("cases", message.cases);
    visit("deselected", message.deselected);
    visit("troubles", message.errors);
  }
};
// The session has finished well, and only the interpreter has yet to exit.
struct Ended {
  static constexpr const char* k_name = "ended";
  friend void fields(const auto& /*visit*/, Ended& /*message*/) {}
};
// The plugin asks which case follows the one that is being torn down.
struct Ask {
  static constexpr const char* k_name = "ask";
  friend void fields(const auto& /*visit*/, Ask& /*message*/) {}
};
struct Finished {
  static constexpr const char* k_name = "result";
  CaseReport result;
  bool last = false;    // no case follows in this process
  bool shared = false;  // a fixture that is wider than one function, or the session itself, has failed
  friend void fields(const auto& visit, Finished& message) {
    visit("outcome", message.result.outcome);
    visit("reason", message.result.reason);
    visit("duration_s", message.result.duration);
    visit("properties", message.result.properties);
    visit("shared", message.shared);
    visit("last", message.last);
  }
};
using PluginMessage = std::variant<Collecting, Collected, Ended, Ask, Finished>;

std::string plugin_request(const char* name, Json body) {
  Json message;
  message[name] = std::move(body);
  return dump(message);
}

// Returns the agent's end of the channel, and the other end if pytest can inherit it. An environment variable
// in `command` tells the plugin where to find its end.
Result<std::pair<Channel, Descriptor>> link_to_plugin(const TestRequest& request, Command& command) {
  std::string& link = command.env["PROCTOR_PYTEST_LINK"];
  if (!request.wrapped) {
    link = std::to_string(k_plugin_fd);
    return Channel::open();
  }
  link = request.exchange_folder() + "/." + random_token();
  return Channel::listen(link, !request.command.sandbox.empty()).map([](Channel&& channel) {
    return std::pair(std::move(channel), Descriptor());
  });
}

Result<Command> pytest_command(const TestRequest& request, const std::vector<std::string>& entries) {
  const std::string folder = request.exchange_folder();
  const std::string plugin = folder + "/proctor_pytest.py";
  Command command = request.command;
  Result<> written =
      std::filesystem::exists(plugin) ? Result<>{} : offer_file(plugin, k_proctor_pytest_py, false);
  for (std::string& word : command.words) {
    if (written && contains(word, "{list}")) {
      const std::string list =
          fmt::format("{}/{}.txt", folder, std::filesystem::path(request.log).stem().string());
      written = offer_file(list, join(entries, "\n") + "\n", false);
      word = replace_all(word, "{list}", list);
    }
  }
  const auto own = command.env.find("PYTHONPATH");
  const std::string path =
      own != command.env.end() ? own->second : environment_value("PYTHONPATH").value_or("");
  command.env["PYTHONPATH"] = path.empty() ? folder : path + ":" + folder;
  command.env["PYTHONUNBUFFERED"] = "1";
  // Output is not captured, so that the log has the output of a test that crashes or hangs.
  command.words.insert(command.words.end(), {"-p", "proctor_pytest", "--capture=no", "--verbosity=-2",
                                             "--no-header", "--no-summary"});
  return written.map([&] { return command; });
}

}  // namespace

PytestProcess::Ending PytestProcess::end(Supervisor::Wake wake) {
  const std::string reason = m_supervisor.end_process(wake);
  m_channel.reset();
  if (wake == Supervisor::Wake::exited) {
    return {Outcome::failed, "pytest ended with " + reason};
  }
  return {wake == Supervisor::Wake::cancelled ? Outcome::cancelled : Outcome::timeout, reason};
}

std::optional<PytestProcess::Ending> PytestProcess::open(const TestRequest& request,
                                                         const std::vector<std::string>& entries,
                                                         const std::vector<std::string>& paths,
                                                         const std::vector<std::string>& options) {
  m_collecting.clear();
  m_timeout = request.timeout;
  m_cases_run = 0;
  auto command = pytest_command(request, entries);
  auto ends = command.and_then([&](Command& ready) { return link_to_plugin(request, ready); });
  if (!ends) {
    return Ending{Outcome::not_run, ends.error().message};
  }
  command->words.insert(command->words.end(), options.begin(), options.end());
  command->words.insert(command->words.end(), paths.begin(), paths.end());
  const std::vector<std::pair<int, int>> inherited(ends->second ? 1 : 0, {ends->second.get(), k_plugin_fd});
  if (const auto started = m_supervisor.start(*command, inherited); !started) {
    return Ending{Outcome::failed, started.error().message};
  }
  ends->second.reset();
  m_channel = std::move(ends->first);
  const Seconds deadline = steady_now() + request.timeout;
  Supervisor::Wake wake{};
  while ((wake = m_supervisor.wait(deadline, &*m_channel)) == Supervisor::Wake::message) {
    auto message = decode_variant<PluginMessage>(*m_channel->take_line());
    if (auto* collected = message ? std::get_if<Collected>(&*message) : nullptr) {
      m_cases.clear();
      for (std::string& id : collected->cases) {
        m_cases.emplace_back(std::move(id), m_cases.size());
      }
      std::ranges::sort(m_cases);
      m_deselected = std::move(collected->deselected);
      m_collection_errors = std::move(collected->errors);
      return std::nullopt;
    }
    if (const auto* collecting = message ? std::get_if<Collecting>(&*message) : nullptr) {
      m_collecting = collecting->path;
    }
  }
  Ending ending = end(wake);
  ending.reason += ending.outcome == Outcome::cancelled ? "" : " before any test started";
  return ending;
}

std::vector<std::string> PytestProcess::cases_within(const std::string& target) const {
  const std::string prefix = target == "." ? "" : target;
  std::vector<std::pair<size_t, std::string>> found;
  for (auto it = std::ranges::lower_bound(m_cases, std::pair(prefix, size_t{0}));
       it != m_cases.end() && it->first.starts_with(prefix); ++it) {
    if (lies_within(it->first, target)) {
      found.emplace_back(it->second, it->first);
    }
  }
  std::ranges::sort(found);
  std::vector<std::string> ids(found.size());
  std::ranges::transform(found, ids.begin(), [](auto& pair) { return std::move(pair.second); });
  return ids;
}

bool PytestProcess::has_deselected(const std::string& target) const {
  return std::ranges::any_of(m_deselected, [&](const std::string& id) { return lies_within(id, target); });
}

CaseReport PytestProcess::run(const std::string& id, const std::string& next,
                              const std::function<std::string()>& find_next, Seconds deadline) {
  const Seconds started = steady_now();
  ++m_cases_run;
  m_channel->send(plugin_request("run", {{"case", id}, {"next", next}, {"ask", next.empty()}}));
  Ending ending{Outcome::failed, "pytest ended while it was choosing its next test"};
  while (alive()) {
    const auto wake = m_supervisor.wait(deadline, &*m_channel);
    if (wake != Supervisor::Wake::message) {
      ending = end(wake);
      break;
    }
    auto message = decode_variant<PluginMessage>(*m_channel->take_line());
    if (auto* finished = message ? std::get_if<Finished>(&*message) : nullptr) {
      finished->result.id = id;
      const auto exit_error = finished->last ? close() : std::nullopt;
      if ((finished->shared || exit_error) && m_cases_run > 1) {
        finished->result.ending = CaseReport::Ending::failed_in_shared_state;
      }
      if (exit_error && !is_failure(finished->result.outcome)) {
        finished->result.outcome = Outcome::failed;
        finished->result.reason = *exit_error;
      }
      return finished->result;
    }
    if (message && std::holds_alternative<Ask>(*message)) {
      const Seconds asked = steady_now();
      const std::string successor = find_next();
      deadline += steady_now() - asked;  // waiting for the controller is not the test's time
      if (alive()) {
        m_channel->send(plugin_request("next", {{"case", successor}}));
      }
    }
  }
  return {id, CaseReport::Ending::ran, m_supervisor.cancelled() ? Outcome::cancelled : ending.outcome,
          steady_now() - started, ending.reason};
}

std::optional<std::string> PytestProcess::close() {
  m_channel->send(plugin_request("quit", Json::object()));
  auto wake = m_supervisor.wait(steady_now() + m_timeout, &*m_channel);
  if (wake == Supervisor::Wake::timeout || wake == Supervisor::Wake::silence) {
    return "pytest's session did not finish after this test, its last: " + end(wake).reason;
  }
  if (wake == Supervisor::Wake::message) {
    wake = m_supervisor.wait(steady_now() + std::min(m_timeout, k_longest_exit));
  }
  if (wake != Supervisor::Wake::exited) {
    if (wake != Supervisor::Wake::cancelled) {
      m_supervisor.add_leak("pytest itself, which did not exit after its last test");
    }
    kill();
    return std::nullopt;
  }
  const Ending ending = end(wake);
  return m_supervisor.status().is(0) ? std::nullopt
                                     : std::optional(ending.reason + " after this test, its last");
}

void PytestProcess::kill() {
  end(Supervisor::Wake::cancelled);
}

}  // namespace proctor
