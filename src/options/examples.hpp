#pragma once

// The examples that the help and the manual page show for each command.

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct Example {
  std::string_view arguments;  // as typed into a shell after the program's name
  std::string_view purpose;
};

// `command` is a name such as "waive add" or "waive". For "", these are a few that introduce the program.
std::vector<Example> examples_of(std::string_view command);

// Returns the section that ends a command's help.
std::string examples_text(std::string_view command);

}  // namespace proctor
