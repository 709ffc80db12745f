#pragma once

#include <optional>
#include <string>
#include <vector>

namespace proctor {

// The binary is also the agent, the cluster job and the rank. Returns the exit code if the arguments ask for
// one.
std::optional<int> run_internal_program(const std::vector<std::string>& arguments);

}  // namespace proctor
