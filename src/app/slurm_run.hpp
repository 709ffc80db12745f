#pragma once

#include "app/run_session.hpp"
#include "process/process.hpp"

namespace proctor {

// What would stop a run on Slurm, or have no effect in one.
void check_slurm_run(const Project& project, const Planning& planning, const RunOptions& options,
                     Diagnostics& diagnostics);

// Carries out the plan on Slurm and stores it; with `past`, goes on with that run. Fails only if nothing was
// started.
Result<FinishedRun> run_on_slurm(const Project& project, const Planning& planning, const RunSetup& setup,
                                 const RunRecord* past);

// The plan of a run that is to be resumed, if the project's files still give it.
std::optional<Planning> replan(const Project& project, const RunRecord& past, Diagnostics& diagnostics);

// $SHELL in an allocation like that of the plan's one selected stage.
Result<ExitStatus> run_slurm_shell(const Project& project, const Planning& planning, bool high_priority);

}  // namespace proctor
