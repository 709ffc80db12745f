#pragma once

// The line grammar that test lists and the waive file share: NAME [MARKER [(argument)]]... [# comment]

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

enum class Marker { skip, xfail, unstable };

// In the order in which reports list them.
inline constexpr std::array k_all_markers{Marker::skip, Marker::xfail, Marker::unstable};

std::string_view to_string(Marker marker);

enum class LineKind {
  yaml_entry,  // YAML has removed the comment already
  text_entry,
  waiver,  // TIMEOUT and ISOLATION count as part of the name, as they do for TensorRT-LLM
};

struct MarkedLine {
  std::string name;     // empty for a blank or comment line
  std::string written;  // name and markers, without the comment
  std::optional<Marker> marker;
  std::string reason;
  std::optional<Seconds> timeout;
  bool isolated = false;
  std::string comment;
};

// A marker is a whole word outside brackets and quotes. A quote inside brackets, and a quote or bracket
// that is never closed, is an ordinary character.
Result<MarkedLine> parse_marked_line(std::string_view line, LineKind kind);

// Returns the name with a backslash before each `#` that could start a comment. The parser removes it again.
std::string escape_name(std::string_view name);

}  // namespace proctor
