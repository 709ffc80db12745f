#pragma once

// Writing waiver lines that both Proctor and TensorRT-LLM's simpler parser read.

#include <optional>
#include <string>
#include <string_view>

#include "catalog/waivers.hpp"

namespace proctor {

// In a comment, opens the whole of a reason that cannot stand in parentheses. The line's last `"` ends it.
inline constexpr std::string_view k_full_reason = "reason=\"";

// What upstream can read of a reason: no `#`, no parentheses, and no word that it takes for a marker.
std::string plain_reason(std::string_view reason);

// One line, whatever the reason holds, and read back as this waiver. Fails for a test, scope or owner that
// the grammar cannot carry.
Result<std::string> format_waiver(const Waiver& waiver);

struct UpstreamProblem {
  bool rejects_file = false;  // and not merely misreads the line
  std::string message;
};

std::optional<UpstreamProblem> upstream_problem(const Waiver& waiver);

}  // namespace proctor
