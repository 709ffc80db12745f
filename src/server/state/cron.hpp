#pragma once

#include <bitset>
#include <optional>
#include <string_view>

#include "base/date.hpp"
#include "base/result.hpp"

namespace proctor {

// The times that a cron expression names. They are in UTC, where no hour is skipped or repeated.
class Cron {
 public:
  // Reads the five fields of crontab(5). An expression that names no time, such as 30 February, is an error.
  static Result<Cron> parse(std::string_view text);

  // Returns the first time that is later than `time`.
  std::optional<WallTime> next_after(WallTime time) const;

 private:
  using Values = std::bitset<60>;

  bool has_day(Date date) const;

  Values m_minutes;
  Values m_hours;
  Values m_days;
  Values m_months;
  Values m_weekdays;          // Sunday is 0
  bool m_either_day = false;  // a date needs only its day of the month or its weekday to match
};

}  // namespace proctor
