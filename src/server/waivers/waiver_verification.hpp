#pragma once

// What the run of a `verify_waivers` schedule does in place of running a plan.

#include <functional>

#include "app/waive/verify.hpp"
#include "server/queue/run_comment.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// What a run's process does for a verification, which may need several runs.
struct VerificationHost {
  // Replaces the run's checkout by a new one.
  std::function<Result<Preparation>(const RunOptions&)> check_out;
  std::function<Result<RunRecord>(const Project&, const Planning&, const RunSetup&)> run;
};

// A project without waivers gives an empty result.
Result<WaiveVerifyResult> verify_branch_waivers(const ServerConfig& config, std::optional<int> repeat,
                                                Date today, const VerificationHost& host);
Conclusion conclude_verification(const WaiveVerifyResult& result);

}  // namespace proctor
