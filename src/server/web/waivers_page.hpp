#pragma once

#include "server/web/branch_waivers.hpp"

namespace proctor {

WebResponse waivers_page(const std::shared_ptr<BranchWaivers>& waivers, const PageContext& context,
                         const PageRequest& request);

}  // namespace proctor
