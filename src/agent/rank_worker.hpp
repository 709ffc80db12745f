#pragma once

#include <string>

#include "base/result.hpp"

namespace proctor {

// The hidden first argument of the program that a launcher starts for each rank; the test's folder follows.
inline constexpr const char* k_rank_argument = "__rank";

// In that folder: the job that every rank runs, and for each rank a file of what it reports.
std::string rank_job_path(const std::string& folder);
std::string rank_report_path(const std::string& folder, int rank);

// Runs the job under an agent on this node, so that each rank is judged, timed and cleaned up as a whole
// test is. False when it did not pass, which makes the launcher end the other ranks.
Result<bool> serve_as_rank(const std::string& folder);

}  // namespace proctor
