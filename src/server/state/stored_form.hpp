#pragma once

// What the JSON of the server's stored values has in common. Heavy: include it from source files only.

#include "base/json.hpp"
#include "forge/events.hpp"

namespace proctor {

void fields(const auto& visit, Thread& thread) {
  visit("repository", thread.repository);
  visit("pull", thread.pull);
}

template <typename T>
std::optional<T> decode_fields(std::string_view text) {
  try {
    T value;
    from_json_value(Json::parse(text), value);
    return value;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace proctor
