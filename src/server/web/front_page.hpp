#pragma once

#include "server/watch/commit_log.hpp"
#include "server/web/page_context.hpp"

namespace proctor {

// Shows the watched branches, the queue and the recent runs. Threads may share one object.
class FrontPage {
 public:
  WebResponse answer(const PageContext& context, const PageRequest& request);

 private:
  CommitLog m_log;
};

}  // namespace proctor
