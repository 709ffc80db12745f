#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "executor/remote/job_mirror.hpp"
#include "executor/remote/link_settings.hpp"
#include "executor/remote/workspace_copy.hpp"

namespace proctor {

// The controller's side of one job on one connection. A reply reaches the mirror only after the files that
// belong to it, and the next connection starts at the first reply that has not.
class LinkedJob {
 public:
  // What all jobs on a connection share.
  struct Host {
    const LinkSettings& settings;
    const RemotePaths& paths;
    Connection& connection;
    WorkspaceCopy& workspace;
  };

  // Asks the host for the job's journal.
  LinkedJob(const Host& host, std::shared_ptr<JobMirror> mirror);
  LinkedJob(const LinkedJob&) = delete;

  // True once the host has the job's folder.
  bool is_followed() const { return m_orders_sent.has_value(); }
  bool is_complete() const { return m_mirror->is_complete() && m_held.empty(); }
  // True if the job is bringing back the outputs of a step that has been cancelled since.
  bool has_unwanted_download() const;

  // Sends new orders, and passes on the replies that need not wait.
  void advance();
  // Flushes are numbered. One is complete when all that the job had written before it is in the mirror.
  void flush(size_t number);
  bool has_flushed(size_t number) const { return m_flushed >= number && m_held.empty(); }

  void handle(const Frame& frame);

 private:
  void expect(const std::string& key, const JobMirror::OpenAttempt& attempt);
  void send_order(AgentRequest order);
  void send_session(const std::string& session);
  void take_reply(const std::string& line);
  // The paths in the workspace that must come back before the attempt counts.
  std::vector<std::string> paths_to_return(const TestDone& done) const;
  void finish_download(const Result<>& result);
  void pass_on_first();
  Result<> begin_file(const Frame& header);
  Result<> continue_file(const Frame& frame);

  Host m_host;
  std::shared_ptr<JobMirror> m_mirror;
  FileTree m_logs;
  FileTree m_exchange;
  std::optional<size_t> m_orders_sent;
  std::deque<AgentReply> m_held;
  bool m_is_downloading = false;
  size_t m_flush_sent = 0;
  size_t m_flushed = 0;
  std::optional<IncomingFile> m_incoming;
  std::string m_file_error;  // about the files of the attempt whose end comes next
};

}  // namespace proctor
