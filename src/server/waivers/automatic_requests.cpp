#include "server/waivers/automatic_requests.hpp"

#include <fmt/core.h>

#include "app/waive/verify.hpp"

namespace proctor {

void request_removal(BotStore& store, const BotRun& run, const WaiveVerifyResult& result) {
  WaiverRequest request{.kind = WaiverRequestKind::remove_verified,
                        .key = fmt::format("remove:{}", run.id),
                        .thread = {run.thread.repository},
                        .branch = run.revision.branch,
                        .requested = run.requested,
                        .run = run.id,
                        .commit = run.revision.commit};
  for (const VerifiedWaiver& verified : result.waivers) {
    if (verified.verdict.outcome == TrialVerdict::passed) {
      PassedWaiver& passed = request.passed.emplace_back(PassedWaiver{verified.waiver.line});
      for (const TrialResult& trial : verified.verdict.results) {
        passed.tallies.push_back(trial.stage + ": " + trial.detail);
      }
    }
  }
  store.waiver_requests().add(request);
}

}  // namespace proctor
