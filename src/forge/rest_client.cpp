#include "forge/rest_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "forge/payload.hpp"

namespace proctor {
namespace {

constexpr Seconds k_forge_timeout{30};
constexpr int k_most_redirects = 5;

// Returns an empty text if the response is no redirect.
std::string redirect_target(const HttpResponse& response, const std::string& origin) {
  const int status = response.status;
  if (status != 301 && status != 302 && status != 307 && status != 308) {
    return "";
  }
  const std::string location = response.header("location");
  return location.starts_with('/') && !location.starts_with("//") ? origin + location : location;
}

std::string describe_refusal(const HttpResponse& response) {
  return response.status / 100 == 3
             ? "The redirect does not end, or leads to another host; check forge.api_url"
             : abridged(json_field(response.body, "/message"), 200);
}

}  // namespace

RestClient::RestClient(ForgeAccess access, std::string scheme, std::vector<std::string> headers,
                       Seconds write_gap)
    : m_access(std::move(access)),
      m_scheme(std::move(scheme)),
      m_headers(std::move(headers)),
      m_write_gap(write_gap) {
  m_headers.insert(m_headers.end(), {"Content-Type: application/json", "User-Agent: proctor"});
}

// GitHub asks for the same request at the new address, so a POST stays a POST even after a 301.
Result<HttpResponse> RestClient::follow_redirects(const RestRequest& request) const {
  HttpRequest http{request.url, m_headers, request.body, k_forge_timeout, request.method};
  http.headers.insert(http.headers.begin(), fmt::format("Authorization: {} {}", m_scheme, request.token));
  const std::string origin = url_origin(request.url);
  for (int redirects = 0;; ++redirects) {
    auto response = m_access.send(http, m_access.abandon);
    http.url = response ? redirect_target(*response, origin) : "";
    if (http.url.empty() || url_origin(http.url) != origin || redirects == k_most_redirects) {
      return response;
    }
  }
}

ForgeResult<HttpResponse> RestClient::send_now(const RestRequest& request) {
  const Clock& clock = m_access.clock;
  const std::scoped_lock one_at_a_time(m_requests);
  std::unique_lock pause_lock(m_pause_mutex);
  if (const auto refusal = m_pause.refusal(clock.now())) {
    return tl::unexpected(*refusal);
  }
  pause_lock.unlock();
  const auto response = follow_redirects(request);
  const std::string name = request.method + " " + request.url.substr(0, request.url.find('?'));
  if (!response) {
    ++m_failures;
    return tl::unexpected(ForgeError{name + ": " + response.error().message, 0, true});
  }
  const int status = response->status;
  pause_lock.lock();
  const bool paused = (status != 401 || !request.is_renewable) &&
                      m_pause.note(request.kind, *response, clock.now(), clock.wall_time());
  if (status / 100 == 2) {
    return *response;
  }
  ++m_failures;
  const bool is_spam = status == 422 && contains(response->body, "submitted too quickly");
  return tl::unexpected(ForgeError{fmt::format("{}: HTTP {} {}", name, status, describe_refusal(*response)),
                                   status,
                                   paused || is_spam || status >= 500 || status == 401 || status == 408});
}

ForgeResult<HttpResponse> RestClient::send(const RestRequest& request) {
  if (request.kind != RequestKind::write) {
    return send_now(request);
  }
  const std::scoped_lock lock(m_writes);
  Clock& clock = m_access.clock;
  while (clock.now() < m_next_write && !m_access.abandon) {
    clock.sleep(std::min(m_next_write - clock.now(), Seconds(0.1)));
  }
  auto response = send_now(request);
  m_next_write = clock.now() + m_write_gap;
  return response;
}

ForgeHealth RestClient::health() const {
  const std::scoped_lock lock(m_pause_mutex);
  return m_pause.health(m_access.clock.now());
}

}  // namespace proctor
