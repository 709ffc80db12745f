#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/waiver_evidence.hpp"
#include "app/project.hpp"
#include "app/run_observer.hpp"
#include "app/run_session.hpp"
#include "app/use_case.hpp"
#include "base/clock.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

struct VerifiedWaiver {
  Waiver waiver;
  WaiverVerdict verdict;
  bool removed = false;
};

struct WaiveVerifyResult {
  std::vector<VerifiedWaiver> waivers;
  std::optional<RunId> run;  // empty if no test could run here
  // The run for --junit and the other reports. It is the first, unless something failed only beside its
  // neighbours.
  RunRecord reported_run;
  int repeat = 0;
  size_t removed_lines = 0;  // identical lines count once
  bool removal_failed = false;
  std::vector<RunId> ordinary_runs;  // the runs with neighbours in which something did not pass

  size_t count(TrialVerdict verdict) const;
  // A failure decides the verdict. Without one, an unproven waiver or a failed removal makes it incomplete.
  Verdict overall() const;
};

// How a verification reaches the place where its tests run.
struct TrialRunner {
  std::function<void(const Diagnostics&)> report;
  std::function<Result<RunRecord>(const Planning&, RunSetup)> run;
  // If set, this is called before each further run, and returns the catalog of a new checkout for it.
  std::function<Result<std::unique_ptr<Catalog>>()> check_out_again;
};

// Verifies the waivers of a catalog that has been read. It removes none.
UseCaseResult<WaiveVerifyResult> verify_waivers(const Project& project, std::unique_ptr<Catalog> catalog,
                                                const WaiveVerifyRequest& request, Date today,
                                                const TrialRunner& runner);

// The use case of `waive verify`.
UseCaseResult<WaiveVerifyResult> waive_verify(const Project& project, const WaiveVerifyRequest& request,
                                              const Clock& clock, RunObserver& observer);

}  // namespace proctor
