#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "executor/common/executor_type.hpp"
#include "inputs/checkout.hpp"

namespace proctor {

using ProbeCommands = std::set<std::vector<std::string>>;

// Runs the probes of `inputs` in the background. An answer is a digest of their output, and is empty if there
// is no probe. If one fails or hangs, the answer is an error that says so.
class Probes {
 public:
  virtual ~Probes() = default;

  // Starts the probes on the first call for a stage, and returns nothing until they have ended. Call it only
  // once the stages that this one needs have passed, and their outputs are in place.
  virtual std::optional<Result<std::string>> now(const StageDefinition& stage,
                                                 const ProbeCommands& probes) = 0;
  // Like `now`, but waits for the answer for at most `patience`.
  virtual std::optional<Result<std::string>> await(const StageDefinition& stage, const ProbeCommands& probes,
                                                   Seconds patience) = 0;
  // The answer that the stage last got, in this run or an earlier one. It starts nothing.
  virtual Result<std::string> last(const StageDefinition& stage, const ProbeCommands& probes) const = 0;
};

// Probes that are still running are ended when the object is destroyed.
std::unique_ptr<Probes> make_probes(const CheckoutOptions& options, const Config& config,
                                    const ExecutorType& executor);

}  // namespace proctor
