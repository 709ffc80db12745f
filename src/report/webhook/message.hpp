#pragma once

// What a short message says about an event of a run, whatever service it goes to.

#include <optional>
#include <string>
#include <vector>

#include "catalog/webhook_config.hpp"
#include "record/record.hpp"
#include "report/webhook/branch_event.hpp"

namespace proctor {

struct RunEvent {
  const RunRecord& run;
  WebhookEvent event;
  size_t sequence = 1;
  std::optional<size_t> stage;  // for stage.finished

  // The verdict of the stage, or else of the run.
  Verdict verdict() const { return stage ? run.stages[*stage].verdict : run.end.verdict; }
};

// The texts are plain, printable and short. They quote tests, so each format must escape them.
struct ShortMessage {
  struct SharedError {
    std::string error;
    std::vector<std::string> tests;  // the last may count those that are left out
  };

  std::string title;                 // such as "engine: run 7 failed"
  std::string counts;                // such as "12 passed, 1 failed"; may be empty
  std::vector<std::string> remarks;  // such as that the run was partial
  std::vector<SharedError> errors;
  std::string more_errors;  // counts those that are left out
  std::string link;         // may be empty
};

ShortMessage short_message(const RunEvent& happened);
ShortMessage short_message(const BranchEvent& happened);

// Puts a zero-width space into whatever a chat would take for a mention: "@name", "<!channel>", "<at>".
std::string without_mentions(std::string_view text);
// The same, but only for what notifies a crowd or is a service's own syntax, so that other data stays exact.
std::string without_mention_syntax(std::string_view text);

}  // namespace proctor
