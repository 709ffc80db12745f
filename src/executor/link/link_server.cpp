#include "executor/link/link_server.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <map>
#include <optional>
#include <set>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/link/alteration_watch.hpp"
#include "executor/link/host_folders.hpp"
#include "executor/link/served_job.hpp"
#include "process/growth_watch.hpp"

namespace proctor {
namespace {

// This file in the run's folder says that the workspace no longer holds what an earlier run has left.
constexpr const char* k_settled_file = "/settled";

class LinkServer {
 public:
  // A refusal is sent to the controller, which then closes the connection.
  Result<> serve() {
    constexpr Seconds k_longest_silence{600};
    while (true) {
      m_connection.write();
      wait();
      const auto frames = m_connection.read();
      if (!frames || m_connection.silence() > k_longest_silence || (!frames->empty() && !renew_lease())) {
        return {};
      }
      for (size_t i = 0; i < frames->size() && !m_has_finished; ++i) {
        if (const auto handled = handle((*frames)[i]); !handled) {
          m_connection.send({FrameKind::refused, {handled.error().message}});
          m_has_finished = true;
        }
      }
      send_news();
    }
  }

 private:
  // On a login host, nodes write the journals through a shared file system, which announces nothing.
  void wait() {
    constexpr Seconds k_short_pause{0.004};
    constexpr Seconds k_long_pause{0.2};
    const bool must_poll = !m_jobs.empty() && (!m_folders.base.empty() || !m_growth.is_complete());
    const auto [input, output] = m_connection.waited_for();
    std::array<pollfd, 3> waited{input, output, {m_growth.fd(), POLLIN, 0}};
    ::poll(waited.data(), waited.size(), poll_timeout(must_poll ? k_short_pause : k_long_pause));
  }

  // Returns false if a newer connection has taken over.
  bool renew_lease() {
    if (m_folders.run.empty() || m_has_finished) {
      return true;
    }
    const std::string path = m_folders.run + k_lease_file;
    if (steady_now() - m_last_renewal >= Connection::k_heartbeat / 2) {
      ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
      m_last_renewal = steady_now();
    }
    return read_file(path).value_or(m_token) == m_token;
  }

  void send_news() {
    constexpr Seconds k_between_logs{0.5};
    const std::set<std::string> grown = m_growth.take_grown();
    const bool sends_logs = steady_now() - m_last_logs >= k_between_logs;
    m_last_logs = sends_logs ? steady_now() : m_last_logs;
    for (auto& [name, job] : m_jobs) {
      job.send_journal(!grown.empty() && grown.contains(job.journal_path()), [this] { report_altered(); });
      if (sends_logs) {
        job.send_logs();
      }
    }
  }

  void report_altered() {
    for (const std::string& path : m_alterations->take_altered()) {
      m_connection.send({FrameKind::altered, {path}});
    }
    for (const std::string& path : m_alterations->take_added()) {
      m_connection.send({FrameKind::added, {path}});
    }
  }

  Result<> open(const Result<HostFolders>& folders) {
    return folders.and_then([&](const HostFolders& opened) {
      m_folders = opened;
      m_workspace = FileTree(opened.workspace);
      m_run_folder = FileTree(opened.run);
      m_alterations.emplace(opened.workspace, [this] { m_connection.keep_alive(); });
      return write_file_atomically(opened.run + k_lease_file, m_token).map([&] {
        m_connection.send(
            {FrameKind::opened,
             {opened.run, opened.workspace, opened.program, own_architecture(), is_settled() ? "1" : "0"}});
      });
    });
  }

  ServedJob& job_of(const Frame& frame) {
    return m_jobs.try_emplace(frame.text(0), m_connection, m_run_folder, frame.text(0)).first->second;
  }

  bool is_settled() const { return m_folders.base.empty() || stamp_of(m_folders.run + k_settled_file); }

  Result<> list(const Frame& frame) {
    const bool holds_earlier_run = !is_settled();
    const auto send = [&](const std::string& path, const FileStamp& stamp) {
      // A test of an earlier run may have closed a folder, which could then be neither listed nor emptied.
      if (holds_earlier_run && S_ISDIR(stamp.mode) && (stamp.mode & S_IRWXU) != S_IRWXU) {
        ::chmod((m_workspace.root() + "/" + path).c_str(), S_IRWXU);
      }
      m_connection.queue(k_workspace_lane, Frame{FrameKind::entry, {path, stamp.text()}});
      m_connection.keep_alive();
    };
    Result<> listed;
    for (size_t i = 0; listed && i < frame.fields.size(); ++i) {
      listed = m_workspace.list(frame.fields[i], send, FileTree::Show::everything);
    }
    return listed;
  }

  // The coverage data of this host's own processes comes back before a closing attempt, and may be older.
  Result<> begin_file(const Frame& frame) {
    const bool is_in_workspace = frame.text(1) == k_workspace_area;
    m_incoming.erase(frame.text(0));
    if (frame.text(0) != k_workspace_lane && m_run_folder.stamp(frame.text(2)) != FileStamp{}) {
      return {};
    }
    return IncomingFile::begin(is_in_workspace ? m_workspace : m_run_folder, frame.text(2), frame, true)
        .map([&](IncomingFile&& file) {
          m_incoming.emplace(frame.text(0), Incoming{std::move(file), is_in_workspace});
        });
  }

  Result<> continue_file(const Frame& frame) {
    const auto incoming = m_incoming.find(frame.text(0));
    if (incoming == m_incoming.end()) {
      return {};
    }
    IncomingFile& file = incoming->second.file;
    if (frame.kind == FrameKind::data) {
      return file.append(frame.text(1));
    }
    return file.finish().map([&](const FileStamp& stamp) {
      if (incoming->second.is_in_workspace) {
        m_connection.send({FrameKind::stored, {file.path(), file.source_stamp().text(), stamp.text()}});
        m_alterations->add(file.path(), stamp);
      }
      m_incoming.erase(incoming);
    });
  }

  Result<> handle_for_workspace(const Frame& frame) {
    const auto report = [this](const Error& error) {
      if (error.kind != ErrorKind::not_found) {
        m_connection.send({FrameKind::unsent, {k_workspace_lane, error.message}});
      }
    };
    switch (frame.kind) {
      case FrameKind::list:
        return list(frame);
      case FrameKind::get:
        FileSender{m_connection, m_workspace, k_workspace_lane, k_workspace_area, report}.queue(
            frame.text(0));
        break;
      case FrameKind::remove:
        m_alterations->forget(frame.text(0));
        return m_workspace.remove(frame.text(0), true);
      case FrameKind::watch:
        m_alterations->add(frame.text(0), parse_stamp(frame.text(1)));
        break;
      case FrameKind::sweep:
        m_alterations->suspect_everything();
        report_altered();
        m_connection.send({FrameKind::swept});
        break;
      case FrameKind::settle:
        return create_empty_file(m_folders.run + k_settled_file);
      case FrameKind::mark:
        m_connection.queue(k_workspace_lane, frame);
        break;
      default:
        break;
    }
    return {};
  }

  Result<> handle(const Frame& frame) {
    m_connection.keep_alive();
    switch (frame.kind) {
      case FrameKind::open_own:
        return open(open_own_folders({frame.text(0), frame.text(1), frame.text(2)}));
      case FrameKind::open_shared:
        return open(open_shared_folders(frame.text(0), frame.text(1), frame.text(2), frame.number(3) != 0));
      case FrameKind::expect:
        job_of(frame).expect(frame);
        return {};
      case FrameKind::follow:
        return job_of(frame).follow(frame.number(1)).map([&] {
          m_growth.add(job_of(frame).journal_path());
          job_of(frame).send_journal(true, [this] { report_altered(); });
        });
      case FrameKind::order:
        return job_of(frame).append_order(frame.text(1));
      case FrameKind::flush:
        job_of(frame).send_journal(true, [this] { report_altered(); });
        job_of(frame).flush(frame.text(1));
        return {};
      case FrameKind::release:
        release_shared_folders(m_folders);
        m_connection.send({FrameKind::released});
        m_has_finished = true;
        return {};
      case FrameKind::file:
        return begin_file(frame);
      case FrameKind::data:
      case FrameKind::file_end:
        return continue_file(frame);
      default:
        return handle_for_workspace(frame);
    }
  }

  struct Incoming {
    IncomingFile file;
    bool is_in_workspace;
  };

  HostFolders m_folders;
  FileTree m_workspace{""};
  FileTree m_run_folder{""};
  Connection m_connection{Descriptor(STDIN_FILENO), Descriptor(STDOUT_FILENO)};
  std::map<std::string, ServedJob> m_jobs;
  std::map<std::string, Incoming> m_incoming;  // by lane
  GrowthWatch m_growth;
  std::optional<AlterationWatch> m_alterations;  // set by the first frame
  const std::string m_token = random_token();
  bool m_has_finished = false;
  Seconds m_last_renewal{};
  Seconds m_last_logs{};
};

}  // namespace

Result<> serve_link() {
  std::signal(SIGPIPE, SIG_IGN);
  return LinkServer().serve();
}

}  // namespace proctor
