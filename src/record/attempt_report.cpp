#include "record/attempt_report.hpp"

namespace proctor {

Attempt judge_attempt(AttemptReport report, const std::string& /*entry*/, const CaseWaivers& /*waivers*/) {
  return std::move(report.attempt);
}

std::string blamed_node(const AttemptReport& report) {
  return report.blamed_node;
}

}  // namespace proctor
