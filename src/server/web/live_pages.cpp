#include "server/web/live_pages.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// pages/live.js sends this header, with the age in milliseconds of the version that it shows.
constexpr const char* k_page_age_header = "proctor-page-age";
constexpr Seconds k_shortest_interval{1};
constexpr double k_rest_factor = 10;
// A page in a hidden tab asks about twice a minute.
constexpr Seconds k_watch_time{60};
constexpr size_t k_most_watched = 1000;
constexpr size_t k_most_kept_bytes = size_t{256} << 20U;

Seconds own_thread_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

LivePages::LivePages(const Clock& clock, ThreadTime thread_time)
    : m_clock(clock), m_thread_time(thread_time ? std::move(thread_time) : own_thread_time) {}

WebResponse LivePages::answer(const WebRequest& request, const Render& render) {
  const auto shown_age_ms = parse_integer(request.header(k_page_age_header));
  if (!shown_age_ms) {
    return render();
  }
  const Address address{request.path, request.query};
  Watched page = claim(address);
  const bool is_fresh = page.is_rendering;
  if (is_fresh) {
    page = render_claimed(address, render);
  }
  const Seconds age = m_clock.now() - page.rendered;
  const bool is_news =
      page.response && (is_fresh || age < Seconds(static_cast<double>(*shown_age_ms) / 1000)) &&
      (page.response->status != 200 || page.response->headers.at("ETag") != request.header("if-none-match"));
  WebResponse response = is_news ? *page.response : WebResponse{304};
  if (is_news) {
    response.headers["Age"] = std::to_string(std::llround(std::floor(age.count())));
  }
  // An open connection would hold one of the server's threads until the next request.
  response.headers["Connection"] = "close";
  return response;
}

LivePages::Watched LivePages::claim(const Address& address) {
  const std::scoped_lock lock(m_mutex);
  const Seconds now = m_clock.now();
  size_t bytes = 0;
  std::erase_if(m_pages, [&](const auto& entry) {
    const Watched& page = entry.second;
    bytes += page.response ? page.response->body.size() : 0;
    return !page.is_rendering && now - page.asked > k_watch_time;
  });
  if (!m_pages.contains(address) && (m_pages.size() >= k_most_watched || bytes > k_most_kept_bytes)) {
    return {std::make_shared<WebResponse>(WebResponse{503, "Too many pages are open.\n"}), now};
  }
  Watched& page = m_pages[address];
  page.asked = now;
  const bool is_due = !page.is_rendering && (!page.response || now - page.rendered >= interval(page));
  page.is_rendering = page.is_rendering || is_due;
  Watched seen = page;
  seen.is_rendering = is_due;
  return seen;
}

LivePages::Watched LivePages::render_claimed(const Address& address, const Render& render) {
  const Seconds started = m_clock.now();
  const Seconds used = m_thread_time();
  const auto keep = [&](WebResponse response) {
    response.headers["ETag"] = '"' + sha256_base64(response.body) + '"';
    const std::scoped_lock lock(m_mutex);
    return m_pages[address] = {std::make_shared<WebResponse>(std::move(response)), started, m_clock.now(),
                               m_thread_time() - used};
  };
  try {
    return keep(render());
  } catch (...) {
    keep({503, "The server cannot do this now; its log says why.\n"});
    throw;
  }
}

// Either bound alone would keep all pages within a tenth of a processor. The first is better for a cheap page
// among costly ones, and the second for a costly page among cheap ones.
Seconds LivePages::interval(const Watched& page) const {
  Seconds total{};
  for (const auto& [address, other] : m_pages) {
    total += other.cost;
  }
  return std::max(k_shortest_interval,
                  k_rest_factor * std::min(page.cost * static_cast<double>(m_pages.size()), total));
}

}  // namespace proctor
