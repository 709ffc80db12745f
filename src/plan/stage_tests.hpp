#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "plan/ctest_entry.hpp"
#include "plan/waiver_match.hpp"

namespace proctor {

// The waiver that applies to a test on the devices in one scope.
struct DeviceWaiver {
  DeviceScope scope;
  std::optional<AppliedWaiver> waiver;
};

struct PlannedTest {
  std::string id;
  Location where;
  const Runner* runner = nullptr;
  Seconds timeout{};
  bool has_listed_timeout = false;  // `timeout` is its line's, not the stage's
  bool isolated = false;
  std::optional<AppliedWaiver> waiver;
  // If the stage's GPU is not known at planning time, this holds what replaces `waiver` on each architecture
  // or model that a waiver line names. The last one that covers a device applies.
  std::vector<DeviceWaiver> device_waivers;
  std::optional<Seconds> estimate;
  bool failed_recently = false;
  std::string comment;          // on its line of the list
  Split split = Split::none;    // the runner's, unless this entry must run in one piece
  CaseShard shard;              // the share of its cases that this stage runs
  std::string holder;           // if --test has named it inside an entry, that entry
  int repeats = 0;              // it runs at least this often, as under --repeat
  bool must_run = false;        // no earlier result may be reused for it
  GpuDemand demand;             // by the rule that names the entry; its cases may have other rules
  GpuDemand widest_demand;      // enough for any of its cases, so the entry starts with this
  bool has_case_rules = false;  // only a listing can tell which rules count for its cases
  bool has_floor = false;       // some floor names it, on whatever GPU

  const std::optional<AppliedWaiver>& waiver_on(const Gpu& gpu) const;
  // True if the test is skipped on every GPU that it could get.
  bool always_skipped() const;
  // True for a pytest entry without ISOLATION, `isolate: entry` or options. Options on pytest's command line
  // would apply to all entries of the process.
  bool may_share_process() const;
  // True if its parts come from the listing of a suite that it shares with other entries.
  bool is_split_by_suite() const { return selects_from_suite(runner->kind) && split != Split::none; }
  // False for a test that is measured, or that must prove itself by repeats.
  bool may_share_gpu() const { return !has_floor && repeats == 0; }
  // True for a pattern or a folder, which holds any number of tests.
  bool is_suite() const;
};

// The GPUs that the test is expected to take. For a test that shares a GPU whose type's memory is known, it
// is a fraction.
double gpus_taken(const StageDefinition& stage, const PlannedTest& test);

// Returns the tests of each shard, in list order. A test that is listed twice keeps its first position and
// takes the markers of its last line. A step is one test, whose id is its command. An entry that is split and
// may hold several files or functions is in every shard, with a share of its cases.
std::vector<std::vector<PlannedTest>> tests_by_shard(const Catalog& catalog,
                                                     const StageDefinition& definition);

}  // namespace proctor
