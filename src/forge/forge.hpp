#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "http/client.hpp"
#include "server/state/letters.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

struct ForgeError {
  std::string message;
  int status = 0;        // 0 without a response
  bool passing = false;  // an outage, a rate limit or a bad token: the same request may work later
};

template <typename T = void>
using Answer = tl::expected<T, ForgeError>;

// How long a response asks the client to stay away; nothing when it is no rate limit.
std::optional<Seconds> rate_limit_pause(const HttpResponse& response, WallTime now);
// The address of the next page in a Link header; empty on the last.
std::string next_page(std::string_view link_header);
// Within GitHub's limits: 140 characters, and none of four bytes.
std::string status_description(std::string_view text);

// GitHub's or Gitea's REST API, one request at a time. Safe to share between threads.
class Forge {
 public:
  Forge(ForgeConfig config, std::string token, const std::atomic<bool>& abandon);

  // Of the bot's own account.
  Answer<std::string> login();
  Answer<bool> can_write(const std::string& repository, const std::string& user);
  Answer<PullRequest> pull(const Thread& thread);
  Answer<std::vector<PullRequest>> open_pulls(const std::string& repository);
  Answer<BranchPushed> default_branch(const std::string& repository);
  Answer<std::vector<ForgeComment>> comments(const Thread& thread);
  Answer<std::vector<ForgeComment>> comments_since(const std::string& repository, WallTime since);

  // The new comment's id.
  Answer<std::int64_t> post_comment(const Thread& thread, const std::string& text);
  Answer<> edit_comment(const std::string& repository, std::int64_t id, const std::string& text);
  Answer<> set_status(const StatusLetter& status);

  size_t failed_requests() const { return m_failures; }

 private:
  Answer<HttpResponse> send(const std::string& method, const std::string& url, const std::string& body = "");
  Answer<std::string> get(const std::string& path);
  template <typename Item>
  Answer<std::vector<Item>> get_all(const std::string& path,
                                    Result<std::vector<Item>> (*parse)(std::string_view));
  Answer<HttpResponse> write(const std::string& method, const std::string& path, const std::string& body);

  ForgeConfig m_config;
  std::string m_token;
  const std::atomic<bool>& m_abandon;
  std::atomic<size_t> m_failures = 0;
  std::mutex m_requests;
  Seconds m_paused_until{};
  std::mutex m_writes;
  Seconds m_next_write{};
  std::mutex m_login;
};

}  // namespace proctor
