#pragma once

#include <optional>
#include <string>
#include <vector>

#include "waivers/diff.hpp"

namespace proctor {

// How an edit of the waive file changes one test. Unlike an EffectChange, it does not point into a catalog.
struct TestChange {
  std::string test;
  std::optional<Marker> before;
  std::optional<Marker> after;
  std::vector<std::string> stages;
  // The same stages. If the change depends on the device, a name says so, as in "AnyGPU-X on sm90".
  std::vector<std::string> stages_with_devices;
};

std::vector<TestChange> test_changes(const Catalog& catalog, const WaiverDiff& diff);

}  // namespace proctor
