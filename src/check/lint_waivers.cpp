#include <fmt/core.h>

#include <algorithm>

#include "base/date.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/waiver_text.hpp"
#include "check/lint.hpp"
#include "plan/waiver_match.hpp"
#include "waivers/coverage.hpp"
#include "waivers/diff.hpp"
#include "waivers/lifting.hpp"
#include "waivers/scopes.hpp"
#include "waivers/spelling.hpp"

namespace proctor {
namespace {

std::string marker_and_reason(const Waiver& waiver) {
  const std::string marker(waiver.marker ? to_string(*waiver.marker) : "no marker");
  return waiver.reason.empty() ? marker : fmt::format("{} ({})", marker, waiver.reason);
}

class WaiverLinter {
 public:
  explicit WaiverLinter(const TestIndex& index)
      : m_index(index), m_catalog(index.catalog()), m_waivers(m_catalog.waivers), m_scopes(m_catalog) {}

  Findings lint() && {
    for (const Waiver& waiver : m_waivers.all()) {
      if (check_spelling(waiver)) {
        continue;
      }
      const bool repeated = check_repeats(waiver);
      const bool dead = check_name(waiver);
      check_scope(waiver, dead);
      if (!dead && !repeated) {
        check_effect(waiver);
      }
      if (const auto problem = upstream_problem(waiver)) {
        warn(Rule::upstream_syntax, waiver, problem->message);
      }
      if (!waiver.expires.empty() && !parse_date(waiver.expires)) {
        warn(Rule::bad_date, waiver,
             fmt::format("'expires={}' is not a date; write YYYY-MM-DD", waiver.expires));
      }
    }
    return std::move(m_findings);
  }

 private:
  void warn(Rule rule, const Waiver& waiver, std::string message) {
    m_findings.push_back({rule, Severity::warning, waiver.where, std::move(message)});
  }
  void reject(Rule rule, const Waiver& waiver, std::string message, std::optional<LineFix> fix = {}) {
    m_findings.push_back({rule, Severity::error, waiver.where, std::move(message), std::move(fix)});
  }

  // This function and the next two return true if they reported the line.
  bool check_spelling(const Waiver& waiver) {
    const auto found = find_misspelling(m_index, waiver);
    if (!found) {
      return false;
    }
    const auto& meant = found->meant;
    const bool fix_is_certain = meant && meant->marker && !m_index.entry_matches(meant->test).empty();
    reject(Rule::misspelled_waiver, waiver,
           fmt::format("this line matches nothing: {}{}", join(found->causes, ", and "),
                       meant ? fmt::format("; write '{}'", meant->line) : ""),
           fix_is_certain ? std::optional(LineFix{meant->line}) : std::nullopt);
    return true;
  }

  // Of two duplicate lines, the later gets an error and the earlier a warning, so that the user sees both.
  bool check_repeats(const Waiver& waiver) {
    const auto lines = m_waivers.naming(waiver.test);
    const auto own = std::ranges::find(lines, &waiver);
    const auto same_scope = [&](const Waiver* line) { return line->scope == waiver.scope; };
    const auto earlier = std::find_if(std::make_reverse_iterator(own), lines.rend(), same_scope);
    const auto later = std::find_if(std::next(own), lines.end(), same_scope);
    if (earlier != lines.rend()) {
      // If a line with another marker stands between the two, the repeat has an effect and must not be
      // deleted.
      const bool redundant =
          equal_but_for_spacing(**earlier, waiver) &&
          std::all_of(earlier.base(), own, [&](const Waiver* line) { return line->marker == waiver.marker; });
      reject(Rule::duplicate_waiver, waiver,
             fmt::format("'{}' is waived twice: {} here, and {} on line {}; keep one line", waiver.name(),
                         marker_and_reason(waiver), marker_and_reason(**earlier), (*earlier)->where.line),
             redundant ? std::optional(LineFix{.only = waiver.line}) : std::nullopt);
    } else if (later != lines.end()) {
      warn(Rule::duplicate_waiver, waiver,
           fmt::format("line {} names this test again and wins over this line", (*later)->where.line));
    }
    return earlier != lines.rend() || later != lines.end();
  }

  bool check_name(const Waiver& waiver) {
    // A thorough search reads every entry, so only the first dead lines get one.
    constexpr size_t k_thorough_searches = 20;
    if (!m_index.entry_matches(waiver.test).empty()) {
      return false;
    }
    const std::string hint = did_you_mean(m_index.near(waiver.test, ++m_dead_count <= k_thorough_searches));
    reject(Rule::dead_waiver, waiver,
           fmt::format("no list has '{}'{}{}", waiver.test,
                       contains(waiver.test, "*") ? ", and a waiver takes no wildcard" : "",
                       hint.empty() ? "; remove the line, or correct the name" : hint));
    return true;
  }

  void check_scope(const Waiver& waiver, bool dead) {
    if (waiver.scope.empty() || m_catalog.stages.empty()) {
      return;
    }
    // A model that no stage names can still apply on a stage for any GPU.
    if (!m_scopes.contains(waiver.scope) && occurrences_of(m_index, waiver).empty()) {
      // A list without a stage, such as a QA list, runs on whichever machine it is started on.
      if (is_machine_scope(waiver.scope, m_catalog.config.project.gpu_types) &&
          is_in_list_without_stage(m_index, waiver.test)) {
        return;
      }
      const auto [known, is_new] = m_unknown_scopes.try_emplace(waiver.scope);
      known->second = is_new ? m_scopes.explain_unknown(waiver.scope) : known->second;
      warn(Rule::unknown_scope, waiver, known->second);
      return;
    }
    if (!dead && occurrences_of(m_index, waiver).empty() && !is_in_list_without_stage(m_index, waiver.test)) {
      const auto stages = stage_names(m_catalog, occurrences_of(m_index, waiver.test, {}));
      warn(Rule::idle_scope, waiver,
           fmt::format("no stage in the scope '{}' runs this test{}", waiver.scope,
                       stages.empty() ? "" : "; it runs in " + join_some(stages, 4)));
    }
  }

  // Returns another line that makes this one redundant wherever it applies, or null.
  const Waiver* shadow_of(const Waiver& waiver) const {
    const auto lines = m_waivers.naming(waiver.test);
    const bool all_alike =
        std::ranges::all_of(lines, [&](const Waiver* line) { return line->marker == waiver.marker; });
    for (const Waiver* line : lines) {
      if (line->scope.empty() && line != &waiver && (all_alike || line->where.line > waiver.where.line)) {
        return line;
      }
    }
    const Waiver* shadow = nullptr;
    for (const Occurrence& occurrence : occurrences_of(m_index, waiver)) {
      shadow = line_at(m_index, m_waivers, occurrence, &waiver);
      const bool overridden = line_at(m_index, m_waivers, occurrence) != &waiver;
      if (shadow == nullptr || (waiver.scope.empty() && !shadow->scope.empty()) ||
          !(overridden || (shadow->test != waiver.test && shadow->marker == waiver.marker))) {
        return nullptr;
      }
    }
    return shadow;
  }

  void check_effect(const Waiver& waiver) {
    if (!waiver.marker && !cancels_something(m_waivers, waiver)) {
      reject(Rule::dead_waiver, waiver,
             "this line has no marker, so it waives nothing; add SKIP (reason) after the name");
    } else if (const Waiver* shadow = shadow_of(waiver)) {
      warn(Rule::shadowed_waiver, waiver,
           fmt::format("this line changes nothing, because line {} covers it: {} {}", shadow->where.line,
                       shadow->name(), marker_and_reason(*shadow)));
    }
  }

  const TestIndex& m_index;
  const Catalog& m_catalog;
  const Waivers& m_waivers;
  KnownScopes m_scopes;
  std::map<std::string, std::string> m_unknown_scopes;  // the message for each scope
  size_t m_dead_count = 0;
  Findings m_findings;
};

}  // namespace

Findings lint_waivers(const TestIndex& index) {
  return WaiverLinter(index).lint();
}

}  // namespace proctor
