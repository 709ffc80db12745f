#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostics.hpp"

namespace proctor {

// The decoded text of one input file, and the name under which its errors are reported.
struct Source {
  std::string name;
  std::string text;

  Location at(size_t line) const { return {name, static_cast<int>(line)}; }
};

// If the file is binary or has an unresolved merge conflict, reports an error and returns nothing.
std::optional<Source> decode_source(std::string name, std::string_view bytes, Diagnostics& diagnostics);

}  // namespace proctor
