#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

// Lists the runs that match the filters in the query, a page at a time.
WebResponse run_list_page(const PageContext& context, const PageRequest& request);

}  // namespace proctor
