#include "base/date.hpp"

#include <fmt/core.h>

#include <cstring>
#include <ctime>

#include "base/text.hpp"

namespace proctor {

Date date_of(WallTime time) {
  return std::chrono::floor<std::chrono::days>(time);
}

std::optional<Date> parse_date(std::string_view text) {
  if (text.size() != std::string_view("YYYY-MM-DD").size()) {
    return std::nullopt;
  }
  const auto part = [&](size_t start, size_t length) {
    return static_cast<int>(parse_integer(text.substr(start, length)).value_or(0));
  };
  const auto date = std::chrono::year(part(0, 4)) / part(5, 2) / part(8, 2);
  return date.ok() && format_date(date) == text ? std::optional<Date>(date) : std::nullopt;
}

std::optional<WallTime> parse_timestamp(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = ::strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  std::tm zone{};
  rest = rest == nullptr ? rest : ::strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone);
  if (rest == nullptr || *rest != '\0') {
    return std::nullopt;
  }
  return WallTime(std::chrono::seconds(::timegm(&parts) - zone.tm_gmtoff));
}

std::string format_date(Date date) {
  const std::chrono::year_month_day parts(date);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(parts.year()),
                     static_cast<unsigned>(parts.month()), static_cast<unsigned>(parts.day()));
}

}  // namespace proctor
