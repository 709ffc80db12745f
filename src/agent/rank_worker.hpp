#pragma once

#include <string>

#include "base/result.hpp"

namespace proctor {

// The hidden first argument of the program that a launcher starts for each rank. The second argument is a
// folder that every node can see.
inline constexpr const char* k_rank_argument = "__rank";

// That folder holds the request that every rank runs, and a file for each rank's report.
std::string rank_request_path(const std::string& folder);
std::string rank_report_path(const std::string& folder, int rank);

// Runs the request under an agent on this node, so that a rank is timed and cleaned up like any other test.
// Returns false if the other ranks should end. The process then exits with an error, on which launchers act.
Result<bool> serve_as_rank(const std::string& folder);

}  // namespace proctor
