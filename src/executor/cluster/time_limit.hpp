#pragma once

#include <vector>

#include "plan/stage_tests.hpp"

namespace proctor {

// What to allow a test within a job: twice its estimate, or without one its timeout.
Seconds allowance(const PlannedTest& test);

// A short limit lets Slurm backfill the job. It covers the allowances, and one test that hangs until its
// own timeout, so that a hang is reported as the test's and not as the job's.
Seconds job_time_limit(const std::vector<const PlannedTest*>& tests, Seconds preflight);

}  // namespace proctor
