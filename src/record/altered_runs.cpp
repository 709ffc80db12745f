#include "record/altered_runs.hpp"

#include <algorithm>

namespace proctor {
namespace {

bool has_any_flag(const RunHeader& run, std::initializer_list<std::string_view> flags) {
  return std::ranges::find_first_of(run.partial_flags, flags) != run.partial_flags.end();
}

}  // namespace

bool has_altered_cases(const RunHeader& run, const TestRecord& test) {
  const auto has_inner_case = [&](const Attempt& attempt) {
    return std::ranges::any_of(attempt.cases, [&](const CaseResult& one) { return one.id != test.id; });
  };
  return has_any_flag(run, {"--ignore-waivers", "--exclude-test", "-- ARGS"}) &&
         std::ranges::any_of(test.attempts, has_inner_case);
}

bool is_typical(const RunHeader& run, const TestRecord& test) {
  return !has_any_flag(run, {"--any-gpu"}) && !has_altered_cases(run, test);
}

}  // namespace proctor
