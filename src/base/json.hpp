#pragma once

// Parses JSON, and converts plain structs to and from it. A struct lists its members once, in a function
// template `fields(visit, value)` that calls `visit("key", value.member)` for each. An enum provides
// `names_of(value)`, which returns the names of all its values in the order of their declaration.
//
// This header is slow to compile, so include it from source files only.

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/time.hpp"

namespace proctor {

using Json = nlohmann::ordered_json;

struct JsonError {
  enum class Kind { syntax, number_out_of_range, too_deep, too_large };

  Kind kind = Kind::syntax;
  size_t offset = 0;  // of the byte at which the parser stopped
};

// Refuses more than 64 levels of nesting, because the JSON library spends dozens of bytes on each bracket,
// and copies and prints values by recursion. It also refuses more than 5 million values.
//
// `Document` is Json or nlohmann::json. Json keeps the order of an object's keys, but takes quadratic time to
// build an object. For an object with thousands of keys, use nlohmann::json.
template <typename Document = Json>
tl::expected<Document, JsonError> parse_json(std::string_view text);

// Bytes that are not valid UTF-8 are written as U+FFFD. Invisible controls are escaped.
std::string dump(const Json& json, int indent = -1);

inline double rounded_seconds(Seconds duration) {
  return std::round(duration.count() * 1e6) / 1e6;
}

template <typename T, template <typename...> typename Template>
inline constexpr bool k_is_a = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool k_is_a<Template<Arguments...>, Template> = true;

// An object leaves out members that are empty strings, collections or optionals. When the object is read
// back, a member without a key keeps its default.
template <typename T>
Json to_json_value(const T& value) {
  if constexpr (std::is_same_v<T, Seconds>) {
    return rounded_seconds(value);
  } else if constexpr (std::is_same_v<T, WallTime>) {
    return value.time_since_epoch().count();
  } else if constexpr (std::is_enum_v<T>) {
    return names_of(value)[static_cast<size_t>(value)];
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (k_is_a<T, std::optional>) {
    return value ? to_json_value(*value) : Json();
  } else if constexpr (k_is_a<T, std::vector>) {
    Json array = Json::array();
    for (const auto& item : value) {
      array.push_back(to_json_value(item));
    }
    return array;
  } else if constexpr (k_is_a<T, std::map>) {
    Json object = Json::object();
    for (const auto& [key, item] : value) {
      object[key] = to_json_value(item);
    }
    return object;
  } else {
    Json object = Json::object();
    object.get_ref<Json::object_t&>().reserve(16);  // growing the object would copy every value
    const auto write = [&]<typename Member>(const char* key, const Member& member) {
      if constexpr (requires { member.empty(); }) {
        if (member.empty()) {
          return;
        }
      }
      if (Json json = to_json_value(member); !json.is_null()) {
        object[key] = std::move(json);
      }
    };
    // The cast lets one `fields` function serve for reading and for writing. `write` changes nothing.
    fields(write, const_cast<T&>(value));
    return object;
  }
}

// Throws unless the value is an integer that fits in T. The library's own conversion would wrap around, and
// is undefined for a large floating-point number.
template <typename T>
T integer_from_json(const Json& json) {
  const bool fits = json.is_number_unsigned()
                        ? std::in_range<T>(json.get<Json::number_unsigned_t>())
                        : json.is_number_integer() && std::in_range<T>(json.get<Json::number_integer_t>());
  if (!fits) {
    throw std::invalid_argument("not a whole number in range");
  }
  return json.get<T>();
}

// Throws Json::exception or std::invalid_argument if the JSON does not have the shape of T.
template <typename T>
void from_json_value(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, Seconds>) {
    // A larger value would lose its microseconds, and sums of such values could overflow.
    constexpr double k_max_seconds = 1e9;
    value = Seconds(std::clamp(json.get<double>(), -k_max_seconds, k_max_seconds));
  } else if constexpr (std::is_same_v<T, WallTime>) {
    value = WallTime(WallTime::duration(integer_from_json<long long>(json)));
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    value = integer_from_json<T>(json);
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = names_of(value);
    const auto found = std::ranges::find(names, json.get<std::string>());
    if (found == names.end()) {
      throw std::invalid_argument("unknown name " + dump(json));
    }
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_floating_point_v<T>) {
    value = json.is_null() ? std::nan("") : json.get<T>();  // a number that is not finite is written as null
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    json.get_to(value);
  } else if constexpr (k_is_a<T, std::optional>) {
    if (!json.is_null()) {
      from_json_value(json, value.emplace());
    }
  } else if constexpr (k_is_a<T, std::vector>) {
    for (const Json& item : json) {
      from_json_value(item, value.emplace_back());
    }
  } else if constexpr (k_is_a<T, std::map>) {
    for (const auto& item : json.items()) {
      from_json_value(item.value(), value[item.key()]);
    }
  } else {
    const auto read = [&](const char* key, auto& member) {
      if (const auto found = json.find(key); found != json.end()) {
        from_json_value(*found, member);
      }
    };
    fields(read, value);
  }
}

// Writes a variant as {"NAME": {...}}, where NAME is the `k_name` of the alternative that it holds.
template <typename Variant>
std::string encode_variant(const Variant& variant) {
  return std::visit(
      [](const auto& value) {
        return std::string("{\"") + value.k_name + "\":" + dump(to_json_value(value)) + "}";
      },
      variant);
}

template <typename Variant, size_t Index = 0>
std::optional<Variant> variant_from_json(const Json& json) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    return std::nullopt;
  } else {
    using Alternative = std::variant_alternative_t<Index, Variant>;
    const auto found = json.find(Alternative::k_name);
    if (found == json.end()) {
      return variant_from_json<Variant, Index + 1>(json);
    }
    std::optional<Variant> variant(std::in_place, std::in_place_index<Index>);
    from_json_value(*found, std::get<Index>(*variant));
    return variant;
  }
}

// Returns nullopt if the text is not in the form that `encode_variant` writes.
template <typename Variant>
std::optional<Variant> decode_variant(std::string_view text) {
  const auto json = parse_json(text);
  try {
    return json ? variant_from_json<Variant>(*json) : std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace proctor
