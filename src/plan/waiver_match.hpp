#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"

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
};

// `granted_sm` is the architecture of the GPU that the test got. It is used only if the stage's GPU type does
// not determine the architecture.
WaiverTarget waiver_target(const StageDefinition& definition, const std::string& stage,
                           std::optional<int> granted_sm = std::nullopt);

// Returns "sm90" for 90.
std::string architecture_scope(int sm);
// Returns 90 for "sm90", and nothing for a scope that is not an architecture.
std::optional<int> scope_sm(const std::string& scope);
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
