#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostics.hpp"

namespace proctor {

// The clean text of one input file, and the name under which mistakes in it are reported.
struct Source {
  std::string name;
  std::string text;

  Location at(size_t line) const { return {name, static_cast<int>(line)}; }
};

// Nothing is returned for binary data or a file with an unresolved merge conflict.
std::optional<Source> decode_source(std::string name, std::string_view bytes, Diagnostics& diagnostics);

}  // namespace proctor
