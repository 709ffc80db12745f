#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/date.hpp"
#include "catalog/waivers.hpp"
#include "waivers/finding.hpp"

namespace proctor {

struct AuditPolicy {
  Date today;
  std::chrono::days max_age{90};
  std::optional<std::string> bug_pattern;  // if given, it is used in place of `names_a_bug`
};

// A waiver is still valid on the day of its expiry date.
bool has_expired(std::string_view expires, Date today);
// True if the text holds a link, a number of four or more digits, or a reference such as "#12", "bug 12" or
// "GPU-12".
bool names_a_bug(std::string_view text);

// An expired waiver and an unreadable date are errors. All other findings are warnings. `since` gives the
// date on which each waiver was added.
Findings audit_waivers(const Waivers& waivers, const std::map<const Waiver*, Date>& since,
                       const AuditPolicy& policy);

}  // namespace proctor
