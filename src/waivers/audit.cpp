#include "waivers/audit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {

bool has_expired(std::string_view expires, Date today) {
  const auto last_day = parse_date(expires);
  return last_day && *last_day < today;
}

bool names_a_bug(std::string_view text) {
  constexpr std::array<std::string_view, 6> k_words{"bug", "bugs", "issue", "issues", "ticket", "pr"};
  constexpr size_t k_long_number = 4;
  for (size_t start = 0; start < text.size(); ++start) {
    if (!is_digit(text[start]) || (start > 0 && is_digit(text[start - 1]))) {
      continue;
    }
    const std::string_view before = text.substr(0, start);
    const size_t digits = std::min(text.find_first_not_of("0123456789", start), text.size()) - start;
    const std::string word = lower(before.substr(0, before.find_last_not_of(" :/-_") + 1));
    const bool ticket_id = start > 1 && before.back() == '-' && before[start - 2] != lower(before[start - 2]);
    const bool stands_alone = start == 0 || !is_alphanumeric(before.back());
    if ((stands_alone && digits >= k_long_number && !parse_date(text.substr(start, 10))) || ticket_id ||
        before.ends_with('#') ||
        std::ranges::any_of(k_words, [&](std::string_view end) { return word.ends_with(end); })) {
      return true;
    }
  }
  return contains(text, "://");
}

Findings audit_waivers(const Waivers& waivers, const std::map<const Waiver*, Date>& since,
                       const AuditPolicy& policy) {
  Findings findings;
  for (const Waiver& waiver : waivers.all()) {
    if (!waiver.marker) {
      continue;
    }
    const auto report = [&](Rule rule, Severity severity, const std::string& what) {
      findings.push_back({rule, severity, waiver.where,
                          fmt::format("the waiver of '{}'{} {}", waiver.name(),
                                      waiver.owner.empty() ? "" : " (" + waiver.owner + ")", what)});
    };
    if (has_expired(waiver.expires, policy.today)) {
      report(Rule::expired, Severity::error,
             fmt::format("expired on {}; try 'waive verify', or move the date", waiver.expires));
    } else if (!waiver.expires.empty() && !parse_date(waiver.expires)) {
      report(Rule::bad_date, Severity::error,
             fmt::format("expires on '{}', which is not a date; write YYYY-MM-DD", waiver.expires));
    }
    if (const auto added = since.find(&waiver);
        added != since.end() && policy.today - added->second > policy.max_age) {
      report(Rule::old, Severity::warning,
             fmt::format("is {} days old, from {}", (policy.today - added->second).count(),
                         format_date(added->second)));
    }
    const std::string reason_and_note = waiver.reason + " " + waiver.note;
    if (waiver.reason.empty()) {
      report(Rule::no_reason, Severity::warning, "has no reason; add one in parentheses after the marker");
    } else if (policy.bug_pattern ? !wildcard_match("*" + *policy.bug_pattern + "*", reason_and_note)
                                  : !names_a_bug(reason_and_note)) {
      report(Rule::no_bug, Severity::warning, fmt::format("names no bug in its reason ({})", waiver.reason));
    }
  }
  return findings;
}

}  // namespace proctor
