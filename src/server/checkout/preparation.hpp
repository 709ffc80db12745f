#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "app/planning.hpp"
#include "evidence/gate/gate_plan.hpp"
#include "server/checkout/mirror.hpp"
#include "server/checkout/review.hpp"

namespace proctor {

struct Preparation {
  Project project;
  Diagnostics diagnostics;
  std::optional<Planning> planning;  // empty if the files or the flags have errors
  Review review;
  std::optional<GatePlan> gate;  // absent for a run of a branch, and under --list
  RunForecast forecast;
  std::chrono::days merge_lifetime{k_default_reuse_days};  // the target's `reuse_days`
};

struct CheckoutPlace {
  std::string folder;  // a new workspace
  // The command that confines the tests. It is absent if the checkout is only read and none of its code runs.
  std::optional<std::vector<std::string>> sandbox;
};

// Returns the files and folders from which a catalog is read.
std::vector<std::string> catalog_paths(const Config& config);

// Checks the revision out in `place.folder` and plans it against its target. Mistakes in the files are
// diagnostics; the call fails only if the checkout does.
Result<Preparation> prepare(const ServerConfig& config, const Repository& repository, const Mirror& mirror,
                            const Revision& revision, const RunOptions& options, const GateQuery& query,
                            const CheckoutPlace& place);
// The same, in a checkout that is removed afterwards.
Result<Preparation> prepare_plan_only(const ServerConfig& config, const Repository& repository,
                                      const Mirror& mirror, const Revision& revision,
                                      const RunOptions& options, const GateQuery& query);

}  // namespace proctor
