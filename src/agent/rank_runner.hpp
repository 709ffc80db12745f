#pragma once

#include "agent/supervisor.hpp"

namespace proctor {

// Runs a multi-node test: starts its ranks through the job's launcher, and judges them together.
TestDone run_on_ranks(Supervisor& supervisor, const TestRequest& job);

}  // namespace proctor
