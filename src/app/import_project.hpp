#pragma once

#include <string>

#include "app/scaffold.hpp"

namespace proctor {

// A project in `root` for the TensorRT-LLM checkout in `checkout`, which may be the same folder. Its lists,
// waive file and durations are used where they lie. Both paths are absolute.
Scaffold scaffold_import(const std::string& checkout, const std::string& root, Diagnostics& diagnostics);

}  // namespace proctor
