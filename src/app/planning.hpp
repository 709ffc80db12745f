#pragma once

#include <memory>
#include <optional>

#include "app/baselines.hpp"
#include "app/project.hpp"
#include "app/waiver_base.hpp"
#include "options/run_options.hpp"
#include "plan/plan.hpp"

namespace proctor {

struct Planning {
  std::unique_ptr<Catalog> catalog;  // on the heap, since the plan points into it
  Inventory inventory;
  Plan plan;
  std::vector<std::string> changed_paths;  // empty without --base
  PlanInputs inputs;                       // what the plan was made from
};

struct ReadCatalog {
  Catalog catalog;
  Diagnostics diagnostics;
};

enum class Purpose { show, run };

// Reads the project and plans the run, with estimates from the store's history. Returns nothing if there are
// errors. It writes no file, and probes the GPUs only if the plan depends on them.
std::optional<Planning> prepare_plan(const Project& project, const RunOptions& options,
                                     const LocalOptions& local, Purpose purpose, Diagnostics& diagnostics);
// The same, for a caller that has read the project's files and replaced some of their settings. By default,
// the baselines are those of --base.
std::optional<Planning> plan_catalog(const Project& project, ReadCatalog read, const RunOptions& options,
                                     const LocalOptions& local, Purpose purpose, Diagnostics& diagnostics,
                                     const std::optional<BaselineQuery>& baselines = {});

// Plans the same catalog with other inputs. Adds the GPUs that this plan needs to the inventory. Returns
// nothing if there are errors.
std::optional<Plan> replan(const Project& project, Planning& planning, const PlanInputs& inputs,
                           const LocalOptions& local, Diagnostics& diagnostics);

// Says why a plan has no stage, and what the user can do about it.
std::string explain_empty(const Planning& planning, const SelectionFlags& flags);

}  // namespace proctor
