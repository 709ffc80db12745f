#pragma once

#include <string>
#include <vector>

namespace proctor {

// Runs the agent, a cluster job's relay, a link or a rank, whichever the arguments ask for. Returns its exit
// code.
int run_internal_program(const std::vector<std::string>& arguments);

}  // namespace proctor
