#pragma once

// What a forge tells the bot, by webhook or when asked.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

// A repository's pull request; with number 0, its default branch.
struct Thread {
  std::string repository;
  int pull = 0;

  bool operator==(const Thread&) const = default;
  // "acme/engine#12"
  std::string name() const { return repository + "#" + std::to_string(pull); }
};

struct ForgeComment {
  std::int64_t id = 0;
  int pull = 0;  // 0 on a plain issue
  std::string user;
  std::string body;
  WallTime written;
  bool edited = false;
  std::string review;  // for the text of a review: what tells it from every other, in place of `id`
};

struct PullRequest {
  int number = 0;
  bool open = false;
  std::string head;
  std::string branch;  // the target
  bool from_fork = true;
  std::string author;
  std::string title;
  std::string description;
  std::optional<WallTime> updated;
};

// Times in these are the forge's.
struct CommandSeen {
  static constexpr const char* k_name = "command";
  Thread thread;
  std::string id;  // the comment's, and the command's place in it
  std::string user;
  std::string line;
  WallTime written;
  std::string head;  // when the comment was written, if the forge says
  bool too_many = false;
  bool edited = false;
  std::int64_t comment = 0;  // its id, which grows with time; 0 for a review
};

struct PullChanged {
  static constexpr const char* k_name = "pull";
  Thread thread;
  std::string head;
  WallTime updated;
};

struct BranchPushed {
  static constexpr const char* k_name = "push";
  Thread thread;
  std::string branch;
  std::string commit;
  std::string user;
};

using ForgeEvent = std::variant<CommandSeen, PullChanged, BranchPushed>;

const Thread& thread_of(const ForgeEvent& event);
// The same for every delivery of a command or a push. Nothing for an event that does no harm twice.
std::optional<std::string> identity_of(const ForgeEvent& event);

std::vector<ForgeEvent> commands_in(const std::string& repository, const ForgeComment& comment,
                                    const std::string& head = "");

// A whole commit id, and so safe as an argument of git and in an address.
bool is_commit_id(std::string_view text);

std::string encode(const ForgeEvent& event);
std::optional<ForgeEvent> decode_forge_event(std::string_view text);

}  // namespace proctor
