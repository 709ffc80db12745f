#pragma once

#include <string>
#include <string_view>

namespace proctor {

// Returns a doubt if a part of the checkout can also be reached through a mount elsewhere, or else an empty
// text. `table` is the content of /proc/self/mountinfo, and `top` is an absolute path without links.
std::string doubt_about_mounts(std::string_view table, std::string_view top);

}  // namespace proctor
