#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// A line that matches nothing because of how it is written.
struct Misspelling {
  std::vector<std::string> causes;
  std::optional<Waiver> meant;  // none when the mend is not plain
};

// Finds a marker in lower case, TIMEOUT or ISOLATION in the name, a scope without `full:`, and a malformed
// scope, all at once.
std::optional<Misspelling> find_misspelling(const TestIndex& index, const Waiver& waiver);

}  // namespace proctor
