#pragma once

// Produces the proctor.yml of an imported TensorRT-LLM checkout.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/source.hpp"

namespace proctor {

// The files and folders are given relative to the new project's root.
struct ImportedConfig {
  std::vector<std::string> test_lists;
  std::optional<std::string> waives;
  std::optional<std::string> durations;
  std::string runners;  // the text of that key
  std::vector<std::string> multi_gpu_patterns;
};

std::string format_imported_config(const ImportedConfig& config);

// Returns the names of the lists in a list file. It is an error if the file repeats one of the `taken` names.
std::vector<std::string> importable_list_names(Source source, const std::set<std::string>& taken,
                                               Diagnostics& diagnostics);

// Returns patterns for the paths whose change adds the multi-GPU stages, from the pipeline's change rules.
// Warns that the other rules are not imported.
std::vector<std::string> import_multi_gpu_patterns(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
