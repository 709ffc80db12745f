#include "server/state/cron.hpp"

#include <ctime>
#include <set>

#include "base/text.hpp"
#include "support/property.hpp"

namespace proctor::testing {
namespace {

std::string next_cron_time(const std::string& text, const std::string& after) {
  return format_utc(Cron::parse(text).value().next_after(parse_timestamp(after).value()).value());
}

// A field's text, and the values that it was made from.
struct MadeField {
  std::string text;
  std::set<int> values;
};

// No range starts after the 28th, so that every expression names a time.
MadeField any_cron_field(int first, int last) {
  MadeField field;
  std::vector<std::string> items;
  for (int count = any_int(1, 2); count > 0; --count) {
    const bool is_star = any_int(0, 2) == 0;
    const int from = is_star ? first : any_int(first, last == 31 ? 28 : last);
    const int to = is_star ? last : any_int(from, last);
    const int step = any_int(1, 3);
    const std::string range = is_star ? "*" : std::to_string(from) + "-" + std::to_string(to);
    items.push_back(step > 1     ? range + "/" + std::to_string(step)
                    : from == to ? std::to_string(from)
                                 : range);
    for (int value = from; value <= to; value += step) {
      field.values.insert(value);
    }
  }
  field.text = join(items, ",");
  return field;
}

}  // namespace

TEST_CASE("a cron expression has names, ranges and steps") {
  const std::string sunday = "2026-03-01T02:00:00Z";
  CHECK(next_cron_time("0 2 * * *", sunday) == "2026-03-02T02:00:00Z");
  CHECK(next_cron_time(" */20\t2  * * * ", sunday) == "2026-03-01T02:20:00Z");
  CHECK(next_cron_time("50/5 * * * *", "2026-03-01T02:50:01Z") == "2026-03-01T02:55:00Z");
  CHECK(next_cron_time("0 0 * Dec TUE-thu", sunday) == "2026-12-01T00:00:00Z");
  CHECK(next_cron_time("0 3 * * 7", sunday) == "2026-03-01T03:00:00Z");
  CHECK(next_cron_time("0 3 * * sat-sun", sunday) == "2026-03-01T03:00:00Z");
  CHECK(next_cron_time("0 0 29 2 *", "2096-03-01T00:00:00Z") == "2104-02-29T00:00:00Z");
}

TEST_CASE("either day of a cron expression is enough, unless one starts with a star") {
  const std::string sunday = "2026-03-01T02:00:00Z";
  CHECK(next_cron_time("0 0 13 * fri", sunday) == "2026-03-06T00:00:00Z");
  CHECK(next_cron_time("0 0 3 * fri", sunday) == "2026-03-03T00:00:00Z");
  CHECK(next_cron_time("0 0 */2 * fri", sunday) == "2026-03-13T00:00:00Z");
}

TEST_CASE("a mistake in a cron expression names its field") {
  const auto error = [](const std::string& text) { return Cron::parse(text).error().message; };
  CHECK(error("60 * * * *") == "the minute is 0 to 59, not '60'");
  CHECK(error("0 1, * * *") == "the hour is 0 to 23, not ''");
  CHECK(error("0 0 0 * *") == "the day of the month is 1 to 31, not '0'");
  CHECK(error("0 0 * * monday") == "the day of the week is 0 to 7 or sun to sat, not 'monday'");
  CHECK(error("*/90 * * * *") == "a step of the minute is 1 to 59, not '90'");
  CHECK(error("*/0 * * * *") == "a step of the minute is 1 to 59, not '0'");
  CHECK(error("0 22-2 * * *") == "the range '22-2' runs backwards; write 22-23,0-2");
  CHECK(error("0 0 30 feb *") == "no such month has such a day; choose another day or month");
  for (const char* text : {"", "@daily", "0 0 * *", "0 0 0 * * *"}) {
    CHECK(error(text).starts_with("write five fields"));
  }
}

TEST_CASE(
    "the next time of a cron expression is the one that a walk through the C library's calendar finds") {
  check_property(200, [] {
    const MadeField minute = any_cron_field(0, 59);
    const MadeField hour = any_cron_field(0, 23);
    const MadeField day = any_cron_field(1, 31);
    const MadeField month = any_cron_field(1, 12);
    const MadeField weekday = any_cron_field(0, 6);
    const std::time_t start = any_int(1'700'000'000, 2'000'000'000);
    std::time_t time = (start / 60 + 1) * 60;
    for (std::tm parts{}; ::gmtime_r(&time, &parts) != nullptr;) {
      const int days =
          static_cast<int>(day.values.count(parts.tm_mday) + weekday.values.count(parts.tm_wday));
      if (days < (day.text[0] == '*' || weekday.text[0] == '*' ? 2 : 1) ||
          !month.values.contains(parts.tm_mon + 1) || !hour.values.contains(parts.tm_hour)) {
        time += std::time_t{60} * (60 - parts.tm_min);
      } else if (!minute.values.contains(parts.tm_min)) {
        time += 60;
      } else {
        break;
      }
    }
    const auto text_of = [](std::time_t seconds) {
      return format_utc(WallTime(std::chrono::seconds(seconds)));
    };
    RC_ASSERT(next_cron_time(join({minute.text, hour.text, day.text, month.text, weekday.text}, " "),
                             text_of(start)) == text_of(time));
  });
}

}  // namespace proctor::testing
