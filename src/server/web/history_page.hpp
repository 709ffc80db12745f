#pragma once

#include "server/web/page_context.hpp"

namespace proctor {

WebResponse history_page(const PageContext& context, const PageRequest& request);

}  // namespace proctor
