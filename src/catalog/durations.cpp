#include "catalog/durations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "catalog/conventions.hpp"

namespace proctor {
namespace {

using SortedJson = nlohmann::json;

constexpr double k_most_seconds = 1e9;

// An offset at the end of the text counts as being on the last line.
size_t line_of_offset(std::string_view text, size_t offset) {
  offset = std::min(offset, text.size() - 1);
  return 1 + static_cast<size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

}  // namespace

std::string Durations::recorded_name(const std::string& test) const {
  if (test.starts_with(k_unittest_prefix) && !m_by_test.contains(test)) {
    std::string wrapped =
        fmt::format("{}::{}[{}]", k_unittest_wrapper_file, k_unittest_wrapper_function, test);
    if (m_by_test.contains(wrapped)) {
      return wrapped;
    }
  }
  return test;
}

std::optional<Seconds> Durations::of(const std::string& test) const {
  const auto found = m_by_test.find(recorded_name(test));
  return found == m_by_test.end() ? std::nullopt : std::optional(found->second);
}

void Durations::set(const std::string& test, Seconds duration) {
  m_by_test[recorded_name(test)] = duration;
}

std::string Durations::to_json() const {
  SortedJson object = SortedJson::object();
  for (const auto& [test, duration] : m_by_test) {
    object[test] = duration.count();
  }
  // The output is ASCII, as pytest-split's is. An unescaped byte order mark in a name would be lost on
  // reading.
  return object.dump(4, ' ', true, SortedJson::error_handler_t::replace) + "\n";
}

Durations parse_durations(const Source& source, Diagnostics& diagnostics) {
  constexpr const char* k_shape = R"(durations are written {"TEST": SECONDS, ...})";
  Durations durations;
  const auto parsed =
      parse_json<SortedJson>(trim(source.text).empty() ? std::string_view("{}") : source.text);
  if (!parsed) {
    const auto [kind, offset] = parsed.error();
    const char* problem = kind == JsonError::Kind::too_deep ? "the JSON is nested past the limit of 64 levels"
                          : kind == JsonError::Kind::too_large
                              ? "the JSON is over the limit of 5 million values"
                          : kind == JsonError::Kind::syntax ? "not valid JSON"
                                                            : "a number is out of range";
    const size_t line =
        kind == JsonError::Kind::number_out_of_range ? 0 : line_of_offset(source.text, offset);
    diagnostics.error(source.at(line), fmt::format("{}; {}", problem, k_shape));
    return durations;
  }
  const SortedJson& document = *parsed;
  const auto add = [&](const std::string& test, const SortedJson& seconds) {
    if (seconds.is_number() && seconds >= 0 && seconds <= k_most_seconds) {
      durations.m_by_test[test] = Seconds(seconds.get<double>());
      return;
    }
    // Finding the line searches the whole text, so it is skipped once there are many errors.
    const size_t at =
        diagnostics.error_count() < 100 ? source.text.find(SortedJson(test).dump()) : std::string::npos;
    diagnostics.error(source.at(at == std::string::npos ? 0 : line_of_offset(source.text, at)),
                      fmt::format("the duration of '{}' must be a number of seconds, 0 or more", test));
  };
  for (const auto& item : document.items()) {
    const SortedJson& value = item.value();
    if (document.is_object()) {
      add(item.key(), value);
    } else if (value.is_array() && value.size() == 2 && value[0].is_string()) {
      add(value[0].get<std::string>(), value[1]);
    } else {
      diagnostics.error(source.at(1), k_shape);
      break;
    }
  }
  return durations;
}

}  // namespace proctor
