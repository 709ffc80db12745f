#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "executor/remote/linked_job.hpp"

namespace proctor {

// This file in the run's folder says that a login host has a folder of the run too.
inline constexpr const char* k_login_host_file = "/login-host";

// What a link has been asked for, and how far it has come. This outlives each connection. Uploads and flushes
// are numbered, and a later one does the work of all earlier ones.
struct LinkWork {
  struct Job {
    std::shared_ptr<JobMirror> mirror;
    size_t upload = 0;  // the job is followed once this one is complete
  };

  std::map<std::string, Job> jobs;
  size_t wanted_upload = 0;
  size_t complete_upload = 0;
  size_t wanted_flush = 0;
  bool wants_sweep = false;
  bool wants_release = false;
};

// The controller's side of one connection. An error of the kind `unavailable` means that another connection
// may do better.
class LinkSession {
 public:
  LinkSession(const LinkSettings& settings, LinkWork& work, WorkspaceCopy& workspace, Connection& connection);
  LinkSession(const LinkSession&) = delete;
  ~LinkSession() { m_workspace.detach(); }

  // Set once the host has answered.
  const std::optional<RemotePaths>& paths() const { return m_paths; }
  bool is_followed(const std::string& job) const;
  bool has_flushed(size_t number) const;
  bool is_swept() const { return m_is_swept; }
  bool is_released() const { return m_is_released; }

  // Begins whatever can be begun.
  Result<> advance();
  Result<> handle(const Frame& frame);

 private:
  void note_opened(const Frame& frame);
  std::string prepare_ledger_file() const;
  void send_further_agents(const std::string& architecture);
  void follow_jobs();

  const LinkSettings& m_settings;
  LinkWork& m_work;
  WorkspaceCopy& m_workspace;
  Connection& m_connection;
  std::optional<RemotePaths> m_paths;
  std::map<std::string, LinkedJob> m_jobs;
  const FileTree m_no_tree{""};
  Result<> m_state;
  bool m_is_sweeping = false;
  bool m_is_swept = false;
  bool m_is_releasing = false;
  bool m_is_released = false;
};

}  // namespace proctor
