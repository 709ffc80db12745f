#pragma once

// A comment names no commit, and the author can push between the comment and the bot's look at the head.

#include <optional>
#include <string>

#include "bot/forge_events.hpp"

namespace proctor {

// The head that the forge's events had shown before the comment arrived.
struct KnownHead {
  std::string commit;
  WallTime since;
};

std::string to_string(const KnownHead& head);
std::optional<KnownHead> parse_known_head(std::string_view text);

// Whether the pull request's present head is the commit that the commenter saw.
bool was_head_at_comment(const CommandSeen& command, const PullRequest& pull,
                         const std::optional<KnownHead>& known);

}  // namespace proctor
