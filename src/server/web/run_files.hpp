#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

// The request names a run, and then the path from the run's folder of logs down to the file. A browser
// gets a page of the log, unless it asks for `?raw`. Other clients get the text.
WebResponse log_file(const PageContext& context, const PageRequest& request);
WebResponse artifact_file(const PageContext& context, const PageRequest& request);

}  // namespace proctor
