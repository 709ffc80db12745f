#pragma once

#include <string>
#include <vector>

#include "app/scaffold.hpp"
#include "trtllm/import_merge.hpp"

namespace proctor {

// In both functions, `checkout` is a TensorRT-LLM checkout and `root` the project's folder. The paths are
// absolute, and they may be the same.

// Returns the files of a new project. It refers to the checkout's lists, waive file and durations, and does
// not copy them.
Scaffold scaffold_import(const std::string& checkout, const std::string& root, Diagnostics& diagnostics);

// True if `root` holds an imported project, with the record of what was imported.
bool has_earlier_import(const std::string& root);

struct RepeatedImport {
  Scaffold scaffold;  // only the files that change
  std::vector<ImportDifference> differences;
  Diagnostics warnings;  // about what cannot be carried over
};

// Merges today's pipeline into the project of an earlier import. `diagnostics` gets only errors.
RepeatedImport repeat_import(const std::string& checkout, const std::string& root, bool prefer_pipeline,
                             Diagnostics& diagnostics);

}  // namespace proctor
