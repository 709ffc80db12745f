#pragma once

#include <optional>
#include <string>

#include "catalog/catalog.hpp"

namespace proctor {

// Returns the key `check` for an imported project, or nothing if it needs none. It ignores the warnings that
// TensorRT-LLM's own checks allow, in the files that have them today, and says so. `qa_lists` is the folder
// of the lists that have no stage by design.
std::string format_accepted_findings(const Catalog& catalog, const std::optional<std::string>& qa_lists,
                                     Diagnostics& diagnostics);

}  // namespace proctor
