#pragma once

// Works out, from the project's files alone, which waiver lines apply to which tests in which stages.

#include <optional>
#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// One occurrence of a test name: an entry that matches the name, in one stage that runs the entry.
struct Occurrence {
  EntryMatch match;
  const StagedEntry* placement = nullptr;
  // If the stage's GPU is not known at planning time, there is one occurrence without a device, and one more
  // for each architecture or model that a waiver line names.
  std::optional<DeviceScope> device;
  std::optional<int> sm;  // the device's architecture, if that is known
};

// Returns the occurrences of the test `name`, in stage order. `lines` only supplies the devices.
std::vector<Occurrence> occurrences_of(const TestIndex& index, const std::string& name,
                                       const std::vector<const Waiver*>& lines);
// True if the occurrence is in the waiver's scope.
bool covers(const Catalog& catalog, const Waiver& waiver, const Occurrence& occurrence);
// Returns the occurrences of the waiver's test that are in its scope.
std::vector<Occurrence> occurrences_of(const TestIndex& index, const Waiver& waiver);

// Returns the line that decides for this occurrence, or null. The line may have no marker. The line `ignored`
// is treated as absent.
const Waiver* line_at(const TestIndex& index, const Waivers& waivers, const Occurrence& occurrence,
                      const Waiver* ignored = nullptr);
// Returns the waiver that a run would apply to this occurrence, which may be a marker in the list.
std::optional<AppliedWaiver> waiver_at(const TestIndex& index, const Waivers& waivers,
                                       const Occurrence& occurrence);

// Returns names such as "H100-X-1" or "AnyGPU-X on sm90", without repeats.
std::vector<std::string> occurrence_names(const Catalog& catalog, const std::vector<Occurrence>& occurrences);
std::vector<std::string> stage_names(const Catalog& catalog, const std::vector<Occurrence>& occurrences);

}  // namespace proctor
