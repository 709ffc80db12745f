#include "waivers/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/conventions.hpp"
#include "waivers/audit.hpp"
#include "waivers/bug_reference.hpp"
#include "waivers/coverage.hpp"
#include "waivers/lifting.hpp"
#include "waivers/owners.hpp"
#include "waivers/spelling.hpp"

namespace proctor {
namespace {

bool same_run_of_characters(char a, char b) {
  return is_alphanumeric(a) && is_alphanumeric(b) && is_digit(a) == is_digit(b);
}

bool is_decimal_point(std::string_view text, size_t at) {
  return text[at] == '.' && at > 0 && at + 1 < text.size() && is_digit(text[at - 1]) &&
         is_digit(text[at + 1]);
}

}  // namespace

bool mentions(const Waiver& waiver, std::string_view bug) {
  const std::string wanted = lower(trim(bug));
  if (!wanted.empty() && std::ranges::all_of(wanted, is_digit)) {
    return refers_to_bug(waiver.reason, wanted) || refers_to_bug(waiver.note, wanted);
  }
  const std::string text = lower(" " + waiver.reason + " \n" + waiver.note + " ");
  for (size_t at = text.find(wanted); !wanted.empty() && at != std::string::npos;
       at = text.find(wanted, at + 1)) {
    if (!is_decimal_point(text, at - 1) && !is_decimal_point(text, at + wanted.size()) &&
        !same_run_of_characters(text[at - 1], wanted.front()) &&
        !same_run_of_characters(wanted.back(), text[at + wanted.size()])) {
      return true;
    }
  }
  return false;
}

WaiverSearch::WaiverSearch(const TestResolver& resolver, Date today)
    : m_resolver(resolver), m_index(resolver.index()), m_waivers(m_index.catalog().waivers), m_today(today) {
  std::ranges::transform(m_waivers.all(), std::back_inserter(m_tests), &Waiver::test);
}

std::vector<const Waiver*> WaiverSearch::lines_of_test(const std::string& typed) const {
  // An exact name means only its own lines, although it may hold a `*` or have tests within it.
  std::vector<const Waiver*> found = m_waivers.naming(typed);
  if (!found.empty()) {
    return found;
  }
  const auto meant = m_resolver.among(typed, m_tests);
  const std::set<std::string> tests(meant.begin(), meant.end());
  for (const Waiver& waiver : m_waivers.all()) {
    if (typed.starts_with(k_scope_prefix) ? wildcard_match(typed, waiver.name())
                                          : tests.contains(waiver.test)) {
      found.push_back(&waiver);
    }
  }
  return found;
}

bool WaiverSearch::applies_only_on(const std::vector<std::string>& scopes, const Waiver& waiver) const {
  if (waiver.scope.empty()) {
    return false;
  }
  const auto covered = occurrences_of(m_index, waiver);
  return std::ranges::count(scopes, waiver.scope) > 0 ||
         (!covered.empty() && std::ranges::all_of(covered, [&](const Occurrence& occurrence) {
           return lies_in_scopes(m_index.catalog(), scopes, occurrence);
         }));
}

// A misspelled line is not dead, because `check --fix` can bring it back into effect.
bool WaiverSearch::is_dead(const Waiver& waiver) const {
  return (m_index.entry_matches(waiver.test).empty() ||
          (!waiver.marker && !cancels_something(m_waivers, waiver))) &&
         !find_misspelling(m_index, waiver);
}

std::vector<std::string> WaiverSearch::hardware(const WaiverFilter& filter) const {
  std::vector<std::string> scopes;
  for (const std::string& typed : filter.scopes) {
    if (!typed.empty()) {
      std::ranges::move(scopes_of_hardware(m_index.catalog(), typed).value_or(std::vector{typed}),
                        std::back_inserter(scopes));
    }
  }
  return scopes;
}

std::vector<const Waiver*> WaiverSearch::find(const WaiverFilter& filter) const {
  std::set<const Waiver*> of_tests;
  for (const std::string& typed : filter.tests) {
    std::ranges::copy(lines_of_test(typed), std::inserter(of_tests, of_tests.end()));
  }
  const auto scopes = hardware(filter);
  const auto fits = [&](const Waiver& waiver) {
    const auto mentions_bug = [&](const std::string& bug) { return mentions(waiver, bug); };
    return (filter.tests.empty() || of_tests.contains(&waiver)) &&
           (filter.scopes.empty() || any_wildcard_matches(filter.scopes, waiver.scope) ||
            applies_only_on(scopes, waiver)) &&
           (filter.bugs.empty() || std::ranges::any_of(filter.bugs, mentions_bug)) &&
           (!filter.marker || waiver.marker == filter.marker) &&
           (!filter.owner || same_owner(*filter.owner, waiver.owner)) &&
           (!(filter.expired || filter.dead) || (filter.expired && has_expired(waiver.expires, m_today)) ||
            (filter.dead && is_dead(waiver)));
  };
  std::vector<const Waiver*> found;
  for (const Waiver& waiver : m_waivers.all()) {
    if (fits(waiver)) {
      found.push_back(&waiver);
    }
  }
  return found;
}

std::vector<std::string> WaiverSearch::unmatched(const WaiverFilter& filter) const {
  std::vector<std::string> messages;
  for (const std::string& test : filter.tests) {
    if (!lines_of_test(test).empty()) {
      continue;
    }
    // A test without a line of its own may be waived by a broader line, or by a marker in its list.
    std::string indirect;
    for (const Occurrence& occurrence : occurrences_of(m_index, test, {})) {
      if (const auto waiver = waiver_at(m_index, m_waivers, occurrence); waiver && indirect.empty()) {
        indirect = fmt::format(" (it is waived by {})", to_string(waiver->where));
      }
    }
    messages.push_back(fmt::format("no waiver matches '{}'{}{}", test,
                                   did_you_mean(nearest_names(replace_all(test, "*", ""), m_tests)),
                                   indirect));
  }
  for (const std::string& bug : filter.bugs) {
    if (find({.bugs = {bug}}).empty()) {
      messages.push_back(fmt::format(
          "no waiver's reason or comment mentions '{}' as a whole word or as a bug's number", bug));
    }
  }
  return messages;
}

std::string WaiverSearch::explain_nothing(const WaiverFilter& filter) const {
  if (const auto messages = unmatched(filter); !messages.empty()) {
    return messages.front();
  }
  for (const std::string& typed : filter.scopes) {
    if (const auto known = scopes_of_hardware(m_index.catalog(), typed);
        !known && !typed.empty() && find({.scopes = {typed}}).empty()) {
      return "--on: " + known.error().message;
    }
  }
  std::vector<std::string> lines;
  for (const Waiver* line : filter.tests.empty() ? std::vector<const Waiver*>{} : find({filter.tests})) {
    lines.push_back(
        fmt::format("line {} ({})", line->where.line, line->scope.empty() ? "no scope" : line->scope));
  }
  return "no waiver fits all that was asked" +
         (lines.empty() ? "" : "; the test is in " + join_some(lines, 6));
}

}  // namespace proctor
