#pragma once

// What waiver lines do to the tests of the stages, worked out from the files alone.

#include <optional>
#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// Tests that a waiver of some name could apply to, in one stage.
struct Spot {
  Holder holder;
  const StagedEntry* placement = nullptr;
  // On a stage whose device is not known beforehand, there is a further spot for each `smNN` that a line
  // names.
  std::optional<int> sm;
};

// The spots of `name`, in stage order, with the devices that any of these lines name.
std::vector<Spot> spots_of(const TestIndex& index, const std::string& name,
                           const std::vector<const Waiver*>& lines);
bool covers(const Catalog& catalog, const Waiver& waiver, const Spot& spot);
// The spots that are in the line's scope.
std::vector<Spot> spots_of(const TestIndex& index, const Waiver& waiver);

// The line that decides there, which may have no marker. `ignored` counts as absent.
const Waiver* line_at(const TestIndex& index, const Waivers& waivers, const Spot& spot,
                      const Waiver* ignored = nullptr);
// As a run would have it, so with the markers in the lists.
std::optional<AppliedWaiver> waiver_at(const TestIndex& index, const Waivers& waivers, const Spot& spot);

// "H100-X-1", or "AnyGPU-X on sm90"; each once.
std::vector<std::string> spot_names(const Catalog& catalog, const std::vector<Spot>& spots);
std::vector<std::string> stage_names(const Catalog& catalog, const std::vector<Spot>& spots);

}  // namespace proctor
