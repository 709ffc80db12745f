#include "agent/case_filter.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/test_names.hpp"
#include "plan/waiver_match.hpp"

namespace proctor {
namespace {

bool is_expected_failure(const CaseReport& report, CaseAction action) {
  if (action == CaseAction::expect_failure) {
    return report.outcome == Outcome::failed && report.ending == CaseReport::Ending::ran;
  }
  return action == CaseAction::expect_any_failure && is_failure(report.outcome) &&
         report.ending != CaseReport::Ending::not_started;
}

bool has_unexpected_problem(const AttemptReport& report, const CaseFilter& filter) {
  if (!report.log_error.empty()) {
    return true;
  }
  if (!report.ranks.empty()) {
    return report.launcher_outcome != Outcome::passed ||
           std::ranges::any_of(report.ranks, [&](const RankReport& rank) {
             return !rank.finished || has_unexpected_problem(rank.report, filter);
           });
  }
  if (report.cases.empty()) {
    return went_wrong(report.attempt.outcome);
  }
  return std::ranges::any_of(report.cases, [&](const CaseReport& one) {
    const CaseAction action = filter.action_for(one.id);
    return went_wrong(one.outcome) &&
           (action != CaseAction::expect_failure || !is_expected_failure(one, action));
  });
}

// Moves the ids that --exclude-test names out of `wanted`. A case's exact name is never read as a pattern.
std::vector<std::string> take_excluded(std::vector<std::string>& wanted,
                                       const std::vector<std::string>& collected,
                                       const std::vector<std::string>& names) {
  std::vector<std::string> excluded;
  for (const std::string& name : names) {
    // A part of a split entry does not see the other cases, so a star in pytest's parameters is always
    // literal.
    const bool is_python = contains(name, ".py::");
    const bool is_pattern = contains(is_python ? name.substr(0, name.find('[')) : name, "*") &&
                            std::ranges::count(collected, name) == 0;
    const auto named = std::ranges::stable_partition(wanted, [&](const std::string& id) {
      return is_pattern ? !wildcard_match(name, id) : !is_part_of(id, name);
    });
    std::ranges::move(named, std::back_inserter(excluded));
    wanted.erase(named.begin(), named.end());
  }
  return excluded;
}

}  // namespace

CaseAction CaseFilter::action_for(const std::string& id) const {
  if (const auto found = by_id.find(id); found != by_id.end()) {
    return found->second;
  }
  for (const std::string& name : enclosing_names(id)) {
    if (const auto found = by_name.find(name); found != by_name.end()) {
      return found->second;
    }
  }
  return CaseAction::run;
}

ChosenCases choose_cases(const std::vector<std::string>& collected, std::vector<CaseReport> uncollected,
                         const CaseSelection& selection, const CaseFilter& filter) {
  const std::unordered_set<std::string> only(selection.only.begin(), selection.only.end());
  const auto is_wanted = [&](const std::string& id) { return only.empty() || only.contains(id); };
  // A part of the entry that fails to load counts in every selection, since nobody knows which cases it
  // holds.
  std::erase_if(uncollected, [&](const CaseReport& report) {
    return !is_failure(report.outcome) && !is_wanted(report.id);
  });
  ChosenCases chosen{std::move(uncollected)};

  std::unordered_set<std::string> seen(selection.except.begin(), selection.except.end());
  std::vector<std::string> wanted;
  for (const std::string& id : collected) {
    if (is_wanted(id) && seen.insert(id).second) {
      wanted.push_back(id);
    }
  }
  for (const CaseReport& report : chosen.settled) {
    seen.insert(report.id);
  }
  for (const std::string& id : selection.only) {
    if (seen.insert(id).second) {
      chosen.settled.push_back({.id = id,
                                .ending = CaseReport::Ending::not_collected,
                                .outcome = Outcome::failed,
                                .reason = "no such test: the case is no longer collected",
                                .missing = true});
    }
  }

  auto excluded = take_excluded(wanted, collected, filter.excluded);
  if (wanted.empty() && chosen.settled.empty() && selection.except.empty()) {
    for (std::string& id : excluded) {
      chosen.settled.push_back({.id = std::move(id),
                                .ending = CaseReport::Ending::not_collected,
                                .outcome = Outcome::skipped,
                                .reason = "--exclude-test leaves it out"});
    }
  }

  for (CaseReport& report : chosen.settled) {
    if (is_failure(report.outcome) && filter.action_for(report.id) == CaseAction::leave_out) {
      report.ending = CaseReport::Ending::left_out;
      report.outcome = Outcome::waived;
    }
  }
  for (std::string& id : wanted) {
    if (filter.action_for(id) == CaseAction::leave_out) {
      chosen.settled.push_back({std::move(id), CaseReport::Ending::left_out, Outcome::waived});
    } else {
      chosen.to_run.push_back(std::move(id));
    }
  }
  return chosen;
}

bool failed_only_as_expected(const AttemptReport& report, const CaseFilter& filter) {
  return went_wrong(attempt_without_waivers(report).outcome) && !has_unexpected_problem(report, filter);
}

bool ends_other_ranks(const AttemptReport& report, const CaseFilter& filter) {
  if (report.cases.empty()) {
    return !is_acceptable(report.attempt.outcome);
  }
  return !report.log_error.empty() || std::ranges::any_of(report.cases, [&](const CaseReport& one) {
    return !is_acceptable(one.outcome) && !is_expected_failure(one, filter.action_for(one.id));
  });
}

}  // namespace proctor
