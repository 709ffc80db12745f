#include "report/failures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "record/rules.hpp"

namespace proctor {

std::string repeat_tally(const TestRecord& test) {
  const std::vector<Attempt> attempts = test.whole_attempts();
  return fmt::format("{} of {} passed", std::ranges::count(attempts, Outcome::passed, &Attempt::outcome),
                     count_results(attempts));
}

std::vector<std::vector<const Attempt*>> failures_by_error(const TestRecord& test) {
  std::vector<std::vector<const Attempt*>> groups;
  ErrorGrouping grouping;
  for (const Attempt& attempt : test.attempts) {
    if (is_failure(attempt.outcome)) {
      const size_t index = grouping.group_of(describe_failure(attempt));
      groups.resize(grouping.size());
      groups[index].push_back(&attempt);
    }
  }
  std::ranges::stable_sort(groups, std::greater<>(), [](const auto& group) { return group.size(); });
  return groups;
}

std::vector<std::string> repeat_arguments(const RunRecord& run, const StageRecord& stage,
                                          const TestRecord& test) {
  std::vector<std::string> words{"run"};
  if (!stage.header.group.empty()) {
    words.insert(words.end(), {"--stage-list", stage.header.group});
  }
  if (!stage.header.step) {
    words.insert(words.end(), {"--test", test.id});
  }
  words.insert(words.end(), run.header.repeat_flags.begin(), run.header.repeat_flags.end());
  return words;
}

bool has_inner_cases(const TestRecord& test, const std::vector<CaseResult>& cases) {
  return cases.size() > 1 || (cases.size() == 1 && cases.front().id != test.id);
}

}  // namespace proctor
