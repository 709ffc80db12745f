#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/web/http_server.hpp"

namespace proctor {

// Answers the requests with which open pages ask for their next version. All readers of one address share a
// rendering, and no request waits for another's. The costlier the watched pages are, the less often each is
// rendered, so that together they take at most a fifth of one processor. Threads may share one object.
class LivePages {
 public:
  using Render = std::function<WebResponse()>;
  // Returns the processor time that the calling thread has used.
  using ThreadTime = std::function<Seconds()>;

  explicit LivePages(const Clock& clock, ThreadTime thread_time = nullptr);

  // A request that does not come from an open page is always rendered.
  WebResponse answer(const WebRequest& request, const Render& render);

 private:
  struct Watched {
    std::shared_ptr<const WebResponse> response;  // null until the first rendering has ended
    Seconds rendered{};
    Seconds asked{};
    Seconds cost{};
    bool is_rendering = false;
  };
  using Address = std::pair<std::string, std::map<std::string, std::string>>;

  // Returns what is known of the page. If `is_rendering` is set in the result, the caller must render it.
  Watched claim(const Address& address);
  Watched render_claimed(const Address& address, const Render& render);
  Seconds interval(const Watched& page) const;

  const Clock& m_clock;
  ThreadTime m_thread_time;
  std::mutex m_mutex;
  std::map<Address, Watched> m_pages;
};

}  // namespace proctor
