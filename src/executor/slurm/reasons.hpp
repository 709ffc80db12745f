#pragma once

// What Slurm's words mean when it keeps a job pending or refuses it. The codes are those of squeue's manual.

#include <string_view>

#include "executor/cluster/batch_system.hpp"

namespace proctor {

// `reason` is a code, or one of the sentences that squeue prints in a code's place.
PendingCause pending_cause_of(std::string_view reason);

// True for a limit on what all running jobs of one user may hold. A job that waits for it while the user has
// no running job exceeds the limit by itself.
bool is_limit_per_user(std::string_view reason);

enum class Objection {
  time_limit,
  users_jobs,  // the user has as many jobs in the queue as are allowed
  all_jobs,    // so has the account, the QOS or the whole cluster
  too_small,
  other,
};
// `said` is what sbatch printed when it refused a job.
Objection objection_in(std::string_view said);

}  // namespace proctor
