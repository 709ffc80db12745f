#include "support/records.hpp"

#include "record/rules.hpp"

namespace proctor::testing {

Attempt pass_attempt() {
  return {.outcome = Outcome::passed, .duration = Seconds(1)};
}

Attempt fail_attempt(const std::string& error, double seconds) {
  return {.outcome = Outcome::failed, .reason = "exit 1", .error = error, .duration = Seconds(seconds)};
}

RunRecord played_run(RunHeader header, const std::vector<PlayedTest>& tests, StageHeader stage) {
  for (const PlayedTest& test : tests) {
    stage.tests.push_back(test.id);
  }
  RunRecord run;
  run.apply(RunStarted{std::move(header), {std::move(stage)}});
  Seconds end{};
  for (size_t index = 0; index < tests.size(); ++index) {
    int number = 0;
    for (Attempt attempt : tests[index].attempts) {
      attempt.number = ++number;
      end = std::max(end, attempt.started + attempt.duration);
      run.apply(AttemptFinished{{0, index}, std::move(attempt)});
    }
    run.apply(
        TestFinished{{0, index}, judge_attempts(tests[index].attempts, run.header.repeat, std::nullopt)});
  }
  run.apply(judge_stage(run, 0, "", false));
  run.apply(RunFinished{judge_run(run, false), end});
  return run;
}

}  // namespace proctor::testing
