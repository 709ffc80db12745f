#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

// Answers with the run's page, or with its JSON if the name ends in .json.
WebResponse run_page(const PageContext& context, const PageRequest& request);

}  // namespace proctor
