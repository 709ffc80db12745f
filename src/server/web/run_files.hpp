#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

// The request names a run, and then the path from the run's folder of logs down to the file.
WebResponse log_file(const PageContext& context, const PageRequest& request);
WebResponse artifact_file(const PageContext& context, const PageRequest& request);

}  // namespace proctor
