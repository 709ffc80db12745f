#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "plan/device_scopes.hpp"

namespace proctor {

struct AppliedWaiver {
  Marker marker = Marker::skip;
  std::string reason;
  Location where;

  bool operator==(const AppliedWaiver&) const = default;
};

inline bool is_skip(const std::optional<AppliedWaiver>& waiver) {
  return waiver && waiver->marker == Marker::skip;
}

// What waiver scopes need to know about where a test runs.
struct WaiverTarget {
  const StageDefinition& definition;
  const std::string& stage;
  std::optional<int> sm;  // absent until a stage that takes any GPU gets its device
  // The `model_scopes` of the granted device, if the stage leaves the GPU type open.
  std::vector<std::string> models;
};

WaiverTarget waiver_target(const StageDefinition& definition, const std::string& stage);
// The granted GPU supplies only what the stage's own GPU type does not determine.
WaiverTarget waiver_target(const StageDefinition& definition, const std::string& stage, const Gpu& granted,
                           const GpuTypes& types);

// Returns the scopes of these lines whose effect in the stage depends on the granted device. They are in the
// order of their last lines.
std::vector<DeviceScope> device_scopes(const std::vector<const Waiver*>& lines, const StageDefinition& stage,
                                       const GpuTypes& types);

bool in_scope(const Waiver& waiver, const WaiverTarget& target);

// Returns the last line in scope that names exactly this test, or null. The line may have no marker. The line
// `ignored` is treated as absent.
const Waiver* deciding_line(const Waivers& waivers, const std::string& test, const WaiverTarget& target,
                            const Waiver* ignored = nullptr);
std::optional<AppliedWaiver> applied(const Waiver* line);

// Returns the id, the id without its parameters, and then each shorter `::` path down to the file.
std::vector<std::string> enclosing_names(const std::string& id);

// The waivers that can apply to the cases of a pytest entry, by the test that they name. A line without a
// marker has an empty value, and cancels waivers of broader names.
using CaseWaivers = std::map<std::string, std::optional<AppliedWaiver>>;
CaseWaivers case_waivers(const Waivers& waivers, const std::string& entry, const WaiverTarget& target);

// Returns the waiver of the most specific of the case's `enclosing_names`.
std::optional<AppliedWaiver> waiver_of_case(const CaseWaivers& waivers, const std::string& entry,
                                            const std::string& case_id);

}  // namespace proctor
