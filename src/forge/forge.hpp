#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "forge/events.hpp"

namespace proctor {

inline constexpr const char* k_token_variable = "PROCTOR_FORGE_TOKEN";
inline constexpr const char* k_app_key_variable = "PROCTOR_FORGE_APP_KEY";
inline constexpr const char* k_status_context = "proctor";

struct ForgeError {
  std::string message;
  int status = 0;  // the HTTP status; 0 without a response
  // True after an outage, a rate limit or a bad token, when the same request may work later.
  bool transient = false;
};

template <typename T = void>
using ForgeResult = tl::expected<T, ForgeError>;

enum class CommitState { pending, success, failure, error };

std::span<const std::string_view> names_of(CommitState state);

struct CommitStatus {
  std::string repository;
  std::string commit;
  CommitState state = CommitState::pending;
  std::string description;
  std::string url;
  std::string context = k_status_context;
};

// A pull request that the bot opens, from one branch of a repository to another.
struct PullProposal {
  std::string source_branch;
  std::string target_branch;
  std::string title;
  std::string description;
};

// A repository keeps its id when it is renamed or transferred.
struct RepositoryIdentity {
  std::int64_t id = 0;  // 0 if the forge gave none
  std::string name;
};

struct GitAccess {
  std::string url;
  // An HTTP header. It is empty if the address is not the forge's own, so that the token goes nowhere else.
  std::string authorization;
};

struct ForgeHealth {
  bool ok = true;       // false if the operator must act
  std::string message;  // may be set even if `ok` is; it names no repository
};

// How much `Forge::try_writing` could try. Comments can be tried only on a pull request.
enum class WritesTried { statuses, statuses_and_comments };

// One request of the forge's webhook.
struct ForgeDelivery {
  const std::map<std::string, std::string>& headers;  // by their names in lower case
  std::string_view body;

  // Returns an empty text if the header is missing.
  std::string header(const std::string& name) const;
};

// The service that hosts the repositories and their pull requests. `make_forge` in forges.hpp chooses the
// implementation, and no other code asks which one it has. Threads may share a Forge.
class Forge {
 public:
  virtual ~Forge() = default;

  virtual bool is_signed(const ForgeDelivery& delivery, const std::string& secret) const = 0;
  // Returns no events for a delivery that does not concern the bot.
  virtual Result<std::vector<ForgeEvent>> parse_delivery(const ForgeDelivery& delivery) const = 0;
  // Returns how git may fetch `url` for this repository. Tokens expire and repositories move, so call this
  // before each fetch.
  virtual ForgeResult<GitAccess> git_access(const std::string& repository, const std::string& url) = 0;

  // Returns the name of the bot's own account.
  virtual ForgeResult<std::string> login() = 0;
  // From now on, `repository` stands for the repository with this id, in requests and in deliveries, whatever
  // its name becomes. `identity.name` is where to look for it first.
  virtual void pin(const std::string& repository, const RepositoryIdentity& identity) = 0;
  // Returns the repository's id and its current name.
  virtual ForgeResult<RepositoryIdentity> locate(const std::string& repository) = 0;
  // Fails if the bot's credentials may not set a status or write a comment. It changes nothing on the forge.
  virtual ForgeResult<WritesTried> try_writing(const std::string& repository) = 0;
  virtual ForgeResult<bool> can_write(const std::string& repository, const std::string& user) = 0;
  // Returns everyone with write permission. It is empty if the forge cannot list them.
  virtual ForgeResult<std::vector<std::string>> list_writers(const std::string& repository) = 0;
  // Returns the groups that are in the repository's merge queues now.
  virtual ForgeResult<std::vector<MergeGroupChanged>> merge_groups(const std::string& repository) = 0;
  // Returns the contexts of the commit's statuses.
  virtual ForgeResult<std::vector<std::string>> status_contexts(const std::string& repository,
                                                                const std::string& commit) = 0;
  virtual ForgeResult<PullRequest> pull(const Thread& thread) = 0;
  virtual ForgeResult<std::vector<PullRequest>> open_pulls(const std::string& repository) = 0;
  // Returns the pull request that has brought the first of `commits` onto the branch, or nothing after a
  // direct push. The others are those that follow it on the branch, oldest first.
  virtual ForgeResult<std::optional<PullRequest>> merged_pull(const std::string& repository,
                                                              const std::string& branch,
                                                              const std::vector<std::string>& commits) = 0;
  virtual ForgeResult<BranchPushed> default_branch(const std::string& repository) = 0;
  virtual ForgeResult<std::vector<ForgeComment>> comments(const Thread& thread) = 0;
  virtual ForgeResult<std::vector<ForgeComment>> comments_since(const std::string& repository,
                                                                WallTime since) = 0;

  // Returns the new comment's id.
  virtual ForgeResult<std::int64_t> post_comment(const Thread& thread, const std::string& text) = 0;
  virtual ForgeResult<> edit_comment(const std::string& repository, std::int64_t id,
                                     const std::string& text) = 0;
  virtual ForgeResult<> set_status(const CommitStatus& status) = 0;

  // Returns false for a branch that does not exist.
  virtual ForgeResult<bool> is_protected(const std::string& repository, const std::string& branch) = 0;
  // Fails if the two branches have an open pull request already.
  virtual ForgeResult<PullRequest> open_pull(const std::string& repository, const PullProposal& proposal) = 0;
  virtual ForgeResult<> edit_pull(const Thread& thread, const std::string& title,
                                  const std::string& description) = 0;
  virtual ForgeResult<> close_pull(const Thread& thread) = 0;

  virtual size_t failed_requests() const = 0;
  virtual ForgeHealth health() const = 0;
};

}  // namespace proctor
