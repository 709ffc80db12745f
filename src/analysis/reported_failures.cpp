#include "analysis/reported_failures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/error_fingerprint.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

std::set<std::string> models_that_failed(const RunHeader& run, const TestRecord& test,
                                         const GpuTypes& types) {
  // A run's JSON does not number its devices, so there the model is known only if all of them have the same.
  const bool is_numbered = run.gpu_indices.size() == run.gpus.size();
  std::set<std::string> models;
  for (const Attempt& attempt : test.attempts) {
    for (size_t i = 0; is_failure(attempt.outcome) && !attempt.gpus.empty() && i < run.gpus.size(); ++i) {
      if (!is_numbered || std::ranges::count(attempt.gpus, run.gpu_indices[i]) > 0) {
        const GpuType* type = types.of_device(run.gpus[i]);
        models.insert(type != nullptr ? type->name : "");
      }
    }
  }
  return models.empty() || (!is_numbered && models.size() > 1) ? std::set<std::string>{""} : models;
}

std::vector<ReportedFailure> failed_parts(const TestRecord& test, bool repeated) {
  const Attempt* attempt = test.representative_attempt();
  const Attempt shown = attempt != nullptr ? *attempt : Attempt{.reason = test.result.reason};
  const ReportedFailure whole{
      .test = test.id,
      .error = describe_failure(shown) + "\n" + shown.error + (shown.error.empty() ? shown.tail : ""),
      .output = join(shown.key_lines, "\n") + "\n" + shown.tail};
  std::vector<ReportedFailure> parts;
  for (const CaseResult& result : test.cases(repeated)) {
    if (is_failure(result.outcome)) {
      parts.push_back({.test = result.id, .error = result.reason, .output = result.output});
    }
  }
  // What is known of the entry's failure can be put down to a case only if no other failed.
  if (parts.size() == 1) {
    parts.front().error += "\n" + describe_failure(shown) + "\n" + shown.error;
    parts.front().output += "\n" + whole.output;
  }
  return parts.empty() ? std::vector{whole} : parts;
}

bool is_same_error(const std::string& a, std::string_view b) {
  ErrorGrouping grouping;
  const size_t group = grouping.group_of(a);
  return grouping.group_of(b) == group;
}

}  // namespace

std::vector<ReportedFailure> failures_of_run(const RunRecord& run, const GpuTypes& types) {
  std::vector<ReportedFailure> failures;
  for (const StageRecord& stage : run.stages) {
    const StageHeader& header = stage.header;
    for (const TestRecord& test : stage.tests) {
      if (header.step || !is_failure(test.result.outcome)) {
        continue;
      }
      for (const std::string& model : models_that_failed(run.header, test, types)) {
        for (ReportedFailure& failure : failed_parts(test, run.is_repeated(test))) {
          failure.entry = test.id;
          failure.stage = header.name;
          failure.gpu = header.gpu;
          failure.model = model;
          failures.push_back(std::move(failure));
        }
      }
    }
  }
  return failures;
}

std::vector<ReportedFailure> failures_with_error(const std::vector<ReportedFailure>& failures,
                                                 const std::string& text) {
  const std::string wanted = lower(trim(text));
  std::vector<ReportedFailure> found;
  std::ranges::copy_if(failures, std::back_inserter(found), [&](const ReportedFailure& failure) {
    return contains(lower(failure.error), wanted) ||
           std::ranges::any_of(lines(failure.error),
                               [&](std::string_view line) { return is_same_error(text, line); });
  });
  if (found.empty()) {
    std::ranges::copy_if(failures, std::back_inserter(found), [&](const ReportedFailure& failure) {
      return contains(lower(failure.output), wanted);
    });
  }
  return found;
}

std::vector<std::string> distinct_errors(const std::vector<ReportedFailure>& failures) {
  constexpr size_t k_longest_error = 120;
  ErrorGrouping grouping;
  std::vector<std::pair<std::string, size_t>> groups;
  for (const ReportedFailure& failure : failures) {
    const std::string first = failure.error.substr(0, failure.error.find('\n'));
    const size_t group = grouping.group_of(first);
    ++(group < groups.size() ? groups[group] : groups.emplace_back(first, 0)).second;
  }
  std::vector<std::string> errors;
  errors.reserve(groups.size());
  for (const auto& [error, count] : groups) {
    errors.push_back(fmt::format("'{}' ({})", abridged(error, k_longest_error), count));
  }
  return errors;
}

}  // namespace proctor
