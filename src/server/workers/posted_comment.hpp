#pragma once

// The form of the bot's comments on the forge. They outlive the server's store, so after a restore they show
// what the store has forgotten.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/state/bot_run.hpp"

namespace proctor {

// Returns the first line of the comment with this outbox key.
std::string comment_marker(const std::string& key);

// Returns the comment as it is posted, which is never too long for a forge. As many of `failures` as fit are
// hidden at its end.
std::string posted_text(const std::string& key, const std::string& text,
                        const std::vector<std::string>& failures);

struct PostedComment {
  std::string marker;
  std::optional<RunId> run;  // set if it is a run's comment
  bool is_open = false;      // the run is waiting or running
  std::vector<std::string> failures;
  bool has_all_failures = true;
};

// Returns nothing if the text does not start with a marker.
std::optional<PostedComment> read_posted_text(std::string_view text);

}  // namespace proctor
