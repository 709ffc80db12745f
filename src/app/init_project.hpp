#pragma once

#include <optional>
#include <string>

#include "app/scaffold.hpp"

namespace proctor {

struct InitRequest {
  std::optional<std::string> ctest;   // a build folder, absolute
  std::optional<std::string> pytest;  // a folder of tests, absolute
  std::optional<std::string> gpu;     // a GPU type, "all", "any" or "none"
};

// Returns the files of a project for the requested CTest and pytest suites. If the request names none, it
// looks for them in `root`. If it finds none, the project is a small sample.
Scaffold scaffold_project(const std::string& root, InitRequest request, Diagnostics& diagnostics);

}  // namespace proctor
