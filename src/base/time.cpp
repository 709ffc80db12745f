#include "base/time.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <ctime>

namespace proctor {
namespace {

std::string format_time(WallTime time, std::tm* (*to_calendar_time)(const std::time_t*, std::tm*),
                        const char* format) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  to_calendar_time(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace

WallTime wall_now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

Seconds steady_now() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  const long long whole = std::llround(seconds);
  if (whole >= 3600) {
    return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
  }
  if (whole >= 60) {
    return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  }
  if (seconds == static_cast<double>(whole)) {
    return fmt::format("{}s", whole);
  }
  return fmt::format("{:.{}f}s", seconds, seconds < 10 ? 2 : 1);
}

std::string format_utc(WallTime time) {
  return format_time(time, gmtime_r, "%Y-%m-%dT%H:%M:%SZ");
}

std::string format_local(WallTime time) {
  return format_time(time, localtime_r, "%Y-%m-%d %H:%M");
}

}  // namespace proctor
