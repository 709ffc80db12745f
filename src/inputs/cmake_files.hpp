#pragma once

#include <string>

#include "evidence/ctest_ties.hpp"
#include "evidence/input_files.hpp"

namespace proctor {

// Reads the CMake files among the checkout's sources.
void read_source_ties(const Snapshot& snapshot, const std::string& root, CtestTies& ties);
// Reads those of a fresh checkout, in which every file is a source.
void read_source_ties(const std::string& folder, CtestTies& ties);
// Reads the files that define tests in a build folder, which need not exist.
void read_build_ties(const std::string& folder, CtestTies& ties);

}  // namespace proctor
