// Ways to put a team together and run a scenario on it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "comm/team.hpp"

namespace kernels::testing {

// Returns what was wrong, or nothing. It may run on any thread, so it makes no Catch2 assertions; and it goes
// on after a wrong result, or the other ranks would be left waiting.
using Scenario = std::function<std::string(Team&)>;

// On all the visible GPUs; emulated, on 2 to 8 devices in turn.
std::string in_one_process(const Scenario& scenario);
// As the rank that Slurm or Open MPI made of this process; emulated, threads play 2, 3 and 8 such processes.
std::string as_one_process_per_rank(const Scenario& scenario);

// PROCTOR_WATCHDOG_S, or two minutes.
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

// Runs `body` on a thread for each rank, with device `rank` current. Gives what each returned, or threw.
std::vector<std::string> on_rank_threads(int ranks, const std::function<std::string(const Placement&)>& body);

}  // namespace kernels::testing
