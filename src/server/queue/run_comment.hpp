#pragma once

// Writes the single comment that each run has, in Markdown. It is never longer than a forge accepts.

#include <string>

#include "record/record.hpp"
#include "server/checkout/preparation.hpp"
#include "server/state/bot_run.hpp"
#include "server/state/gate_table.hpp"

namespace proctor {

// How a run ended.
struct Conclusion {
  Verdict verdict = Verdict::incomplete;
  std::string summary;  // plain text
  // These two are Markdown. The comment shows the gate between them.
  std::string lead;
  std::string details;
};

// Names the head, and the base into which it is merged.
std::string describe_tested(const Revision& revision);
// Says what will run and what is reused, and describes the stages, the warnings and the review.
std::string describe_plan(const Preparation& prepared, const Revision& revision, const RunOptions& options,
                          bool approved);
// Describes only the warnings and the review.
std::string describe_changes(const Preparation& prepared, const Revision& revision, bool approved);

// `prepared` is null if the run's process has died.
Conclusion conclude_from(const RunRecord& record, const Preparation* prepared, const BotRun& run);
// Concludes a run that has no record. `reason` need not be trusted text.
Conclusion conclude_without_record(Verdict verdict, const std::string& reason);
// Concludes a retry that finds nothing to run.
Conclusion conclude_without_work();

std::string open_run_comment(const BotRun& run, const std::string& url);
// `gate` is null if the run's head has none.
CommitGate::Comment ended_run_comment(const BotRun& run, const std::string& url, const Conclusion& conclusion,
                                      const Gate* gate);

// Gives the comment of an ended run the run's new labels.
CommitGate::Comment with_new_labels(CommitGate::Comment comment, const Relabelled& run);

std::string describe_diagnostics(const Diagnostics& diagnostics);

}  // namespace proctor
