#pragma once

#include <string>

#include "base/result.hpp"
#include "catalog/config.hpp"

namespace proctor {

// Fails if the entry would need a shell to do what it says. The name of a test in a binary is never shell
// syntax, and neither are pytest's `[parameters]`.
Result<> check_entry_syntax(const std::string& entry, const Runner& runner);

}  // namespace proctor
