#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "forge/events.hpp"

namespace proctor {

inline constexpr const char* k_token_variable = "PROCTOR_FORGE_TOKEN";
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
  // Returns the HTTP header with which git may fetch from this address. It is empty if the address is not the
  // forge's own, so that the token goes nowhere else.
  virtual std::string git_authorization(const std::string& clone_url) const = 0;

  // Returns the name of the bot's own account.
  virtual ForgeResult<std::string> login() = 0;
  virtual ForgeResult<bool> can_write(const std::string& repository, const std::string& user) = 0;
  virtual ForgeResult<PullRequest> pull(const Thread& thread) = 0;
  virtual ForgeResult<std::vector<PullRequest>> open_pulls(const std::string& repository) = 0;
  virtual ForgeResult<BranchPushed> default_branch(const std::string& repository) = 0;
  virtual ForgeResult<std::vector<ForgeComment>> comments(const Thread& thread) = 0;
  virtual ForgeResult<std::vector<ForgeComment>> comments_since(const std::string& repository,
                                                                WallTime since) = 0;

  // Returns the new comment's id.
  virtual ForgeResult<std::int64_t> post_comment(const Thread& thread, const std::string& text) = 0;
  virtual ForgeResult<> edit_comment(const std::string& repository, std::int64_t id,
                                     const std::string& text) = 0;
  virtual ForgeResult<> set_status(const CommitStatus& status) = 0;

  virtual size_t failed_requests() const = 0;
};

}  // namespace proctor
