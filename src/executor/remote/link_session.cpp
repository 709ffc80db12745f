#include "executor/remote/link_session.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "agent/agent_binary.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "executor/link/host_folders.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

// Several controllers may use one account on a login host.
std::string name_on_host(const std::string& text) {
  constexpr size_t k_digits = 16;
  std::array<char, HOST_NAME_MAX + 1> machine{};
  ::gethostname(machine.data(), machine.size() - 1);
  return sha256(fmt::format("{}\n{}", machine.data(), text)).substr(0, k_digits);
}

}  // namespace

LinkSession::LinkSession(const LinkSettings& settings, LinkWork& work, WorkspaceCopy& workspace,
                         Connection& connection)
    : m_settings(settings), m_work(work), m_workspace(workspace), m_connection(connection) {
  const RemotePaths& own = settings.paths;
  connection.send(settings.is_login_host()
                      ? Frame{FrameKind::open_shared,
                              {settings.base, sha256(settings.run.folder).substr(0, 16),
                               name_on_host(settings.workspace), settings.run.agents.empty() ? "0" : "1"}}
                      : Frame{FrameKind::open_own, {own.folder, own.workspace, own.program}});
}

// A cluster's nodes may have another architecture than its login host.
void LinkSession::send_further_agents(const std::string& architecture) {
  AgentFiles agents = m_settings.run.agents;
  agents.emplace(own_architecture(), agent_binary_name());
  agents.erase(architecture);
  const FileSender sender{m_connection, m_no_tree, k_workspace_lane, k_run_area,
                          [this](const Error& error) { m_state = fail(error); }};
  for (const auto& [name, file] : agents) {
    sender.queue_program(file, fmt::format("{}/{}", k_agents_folder, name));
  }
}

// A ledger is kept for as long as the host keeps the workspace that it describes.
std::string LinkSession::prepare_ledger_file() const {
  const std::string folder = m_settings.run.state + "/remote";
  std::string file = folder + "/" + sha256(quote_words(m_settings.shell.command.words) + m_paths->workspace);
  mark_as_used(file);
  remove_long_unused(folder);
  return file;
}

void LinkSession::note_opened(const Frame& frame) {
  m_paths = {frame.text(0), frame.text(1), frame.text(2)};
  const bool is_settled = frame.number(4) != 0;
  m_workspace.attach(m_connection, m_settings.is_login_host() ? prepare_ledger_file() : "", is_settled);
  if (m_settings.is_login_host()) {
    (void)create_empty_file(m_settings.run.folder + k_login_host_file);  // a later run deletes what is left
  }
  if (!is_settled && !m_settings.run.agents.empty() && !m_work.wants_release) {
    send_further_agents(frame.text(3));
  }
}

bool LinkSession::is_followed(const std::string& job) const {
  const auto found = m_jobs.find(job);
  return found != m_jobs.end() && found->second.is_followed();
}

bool LinkSession::has_flushed(size_t number) const {
  return m_paths &&
         std::ranges::all_of(m_jobs, [&](const auto& job) { return job.second.has_flushed(number); });
}

// A job with a host of its own is running already, so its dismissal does not wait for the workspace.
void LinkSession::follow_jobs() {
  std::erase_if(m_jobs, [](const auto& job) { return job.second.is_complete(); });
  for (const auto& [name, job] : m_work.jobs) {
    if (job.upload <= m_work.complete_upload || (!m_settings.is_login_host() && job.mirror->is_dismissed())) {
      m_jobs.try_emplace(name, LinkedJob::Host{m_settings, *m_paths, m_connection, m_workspace}, job.mirror);
    }
  }
}

Result<> LinkSession::advance() {
  if (!m_paths || m_is_releasing) {
    return m_state;
  }
  if (m_work.wants_release) {
    m_is_releasing = true;
    m_connection.send({FrameKind::release});
    return m_state;
  }
  // A workspace that is not settled holds an earlier run's files, and no test of this run has seen it.
  if (m_work.wants_sweep && !std::exchange(m_is_sweeping, true)) {
    m_is_swept = !m_workspace.is_settled();
    if (!m_is_swept) {
      m_connection.send({FrameKind::sweep});
    }
  }
  follow_jobs();
  for (auto& [name, job] : m_jobs) {
    job.advance();
    job.flush(m_work.wanted_flush);
    if (job.has_unwanted_download()) {
      return fail(ErrorKind::unavailable, "the transfer of a cancelled step's outputs was broken off");
    }
  }
  if (!m_workspace.is_busy() && m_work.complete_upload < m_work.wanted_upload) {
    m_workspace.upload([this, number = m_work.wanted_upload](const Result<>& result) {
      m_state = m_state.and_then([&] { return result; });
      m_work.complete_upload = m_state ? number : m_work.complete_upload;
    });
  }
  return m_state;
}

Result<> LinkSession::handle(const Frame& frame) {
  const auto job = m_jobs.find(frame.text(0));
  if (frame.kind == FrameKind::refused) {
    return fail(ErrorKind::system, "on the host: " + printable_line(frame.text(0)));
  }
  if (!m_paths) {
    if (frame.kind == FrameKind::opened) {
      note_opened(frame);
    }
  } else if (frame.kind == FrameKind::released) {
    m_is_released = true;
  } else if (frame.kind == FrameKind::swept) {
    m_is_swept = true;
  } else if (frame.kind == FrameKind::added) {
    if (is_plain_path(frame.text(0)) && !m_workspace.ledger().contains(frame.text(0))) {
      m_settings.on_added(frame.text(0));
    }
  } else if (frame.kind == FrameKind::entry || frame.kind == FrameKind::stored ||
             frame.kind == FrameKind::altered || frame.kind == FrameKind::mark ||
             frame.text(0) == k_workspace_lane) {
    m_workspace.handle(frame);
  } else if (job != m_jobs.end()) {
    job->second.handle(frame);
  }
  m_connection.keep_alive();
  return m_state;
}

}  // namespace proctor
