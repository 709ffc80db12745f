#pragma once

// Writes the single comment that each run has, in Markdown. It is never longer than a forge accepts.

#include <string>

#include "record/record.hpp"
#include "server/checkout/preparation.hpp"
#include "server/state/bot_run.hpp"

namespace proctor {

// How a run ended.
struct Conclusion {
  Verdict verdict = Verdict::incomplete;
  std::string summary;   // plain text
  std::string details;   // Markdown
  bool lacking = false;  // the run lacks a required stage, and nobody has approved that
};

// Describes the stages, the warnings and the review.
std::string describe_plan(const Preparation& prepared, const Revision& revision, bool approved);
Conclusion conclude_from(const RunRecord& record, const Review& review, const BotRun& run);
// Concludes a run that has no record. `reason` need not be trusted text.
Conclusion conclude_without_record(Verdict verdict, const std::string& reason);

std::string open_run_comment(const BotRun& run, const std::string& url);
std::string ended_run_comment(const BotRun& run, const std::string& url, const Conclusion& conclusion);

std::string describe_diagnostics(const Diagnostics& diagnostics);

}  // namespace proctor
