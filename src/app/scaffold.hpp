#pragma once

#include <map>
#include <string>

#include "base/diagnostics.hpp"

namespace proctor {

// The files of a new project, before they are written.
struct Scaffold {
  std::string root;
  std::map<std::string, std::string> files;  // by their path from the root
  std::string summary;                       // such as "12 tests from CTest in build"
};

// Reports each file that cannot be written. Unless `overwrite` is set, it also reports each that already
// exists.
void check_scaffold(const Scaffold& scaffold, bool overwrite, Diagnostics& diagnostics);
// Writes proctor.yml last, so that a failure halfway does not leave a project that looks complete.
void write_scaffold(const Scaffold& scaffold, Diagnostics& diagnostics);

}  // namespace proctor
