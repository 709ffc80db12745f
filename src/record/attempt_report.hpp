#pragma once

#include <string>

#include "record/attempt.hpp"

namespace proctor {

// What an agent observed of one attempt, before any waiver is applied.
struct AttemptReport {
  Attempt attempt;
  std::string blamed_node;  // of the rank that failed first
};

// Applies the waivers of the entry's cases, and works out the attempt's outcome.
Attempt judge_attempt(AttemptReport report, const std::string& entry, const CaseWaivers& waivers);

// The node of the rank that failed first. Empty if no rank failed.
std::string blamed_node(const AttemptReport& report);

}  // namespace proctor
