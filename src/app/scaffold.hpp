#pragma once

#include <map>
#include <string>

#include "base/diagnostics.hpp"

namespace proctor {

// The files of a new project, before they are written.
struct Scaffold {
  std::string root;
  std::map<std::string, std::string> files;  // by their path from the root
  std::string summary;                       // "12 tests from CTest in build"
};

// Reports each file that is in the way, or cannot be written.
void check_scaffold(const Scaffold& scaffold, bool overwrite, Diagnostics& diagnostics);
// proctor.yml comes last, so that a failure halfway leaves no project that seems whole.
void write_scaffold(const Scaffold& scaffold, Diagnostics& diagnostics);

}  // namespace proctor
