#include "app/inspect/list_stages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/machine.hpp"
#include "plan/dead_patterns.hpp"
#include "plan/selection.hpp"
#include "plan/stage_order.hpp"
#include "plan/stage_tests.hpp"

namespace proctor {
namespace {

// An item that is no stage's name stands for the names that contain it.
std::vector<std::string> stage_patterns(const Catalog& catalog, const std::string& typed,
                                        Diagnostics& diagnostics) {
  auto patterns = list_items({typed});
  for (std::string& pattern : patterns) {
    if (matches_some_stage(catalog, pattern)) {
      continue;
    }
    if (pattern.find('*') == std::string::npos && matches_some_stage(catalog, widened_pattern(pattern))) {
      pattern = widened_pattern(pattern);
    } else {
      diagnostics.error({}, fmt::format("no stage matches '{}'{}", pattern, stage_hint(catalog, pattern)));
    }
  }
  return patterns;
}

}  // namespace

UseCaseResult<StageListing> list_stages(const Project& project, const StagesRequest& request,
                                        Diagnostics& diagnostics) {
  StageListing listing{load_catalog(project, diagnostics)};
  const Catalog& catalog = listing.catalog;
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const auto patterns = request.pattern ? stage_patterns(catalog, *request.pattern, diagnostics)
                                        : std::vector<std::string>{"*"};
  const SelectionFlags flags{.gpu_type = request.gpu_type};
  check_flags(flags, diagnostics);
  checked_gpu_types(catalog, request.gpu_type, diagnostics);
  if (request.inventory && !request.here) {
    diagnostics.warning({}, "--inventory has no effect without --here");
  }
  const Inventory inventory =
      request.here ? load_inventory(request.inventory, catalog.config.project.gpu_types, false, diagnostics)
                   : Inventory{};
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const auto unservable =
      request.here ? reasons_not_here(catalog, inventory.gpus, false) : ReasonsByStage(catalog.stages.size());
  std::map<size_t, std::vector<std::vector<PlannedTest>>> shards;
  bool any_matches = false;
  for (size_t index = 0; index < catalog.stages.size(); ++index) {
    const Stage& stage = catalog.stages[index];
    const StageDefinition& definition = catalog.definition_of(stage);
    const bool matches = matches_stage(catalog, stage, patterns) && passes_filters(definition, flags);
    any_matches = any_matches || matches;
    if (matches && !unservable[index]) {
      auto& tests = shards[stage.definition];
      if (tests.empty()) {
        tests = tests_by_shard(catalog, definition);
      }
      listing.test_counts[index] = tests[static_cast<size_t>(stage.shard)].size();
    }
  }
  if (listing.test_counts.empty() && !catalog.stages.empty()) {
    listing.why_empty = {
        UseCaseError::Kind::nothing_selected,
        any_matches ? "this machine has " + describe(inventory.gpus) + ", and can serve none of these stages"
                    : "no stage of that name has that GPU type"};
  }
  return listing;
}

}  // namespace proctor
