#include "agent/frameworks/pytest_process.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/frameworks/discovery.hpp"
#include "base/json.hpp"

namespace proctor {

void fields(const auto& visit, CaseMarks& marks) {
  visit("id", marks.id);
  visit("markers", marks.markers);
  visit("group", marks.group);
  visit("timeout_s", marks.timeout);
  visit("timeout_is_enforced", marks.timeout_is_enforced);
  visit("timeout_covers_fixtures", marks.timeout_covers_fixtures);
}

void fields(const auto& visit, CollectionError& error) {
  visit("id", error.id);
  visit("outcome", error.outcome);
  visit("reason", error.reason);
  visit("text", error.text);
}

namespace {

constexpr Seconds k_longest_exit{30};

// These are the plugin's messages.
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
  std::vector<CaseMarks> marks;
  bool wants_workers = false;
  bool needs_closing = false;
  friend void fields(const auto& visit, Collected& message) {
    visit("cases", message.cases);
    visit("deselected", message.deselected);
    visit("errors", message.errors);
    visit("marks", message.marks);
    visit("wants_workers", message.wants_workers);
    visit("needs_closing", message.needs_closing);
  }
};
// The session has finished, and only the interpreter has yet to exit.
struct Ended {
  static constexpr const char* k_name = "ended";
  std::string summary;
  int status = 0;
  friend void fields(const auto& visit, Ended& message) {
    visit("summary", message.summary);
    visit("status", message.status);
  }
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
    visit("case", message.result.id);
    visit("outcome", message.result.outcome);
    visit("reason", message.result.reason);
    visit("duration_s", message.result.duration);
    visit("properties", message.result.properties);
    visit("output", message.result.output);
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

}  // namespace

PytestProcess::Ending PytestProcess::end(Supervisor::Wake wake) {
  const std::string reason = m_supervisor.end_process(wake);
  m_channel.reset();
  m_running.reset();
  if (wake == Supervisor::Wake::exited) {
    return {Outcome::failed, "pytest ended with " + reason};
  }
  return {wake == Supervisor::Wake::cancelled ? Outcome::cancelled : Outcome::timeout, reason};
}

std::optional<PytestProcess::Ending> PytestProcess::start(const TestRequest& request,
                                                          const PytestScope& scope, PytestTask task) {
  m_collecting.clear();
  m_summary.clear();
  m_timeout = request.timeout;
  m_cases_run = 0;
  m_has_finished_a_case = false;
  auto launch = prepare_pytest(request, scope, task);
  if (!launch) {
    return Ending{Outcome::not_run, launch.error().message};
  }
  const std::vector<std::pair<int, int>> inherited(launch->inherited ? 1 : 0,
                                                   {launch->inherited.get(), k_plugin_fd});
  if (const auto started = m_supervisor.start(launch->command, inherited); !started) {
    return Ending{Outcome::failed, started.error().message};
  }
  m_channel = std::move(launch->channel);
  return std::nullopt;
}

std::optional<PytestProcess::Ending> PytestProcess::start_closing(const TestRequest& request,
                                                                  const PytestScope& scope) {
  return start(request, scope, PytestTask::close);
}

std::optional<PytestProcess::Ending> PytestProcess::distribute(const TestRequest& request,
                                                               const PytestScope& scope,
                                                               const std::vector<std::string>& ids) {
  if (auto ending = start(request, scope, PytestTask::distribute)) {
    return ending;
  }
  // The plugin greets first, because nothing can be sent before it has connected.
  if (const auto wake = m_supervisor.wait(steady_now() + request.timeout, &*m_channel);
      wake != Supervisor::Wake::message) {
    return end(wake);
  }
  m_channel->take_line();
  m_channel->send(plugin_request("run", {{"cases", ids}}));
  return std::nullopt;
}

tl::expected<CaseReport, PytestProcess::Ending> PytestProcess::next_result(Seconds deadline) {
  Supervisor::Wake wake{};
  while ((wake = m_supervisor.wait(deadline, &*m_channel)) == Supervisor::Wake::message) {
    auto message = decode_variant<PluginMessage>(*m_channel->take_line());
    if (auto* finished = message ? std::get_if<Finished>(&*message) : nullptr) {
      m_supervisor.log().write_output(std::exchange(finished->result.output, {}));
      m_supervisor.flush_output();
      return std::move(finished->result);
    }
    deadline = std::min(deadline, steady_now() + k_longest_exit);
  }
  Ending ending = end(wake);
  ending.outcome =
      wake == Supervisor::Wake::exited && m_supervisor.status().is(0) ? Outcome::passed : ending.outcome;
  return tl::unexpected(std::move(ending));
}

std::optional<PytestProcess::Ending> PytestProcess::open(const TestRequest& request,
                                                         const PytestScope& scope) {
  if (auto ending = start(request, scope, PytestTask::serve)) {
    return ending;
  }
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
      std::ranges::sort(m_deselected);
      m_marks.clear();
      m_groups.clear();
      for (const CaseMarks& marks : collected->marks) {
        m_marks.emplace(marks.id, marks);
        if (!marks.group.empty()) {
          m_groups.emplace(marks.id, marks.group);
        }
      }
      m_wants_workers = collected->wants_workers;
      m_needs_closing = collected->needs_closing;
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

std::vector<std::string> PytestProcess::markers_of(const std::string& id) const {
  const auto found = m_marks.find(id);
  return found == m_marks.end() ? std::vector<std::string>{} : found->second.markers;
}

const CaseMarks* PytestProcess::timeout_marks(const std::string& id) const {
  const auto found = m_marks.find(id);
  return found != m_marks.end() && found->second.timeout > Seconds(0) ? &found->second : nullptr;
}

std::vector<std::string> PytestProcess::deselected_within(const std::string& target, size_t most) const {
  return sorted_cases_within(m_deselected, target, most);
}

void PytestProcess::start_case(CaseOrder order) {
  ++m_cases_run;
  m_channel->send(plugin_request("run", {{"case", order.id},
                                         {"next", order.next},
                                         {"ask", order.next.empty()},
                                         {"timeout_s", order.marker_timeout.count()}}));
  m_running = std::move(order);
}

CaseReport PytestProcess::await_case(Seconds deadline, const std::function<Successor()>& find_next) {
  const CaseOrder order = std::exchange(m_running, std::nullopt).value();
  const std::string& id = order.id;
  const Seconds started = steady_now();
  const auto successor = [&] {
    const Seconds asked = steady_now();
    Successor found = find_next();
    deadline += steady_now() - asked;  // waiting for the controller is not the test's time
    return found;
  };
  // pytest keeps the fixtures of the foreseen case, so no other can follow in this process.
  const bool must_close = order.is_foreseen && successor().id != order.next;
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
      m_without_teardown += std::exchange(m_has_finished_a_case, true) ? 0 : 1;
      const auto exit_error = finished->last || must_close ? close() : std::nullopt;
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
      if (const Successor next = successor(); alive()) {
        m_channel->send(plugin_request("next", {{"case", next.id}, {"stay", next.stay}}));
      }
    }
  }
  return {id, CaseReport::Ending::ran, m_supervisor.cancelled() ? Outcome::cancelled : ending.outcome,
          steady_now() - started, ending.reason};
}

std::optional<std::string> PytestProcess::close() {
  const std::string when = m_cases_run > 0 ? " after this test, its last" : "";
  m_channel->send(plugin_request("quit", Json::object()));
  auto wake = m_supervisor.wait(steady_now() + m_timeout, &*m_channel);
  if (wake == Supervisor::Wake::timeout || wake == Supervisor::Wake::silence) {
    return "pytest's session did not finish" + when + ": " + end(wake).reason;
  }
  std::string failure;
  bool session_passed = false;
  const auto note_teardown = [&] {
    m_without_teardown -= session_passed && std::exchange(m_has_finished_a_case, false) ? 1 : 0;
  };
  if (wake == Supervisor::Wake::message) {
    const auto message = decode_variant<PluginMessage>(*m_channel->take_line());
    const auto* ended = message ? std::get_if<Ended>(&*message) : nullptr;
    m_summary = ended != nullptr ? ended->summary : "";
    session_passed = ended != nullptr && ended->status == 0;
    if (ended != nullptr && ended->status != 0) {
      failure =
          !m_summary.empty() ? m_summary : fmt::format("pytest ended with exit {}{}", ended->status, when);
    }
    wake = m_supervisor.wait(steady_now() + std::min(m_timeout, k_longest_exit));
  }
  if (wake != Supervisor::Wake::exited) {
    if (wake != Supervisor::Wake::cancelled) {
      m_supervisor.add_leak("pytest itself, which did not exit after its last test");
      note_teardown();
    }
    kill();
    return failure.empty() ? std::nullopt : std::optional(failure);
  }
  const Ending ending = end(wake);
  if (!failure.empty()) {
    return failure;
  }
  if (!m_supervisor.status().is(0)) {
    return ending.reason + when;
  }
  note_teardown();
  return std::nullopt;
}

std::optional<Teardown> PytestProcess::take_teardown() {
  const size_t awaited = alive() && m_has_finished_a_case ? 1 : 0;
  if (std::exchange(m_without_teardown, awaited) > awaited) {
    return Teardown::lost;
  }
  return awaited > 0 ? std::optional(Teardown::awaited) : std::nullopt;
}

void PytestProcess::kill() {
  end(Supervisor::Wake::cancelled);
}

}  // namespace proctor
