#pragma once

#include <optional>

#include "record/events.hpp"

namespace proctor {

// Tells the scheduler which tests need not run again, and learns from it what the others have proven.
class Evidence {
 public:
  virtual ~Evidence() = default;

  // Called once the stages that this one needs have passed, and again for as long as it returns false. Until
  // then, the fingerprints of the stage's tests are not known.
  virtual bool prepare(size_t stage) = 0;
  // The result that the test gets in place of running. For a step, this puts its outputs back.
  virtual std::optional<TestResult> result_without_running(TestRef test) = 0;

  // Called before the attempt starts.
  virtual void attempt_starts(TestRef test) = 0;
  // `waiver` is the test's own. The attempts of one worker may share a process.
  virtual void attempt_ended(size_t worker, TestRef test, const Attempt& attempt,
                             const std::optional<AppliedWaiver>& waiver) = 0;
  virtual void worker_ended(size_t worker) = 0;
  // Gives the result its fingerprint, or the reason why it has none. `adopted` is true if an attempt began
  // before the run was resumed.
  virtual void test_ended(TestRef test, TestResult& result, bool adopted) = 0;
  // Called several times a second.
  virtual void tick() {}
};

}  // namespace proctor
