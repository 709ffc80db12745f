#include "plan/finding.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace proctor {

std::string_view to_string(Rule rule) {
  constexpr std::array k_names{"invalid-file",      "dead-waiver",
                               "misspelled-waiver", "duplicate-waiver",
                               "shadowed-waiver",   "unknown-scope",
                               "idle-scope",        "upstream-syntax",
                               "bad-date",          "unselected-block",
                               "empty-stage",       "unknown-gpu-type",
                               "repeated-entry",    "unknown-test",
                               "expired",           "old",
                               "no-reason",         "no-bug"};
  static_assert(k_names.size() == static_cast<size_t>(Rule::no_bug) + 1);
  return k_names.at(static_cast<size_t>(rule));
}

void sort_findings(Findings& findings) {
  std::ranges::stable_sort(findings, {},
                           [](const Finding& f) { return std::tie(f.where.file, f.where.line); });
}

size_t count_errors(const Findings& findings) {
  return static_cast<size_t>(std::ranges::count(findings, Severity::error, &Finding::severity));
}

}  // namespace proctor
