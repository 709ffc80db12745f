#include "server/commands/head_check.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "report/markdown_text.hpp"

namespace proctor {
namespace {

// Returns the command as it was typed, with the head as the value of --commit.
std::string line_for_head(const PullCommand& context) {
  std::string line = context.seen.line;
  if (const auto& commit = context.command.commit) {
    const std::string lowered = lower(line);
    for (size_t at = lowered.rfind(*commit); at != std::string::npos && at > 0;
         at = lowered.rfind(*commit, at - 1)) {
      const size_t word_end = lowered.find_last_of("abcdefghijklmnopqrstuvwxyz0123456789", at - 1) + 1;
      if (word_end < at && std::string_view(lowered).substr(0, word_end).ends_with("commit")) {
        return line.replace(at, commit->size(), context.pull.head);
      }
    }
  }
  return line + " --commit " + context.pull.head;
}

}  // namespace

std::optional<int> rival_pull(const PullCommand& context) {
  if (!context.seen.automatic && is_listed(context.repository.allow.skip, context.seen.user)) {
    return std::nullopt;
  }
  const PullRequest& pull = context.pull;
  for (const PullState& other : context.bot.store.open_pulls(context.repository.name)) {
    if (other.thread.pull != pull.number && other.head == pull.head && other.branch != pull.branch) {
      return other.thread.pull;
    }
  }
  return std::nullopt;
}

std::string ask_for_commit(const PullCommand& context) {
  constexpr size_t k_longest_command = 10'000;
  return fmt::format("Review the head, then post {}.",
                     inline_code(line_for_head(context), k_longest_command));
}

std::string unseen_head_refusal(const PullCommand& context, bool overrides) {
  const PullRequest& pull = context.pull;
  const auto& commit = context.command.commit;
  // Whoever can push to the repository's own branches may also start a run, so a race gains them nothing.
  const bool needs_proof = pull.from_fork || overrides;
  // A commit can be crafted to match a short id.
  if (commit && (*commit == pull.head || !needs_proof)) {
    return "";
  }
  const HeadOrder order = head_order(context.seen, pull, context.bot.store.pull_state(context.seen.thread));
  if (order == HeadOrder::head_first || (order == HeadOrder::likely_head_first && !needs_proof)) {
    return "";
  }
  return "The head may have changed since this comment was written. " + ask_for_commit(context);
}

}  // namespace proctor
