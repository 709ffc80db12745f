#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Up to three candidates that `name` may have meant, best first: those within a few edits, else those
// that contain it. Case is ignored.
std::vector<std::string> nearest_names(std::string_view name, const std::vector<std::string>& candidates);

// "; did you mean 'a' or 'b'?", or nothing when there are no names.
std::string did_you_mean(const std::vector<std::string>& names);

// As `did_you_mean` for the nearest names; when none is near, lists some of the candidates.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace proctor
