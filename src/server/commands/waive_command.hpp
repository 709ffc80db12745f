#pragma once

// Reads what follows `/bot waive` and `/bot unwaive`.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

struct WaiveCommand {
  std::string test;
  std::vector<std::string> scopes;
  // `unwaive` has none of these three.
  std::optional<std::string> reason;
  std::optional<std::string> owner;
  std::optional<std::string> expires;
};

// A test's name and a reason may hold spaces, quotes and dashes. So each value lasts until the next flag of
// the command, or, if it starts with a quote, until the quote that such a flag or the line's end follows.
Result<WaiveCommand> parse_waive_command(std::string_view text);
Result<WaiveCommand> parse_unwaive_command(std::string_view text);

}  // namespace proctor
