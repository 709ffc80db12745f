#pragma once

// Reads the JSON that GitHub and Gitea have in common. A field that is missing or has another type reads as
// empty.

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "forge/events.hpp"
#include "forge/forge.hpp"

namespace proctor {

// Unlike `Json`, which keeps the order of keys, this type finds a key quickly among very many.
using Payload = nlohmann::json;

// Text that is not JSON gives a value without fields.
Payload parse_payload(std::string_view body);
// `pointer` is a JSON pointer, such as "/commit/sha".
const Payload& part_at(const Payload& json, std::string_view pointer);
// Returns a string or a whole number as text.
std::string text_at(const Payload& json, std::string_view pointer);
std::string json_field(std::string_view body, std::string_view pointer);
// Returns 0 unless the text is a valid number of a pull request.
int pull_number(std::string_view text);

PullRequest read_pull(const Payload& json);
// A comment without a time counts as written `now`.
ForgeComment read_comment(const Payload& json, WallTime now);
// Fails unless the body names a target branch and, for an open pull request, a head commit.
Result<PullRequest> parse_pull(std::string_view body);

RepositoryIdentity read_identity(const Payload& json);

}  // namespace proctor
