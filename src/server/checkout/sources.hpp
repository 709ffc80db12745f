#pragma once

#include <optional>
#include <string>
#include <vector>

#include "forge/forge.hpp"
#include "server/checkout/preparation.hpp"
#include "server/state/known_tips.hpp"

namespace proctor {

// How a pull request's head differs from another commit.
struct CommitDifference {
  size_t added_commits = 0;
  size_t dropped_commits = 0;
  std::vector<std::string> files;
};

// What is to be tested of a pull request. If there is a conflict, `revision` has no merge and no tree.
struct FetchedPull {
  Revision revision;
  std::optional<std::vector<std::string>> conflicts;  // the files in conflict
};

// What the server's decisions need to know about a repository's files. Threads may share one object.
class Sources {
 public:
  virtual ~Sources() = default;

  // These three fetch all that a checkout needs. An error's kind is `invalid_input` if another try cannot
  // help.
  //
  // Merges the head into `base` if that is a commit of the target branch, and otherwise into the branch's
  // tip.
  virtual Result<FetchedPull> fetch(const Repository& repository, const PullRequest& pull,
                                    const std::string& base) = 0;
  virtual Result<Revision> fetch_push(const Repository& repository, const BranchPushed& push) = 0;
  // `ref` is the merge queue's branch that has the commit, and `branch` is its target.
  virtual Result<Revision> fetch_group(const Repository& repository, const std::string& commit,
                                       const std::string& ref, const std::string& branch) = 0;
  virtual Result<BranchTips> branch_tips(const Repository& repository) = 0;
  // Plans a fetched revision without running any of its code. No checkout is left behind.
  virtual Result<Preparation> plan(const Repository& repository, const Revision& revision,
                                   const RunOptions& options, const GateQuery& query) = 0;
  virtual Result<CommitDifference> compare(const Repository& repository, const PullRequest& pull,
                                           const std::string& commit) = 0;
  // Also returns false if git fails.
  virtual bool edits_only_waivers(const Repository& repository, const PullRequest& pull) = 0;
};

// Answers from the server's mirrors.
class GitSources final : public Sources {
 public:
  // Git is killed once `abort_fd` is readable.
  GitSources(const ServerConfig& config, Forge& forge, int abort_fd)
      : m_config(config), m_forge(forge), m_abort_fd(abort_fd) {}

  Result<FetchedPull> fetch(const Repository& repository, const PullRequest& pull,
                            const std::string& base) override;
  Result<Revision> fetch_push(const Repository& repository, const BranchPushed& push) override;
  Result<Revision> fetch_group(const Repository& repository, const std::string& commit,
                               const std::string& ref, const std::string& branch) override;
  Result<BranchTips> branch_tips(const Repository& repository) override;
  Result<Preparation> plan(const Repository& repository, const Revision& revision, const RunOptions& options,
                           const GateQuery& query) override;
  Result<CommitDifference> compare(const Repository& repository, const PullRequest& pull,
                                   const std::string& commit) override;
  bool edits_only_waivers(const Repository& repository, const PullRequest& pull) override;

  // Asks the forge for the current address and token, so do not keep the result.
  Result<Mirror> mirror(const Repository& repository) const;

 private:
  const ServerConfig& m_config;
  Forge& m_forge;
  int m_abort_fd;
};

}  // namespace proctor
