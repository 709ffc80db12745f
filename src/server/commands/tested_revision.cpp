#include "server/commands/tested_revision.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/markdown_text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::optional<Revision> last_merge_of(const Bot& bot, const Repository& repository, const PullRequest& pull) {
  const auto runs = bot.store.runs_of({repository.name, pull.number});
  const auto last = std::ranges::find(runs, pull.head, [](const BotRun& run) { return run.revision.commit; });
  return last != runs.end() && last->revision.branch == pull.branch && !last->revision.merge.empty()
             ? std::optional(last->revision)
             : std::nullopt;
}

std::string describe_conflict(const Revision& revision, std::vector<std::string> files) {
  constexpr size_t k_most_bytes = 6000;
  std::ranges::transform(files, files.begin(), [](const std::string& file) { return inline_code(file); });
  return fmt::format(
      "**It conflicts with {0} at {1}.** Merge {0} into this branch or rebase it, push, and post the "
      "command again.\n\n{2}",
      inline_code(revision.branch), short_commit(revision.target),
      titled_list("Files in conflict", files, k_most_bytes));
}

Result<PlannedPull> plan_merge(const Bot& bot, const Repository& repository, const PullRequest& pull,
                               const RunOptions& options, const std::optional<Revision>& last, bool retry) {
  const auto fetched = bot.sources.fetch(repository, pull, last ? last->target : "");
  if (!fetched && fetched.error().kind == ErrorKind::invalid_input) {
    return PlannedPull{.revision = {pull.head, pull.branch},
                       .refusal = code_block(fetched.error().message, 2000)};
  }
  return fetched.and_then([&](const FetchedPull& found) -> Result<PlannedPull> {
    Revision revision = found.revision;
    if (found.conflicts) {
      return PlannedPull{.revision = revision, .refusal = describe_conflict(revision, *found.conflicts)};
    }
    revision.merged = last && last->target == revision.target ? last->merged : bot.clock.wall_time();
    const GateQuery query = bot.gate().query_for(
        {.thread = {repository.name, pull.number}, .revision = revision, .request = options, .retry = retry});
    return bot.sources.plan(repository, revision, options, query).map([&](Preparation&& prepared) {
      return PlannedPull{revision, std::move(prepared)};
    });
  });
}

}  // namespace

MergeChoice merge_choice_for(const RunOptions& options) {
  return options.selection.partial_flags().empty() && !options.list ? MergeChoice::target_tip
                                                                    : MergeChoice::last_merge;
}

Result<PlannedPull> plan_pull(const Bot& bot, const Repository& repository, const PullRequest& pull,
                              const RunOptions& options, MergeChoice choice, bool retry) {
  const auto last = choice == MergeChoice::last_merge ? last_merge_of(bot, repository, pull) : std::nullopt;
  auto planned = plan_merge(bot, repository, pull, options, last, retry);
  if (last && planned && planned->prepared &&
      bot.clock.wall_time() - planned->revision.merged > planned->prepared->merge_lifetime) {
    return plan_merge(bot, repository, pull, options, std::nullopt, retry);
  }
  return planned;
}

}  // namespace proctor
