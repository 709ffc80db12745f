// Functions that create a communicator and run a scenario on it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "comm/communicator.hpp"

namespace kernels::testing {

// A scenario returns a description of the wrong results, or an empty string. It may run on any thread, so it
// must not use Catch2 assertions. It must continue after a wrong result, because the other ranks would
// otherwise wait for it.
using Scenario = std::function<std::string(Communicator&)>;

// Runs the scenario on all visible GPUs. In emulation, runs it once for each number of devices from 2 to 8.
std::string in_one_process(const Scenario& scenario);
// Runs the scenario as the rank that the launcher gave this process. In emulation, threads take the
// place of processes, and it runs with 2, 3 and 8 ranks.
std::string as_one_process_per_rank(const Scenario& scenario);

// Returns PROCTOR_WATCHDOG_S, or two minutes if it is not set.
Seconds watchdog_limit();

// A path in a temporary folder that is removed with this object.
class ScratchPath {
 public:
  ScratchPath();
  ~ScratchPath();
  ScratchPath(const ScratchPath&) = delete;
  ScratchPath& operator=(const ScratchPath&) = delete;

  std::string path() const { return m_folder + "/rendezvous"; }

 private:
  std::string m_folder;
};

// Runs `body` on one thread for each rank, with device `rank` current. Returns each thread's result, or the
// message of the exception that it threw.
std::vector<std::string> on_rank_threads(int ranks, const std::function<std::string(const Placement&)>& body);

}  // namespace kernels::testing
