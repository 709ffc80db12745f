#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/date.hpp"
#include "catalog/waivers.hpp"
#include "plan/finding.hpp"

namespace proctor {

struct AuditPolicy {
  Date today;
  std::chrono::days max_age{90};
  std::optional<std::string> bug_pattern;  // in place of `names_a_bug`
};

// A waiver holds through its last day.
bool has_expired(std::string_view expires, Date today);
// A link, a number of four digits or more, or a number as in "#12", "bug 12" and "GPU-12".
bool names_a_bug(std::string_view text);

// Expiry, and a date that cannot be read, are errors; the rest are warnings.
Findings audit_waivers(const Waivers& waivers, const std::map<const Waiver*, Date>& since,
                       const AuditPolicy& policy);

}  // namespace proctor
