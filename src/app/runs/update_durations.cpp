#include "app/runs/update_durations.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "app/past_runs.hpp"
#include "base/file_replace.hpp"
#include "base/files.hpp"

namespace proctor {

std::map<std::string, Seconds> measured_durations(const Catalog& catalog, const StatsByStage& test_stats) {
  std::map<std::string, std::vector<Seconds>> estimates;
  for (const auto& [stage, tests] : test_stats) {
    for (const auto& [test, stats] : tests) {
      if (stats.estimate) {
        estimates[test].push_back(*stats.estimate);
      }
    }
  }
  std::map<std::string, Seconds> durations;
  for (const auto& [name, list] : catalog.lists) {
    for (const Block& block : list.blocks) {
      for (const Entry& entry : block.entries) {
        if (const auto found = estimates.find(entry.id); found != estimates.end()) {
          const Seconds sum = std::accumulate(found->second.begin(), found->second.end(), Seconds(0));
          durations[entry.id] =
              Seconds(std::ceil(sum.count() * 1000 / static_cast<double>(found->second.size())) / 1000);
        }
      }
    }
  }
  return durations;
}

UseCaseResult<UpdatedDurations> update_durations(const Project& project, Diagnostics& diagnostics) {
  // The file is read before the catalog, so that any later change of it is noticed. Loading the catalog
  // reports the errors.
  Diagnostics ignored;
  const std::string path = project.path(load_config(project, ignored).project.durations.path);
  const auto lock = lock_for_edit(path);
  if (!lock) {
    return reject(lock.error().message);
  }
  const std::string original = read_file(path).value_or("");
  Catalog catalog = load_catalog(project, diagnostics);
  const auto test_stats = open_existing_store(project).and_then(
      [](std::optional<Store>&& store) { return store ? store->test_stats() : StatsByStage{}; });
  if (!test_stats) {
    diagnostics.error({}, test_stats.error().message);
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const auto measured = measured_durations(catalog, *test_stats);
  UpdatedDurations updated{catalog.config.project.durations.path, measured.size()};
  if (measured.empty()) {
    return nothing_selected(
        fmt::format("no listed test has passed in a stored run, so {} stays as it is", updated.file));
  }
  for (const auto& [test, duration] : measured) {
    updated.added += catalog.durations.of(test) ? 0 : 1;
    catalog.durations.set(test, duration);
  }
  if (const auto written =
          save_edited_file(project.path(updated.file), original, catalog.durations.to_json());
      !written) {
    return reject(written.error().message);
  }
  return updated;
}

}  // namespace proctor
