#pragma once

// Reaches every text in a struct that lists its members in `fields` (see base/json.hpp).

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace proctor {

// Calls `change(key, text)` for each text, with the key of the member that holds it. The keys of a map count
// as texts.
template <typename T, typename Change>
void change_texts(T& value, const Change& change, std::string_view key = "") {
  if constexpr (std::is_same_v<T, std::string>) {
    change(key, value);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (auto& [old_name, item] : std::exchange(value, {})) {
      auto name = old_name;
      change_texts(name, change, key);
      change_texts(item, change, key);
      value.emplace(std::move(name), std::move(item));
    }
  } else if constexpr (requires { value.begin(); }) {
    for (auto& item : value) {
      change_texts(item, change, key);
    }
  } else if constexpr (requires { value.has_value(); }) {
    if (value) {
      change_texts(*value, change, key);
    }
  } else if constexpr (std::is_aggregate_v<T>) {
    fields([&](const char* name, auto& member) { change_texts(member, change, name); }, value);
  }
}

}  // namespace proctor
