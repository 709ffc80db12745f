#include "server/workers/forgotten_evidence.hpp"

#include "server/state/gate_table.hpp"
#include "server/state/reuse_bar.hpp"

namespace proctor {
namespace {

// People with write permission can edit a comment, so nothing that it holds may prove a test. Returns false
// if the text is no failure of this pull request.
bool put_failure_back(BotStore& store, const Thread& thread, const std::string& text) {
  auto failure = decode_test_evidence(text);
  if (!failure || failure->failures == 0 || failure->content.pull != thread.pull) {
    return false;
  }
  failure->whole = false;
  failure->position = store.gate().next_position();
  store.gate().note_head(thread, failure->content.head);
  store.gate().add(thread.repository, *failure);
  return true;
}

// The forgotten run may have tested a newer merge, which requires other tests. It may have ended an override,
// and its comment is newer than the one that the gate would edit. A head that is new to the store gets a
// gate, so that a change of its target still withdraws its status.
void reset_gate(const Bot& bot, const Thread& thread, const std::string& head, const std::string& branch) {
  GateTable& table = bot.store.gate();
  CommitGate gate =
      table.commit(thread.repository, head).value_or(CommitGate{.pull = thread.pull, .branch = branch});
  gate.overridden.clear();
  gate.comment.reset();
  table.erase(thread.repository, head);  // with its requirements
  table.save(thread.repository, head, gate, bot.clock.wall_time());
}

// Otherwise a partial run would go back to a base from before the forgotten run, and could pass there.
void expire_merges(BotStore& store, const Thread& thread) {
  for (BotRun& run : store.runs_of(thread)) {
    run.revision.merged = {};
    store.save(run);
  }
}

}  // namespace

std::vector<std::string> failures_to_hide(BotStore& store, const Thread& thread,
                                          const std::string& comment_key) {
  std::vector<std::string> failures;
  for (const TestEvidence& failure : store.gate().failures_in_comment(thread, comment_key)) {
    failures.push_back(encode(failure));
  }
  return failures;
}

void restore_evidence(const Bot& bot, const Thread& thread, const PostedComment& comment,
                      const std::optional<PullRequest>& pull) {
  bool is_whole = comment.has_all_failures;
  for (const std::string& failure : comment.failures) {
    is_whole = put_failure_back(bot.store, thread, failure) && is_whole;
  }
  if (!is_whole) {
    bot.store.gate().forget_passes(thread);
    bar_reuse(bot.store, thread);
  }
  expire_merges(bot.store, thread);
  if (const PullState state = bot.store.pull_state(thread); !state.head.empty()) {
    reset_gate(bot, thread, state.head, state.branch);
  }
  if (pull && pull->open) {
    reset_gate(bot, thread, pull->head, pull->branch);
  }
}

}  // namespace proctor
