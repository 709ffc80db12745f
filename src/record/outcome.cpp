#include "record/outcome.hpp"

#include <algorithm>
#include <array>

namespace proctor {
namespace {

constexpr std::array<std::string_view, 12> k_outcomes{"waived",  "skipped",   "xfailed", "reused",
                                                      "passed",  "flaky",     "xpassed", "unstable",
                                                      "not_run", "cancelled", "timeout", "failed"};
constexpr std::array<std::string_view, 7> k_verdicts{"running",   "passed",     "failed", "incomplete",
                                                     "cancelled", "superseded", "not_run"};

template <typename Enum>
std::optional<Enum> parse_name(std::string_view name) {
  const auto names = names_of(Enum{});
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

std::span<const std::string_view> names_of(Outcome /*outcome*/) {
  return k_outcomes;
}

std::span<const std::string_view> names_of(Verdict /*verdict*/) {
  return k_verdicts;
}

std::string_view to_string(Outcome outcome) {
  return k_outcomes.at(static_cast<size_t>(outcome));
}

std::string_view to_string(Verdict verdict) {
  return k_verdicts.at(static_cast<size_t>(verdict));
}

std::optional<Outcome> parse_outcome(std::string_view name) {
  return parse_name<Outcome>(name);
}

std::optional<Verdict> parse_verdict(std::string_view name) {
  return parse_name<Verdict>(name);
}

bool is_failure(Outcome outcome) {
  return outcome == Outcome::failed || outcome == Outcome::timeout;
}

bool is_missing(Outcome outcome) {
  return outcome == Outcome::cancelled || outcome == Outcome::not_run;
}

bool is_acceptable(Outcome outcome) {
  return !is_failure(outcome) && !is_missing(outcome);
}

bool went_wrong(Outcome outcome) {
  return !is_acceptable(outcome) || outcome == Outcome::unstable;
}

bool needs_attention(Outcome outcome) {
  return went_wrong(outcome) || outcome == Outcome::flaky || outcome == Outcome::xpassed;
}

int severity(Outcome outcome) {
  switch (outcome) {
    case Outcome::waived:
      return 0;
    case Outcome::skipped:
      return 1;
    case Outcome::xfailed:
      return 2;
    case Outcome::reused:
      return 3;
    case Outcome::passed:
      return 4;
    case Outcome::flaky:
      return 5;
    case Outcome::xpassed:
      return 6;
    case Outcome::unstable:
      return 7;
    case Outcome::not_run:
      return 8;
    case Outcome::cancelled:
      return 9;
    case Outcome::timeout:
      return 10;
    case Outcome::failed:
      return 11;
  }
  return 0;
}

ExitCode exit_code(Verdict verdict) {
  if (verdict == Verdict::passed) {
    return ExitCode::ok;
  }
  return verdict == Verdict::failed ? ExitCode::failed : ExitCode::incomplete;
}

}  // namespace proctor
