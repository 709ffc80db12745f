#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

// Ranks a repository's flaky tests by the GPU time that their failed attempts have cost.
WebResponse flaky_page(const PageContext& context, const PageRequest& request);

}  // namespace proctor
