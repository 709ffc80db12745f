#pragma once

#include <map>
#include <mutex>

#include "report/html/waivers_html.hpp"
#include "server/web/page_context.hpp"

namespace proctor {

// Threads may share one object.
class WaiversPage {
 public:
  WebResponse answer(const PageContext& context, const PageRequest& request);

 private:
  struct CachedWaivers {
    Seconds stale_at{};
    Result<WaiversView> view;
  };

  std::mutex m_mutex;
  std::map<std::string, CachedWaivers> m_waivers;
};

}  // namespace proctor
