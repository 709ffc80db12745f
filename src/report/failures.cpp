#include "report/failures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "plan/pytest_entry.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

// Repeating a whole pytest suite would take too long, so its failed functions are named, if they are few.
std::set<std::string> names_to_repeat(const RunRecord& run, const TestRecord& test) {
  constexpr size_t k_most_named = 5;
  std::set<std::string> functions;
  if (test.id == k_whole_pytest_suite) {
    for (const CaseResult& result : test.cases(run.header.repeat > 0)) {
      if (is_failure(result.outcome)) {
        functions.insert(result.id.substr(0, result.id.find('[', result.id.find("::"))));
      }
    }
  }
  const bool are_selectable = std::ranges::all_of(functions, [](const std::string& name) {
    return target_path(name).ends_with(".py") && name.find_first_of("* ") == std::string::npos;
  });
  return !functions.empty() && functions.size() <= k_most_named && are_selectable ? functions
                                                                                  : std::set{test.id};
}

}  // namespace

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
    for (const std::string& name : names_to_repeat(run, test)) {
      words.insert(words.end(), {"--test", name});
    }
  }
  words.insert(words.end(), run.header.repeat_flags.begin(), run.header.repeat_flags.end());
  return words;
}

bool has_inner_cases(const TestRecord& test, const std::vector<CaseResult>& cases) {
  return cases.size() > 1 || (cases.size() == 1 && cases.front().id != test.id);
}

}  // namespace proctor
