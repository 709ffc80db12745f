#pragma once

#include <string>
#include <vector>

#include "process/process.hpp"
#include "server/state/bot_run.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// The server's own bare copy of a repository. It alone talks to the forge, so no checkout holds a credential.
class Mirror {
 public:
  // Only fetching needs `token`. Git is killed once `abort_fd` is readable.
  Mirror(const ServerConfig& config, const Repository& repository, const std::string& token = "",
         int abort_fd = -1);

  Result<> check_access() const;
  // The branch's present commit.
  Result<std::string> fetch_branch(const std::string& branch) const;
  // The pull request's commit, by its id, and its target as that stands now.
  Result<Revision> fetch(const PullRequest& pull) const;

  // `borrow` spares copying the objects, for a checkout in which none of the project's code will run.
  Result<> clone_into(const std::string& folder, const Revision& revision, bool borrow) const;
  Result<> switch_to(const std::string& folder, const std::string& commit) const;

  Result<std::vector<std::string>> changed_files(const std::string& from, const std::string& to) const;
  // Commits that `to` has and `from` lacks.
  Result<size_t> commits_between(const std::string& from, const std::string& to) const;
  // Empty when the two share no history.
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

// Whether the token may go to this clone address: only to the API's own host, or to X beside api.X.
bool is_forges_own(const std::string& clone_url, const std::string& api_url);

}  // namespace proctor
