#pragma once

// What the bot remembers of a pull request between its events.

#include <optional>
#include <string>

#include "forge/events.hpp"

namespace proctor {

// What `auto_run` knows of the last push whose author it has learned.
struct LastPush {
  std::string head;
  std::string user;
  std::string run_against;  // the target branch for which its command is queued; empty until then
  int commands = 0;         // how many the pull request has had
};

struct PullState {
  Thread thread;
  // The newest head that the forge's events have announced, and the time of that event.
  std::string announced_head;
  WallTime announced;
  // What the forge's API returned when it was last asked.
  bool open = false;
  std::string head;
  std::string branch;
  std::string author;
  std::string title;
  std::optional<WallTime> merged;
  std::string checked;  // the `digest_of` the pull request when the bot last handled a change to it
  // The time and the comment id of the newest command that started a run, stopped one, or passed a commit.
  WallTime last_command_time;
  std::int64_t last_comment = 0;
  LastPush push;

  void announce(const std::string& commit, WallTime since);
  void update_from(const PullRequest& pull);
  // True if a command newer than this one was already carried out. That happens after a late or lost
  // delivery.
  bool has_newer_command(const CommandSeen& command) const;
};

// Returns a digest of those parts of a pull request to which the bot reacts.
std::string digest_of(const PullRequest& pull);

// What the forge's reports show about whether the current head was there when a command was written. A
// comment names no commit, and the author can push between the comment and the moment when the bot reads the
// head.
enum class HeadOrder {
  head_first,         // proven
  likely_head_first,  // nothing speaks against it, but a push may have come just after the command
  unknown,
};

HeadOrder head_order(const CommandSeen& command, const PullRequest& pull, const PullState& state);

std::string encode(const PullState& state);
std::optional<PullState> decode_pull_state(std::string_view text);

}  // namespace proctor
