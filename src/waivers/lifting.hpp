#pragma once

// Lifts a waiver on some hardware, and keeps it on the rest.

#include <optional>
#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// Returns the lines that take the place of `line`, so that it no longer applies in these scopes. They are a
// line for each other GPU type or stage. If scopes cannot name the rest, they are the line itself, and after
// it lines without a marker. Returns nothing if the line waives nothing in these scopes. `others` holds the
// lines that stay in the file.
std::optional<std::vector<std::string>> lift_waiver(const TestIndex& index, const Waivers& others,
                                                    const Waiver& line,
                                                    const std::vector<std::string>& scopes);

// True if the line has no marker, and there is a waiver that it could cancel.
bool cancels_something(const Waivers& waivers, const Waiver& line);

}  // namespace proctor
