#pragma once

// The messages that the server sends. They wait in the store's outbox until they are delivered.

#include <optional>
#include <string>
#include <variant>

#include "forge/forge.hpp"

namespace proctor {

inline constexpr const char* k_checks_context = "proctor/checks";
inline constexpr const char* k_post_merge_context = "proctor/post-merge";

// The order in which messages go to the forge. The store holds these numbers.
enum class Urgency { verdict = 0, reply = 1, progress = 2 };

// A later message with the same key edits the comment.
struct CommentMessage {
  static constexpr const char* k_name = "comment";
  Thread thread;
  std::string text;
  bool is_progress = false;  // it only says how an open run is getting on; this is not stored
};

struct StatusMessage {
  static constexpr const char* k_name = "status";
  CommitStatus status;

  std::string key() const {
    return "status:" + status.repository + ":" + status.commit + ":" + status.context;
  }
};

struct WebhookMessage {
  static constexpr const char* k_name = "webhook";
  std::string event;
  std::string id;
  std::string body;
  std::string destination;  // a key of `ServerConfig::webhooks`
  std::string commit;
  std::string run;  // the messages of one run to one destination stay in order
};

using OutboxMessage = std::variant<CommentMessage, StatusMessage, WebhookMessage>;

std::string encode(const OutboxMessage& message);
std::optional<OutboxMessage> decode_outbox_message(std::string_view text);

}  // namespace proctor
