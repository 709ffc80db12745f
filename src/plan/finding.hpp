#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.hpp"

namespace proctor {

enum class Rule {
  invalid_file,
  dead_waiver,
  misspelled_waiver,
  duplicate_waiver,
  shadowed_waiver,
  unknown_scope,
  idle_scope,
  upstream_syntax,
  bad_date,
  unselected_block,
  empty_stage,
  unknown_gpu_type,
  repeated_entry,
  unknown_test,
  expired,
  old,
  no_reason,
  no_bug,
};

// "dead-waiver"
std::string_view to_string(Rule rule);

// A change to the finding's line that has one possible intent.
struct LineFix {
  std::optional<std::string> text;  // none deletes the line
  // For a deletion, what the line must hold and nothing else, a leading "- " aside.
  std::string only;
};

// What `check` or `waive audit` has to say about one line.
struct Finding {
  Rule rule;
  Severity severity;
  Location where;
  std::string message;
  std::optional<LineFix> fix;
};

using Findings = std::vector<Finding>;

// By file and line.
void sort_findings(Findings& findings);
size_t count_errors(const Findings& findings);

}  // namespace proctor
