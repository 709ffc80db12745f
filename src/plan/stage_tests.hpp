#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "plan/waiver_match.hpp"

namespace proctor {

struct PlannedTest {
  std::string id;
  Location where;
  const Runner* runner = nullptr;
  Seconds timeout{};
  bool isolated = false;
  std::optional<AppliedWaiver> waiver;
  // Where the stage's device is not known beforehand: what takes the place of `waiver` on each `smNN`
  // that a line names.
  std::map<int, std::optional<AppliedWaiver>> device_waivers;
  std::optional<Seconds> estimate;
  bool failed_recently = false;

  const std::optional<AppliedWaiver>& waiver_on(std::optional<int> sm) const;
  // On whatever device it gets.
  bool always_skipped() const;
  // A pytest entry without ISOLATION, and without options, which only mean what they mean to pytest on its
  // command line.
  bool may_share_process() const;
};

// For each shard of the definition, its tests in list order. A test that is listed twice keeps its first
// place and takes its last line's markers. A step is one test, named by its command.
std::vector<std::vector<PlannedTest>> tests_by_shard(const Catalog& catalog,
                                                     const StageDefinition& definition);

}  // namespace proctor
