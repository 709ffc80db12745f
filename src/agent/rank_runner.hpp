#pragma once

#include "agent/supervisor.hpp"

namespace proctor {

// Runs a multi-node test: starts its ranks through the request's launcher, and gathers their reports.
AttemptReport run_on_ranks(Supervisor& supervisor, const TestRequest& request);

}  // namespace proctor
