#include "forge/rest_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "forge/payload.hpp"

namespace proctor {
namespace {

constexpr Seconds k_forge_timeout{30};
constexpr Seconds k_default_pause{60};
constexpr Seconds k_longest_pause{3600};

}  // namespace

std::optional<Seconds> rate_limit_pause(const HttpResponse& response, WallTime now) {
  if (response.status != 403 && response.status != 429) {
    return std::nullopt;
  }
  std::optional<Seconds> pause = response.retry_after;
  if (const auto reset = parse_number(response.header("x-ratelimit-reset"));
      !pause && reset && response.header("x-ratelimit-remaining") == "0") {
    pause = Seconds(*reset) - Seconds(now.time_since_epoch());
  }
  if (!pause && (response.status == 429 || contains(lower(response.body), "rate limit"))) {
    pause = k_default_pause;
  }
  return pause ? std::optional(std::clamp(*pause, Seconds(1), k_longest_pause)) : std::nullopt;
}

RestClient::RestClient(ForgeAccess access, std::vector<std::string> headers, Seconds write_gap)
    : m_access(std::move(access)), m_headers(std::move(headers)), m_write_gap(write_gap) {
  m_headers.insert(m_headers.end(), {"Content-Type: application/json", "User-Agent: proctor"});
}

ForgeResult<HttpResponse> RestClient::send(const std::string& method, const std::string& url,
                                           const std::string& body) {
  const std::scoped_lock lock(m_requests);
  if (m_access.clock.now() < m_paused_until) {
    return tl::unexpected(ForgeError{"waiting out the forge's rate limit", 429, true});
  }
  const auto response = m_access.send({url, m_headers, body, k_forge_timeout, method}, m_access.abandon);
  if (response && response->status / 100 == 2) {
    return *response;
  }
  ++m_failures;
  const std::string request = method + " " + url.substr(0, url.find('?'));
  if (!response) {
    return tl::unexpected(ForgeError{request + ": " + response.error().message, 0, true});
  }
  const auto pause = rate_limit_pause(*response, m_access.clock.wall_time());
  m_paused_until = m_access.clock.now() + pause.value_or(Seconds(0));
  const int status = response->status;
  return tl::unexpected(ForgeError{
      fmt::format("{}: HTTP {} {}", request, status, abridged(json_field(response->body, "/message"), 200)),
      status, pause || status >= 500 || status == 401 || status == 408});
}

ForgeResult<HttpResponse> RestClient::write(const std::string& method, const std::string& url,
                                            const std::string& body) {
  const std::scoped_lock lock(m_writes);
  Clock& clock = m_access.clock;
  while (clock.now() < m_next_write && !m_access.abandon) {
    clock.sleep(std::min(m_next_write - clock.now(), Seconds(0.1)));
  }
  auto response = send(method, url, body);
  m_next_write = clock.now() + m_write_gap;
  return response;
}

}  // namespace proctor
