#pragma once

// GitHub's and Gitea's JSON, as values. A field that is missing or of another type reads as empty.

#include <string>
#include <string_view>
#include <vector>

#include "forge/events.hpp"

namespace proctor {

// Nothing for a delivery that does not concern the bot. `kind` is the event's header.
Result<std::vector<ForgeEvent>> parse_delivery(std::string_view kind, std::string_view body);

Result<PullRequest> parse_pull(std::string_view body);
Result<std::vector<PullRequest>> parse_pulls(std::string_view body);
Result<std::vector<ForgeComment>> parse_comments(std::string_view body);
// The text or number at a JSON pointer, such as "/commit/sha".
std::string json_field(std::string_view body, const char* pointer);

}  // namespace proctor
