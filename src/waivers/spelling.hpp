#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// A line that matches nothing because of how it is written.
struct Misspelling {
  std::vector<std::string> causes;
  std::optional<Waiver> meant;  // the corrected line, if the correction is certain
};

// Looks for a marker in lower case, TIMEOUT or ISOLATION in the name, a scope without `full:`, and a
// malformed scope. The result lists all the mistakes of the line.
std::optional<Misspelling> find_misspelling(const TestIndex& index, const Waiver& waiver);

}  // namespace proctor
