#include "app/inspect/list_stages.hpp"

#include "plan/stage_tests.hpp"

namespace proctor {

UseCaseResult<StageListing> list_stages(const Project& project, Diagnostics& diagnostics) {
  StageListing listing{load_catalog(project, diagnostics)};
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const Catalog& catalog = listing.catalog;
  std::vector<std::vector<PlannedTest>> shards;
  for (const Stage& stage : catalog.stages) {
    if (stage.shard == 0) {
      shards = tests_by_shard(catalog, catalog.definition_of(stage));
    }
    listing.test_counts.push_back(shards[static_cast<size_t>(stage.shard)].size());
  }
  return listing;
}

}  // namespace proctor
