#include "forge/request_pause.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr Seconds k_default_pause{60};
constexpr Seconds k_longest_pause{3600};
constexpr Seconds k_first_credentials_pause{5};
constexpr Seconds k_longest_credentials_pause{900};

}  // namespace

std::optional<Seconds> rate_limit_pause(const HttpResponse& response, WallTime now, int earlier) {
  if (response.status != 403 && response.status != 429) {
    return std::nullopt;
  }
  std::optional<Seconds> pause;
  const auto reset = parse_number(response.header("x-ratelimit-reset"));
  if (!response.retry_after && reset && response.header("x-ratelimit-remaining") == "0") {
    pause = Seconds(*reset) - Seconds(now.time_since_epoch());
  } else if (response.retry_after || response.status == 429 || contains(lower(response.body), "rate limit")) {
    pause = response.retry_after.value_or(k_default_pause) * std::pow(2, earlier);
  }
  return pause ? std::optional(std::clamp(*pause, Seconds(1), k_longest_pause)) : std::nullopt;
}

bool RequestPause::note(RequestKind kind, const HttpResponse& response, Seconds now, WallTime wall_time) {
  if (response.status / 100 == 2) {
    m_locked_out = false;
    for (Streak* streak : {&m_rate_limits, &m_bad_credentials}) {
      streak->length = streak->kind == kind ? 0 : streak->length;
    }
    return false;
  }
  if (const auto pause = rate_limit_pause(response, wall_time, m_rate_limits.length)) {
    m_rate_limits.extend(kind);
    m_until = now + *pause;
    return true;
  }
  // A locked account gets 403, even with good credentials.
  if (response.status == 401 ||
      (response.status == 403 && (m_locked_out || contains(response.body, "login attempts")))) {
    m_until = now + std::min(k_first_credentials_pause * std::pow(3, m_bad_credentials.length),
                             k_longest_credentials_pause);
    m_bad_credentials.extend(kind);
    m_locked_out = true;
    return true;
  }
  return false;
}

std::optional<ForgeError> RequestPause::refusal(Seconds now) const {
  if (now >= m_until) {
    return std::nullopt;
  }
  return ForgeError{fmt::format("{}; the next request is in {}",
                                m_locked_out ? "the forge refuses the bot's credentials (HTTP 401)"
                                             : "the forge limits the rate of requests",
                                format_duration(m_until - now)),
                    0, true};
}

ForgeHealth RequestPause::health(Seconds now) const {
  const auto paused = refusal(now);
  if (m_locked_out) {
    return {false, paused ? paused->message : "the forge refuses the bot's credentials (HTTP 401)"};
  }
  return {true, paused ? paused->message : ""};
}

}  // namespace proctor
