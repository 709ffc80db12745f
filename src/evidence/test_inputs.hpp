#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "evidence/checkout_view.hpp"
#include "evidence/ctest_ties.hpp"
#include "evidence/fingerprint.hpp"
#include "plan/stage_tests.hpp"
#include "record/ids.hpp"
#include "record/observation.hpp"

namespace proctor {

// The programs that a test would start, at one moment.
struct ProgramTerms {
  Terms terms;
  std::string stamp;  // differs later if one of them has been written, even with the same content
};

// Which answer of a stage's probes is wanted.
enum class ProbeTime {
  last,          // the one that the stage last got; nothing is started
  before_needs,  // a fresh one, although the stages that it needs have not run
  after_needs,
};

// What tests would see of the checkout and the machine. An error is a doubt, and its message gives the
// reason. It has the kind `not_found` if the doubt is a lasting one that deserves no notice, as outside git.
class TestInputs {
 public:
  virtual ~TestInputs() = default;

  // As they were when the run began.
  virtual Result<InputFiles> files(const StageDefinition& stage, const PlannedTest& test) = 0;
  // The inherited variables that count, and the executor's settings.
  virtual Result<Terms> environment(const StageDefinition& stage, const Runner& runner) = 0;
  virtual Result<ProgramTerms> programs(const StageDefinition& stage, const Runner& runner,
                                        const std::string& test) = 0;
  // For a CTest runner. The answer holds until `forget_builds`.
  virtual const CtestTies& ties(const Runner& runner) = 0;
  // Called when a step may have built something.
  virtual void forget_builds() = 0;
  // Returns nothing while a probe is running. The answer is empty if the stage has no probe.
  virtual std::optional<Result<std::string>> probe(const StageDefinition& stage, ProbeTime time) = 0;
  // Like `probe`, for a stage whose tests have ended. `before` is the step that waits for the answer, or null
  // at the end of the run.
  virtual std::optional<Result<std::string>> probe_again(const StageDefinition& stage,
                                                         const StageDefinition* before) = 0;

  // Empty if there is no checkout.
  virtual ObservedCheckout checkout_to_observe() = 0;
  // The checkout as it is now, but with these outputs in place. Call it only if `files` has succeeded.
  virtual std::unique_ptr<CheckoutView> view(const std::vector<ExpectedOutputs>& expected) = 0;

  // Looks for inputs that have changed during the run. Unless `thoroughly` is set, it may put that off, and
  // then returns false.
  virtual bool look_for_changes(bool thoroughly) = 0;
  // Describes a change to the stage's inputs that has been found so far.
  virtual std::optional<std::string> change(const StageDefinition& stage) = 0;

  // These are about what the step made in that run. `check_outputs` says whether they could be put back.
  virtual Result<> keep_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) = 0;
  virtual Result<> check_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) = 0;
  virtual Result<> put_back_outputs(const StageDefinition& step, RunId run,
                                    const std::string& fingerprint) = 0;
};

}  // namespace proctor
