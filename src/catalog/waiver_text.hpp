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

// Returns a single line that parses back to this waiver, whatever the test's name and the reason hold. Fails
// if the scope or the owner cannot be written in the line's grammar.
Result<std::string> format_waiver(const Waiver& waiver);
// Returns the line of `old` with the scope, marker, reason, owner and expiry of `wanted`. Whatever else the
// line holds is kept.
Result<std::string> rewrite_waiver(const Waiver& old, const Waiver& wanted);
// Returns a line without a marker, which cancels the earlier lines for this test in this scope.
std::string format_cancellation(const std::string& scope, const std::string& test);

// True if the line writes its test in the quotes of `quote_name`.
bool has_quoted_name(const Waiver& waiver);

struct UpstreamProblem {
  bool rejects_file = false;  // false if upstream only misreads this line
  std::string message;
};

// Returns nothing if upstream reads the line as Proctor does.
std::optional<UpstreamProblem> upstream_problem(const Waiver& waiver);

}  // namespace proctor
