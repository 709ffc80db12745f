// Decides which path joins two GPUs, and whether it should have been NVLink.
#pragma once

#include <string>

#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

// `Some` is as `Auto`, but takes a card with no link up to have no bridge.
enum class ExpectNvlink { Auto, Some, All, None };

struct Path {
  enum class Kind { Nvlink, Pcie, Host, Unknown };

  Kind kind;
  std::string name;  // pairs whose paths have the same name should be equally fast
};

Path path_of(const Report& report, const Pair& pair);

// True for the models that are sold only on boards that join their GPUs with NVLink.
bool always_has_nvlink(const std::string& model);

// Finds the pairs that should use NVLink and do not.
Findings judge_paths(const Report& report, ExpectNvlink expect);

// Finds the GPUs with fewer links up than another GPU of their model.
Findings judge_link_counts(const Report& report, ExpectNvlink expect);

}  // namespace kernels::acceptance
