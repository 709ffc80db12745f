#pragma once

// Writes waiver lines that both Proctor and "upstream" can read. Upstream is TensorRT-LLM's own, simpler
// parser.

#include <optional>
#include <string>
#include <string_view>

#include "catalog/waivers.hpp"

namespace proctor {

// If a reason cannot stand in parentheses unchanged, its full text goes into the line's comment after this
// prefix. The last `"` of the line ends it.
inline constexpr std::string_view k_full_reason = "reason=\"";

// Returns the reason in a form that upstream can read: without `#`, parentheses, or words that look like
// markers.
std::string plain_reason(std::string_view reason);

// Returns a single line that parses back to this waiver, whatever the reason holds. Fails if the test, scope
// or owner cannot be written in the line's grammar.
Result<std::string> format_waiver(const Waiver& waiver);

struct UpstreamProblem {
  bool rejects_file = false;  // false if upstream only misreads this line
  std::string message;
};

// Returns nothing if upstream reads the line as Proctor does.
std::optional<UpstreamProblem> upstream_problem(const Waiver& waiver);

}  // namespace proctor
