#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

// The request names a repository and a pull request.
WebResponse gate_page(const PageContext& context, const PageRequest& request);

}  // namespace proctor
