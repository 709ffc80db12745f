#pragma once

#include <optional>
#include <string>

#include "app/scaffold.hpp"

namespace proctor {

struct InitRequest {
  std::optional<std::string> ctest;   // a build folder, absolute
  std::optional<std::string> pytest;  // a folder of tests, absolute
  std::optional<std::string> gpu;     // a GPU type, "any" or "none"
};

// A project for the CTest and pytest suites that are named, or else found in `root`; with neither, a small
// sample.
Scaffold scaffold_project(const std::string& root, InitRequest request, Diagnostics& diagnostics);

}  // namespace proctor
