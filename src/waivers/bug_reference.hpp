#pragma once

#include <string_view>

namespace proctor {

// True if `text` uses `number`, which is all digits, as the number of a bug: as in "bug 12", "bugs 7 and 12",
// "#12", "PROJ-12", a link to a tracker, or a text that is only the number. A version, a date or a quantity
// does not count.
bool refers_to_bug(std::string_view text, std::string_view number);

}  // namespace proctor
