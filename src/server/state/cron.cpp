#include "server/state/cron.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace proctor {
namespace {

struct CronField {
  std::string_view title;
  int first;
  int last;
  std::string_view names;  // of the values from `first` on
};

constexpr int k_second_sunday = 7;
constexpr std::array<CronField, 5> k_cron_fields{
    {{"minute", 0, 59},
     {"hour", 0, 23},
     {"day of the month", 1, 31},
     {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
     {"day of the week", 0, k_second_sunday, "sun mon tue wed thu fri sat"}}};

// The longest wait is for a 29 February that falls on a given weekday, across a year such as 2100.
constexpr std::chrono::days k_longest_cron_gap{41 * 366};

Result<int> parse_cron_value(std::string_view text, const CronField& field) {
  const auto names = field.names.empty() ? std::vector<std::string_view>{} : split(field.names, ' ');
  if (const auto name = std::ranges::find(names, lower(text)); name != names.end()) {
    return field.first + static_cast<int>(name - names.begin());
  }
  const auto number = std::ranges::all_of(text, is_digit) ? parse_integer(text) : std::nullopt;
  if (number && *number >= field.first && *number <= field.last) {
    return static_cast<int>(*number);
  }
  return fail(
      ErrorKind::invalid_input,
      fmt::format("the {} is {} to {}{}, not '{}'", field.title, field.first, field.last,
                  names.empty() ? "" : fmt::format(" or {} to {}", names.front(), names.back()), text));
}

// Returns the first and the last value. With a step, a single value stands for all values from it on.
Result<std::pair<int, int>> parse_cron_range(std::string_view text, const CronField& field, bool has_step) {
  if (text == "*") {
    return std::pair{field.first, field.last};
  }
  const size_t dash = text.find('-');
  const auto first = parse_cron_value(text.substr(0, dash), field);
  if (!first || dash == std::string_view::npos) {
    return first.map([&](int value) { return std::pair{value, has_step ? field.last : value}; });
  }
  auto last = parse_cron_value(text.substr(dash + 1), field);
  if (!last) {
    return fail(last.error());
  }
  if (field.last == k_second_sunday && *last == 0 && *first > 0) {
    last = k_second_sunday;
  }
  if (*last < *first) {
    return fail(ErrorKind::invalid_input, fmt::format("the range '{}' runs backwards; write {}-{},{}-{}",
                                                      text, *first, field.last, field.first, *last));
  }
  return std::pair{*first, *last};
}

Result<std::bitset<60>> parse_cron_field(std::string_view text, const CronField& field) {
  std::bitset<60> values;
  for (const std::string_view item : split(text, ',')) {
    const size_t slash = item.find('/');
    const bool has_step = slash != std::string_view::npos;
    const auto range = parse_cron_range(item.substr(0, slash), field, has_step);
    if (!range) {
      return fail(range.error());
    }
    const long long step = has_step ? parse_integer(item.substr(slash + 1)).value_or(0) : 1;
    if (step < 1 || step > field.last) {
      return fail(ErrorKind::invalid_input, fmt::format("a step of the {} is 1 to {}, not '{}'", field.title,
                                                        field.last, item.substr(slash + 1)));
    }
    for (long long value = range->first; value <= range->second; value += step) {
      values.set(static_cast<size_t>(value));
    }
  }
  return values;
}

}  // namespace

Result<Cron> Cron::parse(std::string_view text) {
  const std::string spaced = replace_all(trim(text), "\t", " ");
  auto words = split(spaced, ' ');
  std::erase(words, "");
  if (words.size() != k_cron_fields.size()) {
    return fail(ErrorKind::invalid_input,
                "write five fields, for the minute, the hour, the day of the month, the month and the day of "
                "the week, such as \"0 2 * * *\"");
  }
  Cron cron;
  const std::array targets{&cron.m_minutes, &cron.m_hours, &cron.m_days, &cron.m_months, &cron.m_weekdays};
  for (size_t i = 0; i < words.size(); ++i) {
    const auto values = parse_cron_field(words[i], k_cron_fields.at(i));
    if (!values) {
      return fail(values.error());
    }
    *targets.at(i) = *values;
  }
  cron.m_weekdays[0] = cron.m_weekdays[0] || cron.m_weekdays[k_second_sunday];
  cron.m_either_day = !words[2].starts_with('*') && !words[4].starts_with('*');
  if (!cron.next_after(WallTime{})) {
    return fail(ErrorKind::invalid_input, "no such month has such a day; choose another day or month");
  }
  return cron;
}

bool Cron::has_day(Date date) const {
  const std::chrono::year_month_day parts{date};
  const bool day = m_days[static_cast<unsigned>(parts.day())];
  const bool weekday = m_weekdays[std::chrono::weekday{date}.c_encoding()];
  return m_months[static_cast<unsigned>(parts.month())] && (m_either_day ? day || weekday : day && weekday);
}

std::optional<WallTime> Cron::next_after(WallTime time) const {
  constexpr size_t k_minutes_a_day = size_t{24} * 60;
  const Date today = date_of(time);
  for (Date date = today; date < today + k_longest_cron_gap; date += std::chrono::days{1}) {
    if (!has_day(date)) {
      continue;
    }
    for (size_t minute = 0; minute < k_minutes_a_day; ++minute) {
      const WallTime candidate = date + std::chrono::minutes(minute);
      if (m_hours[minute / 60] && m_minutes[minute % 60] && candidate > time) {
        return candidate;
      }
    }
  }
  return std::nullopt;
}

}  // namespace proctor
