#include "server/state/bot_run.hpp"

#include <array>

#include "base/json.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

std::span<const std::string_view> names_of(RunState /*state*/) {
  static constexpr std::array<std::string_view, 3> k_names{"waiting", "running", "ended"};
  return k_names;
}

std::span<const std::string_view> names_of(StopKind /*kind*/) {
  static constexpr std::array<std::string_view, 3> k_names{"cancel", "supersede", "pause"};
  return k_names;
}

// These keys are in operators' stores: add to them, never rename.
void fields(const auto& visit, BotRun& run) {
  fields(visit, run.thread);
  visit("commit", run.revision.commit);
  visit("branch", run.revision.branch);
  visit("target", run.revision.target);
  visit("user", run.user);
  visit("command", run.command);
  visit("signature", run.signature);
  visit("comment_key", run.comment_key);
  visit("full", run.full);
  visit("high_priority", run.high_priority);
  visit("vouched", run.vouched);
  visit("reuse_from", run.reuse_from);
  visit("plan", run.plan);
  visit("asked_ms", run.asked);
  visit("state", run.state);
  visit("slot", run.slot);
  visit("begun", run.begun);
  visit("crashes", run.crashes);
  visit("continues", run.continues);
  visit("gpu_time_s", run.gpu_time);
  visit("stop", run.stop);
  visit("stop_reason", run.stop_reason);
  visit("verdict", run.verdict);
  visit("summary", run.summary);
  visit("validated", run.validated);
  visit("started_ms", run.started);
  visit("ended_ms", run.ended);
  visit("keep_until_ms", run.keep_until);
}

std::string encode(const BotRun& run) {
  return dump(to_json_value(run));
}

std::optional<BotRun> decode_bot_run(std::string_view text) {
  return decode_fields<BotRun>(text);
}

}  // namespace proctor
