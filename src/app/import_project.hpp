#pragma once

#include <string>

#include "app/scaffold.hpp"

namespace proctor {

// Returns the files of a project in `root` for the TensorRT-LLM checkout in `checkout`. Both paths are
// absolute, and they may be the same. The project refers to the checkout's lists, waive file and durations,
// and does not copy them.
Scaffold scaffold_import(const std::string& checkout, const std::string& root, Diagnostics& diagnostics);

}  // namespace proctor
