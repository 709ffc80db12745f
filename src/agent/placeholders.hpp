#pragma once

// The names in braces that a runner's `command` and `env` may hold.

#include <string>
#include <string_view>

namespace proctor {

inline constexpr std::string_view k_root_placeholder = "{root}";
inline constexpr std::string_view k_scratch_placeholder = "{scratch}";
inline constexpr std::string_view k_output_placeholder = "{output}";
inline constexpr std::string_view k_list_placeholder = "{list}";

// A placeholder after a `$` is left as it is, because `${output}` belongs to a shell.
std::string fill_placeholder(std::string_view text, std::string_view placeholder, std::string_view value);

}  // namespace proctor
