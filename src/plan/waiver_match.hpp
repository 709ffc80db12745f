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

// Where a test runs, as far as waiver scopes care.
struct WaiverTarget {
  const StageDefinition& definition;
  const std::string& stage;
  std::optional<int> sm;  // unknown until an any-GPU stage is granted its device
};

// The granted device's `sm` counts only where the stage's GPU type does not settle it.
WaiverTarget waiver_target(const StageDefinition& definition, const std::string& stage,
                           std::optional<int> granted_sm = std::nullopt);

// The 90 of "sm90".
std::optional<int> scope_sm(const std::string& scope);
bool in_scope(const Waiver& waiver, const WaiverTarget& target);

// The last line in scope that names exactly this test. It may have no marker.
const Waiver* deciding_line(const Waivers& waivers, const std::string& test, const WaiverTarget& target);
std::optional<AppliedWaiver> applied(const Waiver* line);

// The id, the id without its parameters, then each shorter `::` path down to the file.
std::vector<std::string> enclosing_names(const std::string& id);

// By name, the deciding lines that can reach a case inside a pytest entry. A line without a marker maps
// to nothing, and shadows broader ones.
using CaseWaivers = std::map<std::string, std::optional<AppliedWaiver>>;
CaseWaivers case_waivers(const Waivers& waivers, const std::string& entry, const WaiverTarget& target);

// Tries the case's id, then without its parameters, then each shorter `::` path down to the file.
std::optional<AppliedWaiver> waiver_of_case(const CaseWaivers& waivers, const std::string& entry,
                                            const std::string& case_id);

}  // namespace proctor
