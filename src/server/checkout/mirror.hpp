#pragma once

#include <string>
#include <vector>

#include "process/process.hpp"
#include "server/state/bot_run.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// The server's bare copy of a repository. Only the mirror fetches from the forge, so no checkout holds a
// credential.
class Mirror {
 public:
  // `authorization` is an HTTP header from `Forge::git_authorization`, and only fetching needs it. Git is
  // killed once `abort_fd` is readable.
  Mirror(const ServerConfig& config, const Repository& repository, const std::string& authorization = "",
         int abort_fd = -1);

  Result<> check_access() const;
  // Returns the branch's current commit.
  Result<std::string> fetch_branch(const std::string& branch) const;
  // Fetches the pull request's head by its id, and the current commit of its target branch.
  Result<Revision> fetch(const PullRequest& pull) const;

  // With `borrow`, the clone shares the mirror's objects. That is safe only if none of the project's code
  // will run in it.
  Result<> clone_into(const std::string& folder, const Revision& revision, bool borrow) const;
  Result<> switch_to(const std::string& folder, const std::string& commit) const;

  Result<std::vector<std::string>> changed_files(const std::string& from, const std::string& to) const;
  // Counts the commits that `to` has and `from` lacks.
  Result<size_t> commits_between(const std::string& from, const std::string& to) const;
  // Returns an empty text if the commit and its target share no history.
  std::string fork_point(const Revision& revision) const;
  const std::string& folder() const { return m_folder; }

 private:
  Result<std::string> git(const std::string& folder, std::vector<std::string> words) const;
  Result<std::string> fetch_as(const std::string& source, const std::string& name) const;

  std::string m_folder;
  std::string m_url;
  Environment m_credentials;
  int m_abort_fd;
};

}  // namespace proctor
