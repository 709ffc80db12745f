#pragma once

#include "agent/supervisor.hpp"

namespace proctor {

// Runs a multi-node test: starts its ranks through the job's launcher, and judges them together.
JobDone run_on_ranks(Supervisor& supervisor, const TestJob& job);

}  // namespace proctor
