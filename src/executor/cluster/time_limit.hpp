#pragma once

#include <vector>

#include "plan/stage_tests.hpp"

namespace proctor {

// The time that a job allows for a test: twice its estimate, or its timeout if it has no estimate.
Seconds allowance(const PlannedTest& test);

// The time limit to ask for. A short limit lets the batch system backfill the job. The limit covers each
// test's allowance, and one test that hangs until its own timeout, so that a hang is blamed on the test and
// not the job.
Seconds job_time_limit(const std::vector<const PlannedTest*>& tests, Seconds preflight);

}  // namespace proctor
