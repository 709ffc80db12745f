#include "agent/frameworks/binary_report.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace proctor {
namespace {

void merge_rank_case(CaseReport& merged, const CaseReport& other) {
  merged.duration = std::max(merged.duration, other.duration);
  merged.properties.insert(other.properties.begin(), other.properties.end());
  if (is_failure(other.outcome)) {
    merged.output = (is_failure(merged.outcome) ? merged.output : "") + other.output;
  }
  if (!is_failure(merged.outcome) && other.outcome != Outcome::skipped) {
    merged.outcome = other.outcome;
    merged.reason = other.reason;
  }
}

}  // namespace

BinaryReport merge_rank_reports(const std::vector<BinaryReport>& ranks) {
  BinaryReport merged{.complete = !ranks.empty()};
  std::map<std::string, size_t> positions;
  std::map<std::string, std::set<const BinaryReport*>> reporters;
  for (const BinaryReport& rank : ranks) {
    merged.complete = merged.complete && rank.complete;
    merged.unfinished = merged.unfinished.empty() ? rank.unfinished : merged.unfinished;
    merged.problem = std::max(merged.problem, rank.problem);
    merged.log_text += rank.log_text;
    for (const CaseReport& one : rank.cases) {
      reporters[one.id].insert(&rank);
      if (const auto [known, is_new] = positions.emplace(one.id, merged.cases.size()); is_new) {
        merged.cases.push_back(one);
      } else {
        merge_rank_case(merged.cases[known->second], one);
      }
    }
  }
  std::erase_if(merged.cases, [&](const CaseReport& one) {
    // Two tests can have one name, so a name that has passed may also be the unfinished one.
    return !is_failure(one.outcome) &&
           (one.id == merged.unfinished || (!merged.complete && reporters[one.id].size() < ranks.size()));
  });
  return merged;
}

std::string unexplained_exit(ExitStatus status) {
  return to_string(status) + ", which no test's result explains";
}

}  // namespace proctor
