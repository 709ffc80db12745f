#include "app/baselines.hpp"

#include <algorithm>

#include "base/wildcard.hpp"
#include "git/lineage.hpp"
#include "store/branch_tables.hpp"

namespace proctor {

Result<Baselines> read_baselines(const Project& project, const Catalog& catalog, const BaselineQuery& query) {
  std::vector<Floor> floors = catalog.config.project.floors;
  std::erase_if(floors, [](const Floor& floor) { return !floor.regression_percent; });
  if (floors.empty()) {
    return Baselines{};
  }
  const auto has_floor = [&](const std::string& test) {
    return std::ranges::any_of(floors, [&](const Floor& floor) { return wildcard_match(floor.test, test); });
  };
  return read_measured_passes(project.state, has_floor).map([&](std::vector<MeasuredPass>&& passes) {
    std::erase_if(passes,
                  [&](const MeasuredPass& pass) { return query.before && pass.run >= *query.before; });
    return baselines_from(std::move(passes), find_target_branch(project.root, query.commit), query.branch);
  });
}

void load_baselines(const Project& project, Catalog& catalog, const BaselineQuery& query,
                    Diagnostics& diagnostics) {
  if (auto baselines = read_baselines(project, catalog, query)) {
    catalog.baselines = std::move(*baselines);
  } else {
    diagnostics.error({}, "'regression_percent' has no baselines, because " + baselines.error().message);
  }
}

}  // namespace proctor
