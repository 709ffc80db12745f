#pragma once

// What the bot has to tell the outside. Letters wait in the store until they are delivered.

#include <optional>
#include <span>
#include <string>
#include <variant>

#include "forge/events.hpp"

namespace proctor {

inline constexpr const char* k_status_context = "proctor";
inline constexpr const char* k_checks_context = "proctor/checks";

// A later letter with the same key edits the comment.
struct CommentLetter {
  static constexpr const char* k_name = "comment";
  Thread thread;
  std::string text;
};

enum class CommitState { pending, success, failure, error };

std::span<const std::string_view> names_of(CommitState state);

struct StatusLetter {
  static constexpr const char* k_name = "status";
  std::string repository;
  std::string commit;
  CommitState state = CommitState::pending;
  std::string description;
  std::string url;
  std::string context = k_status_context;

  std::string key() const { return "status:" + repository + ":" + commit + ":" + context; }
};

struct WebhookLetter {
  static constexpr const char* k_name = "webhook";
  std::string event;
  std::string id;
  std::string body;
};

using Letter = std::variant<CommentLetter, StatusLetter, WebhookLetter>;

std::string encode(const Letter& letter);
std::optional<Letter> decode_letter(std::string_view text);

}  // namespace proctor
