#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"

namespace proctor {

// How proctor was started.
struct Invocation {
  std::string program;
  std::optional<std::string> directory;  // from -C
  // Its root is empty if the command needs no project and none was found.
  Project project;

  // The words that start proctor again for this project.
  std::vector<std::string> words() const;
  // The same words followed by `arguments`, quoted for a shell.
  std::string shell_command(const std::vector<std::string>& arguments) const;
};

}  // namespace proctor
