#include "evidence/reuse_rule.hpp"

namespace proctor {

std::optional<RunId> choose_reusable_pass(const std::vector<KeyedResult>& results,
                                          std::optional<RunId> within, const std::string& stamps) {
  for (const KeyedResult& result : results) {
    // An unreliable result proves nothing, but if it holds a failure, that still counts against earlier
    // passes.
    const bool is_unreliable = result.sources_changed || result.shared_failure;
    if (is_missing(result.outcome) || (is_unreliable && !result.has_failed_attempt)) {
      continue;
    }
    if (result.outcome == Outcome::reused) {
      within = within == result.run ? result.reused_from : within;
    } else if (result.outcome != Outcome::passed) {
      break;
    } else if ((!result.abandoned || result.stamps == stamps) && (!within || within == result.run)) {
      return result.run;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
