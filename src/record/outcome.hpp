#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace proctor {

// In rising order of weight: where several results make one, the later in this list wins.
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

bool is_failure(Outcome outcome);
// Cancelled or not run: there is no result.
bool is_missing(Outcome outcome);

ExitCode exit_code(Verdict verdict);

}  // namespace proctor
