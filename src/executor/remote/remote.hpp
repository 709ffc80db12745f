#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "executor/cluster/batch_system.hpp"
#include "executor/cluster/job_spool.hpp"
#include "executor/remote/link_settings.hpp"

namespace proctor {

struct RunContext;
class JobMirror;
class Link;

// `state` is the store's folder.
RemoteRun remote_run(const Config& config, const std::string& root, const std::string& state,
                     const std::string& folder);
RemoteRun remote_run(const RunContext& context, const std::string& folder);

// Joins a run to hosts that share no file system with the controller. It carries orders, journals, the
// workspace, logs and artifacts, on threads of its own. Any thread may call it.
//
// The rest of the controller uses stand-in paths, which `placeholders()` gives. They become the host's own as
// an order leaves.
class Remote : public std::enable_shared_from_this<Remote> {
 public:
  // Connects to nothing yet.
  static Result<std::shared_ptr<Remote>> open(RemoteRun run);
  explicit Remote(RemoteRun run);
  ~Remote();

  // For the ClusterExecutor. None of its calls waits for a host, except `check_copies` and `remove`.
  std::unique_ptr<JobSpool> spool();
  const RemotePaths& placeholders() const { return m_placeholders; }
  // The folder of this machine that travels. It is the project's root, or the git checkout around that.
  const std::string& workspace() const { return m_workspace; }
  // Replaces the stand-in paths, and the path of `workspace()` at the start of a word, a variable or the
  // folder.
  Command on_host(Command command, const RemotePaths& paths) const;
  // With a lease, the job ends its tests and exits once the controller has been silent for that long.
  JobRequest on_host(JobRequest request, const RemotePaths& paths, std::optional<Seconds> lease = {}) const;

  // For a cluster whose nodes share a file system with a login host. All jobs use one connection and one
  // workspace, below `base`. A relative `base` starts at the home folder. The connection is made when needed.
  void use_login_host(RemoteShell shell, std::string base);
  // Waits until the host has the workspace as it is now, and the folder of `job` unless that is empty.
  Result<RemotePaths> prepare(const std::string& job);
  // Waits until all that the jobs have written so far has arrived. Call it between making a listing and
  // returning it, so that no job is taken to have ended without its last results.
  Result<> catch_up();
  // Deletes the run's folders, here and on the login host. Its workspace there is left to a later run.
  void release();

  // For a job that has a host of its own, on which the agent is at `paths.program`. A broken connection is
  // made again. The job fails if it stays broken for `lease`. It is reported as ready once it has the
  // workspace.
  void connect(const std::string& job, RemoteShell shell, RemotePaths paths, Seconds lease);
  // The job's host is gone. This does not wait.
  void disconnect(const std::string& job);

 private:
  class Spool;

  std::shared_ptr<JobMirror> mirror_of(const std::string& job) const;
  Link* login_link() const;
  LinkSettings link_settings(RemoteShell shell);
  std::vector<std::string> check_copies();

  const RemoteRun m_run;
  const std::string m_workspace;
  const RemotePaths m_placeholders;
  // Links use these two until they are destroyed, and that may happen while `m_mutex` is held.
  std::mutex m_added_mutex;
  std::set<std::string> m_added;
  mutable std::mutex m_mutex;
  std::map<std::string, std::shared_ptr<JobMirror>> m_mirrors;
  std::unique_ptr<Link> m_login_link;
  std::map<std::string, std::unique_ptr<Link>> m_job_links;
  std::set<std::string> m_connected_jobs;
};

}  // namespace proctor
