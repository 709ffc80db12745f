#include "app/waive/waiver_fields.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_no_field_value = "none";

// Accepts a date, or a number of days from today such as "30d".
std::optional<Date> parse_expiry(std::string_view text, Date today) {
  constexpr long long k_most_days = 36'500;
  const auto days = text.ends_with('d') ? parse_integer(text.substr(0, text.size() - 1)) : std::nullopt;
  return days && *days >= 0 && *days <= k_most_days ? today + std::chrono::days(*days) : parse_date(text);
}

std::string read_expiry(std::string_view text, Date today, Diagnostics& diagnostics) {
  const auto last_day = parse_expiry(text, today);
  if (!last_day && text != k_no_field_value && text != "never") {
    diagnostics.error(
        {}, fmt::format("--expires takes a date as YYYY-MM-DD, days as 30d, or 'none', not '{}'", text));
  } else if (last_day && *last_day < today) {
    diagnostics.warning(
        {}, fmt::format("--expires {} is past, so 'waive audit' will fail", format_date(*last_day)));
  }
  return last_day ? format_date(*last_day) : "";
}

}  // namespace

Waiver FieldChanges::applied_to(Waiver waiver) const {
  waiver.marker = marker ? marker : waiver.marker;
  waiver.reason = reason.value_or(waiver.reason);
  waiver.owner = owner.value_or(waiver.owner);
  waiver.expires = expires.value_or(waiver.expires);
  return waiver;
}

FieldChanges read_fields(const WaiverFields& fields, Date today, Diagnostics& diagnostics) {
  FieldChanges changes{.reason = fields.reason};
  for (const auto& [is_given, marker] : {std::pair{fields.skip, Marker::skip},
                                         {fields.xfail, Marker::xfail},
                                         {fields.unstable, Marker::unstable}}) {
    if (is_given && changes.marker) {
      diagnostics.error({}, fmt::format("--{} contradicts --{}; keep one of them",
                                        lower(to_string(*changes.marker)), lower(to_string(marker))));
    }
    changes.marker = is_given ? marker : changes.marker;
  }
  if (fields.owner) {
    changes.owner = trim(*fields.owner) == k_no_field_value ? "" : trim(*fields.owner);
  }
  if (fields.expires) {
    changes.expires = read_expiry(trim(*fields.expires), today, diagnostics);
  }
  return changes;
}

}  // namespace proctor
