#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"

namespace proctor {

// Holds what `import` last took from the pipeline, by which a later import tells the team's edits.
inline constexpr const char* k_import_record = "proctor-import.lock";

// The files of a new project, before they are written.
struct Scaffold {
  std::string root;
  std::map<std::string, std::string> files;  // by their path from the root
  std::string summary;                       // such as "12 tests from CTest in build"
  std::vector<std::string> removed;          // files to delete
};

// Reports each file that cannot be written. Unless `overwrite` is set, it also reports each that already
// exists.
void check_scaffold(const Scaffold& scaffold, bool overwrite, Diagnostics& diagnostics);
// Writes proctor.yml and the record of an import last, so that a failure halfway does not leave a project
// that looks complete.
void write_scaffold(const Scaffold& scaffold, Diagnostics& diagnostics);

}  // namespace proctor
