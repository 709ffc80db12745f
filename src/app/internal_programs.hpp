#pragma once

#include <optional>
#include <string>
#include <vector>

namespace proctor {

// The proctor binary also serves as the agent, as a cluster job's relay and as a rank. If the arguments ask
// for one of these, this runs it and returns its exit code.
std::optional<int> run_internal_program(const std::vector<std::string>& arguments);

}  // namespace proctor
