#include "server/commands/planned_commands.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/inspect/why.hpp"
#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"
#include "report/why_text.hpp"
#include "server/commands/head_check.hpp"
#include "server/commands/replies.hpp"
#include "server/commands/tested_revision.hpp"
#include "server/gate/gate_text.hpp"
#include "server/queue/run_totals.hpp"

namespace proctor {
namespace {

using PlanUse = std::function<Decision(const Revision&, const Preparation&)>;

Decision refuse_for(const PullCommand& context, const std::string& markdown) {
  return reply_to(context.bot, context.seen,
                  fmt::format("Nothing was started or stopped, because of this on {}:\n\n{}",
                              short_commit(context.pull.head), markdown));
}

ForgeResult<Decision> with_plan(const PullCommand& context, const PlanUse& use) {
  const RunOptions& options = context.command.options;
  const bool retry = context.command.verb == Verb::retry;
  const auto planned = plan_pull(context.bot, context.repository, context.pull, options,
                                 retry ? MergeChoice::last_merge : merge_choice_for(options), retry);
  if (!planned) {
    return git_failure(planned.error());
  }
  if (!planned->prepared) {
    return refuse_for(context, planned->refusal);
  }
  const Preparation& prepared = *planned->prepared;
  return prepared.planning ? use(planned->revision, prepared)
                           : refuse_for(context, describe_diagnostics(prepared.diagnostics));
}

Result<std::optional<RunId>> run_to_reuse(const PullCommand& context) {
  const auto& name = context.command.options.reuse_run;
  if (!name) {
    return std::nullopt;
  }
  const auto found = find_run_to_reuse(context.bot.store, context.seen.thread, *name);
  if (!found) {
    return fail(
        ErrorKind::not_found,
        fmt::format("--reuse-test: no run '{}' of this pull request has started; give the number from a "
                    "run's comment, or none",
                    *name));
  }
  return found;
}

Result<> check_cost(const PullCommand& context, const Preparation& prepared) {
  const auto& limit = context.bot.config.limits.gpu_time;
  const Seconds cost = prepared.forecast.to_run.gpu_time;
  if (limit && cost > *limit) {
    return fail(
        ErrorKind::invalid_input,
        fmt::format("the run would take about {} of GPU time, and the limit for a command is {}; select "
                    "less, or repeat less",
                    format_duration(cost), format_duration(*limit)));
  }
  return {};
}

// Returns nothing if none of the tests to run has an estimate.
std::optional<Seconds> length_of(const RunForecast& forecast) {
  const Seconds time = forecast.to_run.time;
  return time > Seconds(0) || forecast.running.empty() ? std::optional(time) : std::nullopt;
}

Decision admit_unless_running(const PullCommand& context, const BotRun& wanted, const Preparation& prepared) {
  return [&bot = context.bot, seen = context.seen, pull = context.pull, wanted, gate = prepared.gate] {
    record_command(bot, seen, &pull);
    for (const BotRun& open : bot.store.open_runs()) {
      if (open.thread == wanted.thread && !open.is_cancelled_or_superseded() &&
          open.revision.commit == wanted.revision.commit && open.revision.branch == wanted.revision.branch &&
          open.request && run_signature(*open.request) == run_signature(*wanted.request) &&
          open.retry == wanted.retry && (open.approved || !wanted.approved)) {
        reply_to(
            bot, seen,
            fmt::format(
                "Run {} is already doing this on {}, and goes on. To start afresh, post `/bot kill` first.",
                open.id, short_commit(open.revision.commit)))();
        return;
      }
    }
    BotRun run = wanted;
    bot.queue().admit(run, gate);
  };
}

Decision conclude_at_once(const PullCommand& context, const BotRun& wanted, const Preparation& prepared,
                          const Conclusion& conclusion) {
  return [&bot = context.bot, seen = context.seen, pull = context.pull, wanted, gate = prepared.gate,
          conclusion, saved = prepared.forecast.reused.gpu_time] {
    record_command(bot, seen, &pull);
    BotRun run = wanted;
    bot.queue().admit(run, gate);
    if (gate) {
      bot.gate().add_reuse(run, gate->reusable);
    }
    bot.store.boards().add(totals_of_reuse(saved));
    bot.queue().conclude(run, conclusion);
  };
}

// Results from other trees may still have to be entered, and an override to be ended. The stored requirements
// may also be older than a failure, and so not know that this head lacks its test.
Decision decide_on_empty_retry(const PullCommand& context, const BotRun& run, const Preparation& prepared) {
  const auto view = context.bot.gate().view(context.repository.name, context.pull.head);
  if (view && view->requirements && view->requirements->content.tree == run.revision.tree &&
      view->commit.branch == run.revision.branch && view->commit.overridden.empty() &&
      prepared.gate->reusable.empty() && view->gate.standing.empty() && view->gate.missing.empty()) {
    return reply_to(context.bot, context.seen, "There is nothing to retry.\n\n" + describe_gate(*view));
  }
  return conclude_at_once(context, run, prepared, conclude_without_work());
}

Decision decide_on_plan(const PullCommand& context, const Revision& revision, const Preparation& prepared) {
  const RunOptions& options = context.command.options;
  const Plan& plan = prepared.planning->plan;
  const Review& review = prepared.review;
  const auto reuse_from = run_to_reuse(context);
  const bool approved = plan.full() && review.needs_approval() && !context.seen.automatic &&
                        is_listed(context.repository.allow.skip, context.seen.user);
  if (const std::string why = approved ? unseen_head_refusal(context, true) : ""; !why.empty()) {
    return reply_to(context.bot, context.seen, "Nothing was started or stopped. " + why);
  }
  const BotRun run{.thread = context.seen.thread,
                   .revision = revision,
                   .user = context.seen.user,
                   .command = context.seen.line,
                   .request = options,
                   .comment_key = *identity_of(context.seen),
                   .full = plan.full(),
                   .retry = context.command.verb == Verb::retry,
                   .bystander = !prepared.gate || rival_pull(context),
                   .needs_commit = context.pull.from_fork && context.repository.forks_need_commit,
                   .high_priority = options.high_priority,
                   .approved = approved,
                   .reuse_from = reuse_from.value_or(std::nullopt),
                   .outputs_from = prepared.forecast.outputs_from,
                   .plan = describe_plan(prepared, revision, options, approved),
                   .requested = context.bot.clock.wall_time(),
                   .estimate = length_of(prepared.forecast)};
  if (plan.empty() && run.retry) {
    return decide_on_empty_retry(context, run, prepared);
  }
  if (plan.empty() && plan.full() && !review.exemption.empty()) {
    return conclude_at_once(
        context, run, prepared,
        {Verdict::passed, "Nothing to run: " + review.exemption,
         "The target's change rules leave nothing to run: " + inline_code(review.exemption) + "\n\n",
         describe_changes(prepared, revision, approved)});
  }
  if (plan.empty()) {
    return refuse_for(
        context,
        code_block("nothing is selected: " + explain_empty(*prepared.planning, options.selection), 2000) +
            (review.needs_approval() ? run.plan : ""));
  }
  if (const auto valid = reuse_from.and_then([&](const auto&) { return check_cost(context, prepared); });
      !valid) {
    return refuse_for(context, code_block(valid.error().message, 2000));
  }
  return admit_unless_running(context, run, prepared);
}

}  // namespace

ForgeResult<Decision> decide_run(const PullCommand& context) {
  return with_plan(context, std::bind_front(decide_on_plan, std::cref(context)));
}

ForgeResult<Decision> decide_status(const PullCommand& context) {
  const PullRequest& pull = context.pull;
  if (const auto view = context.bot.gate().view(context.repository.name, pull.head)) {
    const std::string base = view->requirements ? view->requirements->content.base : "";
    const Revision tested{pull.head, view->commit.branch, base, view->merged ? base : ""};
    return reply_to(context.bot, context.seen,
                    fmt::format("### The status of {}\n\n{}", describe_tested(tested), describe_gate(*view)));
  }
  return with_plan(context, [&](const Revision& revision, const Preparation& prepared) {
    return reply_to(
        context.bot, context.seen,
        fmt::format("### The status of {}\n\nThe gate has no status yet for this head.\n\n{}"
                    "`/bot run` tests it. {}",
                    describe_tested(revision),
                    describe_standing(prepared.gate->standing, prepared.gate->requirements.content),
                    describe_forecast(prepared.forecast)));
  });
}

ForgeResult<Decision> decide_plan(const PullCommand& context) {
  return with_plan(context, [&](const Revision& revision, const Preparation& prepared) {
    const Plan& plan = prepared.planning->plan;
    const auto affordable =
        run_to_reuse(context).and_then([&](const auto&) { return check_cost(context, prepared); });
    return reply_to(context.bot, context.seen,
                    fmt::format("### The plan for {}\n\n{}{}{}", describe_tested(revision),
                                plan.full() ? "This would be a full run. " : "",
                                describe_plan(prepared, revision, context.command.options, false),
                                affordable ? "" : code_block(affordable.error().message, 2000)));
  });
}

ForgeResult<Decision> decide_why(const PullCommand& context) {
  return with_plan(context, [&](const Revision& revision, const Preparation& prepared) {
    constexpr size_t k_most_explained = 5;
    const Catalog& catalog = *prepared.planning->catalog;
    const auto tests = explain_matching_tests(catalog, *context.command.text, k_most_explained);
    std::string text =
        fmt::format("On {}, with {}{} merged in:\n\n", short_commit(revision.commit),
                    revision.merge.empty() ? "the waivers of " : "", inline_code(revision.branch));
    if (!tests) {
      return reply_to(context.bot, context.seen, text + code_block(tests.error().message, 2000));
    }
    for (const Explanation& why : tests->explanations) {
      text += code_block(explanation_text(why, catalog, {"proctor"}), 10'000);
    }
    if (tests->matches > tests->explanations.size()) {
      text += fmt::format("These are {} of {} matches; give more of the name.\n", tests->explanations.size(),
                          tests->matches);
    }
    return reply_to(context.bot, context.seen, text);
  });
}

}  // namespace proctor
