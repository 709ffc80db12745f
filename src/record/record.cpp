#include "record/record.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/overloaded.hpp"

namespace proctor {

Seconds TestRecord::duration() const {
  Seconds total{};
  for (const Attempt& attempt : attempts) {
    total += attempt.duration;
  }
  return total;
}

std::vector<Attempt> TestRecord::attempts_at(size_t part) const {
  std::vector<Attempt> found;
  std::ranges::copy_if(attempts, std::back_inserter(found),
                       [&](const Attempt& attempt) { return attempt.part == part; });
  return found;
}

const Attempt* TestRecord::representative_attempt() const {
  const auto failure = std::find_if(attempts.rbegin(), attempts.rend(),
                                    [](const Attempt& attempt) { return is_failure(attempt.outcome); });
  if (failure != attempts.rend()) {
    return &*failure;
  }
  return attempts.empty() ? nullptr : &attempts.back();
}

std::vector<CaseResult> TestRecord::cases(bool repeated) const {
  std::vector<CaseResult> merged;
  std::unordered_map<std::string_view, size_t> indices;
  for (const Attempt& attempt : attempts) {
    for (const CaseResult& later : attempt.cases) {
      const auto [index, is_new] = indices.emplace(later.id, merged.size());
      if (is_new) {
        merged.push_back(later);
        continue;
      }
      CaseResult& earlier = merged[index->second];
      if (!repeated && is_failure(earlier.outcome) && later.outcome == Outcome::passed) {
        earlier.outcome = Outcome::flaky;
      } else if (severity(later.outcome) >= severity(earlier.outcome) ||
                 (!repeated && is_missing(earlier.outcome))) {
        earlier = later;
      }
    }
  }
  return merged;
}

Tally StageRecord::tally() const {
  Tally counts;
  for (const TestRecord& test : tests) {
    ++counts[test.result.outcome];
  }
  return counts;
}

Tally RunRecord::tally() const {
  Tally counts;
  for (const StageRecord& stage : stages) {
    for (const auto& [outcome, count] : stage.tally()) {
      counts[outcome] += count;
    }
  }
  return counts;
}

std::string RunRecord::gpu_of(const StageRecord& stage, const TestRecord& test) const {
  const Attempt* attempt = test.representative_attempt();
  const auto& indices = header.gpu_indices;
  const auto found = attempt == nullptr || attempt->gpus.empty()
                         ? indices.end()
                         : std::ranges::find(indices, attempt->gpus.front());
  return found == indices.end() ? stage.header.gpu
                                : header.gpus.at(static_cast<size_t>(found - indices.begin()));
}

bool RunRecord::apply(const Event& event) {
  const auto exists = [&](TestRef ref) {
    return ref.stage < stages.size() && ref.test < stages[ref.stage].tests.size();
  };
  const bool in_range = std::visit(
      [&](const auto& happened) {
        if constexpr (requires { happened.test; }) {
          return exists(happened.test);
        } else if constexpr (requires { happened.failures; }) {
          return std::ranges::all_of(happened.failures,
                                     [&](const FailureAnalysis& failure) {
                                       return exists(failure.test) &&
                                              (!failure.group || *failure.group < happened.groups.size());
                                     }) &&
                 std::ranges::all_of(happened.groups, [&](const ErrorGroup& group) {
                   return !group.tests.empty() && std::ranges::all_of(group.tests, exists);
                 });
        } else if constexpr (requires { happened.stage; }) {
          return happened.stage < stages.size();
        } else {
          return true;
        }
      },
      event);
  if (!in_range) {
    return false;
  }
  const auto test_of = [&](TestRef ref) -> TestRecord& { return stages[ref.stage].tests[ref.test]; };
  std::visit(Overloaded{
                 [&](const RunStarted& started) {
                   header = started.run;
                   for (const StageHeader& planned : started.stages) {
                     StageRecord& stage = stages.emplace_back(StageRecord{.header = planned});
                     for (std::string& id : std::exchange(stage.header.tests, {})) {
                       stage.tests.push_back({.id = std::move(id)});
                     }
                   }
                 },
                 [&](const AttemptStarted& started) {
                   stages[started.test.stage].verdict = Verdict::running;
                   test_of(started.test).running.push_back(started);
                 },
                 [&](const CasesFound& found) {
                   TestRecord& test = test_of(found.test);
                   std::erase_if(test.running, [&](const auto& open) { return open.number == found.number; });
                   test.parts = found.parts;
                 },
                 [](const OutputSeen&) {},
                 [&](const AttemptFinished& finished) {
                   TestRecord& test = test_of(finished.test);
                   std::erase_if(test.running,
                                 [&](const auto& open) { return open.number == finished.attempt.number; });
                   test.attempts.push_back(finished.attempt);
                 },
                 [&](const TestFinished& finished) {
                   test_of(finished.test).finished = true;
                   test_of(finished.test).running.clear();
                   test_of(finished.test).result = finished.result;
                 },
                 [&](const StageFinished& finished) {
                   StageRecord& stage = stages[finished.stage];
                   stage.finished = true;
                   stage.verdict = finished.verdict;
                   stage.reason = finished.reason;
                   stage.lacks_hardware = finished.lacks_hardware;
                 },
                 [&](const Notice& notice) { notices.push_back(notice.text); },
                 [&](const FailuresAnalysed& analysed) {
                   target = analysed.target;
                   error_groups = analysed.groups;
                   for (const FailureAnalysis& failure : analysed.failures) {
                     test_of(failure.test).analysis = std::make_shared<FailureAnalysis>(failure);
                   }
                 },
                 [&](const RunFinished& finished) { end = finished; },
             },
             event);
  return true;
}

}  // namespace proctor
