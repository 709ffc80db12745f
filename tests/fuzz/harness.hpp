#pragma once

// What the fuzz targets share. A target takes any bytes, and throws when a property does not hold.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/source.hpp"

#define PROPERTY(...) \
  ::proctor::fuzz::require(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace proctor::fuzz {

using Check = void (*)(std::string_view bytes);

// Each NAME_fuzz.cpp defines one, called NAME.
struct Target {
  Target(const char* name, Check check);
};

// Those that are linked into this program.
const std::map<std::string, Check>& targets();

void require(bool holds, const char* property, const char* file, int line);

// The bytes as a project's file, unless Proctor refuses them as a whole.
std::optional<Source> as_source(std::string_view bytes);
bool lies_in(const Location& where, const Source& source);
// Each diagnostic names the file and one of its lines, and is safe to print.
void check_places(const Diagnostics& diagnostics, const Source& source);

// For a target that needs several texts: lines of "----" divide them, and missing ones are empty.
template <size_t Count>
std::array<std::string_view, Count> sections(std::string_view bytes) {
  constexpr std::string_view k_rule = "\n----\n";
  std::array<std::string_view, Count> found;
  for (std::string_view& section : found) {
    const size_t end = &section == &found.back() ? std::string_view::npos : bytes.find(k_rule);
    section = bytes.substr(0, end);
    bytes.remove_prefix(end == std::string_view::npos ? bytes.size() : end + k_rule.size());
  }
  return found;
}

}  // namespace proctor::fuzz
