#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace proctor {

// A day. Days are taken in UTC, so that every machine agrees on the date.
using Date = std::chrono::sys_days;

Date date_of(WallTime time);
// Accepts only YYYY-MM-DD, because other spellings are ambiguous.
std::optional<Date> parse_date(std::string_view text);
std::string format_date(Date date);
// Reads RFC 3339, such as "2026-03-01T13:00:00+01:00". Fractions of a second are dropped.
std::optional<WallTime> parse_timestamp(std::string_view text);

}  // namespace proctor
