#include "catalog/durations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_depth.hpp"
#include "base/text.hpp"
#include "catalog/conventions.hpp"

namespace proctor {
namespace {

using Json = nlohmann::json;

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
  Json object = Json::object();
  for (const auto& [test, duration] : m_by_test) {
    object[test] = duration.count();
  }
  // The output is ASCII, as pytest-split's is. An unescaped byte order mark in a name would be lost on
  // reading.
  return object.dump(4, ' ', true, Json::error_handler_t::replace) + "\n";
}

Durations parse_durations(const Source& source, Diagnostics& diagnostics) {
  constexpr const char* k_shape = R"(durations are written {"TEST": SECONDS, ...})";
  Durations durations;
  if (const auto at = where_json_is_too_deep(source.text)) {
    diagnostics.error(source.at(line_of_offset(source.text, *at)),
                      fmt::format("the JSON is nested past the limit of 64 levels; {}", k_shape));
    return durations;
  }
  Json document;
  try {
    document = trim(source.text).empty() ? Json::object() : Json::parse(source.text);
  } catch (const Json::parse_error& error) {
    diagnostics.error(source.at(line_of_offset(source.text, error.byte - 1)),
                      fmt::format("not valid JSON; {}", k_shape));
    return durations;
  } catch (const Json::exception&) {
    diagnostics.error(source.at(0), fmt::format("a number is out of range; {}", k_shape));
    return durations;
  }
  const auto add = [&](const std::string& test, const Json& seconds) {
    if (seconds.is_number() && seconds >= 0 && seconds <= k_most_seconds) {
      durations.m_by_test[test] = Seconds(seconds.get<double>());
      return;
    }
    // Finding the line searches the whole text, so it is skipped once there are many errors.
    const size_t at =
        diagnostics.error_count() < 100 ? source.text.find(Json(test).dump()) : std::string::npos;
    diagnostics.error(source.at(at == std::string::npos ? 0 : line_of_offset(source.text, at)),
                      fmt::format("the duration of '{}' must be a number of seconds, 0 or more", test));
  };
  for (const auto& item : document.items()) {
    const Json& value = item.value();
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
