#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "forge/forge.hpp"

namespace proctor::testing {

// A forge in memory, on which the bot's account is "bot". A delivery's signature is the header "secret", and
// its body is an event in the store's form.
class FakeForge final : public Forge {
 public:
  explicit FakeForge(const Clock& clock) : m_clock(clock) {}

  bool is_signed(const ForgeDelivery& delivery, const std::string& secret) const override;
  Result<std::vector<ForgeEvent>> parse_delivery(const ForgeDelivery& delivery) const override;
  ForgeResult<GitAccess> git_access(const std::string& repository, const std::string& url) override;
  ForgeResult<std::string> login() override;
  void pin(const std::string& repository, const RepositoryIdentity& identity) override;
  ForgeResult<RepositoryIdentity> locate(const std::string& repository) override;
  ForgeResult<WritesTried> try_writing(const std::string& repository) override;
  ForgeResult<bool> can_write(const std::string& repository, const std::string& user) override;
  ForgeResult<std::vector<std::string>> list_writers(const std::string& repository) override;
  ForgeResult<std::vector<MergeGroupChanged>> merge_groups(const std::string& repository) override;
  ForgeResult<std::vector<std::string>> status_contexts(const std::string& repository,
                                                        const std::string& commit) override;
  ForgeResult<PullRequest> pull(const Thread& thread) override;
  ForgeResult<std::vector<PullRequest>> open_pulls(const std::string& repository) override;
  ForgeResult<std::optional<PullRequest>> merged_pull(const std::string& repository,
                                                      const std::string& branch,
                                                      const std::vector<std::string>& commits) override;
  ForgeResult<BranchPushed> default_branch(const std::string& repository) override;
  ForgeResult<std::vector<ForgeComment>> comments(const Thread& thread) override;
  ForgeResult<std::vector<ForgeComment>> comments_since(const std::string& repository,
                                                        WallTime since) override;
  ForgeResult<std::int64_t> post_comment(const Thread& thread, const std::string& text) override;
  ForgeResult<> edit_comment(const std::string& repository, std::int64_t id,
                             const std::string& text) override;
  ForgeResult<> set_status(const CommitStatus& status) override;
  ForgeResult<bool> is_protected(const std::string& repository, const std::string& branch) override;
  ForgeResult<PullRequest> open_pull(const std::string& repository, const PullProposal& proposal) override;
  ForgeResult<> edit_pull(const Thread& thread, const std::string& title,
                          const std::string& description) override;
  ForgeResult<> close_pull(const Thread& thread) override;
  size_t failed_requests() const override { return m_failed; }
  ForgeHealth health() const override { return {}; }

  // Adds a comment as a person would, at the clock's time.
  ForgeComment add_comment(int pull, const std::string& user, const std::string& body);
  // Returns the newest status of this commit, if it has one.
  std::optional<CommitStatus> status_of(const std::string& commit) const;

  std::set<std::string> writers{"writer"};
  std::map<int, PullRequest> pulls;
  std::map<std::string, int> merged_commits;  // the number of the pull request that brought each
  std::map<std::int64_t, ForgeComment> all_comments;
  std::vector<CommitStatus> statuses;
  std::set<std::string> protected_branches;
  std::vector<MergeGroupChanged> merge_queue;
  std::string tip;                          // of the default branch, "main"
  std::map<std::string, std::int64_t> ids;  // of repositories, by their names; the default is 1
  std::map<std::string, RepositoryIdentity> pins;

  // While a function's name is a key here, it fails with that error and does nothing.
  std::map<std::string, ForgeError> errors;
  // If set, the next comment or pull request is made, but its response is lost.
  bool lose_next_response = false;
  std::vector<std::string> log;  // the names of the API functions that were called

 private:
  ForgeResult<> request(const std::string& name);

  const Clock& m_clock;
  std::int64_t m_last_id = 100;
  size_t m_failed = 0;
};

}  // namespace proctor::testing
