#pragma once

#include <string>
#include <vector>

#include "forge/forge.hpp"
#include "server/checkout/preparation.hpp"

namespace proctor {

// How a pull request's head differs from another commit.
struct CommitDifference {
  size_t added_commits = 0;
  size_t dropped_commits = 0;
  std::vector<std::string> files;
};

// What the server's decisions need to know about a repository's files. Threads may share one object.
class Sources {
 public:
  virtual ~Sources() = default;

  // Fetches the pull request's head, and the current commit of its target branch.
  virtual Result<Revision> fetch(const Repository& repository, const PullRequest& pull) = 0;
  virtual Result<> fetch_branch(const Repository& repository, const std::string& branch) = 0;
  // Plans a fetched revision without running any of its code. No checkout is left behind.
  virtual Result<Preparation> plan(const Repository& repository, const Revision& revision,
                                   const RunOptions& options) = 0;
  virtual Result<CommitDifference> compare(const Repository& repository, const PullRequest& pull,
                                           const std::string& commit) = 0;
  // Also returns false if git fails.
  virtual bool edits_only_waivers(const Repository& repository, const PullRequest& pull) = 0;
};

// Answers from the server's mirrors.
class GitSources final : public Sources {
 public:
  // Git is killed once `abort_fd` is readable.
  GitSources(const ServerConfig& config, const Forge& forge, int abort_fd)
      : m_config(config), m_forge(forge), m_abort_fd(abort_fd) {}

  Result<Revision> fetch(const Repository& repository, const PullRequest& pull) override;
  Result<> fetch_branch(const Repository& repository, const std::string& branch) override;
  Result<Preparation> plan(const Repository& repository, const Revision& revision,
                           const RunOptions& options) override;
  Result<CommitDifference> compare(const Repository& repository, const PullRequest& pull,
                                   const std::string& commit) override;
  bool edits_only_waivers(const Repository& repository, const PullRequest& pull) override;

  Mirror mirror(const Repository& repository) const;

 private:
  const ServerConfig& m_config;
  const Forge& m_forge;
  int m_abort_fd;
};

}  // namespace proctor
