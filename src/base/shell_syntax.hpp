#pragma once

// Proctor starts commands without a shell. This finds what only a shell would act on, and would otherwise
// become a mere argument.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// Returns the first unquoted operator, or the first substitution, such as "&&", "$(" or "$HOME".
std::optional<std::string> find_shell_syntax(std::string_view text);

// Fails if the text holds shell syntax, and shows the `sh -c` form. If `starts_with_program` is true, a
// leading NAME=value counts as well.
Result<> check_needs_no_shell(std::string_view text, bool starts_with_program = true);
// The same for a command that is given as words. Only a word that is wholly an operator counts.
Result<> check_needs_no_shell(const std::vector<std::string>& words);

}  // namespace proctor
