#pragma once

// Code that the fuzz targets share. A target accepts any bytes, and throws if a property does not hold.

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

// Registers a target. Each file NAME_fuzz.cpp defines one whose name is NAME.
struct Target {
  Target(const char* name, Check check);
};

// Returns the targets that are linked into this program.
const std::map<std::string, Check>& targets();

void require(bool holds, const char* property, const char* file, int line);

// Decodes the bytes as a project's file. Returns nullopt if Proctor would refuse the whole file.
std::optional<Source> as_source(std::string_view bytes);
bool lies_in(const Location& where, const Source& source);
// Checks that each diagnostic names the file and one of its lines, and is safe to print.
void check_places(const Diagnostics& diagnostics, const Source& source);

// Splits the input at lines of "----", for a target that needs several texts. Missing sections are empty.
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
