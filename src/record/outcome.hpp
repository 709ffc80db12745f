#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace proctor {

enum class Outcome {
  waived,
  skipped,
  xfailed,
  reused,
  passed,
  flaky,
  xpassed,
  unstable,
  not_run,
  cancelled,
  timeout,
  failed,
};

enum class Verdict { running, passed, failed, incomplete, cancelled, superseded, not_run };

enum class ExitCode { ok = 0, failed = 1, bad_input = 2, incomplete = 3, empty_selection = 4 };

std::span<const std::string_view> names_of(Outcome outcome);
std::span<const std::string_view> names_of(Verdict verdict);
std::string_view to_string(Outcome outcome);
std::string_view to_string(Verdict verdict);
std::optional<Outcome> parse_outcome(std::string_view name);
std::optional<Verdict> parse_verdict(std::string_view name);

// The test failed or timed out.
bool is_failure(Outcome outcome);
// The test has no result, because it was cancelled or not run.
bool is_missing(Outcome outcome);
// The outcome lets a run pass: it is neither a failure nor missing.
bool is_acceptable(Outcome outcome);
// The test failed, timed out or has no result, whether or not an UNSTABLE waiver excuses that.
bool went_wrong(Outcome outcome);
// The test went wrong, was flaky, or passed in spite of an XFAIL waiver. Reports point these out.
bool needs_attention(Outcome outcome);

// Where several outcomes are combined into one, the one with the highest severity is taken.
int severity(Outcome outcome);

struct BySeverity {
  bool operator()(Outcome a, Outcome b) const { return severity(a) < severity(b); }
};

ExitCode exit_code(Verdict verdict);

}  // namespace proctor
