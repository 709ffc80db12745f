#include "server/commands/planned_commands.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"
#include "report/why_text.hpp"
#include "server/checkout/workspace.hpp"
#include "server/commands/command_desk.hpp"

namespace proctor {
namespace {

constexpr const char* k_post_merge_command = "/bot run --post-merge --disable-fail-fast --disable-reuse-test";

using PlanUse = std::function<Decision(const Revision&, const Preparation&)>;

Decision refuse_for(const PullCommand& asked, const std::string& markdown) {
  return reply_to(asked.bot, asked.seen,
                  fmt::format("Nothing was started or stopped, because of this on {}:\n\n{}",
                              short_commit(asked.pull.head), markdown));
}

Answer<Decision> with_plan(const PullCommand& asked, const PlanUse& use) {
  const auto revision = asked.bot.mirror(asked.repository).fetch(asked.pull);
  const auto prepared = revision.and_then([&](const Revision& fetched) {
    return prepare_to_read(asked.bot, asked.repository, fetched, asked.command.options);
  });
  if (!prepared) {
    return git_trouble(prepared.error());
  }
  return prepared->planning ? use(*revision, *prepared)
                            : refuse_for(asked, describe_diagnostics(prepared->diagnostics));
}

Result<std::optional<RunId>> run_to_reuse(const PullCommand& asked, Diagnostics& diagnostics) {
  const auto& name = asked.command.options.reuse_run;
  if (!name) {
    return std::nullopt;
  }
  const auto runs = asked.bot.store.runs_of(asked.seen.thread);
  const auto found = std::ranges::find_if(runs, [&](const BotRun& run) {
    return run.begun &&
           (*name == "last" || *name == std::to_string(run.id) || *name == fmt::format("#{}", run.id));
  });
  if (found == runs.end()) {
    return fail(
        fmt::format("--reuse-test: no run '{}' of this pull request has started; give the number from a "
                    "run's comment, or none",
                    *name));
  }
  if (found->revision.commit != asked.pull.head) {
    diagnostics.warning(
        {}, fmt::format("--reuse-test: run {} tested another commit, so nothing of it is reused", found->id));
  }
  return found->id;
}

Result<> check_cost(const PullCommand& asked, const Plan& plan) {
  const auto& limit = asked.bot.config.limits.gpu_time;
  const Seconds cost = plan.gpu_time() * asked.command.options.repeat.value_or(1);
  if (limit && cost > *limit) {
    return fail(
        fmt::format("the run would take about {} of GPU time, and the limit for a command is {}; select "
                    "less, or repeat less",
                    format_duration(cost), format_duration(*limit)));
  }
  return {};
}

Decision admit_unless_running(const PullCommand& asked, const BotRun& wanted) {
  return [&bot = asked.bot, seen = asked.seen, pull = asked.pull, wanted] {
    note_order(bot, seen, &pull);
    for (const BotRun& open : bot.store.open_runs()) {
      if (open.thread == wanted.thread && !open.is_called_off() &&
          open.revision.commit == wanted.revision.commit && open.revision.branch == wanted.revision.branch &&
          open.signature == wanted.signature && open.vouched >= wanted.vouched) {
        reply_to(
            bot, seen,
            fmt::format(
                "Run {} is already doing this on {}, and goes on. To start afresh, post `/bot kill` first.",
                open.id, short_commit(open.revision.commit)))();
        return;
      }
    }
    BotRun run = wanted;
    bot.queue().admit(run);
  };
}

Decision conclude_at_once(const PullCommand& asked, const BotRun& wanted, const Conclusion& conclusion) {
  return [&bot = asked.bot, seen = asked.seen, pull = asked.pull, wanted, conclusion] {
    note_order(bot, seen, &pull);
    BotRun run = wanted;
    bot.queue().admit(run);
    bot.queue().conclude(run, conclusion);
  };
}

Decision decide_on_plan(const PullCommand& asked, const Revision& revision, const Preparation& prepared) {
  const RunOptions& options = asked.command.options;
  const Plan& plan = prepared.planning->plan;
  const Review& review = prepared.review;
  Diagnostics of_reuse;
  const auto reuse_from = run_to_reuse(asked, of_reuse);
  const bool vouched = review.needs_vouching() && is_listed(asked.repository.allow.skip, asked.seen.user);
  const BotRun run{.thread = asked.seen.thread,
                   .revision = revision,
                   .user = asked.seen.user,
                   .command = asked.seen.line,
                   .signature = run_signature(options),
                   .comment_key = *identity_of(asked.seen),
                   .full = plan.full(),
                   .high_priority = options.high_priority,
                   .vouched = vouched,
                   .reuse_from = reuse_from.value_or(std::nullopt),
                   .plan = describe_plan(prepared, revision, vouched) + describe_diagnostics(of_reuse),
                   .asked = wall_now()};
  if (plan.empty() && plan.full() && !review.exemption.empty()) {
    return conclude_at_once(asked, run,
                            {Verdict::passed, "Nothing to run: " + review.exemption,
                             "The target's change rules leave nothing to run.\n\n" + run.plan});
  }
  if (plan.empty()) {
    return refuse_for(
        asked,
        code_block("nothing is selected: " + explain_empty(*prepared.planning, options.selection), 2000) +
            (review.needs_vouching() ? run.plan : ""));
  }
  if (const auto valid = reuse_from.and_then([&](const auto&) { return check_cost(asked, plan); }); !valid) {
    return refuse_for(asked, code_block(valid.error().message, 2000));
  }
  return admit_unless_running(asked, run);
}

}  // namespace

Result<Preparation> prepare_to_read(const Bot& bot, const Repository& repository, const Revision& revision,
                                    const RunOptions& options) {
  const std::string folder = bot.config.private_folder() + "/reading/" + random_token();
  auto prepared = prepare(bot.config, repository, bot.mirror(repository), revision, options, {folder});
  (void)remove_workspace(folder);  // else the next start does
  return prepared;
}

Answer<Decision> decide_run(const PullCommand& asked) {
  return with_plan(asked, std::bind_front(decide_on_plan, std::cref(asked)));
}

Answer<Decision> decide_plan(const PullCommand& asked) {
  return with_plan(asked, [&](const Revision& revision, const Preparation& prepared) {
    const Plan& plan = prepared.planning->plan;
    const auto affordable = check_cost(asked, plan);
    return reply_to(
        asked.bot, asked.seen,
        fmt::format("### The plan for {}\n\n{}{}{}", short_commit(revision.commit),
                    plan.full() ? "This would be a full run. " : "", describe_plan(prepared, revision, false),
                    affordable ? "" : code_block(affordable.error().message, 2000)));
  });
}

Answer<Decision> decide_why(const PullCommand& asked) {
  return with_plan(asked, [&](const Revision& revision, const Preparation& prepared) {
    constexpr size_t k_most_explained = 5;
    const Catalog& catalog = *prepared.planning->catalog;
    const TestIndex index(catalog);
    auto tests = find_tests(index, *asked.command.text);
    const size_t matches = tests.size();
    tests.resize(std::min(matches, k_most_explained));
    std::string text = fmt::format("On {}, with the waivers of {} merged in:\n\n",
                                   short_commit(revision.commit), inline_code(revision.branch));
    for (const Explanation& why : explain_tests(index, tests)) {
      text += code_block(explanation_text(why, catalog, {"proctor"}), 10'000);
    }
    text += matches == 0 ? code_block(explain_no_match(index, *asked.command.text), 2000) : "";
    text += matches > tests.size()
                ? fmt::format("These are {} of {} matches; give more of the name.\n", tests.size(), matches)
                : "";
    return reply_to(asked.bot, asked.seen, text);
  });
}

// The run itself finds out whether its files are sound, and says so in the status.
Answer<Decision> decide_post_merge(const Bot& bot, const Repository& repository, const BranchPushed& push) {
  if (!repository.post_merge) {
    return [] {};
  }
  if (const auto fetched = bot.mirror(repository).fetch_branch(push.branch); !fetched) {
    return git_trouble(fetched.error());
  }
  return [&bot, push] {
    BotRun run{.thread = push.thread,
               .revision = {push.commit, push.branch},
               .user = push.user,
               .command = k_post_merge_command,
               .full = true,
               .asked = wall_now()};
    bot.queue().admit(run);
  };
}

}  // namespace proctor
