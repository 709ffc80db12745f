#pragma once

#include "app/run_session.hpp"

namespace proctor {

// Carries out the plan on this machine and stores it. Fails only if nothing was started.
Result<FinishedRun> run_locally(const Project& project, const Planning& planning, const RunSetup& setup);

}  // namespace proctor
