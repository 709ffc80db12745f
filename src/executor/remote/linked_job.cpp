#include "executor/remote/linked_job.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "executor/link/served_job.hpp"
#include "plan/plan.hpp"

namespace proctor {
namespace {

// On a host, session folders lie in this folder of the run's.
constexpr std::string_view k_exchange_prefix = ".exchange/";

void move_to_host(TestRequest& test, const LinkSettings& settings, const RemotePaths& paths) {
  const auto replace = [&](std::string& text) { text = replace_paths(text, settings.placeholders, paths); };
  std::ranges::for_each(test.command.words, replace);
  std::ranges::for_each(test.ranks.launcher, replace);
  for (auto& [name, value] : test.command.env) {
    replace(value);
  }
  for (std::string* path : {&test.command.dir, &test.log, &test.exchange, &test.session_folder,
                            &test.ranks.folder, &test.ranks.rendezvous_folder}) {
    replace(*path);
  }
  for (std::string& argument : test.arguments) {
    argument = replace_all(argument, settings.workspace + "/", paths.workspace + "/");
  }
  if (!test.observed.empty()) {
    const std::string root = settings.in_workspace(settings.run.root);
    test.observed = {paths.workspace, root.empty() ? paths.workspace : paths.workspace + "/" + root};
  }
}

// Only what people read is changed. An id goes back to the host in later requests.
void bring_home(AttemptReport& report, const LinkSettings& settings, const RemotePaths& paths) {
  static constexpr std::array<std::string_view, 8> k_read_by_people{
      "reason", "error", "tail", "key_lines", "output", "hidden_cause", "last_error", "launcher_reason"};
  if (paths.workspace != settings.workspace) {
    change_report_texts(report, [&](std::string_view key, std::string& text) {
      if (std::ranges::count(k_read_by_people, key) > 0) {
        text = replace_all(text, paths.workspace, settings.workspace);
      }
    });
  }
  std::erase_if(report.attempt.artifacts, [](const std::string& name) { return !is_plain_path(name); });
}

void replace_outcome(TestDone& done, Outcome outcome, const std::string& reason) {
  const Attempt& attempt = done.report.attempt;
  done.report = {
      {.outcome = outcome, .reason = reason, .duration = attempt.duration, .artifacts = attempt.artifacts}};
}

}  // namespace

LinkedJob::LinkedJob(const Host& host, std::shared_ptr<JobMirror> mirror)
    : m_host(host),
      m_mirror(std::move(mirror)),
      m_logs(m_mirror->folders().logs),
      m_exchange(m_mirror->folders().exchange) {
  for (const auto& [key, attempt] : m_mirror->open_attempts()) {
    expect(key, attempt);
  }
  m_host.connection.send({FrameKind::follow, {m_mirror->name(), std::to_string(m_mirror->reply_count())}});
}

void LinkedJob::expect(const std::string& key, const JobMirror::OpenAttempt& attempt) {
  m_host.connection.send(
      {FrameKind::expect,
       {m_mirror->name(), key, attempt.log, std::to_string(attempt.log_bytes), attempt.session}});
}

void LinkedJob::send_session(const std::string& session) {
  const auto note = [this](const Error& error) { m_file_error = error.message; };
  const FileSender sender{m_host.connection, m_exchange, m_mirror->name(), k_run_area, note};
  m_exchange
      .list(session.substr(std::min(session.size(), k_exchange_prefix.size())),
            [&](const std::string& path, const FileStamp& stamp) {
              if (S_ISREG(stamp.mode)) {
                sender.queue(path, std::string(k_exchange_prefix));
              }
            })
      .map_error(note);
}

void LinkedJob::send_order(AgentRequest order) {
  if (TestRequest* test = ordered_test(order)) {
    const std::string key = attempt_key(test->attempt_id);
    if (const auto attempt = m_mirror->open_attempt(key)) {
      expect(key, *attempt);
      if (attempt->is_closing && !attempt->session.empty()) {
        send_session(attempt->session);
      }
    }
    move_to_host(*test, m_host.settings, m_host.paths);
  }
  m_host.connection.queue(m_mirror->name(), Frame{FrameKind::order, {m_mirror->name(), encode(order)}});
}

std::vector<std::string> LinkedJob::paths_to_return(const TestDone& done) const {
  const auto attempt = m_mirror->open_attempt(attempt_key(done.attempt_id));
  const Plan* plan = m_host.settings.run.plan;
  if (!attempt || plan == nullptr || done.attempt_id.number == 0) {
    return {};
  }
  if (attempt->is_closing) {
    return {""};  // it has written the reports
  }
  const StageDefinition& stage = *plan->stages.at(done.attempt_id.test.stage).definition;
  if (!stage.is_step() || !is_acceptable(done.report.attempt.outcome)) {
    return {};
  }
  std::vector<std::string> paths;
  for (const std::string& output : stage.outputs.value_or(std::vector<std::string>{})) {
    paths.push_back(m_host.settings.in_workspace(m_host.settings.run.root + "/" + output));
  }
  return stage.outputs ? paths : std::vector<std::string>{""};
}

void LinkedJob::pass_on_first() {
  m_mirror->add_reply(std::move(m_held.front()));
  m_held.pop_front();
}

void LinkedJob::finish_download(const Result<>& result) {
  auto& done = std::get<TestDone>(m_held.front());
  if (!result && done.attempt_id.part != k_closing_part) {
    replace_outcome(done, result.error().kind == ErrorKind::system ? Outcome::not_run : Outcome::failed,
                    "its outputs cannot be brought back: " + result.error().message);
  }
  m_is_downloading = false;
  pass_on_first();
}

bool LinkedJob::has_unwanted_download() const {
  return m_is_downloading && m_mirror->is_cancelled(std::get<TestDone>(m_held.front()).slot);
}

void LinkedJob::advance() {
  for (AgentRequest& order :
       is_followed() ? m_mirror->orders_from(*m_orders_sent) : std::vector<AgentRequest>{}) {
    send_order(std::move(order));
    ++*m_orders_sent;
  }
  while (!m_held.empty() && !m_is_downloading) {
    auto* done = std::get_if<TestDone>(&m_held.front());
    auto paths = done != nullptr ? paths_to_return(*done) : std::vector<std::string>{};
    if (paths.empty()) {
      pass_on_first();
    } else if (m_mirror->is_cancelled(done->slot)) {
      replace_outcome(*done, Outcome::cancelled, "it was cancelled before its outputs had come back");
      pass_on_first();
    } else if (m_host.workspace.is_busy()) {
      return;
    } else {
      m_is_downloading = true;
      m_host.workspace.download(std::move(paths),
                                [this](const Result<>& result) { finish_download(result); });
    }
  }
}

void LinkedJob::flush(size_t number) {
  if (std::exchange(m_flush_sent, number) < number) {
    m_host.connection.send({FrameKind::flush, {m_mirror->name(), std::to_string(number)}});
  }
}

void LinkedJob::take_reply(const std::string& line) {
  AgentReply reply = decode_reply(line).value_or(TestOutput{});
  if (auto* done = std::get_if<TestDone>(&reply)) {
    AttemptReport& report = done->report;
    bring_home(report, m_host.settings, m_host.paths);
    if (report.observation) {
      translate_observation(*report.observation, m_host.workspace.ledger(),
                            m_host.settings.in_workspace(m_host.settings.run.root));
    }
    if (const std::string error = std::exchange(m_file_error, ""); !error.empty()) {
      if (is_acceptable(report.attempt.outcome)) {
        replace_outcome(*done, Outcome::not_run, "its files cannot be brought back: " + error);
      }
    }
  }
  m_held.push_back(std::move(reply));
}

// Only regular files are taken, and only into the folders of this job's own attempts.
Result<> LinkedJob::begin_file(const Frame& header) {
  const std::string& path = header.text(2);
  const auto take = [&](const FileTree& tree, const std::string& name) {
    std::error_code ignored;  // writing the file reports a missing folder
    std::filesystem::create_directory(tree.root(), m_logs.root(), ignored);
    return IncomingFile::begin(tree, name, header, false).map([&](IncomingFile&& file) {
      m_incoming.emplace(std::move(file));
    });
  };
  for (const auto& [key, attempt] : m_mirror->open_attempts()) {
    if (!S_ISREG(parse_stamp(header.text(3)).mode)) {
      break;
    }
    if (path.starts_with(artifact_folder(attempt.log) + "/")) {
      return take(m_logs, path);
    }
    if (attempt.session.starts_with(k_exchange_prefix) && path.starts_with(attempt.session + "/")) {
      return take(m_exchange, path.substr(k_exchange_prefix.size()));
    }
  }
  return fail(ErrorKind::invalid_input, fmt::format("'{}' was not asked for", printable_line(path)));
}

Result<> LinkedJob::continue_file(const Frame& frame) {
  if (!m_incoming) {
    return {};
  }
  return frame.kind == FrameKind::data
             ? m_incoming->append(frame.text(1))
             : m_incoming->finish().map([&](const FileStamp&) { m_incoming.reset(); });
}

void LinkedJob::handle(const Frame& frame) {
  Result<> stored;
  switch (frame.kind) {
    case FrameKind::following:
      m_orders_sent = frame.number(1);
      if (*m_orders_sent > m_mirror->order_count()) {
        m_mirror->set_failure("the job has orders of which the controller has lost its copy");
      }
      break;
    case FrameKind::journal:
      take_reply(frame.text(1));
      break;
    case FrameKind::flushed:
      m_flushed = frame.number(1);
      m_mirror->set_output(frame.text(2));
      break;
    case FrameKind::log:
      stored = m_mirror->store_log(frame.text(1), frame.number(2), frame.text(3));
      break;
    case FrameKind::unsent:
      stored = fail(ErrorKind::system, printable_line(frame.text(1)));
      break;
    case FrameKind::file:
      m_incoming.reset();
      stored = begin_file(frame);
      break;
    case FrameKind::data:
    case FrameKind::file_end:
      stored = continue_file(frame);
      break;
    default:
      break;
  }
  if (!stored) {
    m_incoming.reset();
    m_file_error = stored.error().message;
  }
}

}  // namespace proctor
