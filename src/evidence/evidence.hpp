#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/events.hpp"
#include "record/observation.hpp"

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

  // Empty unless the test's processes are to be observed. They then run nothing but this entry, and of a
  // pytest entry that is split, nothing but one file. The answer must not change during a run.
  virtual ObservedCheckout checkout_to_observe(TestRef /*test*/) { return {}; }
  // Called once for each worker of such a test, before the `attempt_ended` of its last attempt, and so before
  // `test_ended`. `part` is as in Attempt, so a worker that has only listed the entry's parts gives 0.
  virtual void observed(TestRef /*test*/, size_t /*part*/, const ObservedAccess& /*observation*/) {}

  // Called when a worker has listed the parts of a pytest entry. For each part, it gives the run whose pass
  // the part takes in place of running. It may be empty if there is none.
  virtual std::vector<std::optional<RunId>> reused_parts(
      TestRef /*test*/, const std::vector<std::vector<std::string>>& /*parts*/) {
    return {};
  }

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
