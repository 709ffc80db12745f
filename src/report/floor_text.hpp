#pragma once

// What `why` says about a test's floors.

#include <optional>
#include <string>
#include <vector>

#include "check/explain.hpp"
#include "record/regression.hpp"

namespace proctor {

struct ExplainedBaseline {
  std::string stage;
  std::string device;
  Metric metric;  // without a value
  size_t passes = 0;
  std::optional<RegressionLimit> limit;  // empty if there is too little history
};

struct ExplainedFloor {
  const Floor* floor = nullptr;
  std::vector<ExplainedBaseline> baselines;
};

// The floors that name an entry which runs the test. The result points into the catalog.
std::vector<ExplainedFloor> explain_floors(const Explanation& why, const Catalog& catalog);
// Returns a line for the floor, and an indented one for each baseline.
std::vector<std::string> floor_lines(const ExplainedFloor& explained);

}  // namespace proctor
