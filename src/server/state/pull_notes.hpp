#pragma once

// What the bot remembers of a pull request between its events.

#include <optional>
#include <string>

#include "forge/events.hpp"

namespace proctor {

struct PullNotes {
  Thread thread;
  // The head that the forge's events have shown, and since when.
  std::string announced_head;
  WallTime announced;
  // As the forge last gave them when asked.
  bool open = false;
  std::string head;
  std::string branch;
  std::string checked;  // the `digest_of` that the bot has acted on
  // The newest command that started, stopped or passed something.
  WallTime last_order;
  std::int64_t last_comment = 0;

  void announce(const std::string& commit, WallTime since);
  void look_at(const PullRequest& pull);
  // Whether a newer command has been carried out already, as happens when a delivery is late or lost.
  bool overtakes(const CommandSeen& command) const;
};

// Of all that the bot acts on.
std::string digest_of(const PullRequest& pull);

// A comment names no commit, and the author can push between the comment and the bot's look at the head. This
// says whether the present head is the commit that the commenter saw.
bool was_head_at_comment(const CommandSeen& command, const PullRequest& pull, const PullNotes& notes);

std::string encode(const PullNotes& notes);
std::optional<PullNotes> decode_pull_notes(std::string_view text);

}  // namespace proctor
