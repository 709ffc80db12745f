#pragma once

#include <map>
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

// The lines that take a waiver's place, by the number of its line. There may be none.
using Replacements = std::map<int, std::vector<std::string>>;

// If the file is sorted and a test has no other line, its new lines go to their sorted positions. Otherwise
// they stand where the old line stood, so that they win and lose against the same lines.
void replace_waivers(TextFile& file, const Replacements& replacements);

// Returns the lines without a marker that have nothing to cancel once the `removed` lines are gone.
std::vector<const Waiver*> cancellations_of(const Waivers& waivers,
                                            const std::vector<const Waiver*>& removed);
// Returns all but the `removed` lines, which point into `waivers`.
Waivers without_lines(const Waivers& waivers, const std::vector<const Waiver*>& removed);

}  // namespace proctor
