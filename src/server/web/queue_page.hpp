#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

// Shows the runs that go on or wait, the tests on each cluster, and the GPUs that were retired.
WebResponse queue_page(const PageContext& context, const PageRequest& request);

}  // namespace proctor
