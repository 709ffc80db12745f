#pragma once

// Tells a trailing comment from a `#` that belongs to a name or an argument. In both functions that take it,
// `comment` is the rest of the line from the `#` on.

#include <string_view>

namespace proctor {

// True if a blank or the end of the line follows the `#`, or the run of them.
bool is_spaced_comment(std::string_view comment);

// True if the entry can only be meant for pytest, whichever runners the project has.
bool is_pytest_selection(std::string_view entry);

// True if the `#` cannot continue the entry, because no name in Python holds one. TensorRT-LLM's lists have
// such comments without blanks.
bool ends_pytest_selection(std::string_view entry, std::string_view comment);

}  // namespace proctor
