#pragma once

#include <string>
#include <vector>

#include "base/text_file.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

// Returns the waivers of a file. Lines that cannot be parsed are left out silently.
Waivers waivers_in(const TextFile& file, const std::string& name);

// Inserts each waiver's `line` at its sorted position, or at the end if the file is not sorted. The last line
// in scope wins, so a new line never goes above a line that would override it, even if that breaks the order.
void insert_waivers(TextFile& file, std::vector<Waiver> waivers);
void erase_waivers(TextFile& file, const std::vector<const Waiver*>& waivers);

}  // namespace proctor
