#include "report/failures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "plan/inner_test.hpp"
#include "plan/pytest_entry.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

// Repeating a whole entry could take long, so its failed cases are named, if they are few. If a test has many
// failed parameters, or ids that differ between processes, its family is named. If
// there are many families, their files are.
std::set<std::string> names_to_repeat(const RunRecord& run, const TestRecord& test) {
  constexpr size_t k_most_named = 5;
  constexpr size_t k_most_files = 20;
  std::set<std::string> cases;
  std::set<std::string> families;
  std::set<std::string> files;  // a test of CTest or of a binary stands for itself
  for (const CaseResult& result : test.cases(run.is_repeated(test))) {
    if (!is_failure(result.outcome)) {
      continue;
    }
    if (result.id == test.id) {
      return {test.id};
    }
    const bool is_python = target_path(result.id).ends_with(".py");
    const std::string family =
        is_python ? result.id.substr(0, result.id.find('[', result.id.find("::"))) : result.id;
    families.insert(family);
    files.insert(!is_python                                    ? result.id
                 : test.id.starts_with(target_path(result.id)) ? test.id
                                                               : target_path(result.id));
    cases.insert(contains(result.id, " at 0x") ? family : result.id);
  }
  // A failure in shared state, such as a fixture's teardown, may need the other cases to happen again.
  const bool needs_entry =
      cases.empty() ||
      std::ranges::any_of(cases, [&](const std::string& id) { return !runs_by_name(test.id, id); }) ||
      std::ranges::any_of(test.attempts, &Attempt::shared_failure);
  return needs_entry                       ? std::set{test.id}
         : cases.size() <= k_most_named    ? cases
         : families.size() <= k_most_named ? families
         : files.size() <= k_most_files    ? files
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
      // A separate word that starts with a dash would be read as a flag.
      if (name.starts_with('-')) {
        words.push_back("--test=" + name);
      } else {
        words.insert(words.end(), {"--test", name});
      }
    }
  }
  for (const char* flag : {"--any-gpu", "--ignore-waivers"}) {
    if (std::ranges::count(run.header.partial_flags, flag) > 0) {
      words.emplace_back(flag);
    }
  }
  words.insert(words.end(), run.header.repeat_flags.begin(), run.header.repeat_flags.end());
  return words;
}

std::vector<CaseResult> notable_cases(const RunRecord& run, const TestRecord& test) {
  auto cases = test.cases(run.is_repeated(test));
  const bool are_inner = has_inner_cases(test, cases);
  std::erase_if(cases, [&](const CaseResult& one) {
    return !are_inner || !needs_attention(one.outcome) || is_failure(one.outcome) ||
           one.outcome == Outcome::cancelled;
  });
  return cases;
}

bool has_inner_cases(const TestRecord& test, const std::vector<CaseResult>& cases) {
  return cases.size() > 1 || (cases.size() == 1 && cases.front().id != test.id);
}

}  // namespace proctor
