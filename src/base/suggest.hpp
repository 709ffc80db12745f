#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Returns up to three candidates that the user may have meant by `name`, ignoring case. These are the ones
// that are the fewest edits away. If none is within a few edits, they are the ones that contain `name` or
// that it starts with.
std::vector<std::string> nearest_names(std::string_view name, const std::vector<std::string>& candidates);

// Returns "; did you mean 'a' or 'b'?", or an empty string if there are no names.
std::string did_you_mean(const std::vector<std::string>& names);

// Returns `did_you_mean` for the nearest names. If no name is near, it lists some of the candidates instead.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace proctor
