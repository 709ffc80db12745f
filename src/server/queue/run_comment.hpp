#pragma once

// The one comment of a run, in Markdown, and never longer than a forge accepts.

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
  bool lacking = false;  // a required stage, with nobody to vouch for that
};

// The stages, the warnings and the review.
std::string describe_plan(const Preparation& prepared, const Revision& revision, bool vouched);
Conclusion conclude_from(const RunRecord& record, const Review& review, const BotRun& run);
// For a run that has no record to show. `reason` may be anyone's text.
Conclusion conclude_without_record(Verdict verdict, const std::string& reason);

std::string open_run_comment(const BotRun& run, const std::string& url);
std::string ended_run_comment(const BotRun& run, const std::string& url, const Conclusion& conclusion);

std::string describe_diagnostics(const Diagnostics& diagnostics);

}  // namespace proctor
