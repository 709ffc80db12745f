#include "record/record.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/overloaded.hpp"

namespace proctor {
namespace {

// Parameter ids may differ between processes. If `later` has exactly as many new ids in a function as it
// lacks of those in `first`, they are the same cases. Returns the first id for each such new one.
std::unordered_map<std::string_view, std::string_view> first_case_ids(const Attempt& first,
                                                                      const Attempt& later) {
  const auto only_in = [](const Attempt& one, const Attempt& other) {
    std::unordered_set<std::string_view> others;
    for (const CaseResult& result : other.cases) {
      others.insert(result.id);
    }
    std::map<std::string_view, std::vector<std::string_view>> by_function;
    for (const CaseResult& result : one.cases) {
      if (const std::string_view id = result.id; !others.contains(id)) {
        by_function[id.substr(0, id.find('[', id.find("::")))].push_back(id);
      }
    }
    return by_function;
  };
  std::unordered_map<std::string_view, std::string_view> ids;
  auto gone = only_in(first, later);
  for (const auto& [function, added] : only_in(later, first)) {
    for (size_t i = 0; gone[function].size() == added.size() && i < added.size(); ++i) {
      ids.emplace(added[i], gone[function][i]);
    }
  }
  return ids;
}

void void_fingerprint(TestResult& result, const std::string& doubt, bool unconfirmed) {
  result.fingerprint.clear();
  result.observed.clear();
  result.doubt = doubt;
  result.unconfirmed = result.unconfirmed || unconfirmed;
}

// The record does not say which processes had torn down when the controller died.
void void_results_before_teardown(std::vector<StageRecord>& stages) {
  const auto awaits_teardown = [](const Attempt& attempt) { return attempt.teardown == Teardown::awaited; };
  for (StageRecord& stage : stages) {
    for (TestRecord& test : stage.tests) {
      if (is_acceptable(test.result.outcome) && std::ranges::any_of(test.attempts, awaits_teardown)) {
        void_fingerprint(test.result, "the run was killed, and its pytest process may not have torn down",
                         true);
      }
    }
  }
}

void move_attempt(int number, std::vector<Attempt>& from, std::vector<Attempt>& to,
                  std::optional<SetAside> cause) {
  if (const auto found = std::ranges::find(from, number, &Attempt::number); found != from.end()) {
    to.emplace_back(std::move(*found)).set_aside = cause;
    from.erase(found);
  }
}

// False if the event names a stage, test or group that the run does not have.
bool is_in_range(const Event& event, const std::vector<StageRecord>& stages) {
  const auto exists = [&](TestRef ref) {
    return ref.stage < stages.size() && ref.test < stages[ref.stage].tests.size();
  };
  return std::visit(
      [&](const auto& happened) {
        if constexpr (requires { happened.test; }) {
          return exists(happened.test);
        } else if constexpr (requires { happened.tests; }) {
          return std::ranges::all_of(happened.tests, exists);
        } else if constexpr (requires { happened.counted; }) {
          return std::ranges::all_of(happened.set_aside, exists, &AttemptRef::test) &&
                 std::ranges::all_of(happened.counted, exists, &AttemptRef::test);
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
}

}  // namespace

Seconds TestRecord::duration() const {
  Seconds total{};
  for (const Attempt& attempt : attempts) {
    total += attempt.duration;
  }
  return total;
}

std::vector<const Attempt*> TestRecord::every_attempt() const {
  std::vector<const Attempt*> all;
  for (const std::vector<Attempt>* kind : {&attempts, &set_aside}) {
    std::ranges::transform(*kind, std::back_inserter(all), [](const Attempt& one) { return &one; });
  }
  if (!set_aside.empty()) {
    std::ranges::sort(all, {}, &Attempt::number);
  }
  return all;
}

std::vector<Attempt> TestRecord::attempts_at(size_t part) const {
  std::vector<Attempt> found;
  std::ranges::copy_if(attempts, std::back_inserter(found),
                       [&](const Attempt& attempt) { return attempt.part == part; });
  return found;
}

std::vector<Attempt> TestRecord::whole_attempts() const {
  if (parts.empty()) {
    return attempts;
  }
  std::map<size_t, std::vector<const Attempt*>> by_part;
  size_t most = 0;
  for (const Attempt& attempt : attempts) {
    by_part[attempt.part].push_back(&attempt);
    most = std::max(most, by_part[attempt.part].size());
  }
  const auto reused = static_cast<size_t>(
      std::ranges::count_if(rules.rules, [](const PartRule& rule) { return rule.reused_from.has_value(); }));
  const bool all_started =
      by_part.size() - by_part.count(0) - by_part.count(k_closing_part) + reused == parts.size();
  std::vector<Attempt> merged;
  for (size_t round = 0; round < most; ++round) {
    // A part that needed no further attempt keeps the outcome of its last.
    std::vector<const Attempt*> latest;
    latest.reserve(by_part.size());
    for (const auto& [part, own] : by_part) {
      latest.push_back(own[std::min(round, own.size() - 1)]);
    }
    Attempt& whole = merged.emplace_back(*std::ranges::max(latest, BySeverity{}, &Attempt::outcome));
    whole.part = 0;
    whole.duration = {};
    whole.cases.clear();
    for (const auto& [part, own] : by_part) {
      if (round < own.size()) {
        whole.duration += own[round]->duration;
        whole.cases.insert(whole.cases.end(), own[round]->cases.begin(), own[round]->cases.end());
        whole.shared_failure = whole.shared_failure || own[round]->shared_failure;
        whole.ran = whole.ran && own[round]->ran;
        whole.missing = whole.missing && own[round]->missing;
      }
    }
    if (!all_started && is_acceptable(whole.outcome)) {
      whole.outcome = Outcome::cancelled;
    }
  }
  return merged;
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
  std::map<size_t, const Attempt*> first_of_part;
  for (const Attempt& attempt : attempts) {
    if (attempt.cases.empty()) {
      continue;
    }
    const Attempt* first = first_of_part.emplace(attempt.part, &attempt).first->second;
    const auto first_ids = first == &attempt ? std::unordered_map<std::string_view, std::string_view>{}
                                             : first_case_ids(*first, attempt);
    for (const CaseResult& later : attempt.cases) {
      const auto renamed = first_ids.find(later.id);
      const auto [index, is_new] = indices.emplace(
          renamed == first_ids.end() ? std::string_view(later.id) : renamed->second, merged.size());
      if (is_new) {
        merged.push_back(later);
        continue;
      }
      CaseResult& earlier = merged[index->second];
      if (!repeated && is_failure(earlier.outcome) &&
          (later.outcome == Outcome::passed || later.outcome == Outcome::flaky)) {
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
  return attempt == nullptr ? stage.header.gpu : gpu_of(stage, *attempt);
}

std::string RunRecord::gpu_of(const StageRecord& stage, const Attempt& attempt) const {
  const auto& indices = header.gpu_indices;
  const auto found = attempt.gpus.empty() ? indices.end() : std::ranges::find(indices, attempt.gpus.front());
  return found == indices.end() ? stage.header.gpu
                                : header.gpus.at(static_cast<size_t>(found - indices.begin()));
}

bool RunRecord::apply(const Event& event) {
  if (!is_in_range(event, stages)) {
    return false;
  }
  const auto test_of = [&](TestRef ref) -> TestRecord& { return stages[ref.stage].tests[ref.test]; };
  std::visit(Overloaded{
                 [&](const RunStarted& started) {
                   header = started.run;
                   for (const StageHeader& planned : started.stages) {
                     StageRecord& stage = stages.emplace_back(StageRecord{.header = planned});
                     for (std::string& id : std::exchange(stage.header.tests, {})) {
                       const bool repeated = planned.repeats.contains(id);
                       stage.tests.push_back({.id = std::move(id), .has_own_repeats = repeated});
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
                   test.rules = found.rules;
                 },
                 [](const OutputSeen&) {},
                 [&](const AttemptFinished& finished) {
                   TestRecord& test = test_of(finished.test);
                   std::erase_if(test.running,
                                 [&](const auto& open) { return open.number == finished.attempt.number; });
                   if (finished.attempt.set_aside) {
                     test.set_aside.push_back(finished.attempt);
                     return;
                   }
                   const bool is_closing = finished.attempt.part == k_closing_part;
                   test.closed = test.closed || (is_closing && !is_missing(finished.attempt.outcome));
                   if (!is_closing || finished.attempt.outcome != Outcome::passed) {
                     test.attempts.push_back(finished.attempt);
                   }
                 },
                 [&](const TestFinished& finished) {
                   test_of(finished.test).finished = true;
                   test_of(finished.test).running.clear();
                   test_of(finished.test).result = finished.result;
                 },
                 [&](const FingerprintsVoided& voided) {
                   for (const TestRef test : voided.tests) {
                     void_fingerprint(test_of(test).result, voided.doubt, voided.unconfirmed);
                   }
                 },
                 [&](const StageFinished& finished) {
                   StageRecord& stage = stages[finished.stage];
                   stage.finished = true;
                   stage.verdict = finished.verdict;
                   stage.reason = finished.reason;
                   stage.lacks_hardware = finished.lacks_hardware;
                 },
                 [&](const GpusRetired& retired) {
                   retired_gpus.insert(retired_gpus.end(), retired.gpus.begin(), retired.gpus.end());
                   for (const auto& [test, number] : retired.set_aside) {
                     move_attempt(number, test_of(test).attempts, test_of(test).set_aside,
                                  SetAside::retired_gpu);
                   }
                   for (const auto& [test, number] : retired.counted) {
                     move_attempt(number, test_of(test).set_aside, test_of(test).attempts, std::nullopt);
                   }
                 },
                 [&](const Notice& notice) { notices.push_back(notice.text); },
                 [&](const FailuresAnalysed& analysed) {
                   target = analysed.target;
                   error_groups = analysed.groups;
                   for (const FailureAnalysis& failure : analysed.failures) {
                     test_of(failure.test).analysis = std::make_shared<FailureAnalysis>(failure);
                   }
                 },
                 [&](const RunFinished& finished) {
                   end = finished;
                   if (finished.abandoned) {
                     void_results_before_teardown(stages);
                   }
                 },
             },
             event);
  return true;
}

}  // namespace proctor
