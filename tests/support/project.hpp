#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace proctor::testing {

using Names = std::vector<std::string>;

// A project's files as text. `plain` is a .txt list of that name.
struct Files {
  std::string config;
  std::string stages;  // the items of `stages:`
  std::string plain;
  std::string lists;  // YAML, without its version
  std::string waives;
  std::string durations;
};

Catalog load(const Files& files, Diagnostics& diagnostics);
// Throws on any error.
Catalog load(const Files& files);
std::string errors_of(const Files& files);

// Throws on any error.
Plan plan_of(const Catalog& catalog, const PlanInputs& inputs = {});
std::string messages_of(const Catalog& catalog, const PlanInputs& inputs);

Names stage_names(const Plan& plan);
Names test_ids(const PlannedStage& stage);
std::vector<Gpu> gpus_named(const Names& names);

}  // namespace proctor::testing
