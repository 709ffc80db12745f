#pragma once

#include <map>
#include <optional>

#include "server/state/run_digest.hpp"
#include "server/watch/branch_status.hpp"
#include "server/watch/commit_log.hpp"
#include "server/web/page_context.hpp"

namespace proctor {

// Shows whether a branch is green, what fails on it, and the grid of its commits by stages. Threads may not
// share one object.
class BranchPage {
 public:
  WebResponse answer(const PageContext& context, const PageRequest& request);

 private:
  // A run that is older than the digests has only its events. Reading those takes long, so none are read
  // after the `deadline`. A later version of the live page then has them.
  std::optional<RunDigest> digest_of_run(const PageContext& context, const Repository& repository,
                                         const CommitRun& run, Seconds deadline);

  CommitLog m_log;
  std::map<RunId, std::optional<RunDigest>> m_replayed;
};

}  // namespace proctor
