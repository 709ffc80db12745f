#include "server/commands/command_handler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/date.hpp"
#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"
#include "server/checkout/run_settings.hpp"
#include "server/commands/head_check.hpp"
#include "server/commands/planned_commands.hpp"
#include "server/commands/replies.hpp"
#include "server/state/reuse_bar.hpp"
#include "server/state/service_log.hpp"
#include "server/state/store_origin.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_people = 20;

std::string only_for(const std::vector<std::string>& people, std::string_view what) {
  return people.empty()
             ? fmt::format(
                   "Nobody may use {}: the server's operator has listed no one for it. Nothing was changed.",
                   what)
             : fmt::format("Only {} may use {}. Nothing was changed.", inline_codes(people, k_most_people),
                           what);
}

class CommandHandler {
 public:
  CommandHandler(const Bot& bot, const Repository& repository, const CommandSeen& seen)
      : m_bot(bot), m_repository(repository), m_seen(seen) {}

  ForgeResult<Decision> decide() const {
    Diagnostics mistakes;
    auto command = parse_bot_command(m_seen.line, mistakes);
    if (m_seen.too_many) {
      return reply_to_anyone(m_bot, m_seen,
                             "A comment takes at most five commands, so none of these was carried out.");
    }
    if (m_seen.edited) {  // other people can edit a comment, so its writer may not have typed this
      return reply_to_anyone(m_bot, m_seen,
                             "A command in an edited comment does not count; post it as a new comment.");
    }
    const AllowLists& allow = m_repository.allow;
    const auto allowed =
        allow.has(m_seen.user) ? true : m_bot.forge.can_write(m_repository.name, m_seen.user);
    if (!allowed && allowed.error().transient) {
      return tl::unexpected(allowed.error());
    }
    if (command && command->verb == Verb::help) {
      return (allowed.value_or(false) ? reply_to : reply_to_anyone)(m_bot, m_seen, bot_help());
    }
    if (!allowed.value_or(false)) {
      // If the permission lookup failed and the pull request cannot be read either, the cause is an outage.
      // The command is then retried instead of refused.
      return allowed ? refuse_unauthorized(allowed)
                     : m_bot.forge.pull(m_seen.thread).map([&](const PullRequest&) {
                         return refuse_unauthorized(allowed);
                       });
    }
    if (!command) {
      return reply("Nothing was started or stopped, because of this:\n\n" + describe_diagnostics(mistakes) +
                   "`/bot help` lists the commands.");
    }
    if (command->verb == Verb::waive || command->verb == Verb::unwaive) {
      return request_waiver_edit(*command);
    }
    if (!command->only_reads() && m_bot.store.pull_state(m_seen.thread).has_newer_command(m_seen)) {
      return reply(
          "This reached the bot only after a later command, and so was not carried out. Post it again if it "
          "still holds.");
    }
    if (command->verb == Verb::kill) {
      return kill_runs(m_bot, m_seen);
    }
    const bool overrides = command->verb == Verb::skip || command->verb == Verb::reuse_pipeline;
    if (overrides && !is_listed(allow.skip, m_seen.user)) {
      return reply(only_for(allow.skip, command->verb == Verb::skip ? "`skip`" : "`reuse-pipeline`"));
    }
    // The bot's answer may have been deleted, and a later run may have ended the override.
    if (overrides && predates_restore(m_bot.store, m_seen)) {
      return reply(
          "Nothing was changed. The server was restored from a backup after this was written, and cannot "
          "tell "
          "whether it has been carried out. Post it again if it still holds.");
    }
    if (command->starts_run() && command->options.high_priority &&
        !is_listed(allow.high_priority, m_seen.user)) {
      return reply(only_for(allow.high_priority, "`--high-priority`") +
                   " The command works without that flag.");
    }
    if (is_reuse_barred(m_bot.store, m_seen.thread)) {
      command->options.disable_reuse = true;
      command->options.reuse_run.reset();
    }
    return m_bot.forge.pull(m_seen.thread).and_then([&](PullRequest&& pull) {
      pull.number = m_seen.thread.pull;
      return decide_on({m_bot, m_repository, m_seen, *command, pull});
    });
  }

 private:
  Decision reply(const std::string& markdown) const { return reply_to(m_bot, m_seen, markdown); }

  // The edit is made on the target branch, so the head does not matter, and the pull request may be closed.
  ForgeResult<Decision> request_waiver_edit(const BotCommand& command) const {
    return m_bot.forge.pull(m_seen.thread).map([&](const PullRequest& pull) -> Decision {
      const WaiveCommand& typed = command.waiver;
      const WaiverRequest request{
          .kind = command.verb == Verb::waive ? WaiverRequestKind::waive : WaiverRequestKind::unwaive,
          .key = *identity_of(m_seen),
          .thread = m_seen.thread,
          .branch = pull.branch,
          .requested = m_bot.clock.wall_time(),
          .user = m_seen.user,
          .command = m_seen.line,
          .tests = {typed.test},
          .scopes = typed.scopes,
          .reason = typed.reason.value_or(""),
          .owner = typed.owner.value_or("@" + m_seen.user),
          .expires = typed.expires.value_or("")};
      return [&bot = m_bot, request] { bot.store.waiver_requests().add(request); };
    });
  }

  Decision refuse_unauthorized(const ForgeResult<bool>& lookup) const {
    if (!lookup) {
      log_line(fmt::format("cannot look up the permission of {}: {}", m_seen.user, lookup.error().message));
    }
    auto people = m_repository.allow.run;
    std::ranges::copy_if(m_repository.allow.skip, std::back_inserter(people),
                         [&](const std::string& login) { return !is_listed(m_repository.allow.run, login); });
    return reply_to_anyone(
        m_bot, m_seen,
        fmt::format("Nothing was started or stopped. Commands are for people with write permission on this "
                    "repository{}; "
                    "ask one of them to post it.{}",
                    people.empty() ? "" : ", and for " + inline_codes(people, k_most_people),
                    lookup ? ""
                           : fmt::format(" The forge did not tell the bot your permission (HTTP {}).",
                                         lookup.error().status)));
  }

  // Says why the command must not act on the current head. Returns an empty text if it may.
  std::string head_refusal(const PullCommand& context) const {
    const PullRequest& pull = context.pull;
    const auto& commit = context.command.commit;
    const std::string fix = ask_for_commit(context);
    if (!pull.open) {
      return "This pull request is closed.";
    }
    if (commit && !pull.head.starts_with(*commit)) {
      return fmt::format("The head is not {}. {}", short_commit(*commit), fix);
    }
    if (context.command.only_reads()) {
      return "";
    }
    if (context.command.starts_run() && pull.from_fork && !confines_tests(m_bot.config) &&
        !m_repository.unconfined_forks) {
      if (m_bot.config.tests.is_set()) {
        return "This pull request comes from a fork, and `tests.wrapper` does not reach a cluster behind "
               "ssh. The server's operator can accept that risk with `forks.unconfined`.";
      }
      return "This pull request comes from a fork, and its tests would run with the server's own rights. The "
             "server's operator can set `tests.user` or `tests.wrapper`, or accept that with "
             "`forks.unconfined`.";
    }
    if (const auto other = rival_pull(context);
        other && context.command.options.selection.partial_flags().empty()) {
      return fmt::format(
          "Pull request {} has the same head and another target, and the two would share one commit status. "
          "Push a commit to one of them, even an empty one, or close it.",
          *other);
    }
    // An attacker can craft a commit that matches a short id.
    if (pull.from_fork && m_repository.forks_need_commit && commit != pull.head) {
      return "For a pull request from a fork, the command must name the whole commit id. " + fix;
    }
    return unseen_head_refusal(context, !context.command.starts_run());
  }

  ForgeResult<Decision> decide_on(const PullCommand& context) const {
    if (const std::string why = head_refusal(context); !why.empty()) {
      return reply("Nothing was started or stopped. " + why);
    }
    switch (context.command.verb) {
      case Verb::skip:
        return skip(context);
      case Verb::reuse_pipeline:
        return reuse_pipeline(context);
      case Verb::status:
        return decide_status(context);
      case Verb::why:
        return decide_why(context);
      case Verb::plan:
        return decide_plan(context);
      default:
        return decide_run(context);
    }
  }

  Decision validate(const PullRequest& pull, const GateOverride& given, const std::string& markdown) const {
    return [&bot = m_bot, seen = m_seen, pull, given, markdown] {
      bot.queue().stop_runs(seen.thread, StopKind::supersede,
                            inline_code(seen.user) + " passed the commit without it");
      record_command(bot, seen, &pull);
      bot.gate().override_status(seen.thread, {pull.head, pull.branch}, given);
      bot.store.set_value("validated:" + *identity_of(seen),
                          fmt::format("{} {} {} {}", format_utc(bot.clock.wall_time()), seen.thread.name(),
                                      pull.head, given.description));
      log_line(fmt::format("{}: {} is passed: {}", seen.thread.name(), pull.head, given.description));
      reply_to(bot, seen, markdown)();
    };
  }

  Decision skip(const PullCommand& context) const {
    const std::string& reason = *context.command.text;
    return validate(context.pull,
                    {.description = fmt::format("Skipped by {}: {}", m_seen.user, reason), .is_skip = true},
                    fmt::format("### Testing is skipped for {}\n\nThe commit status is success, though "
                                "nothing was tested. The reason given: {}\n",
                                short_commit(context.pull.head), inline_code(reason, 2000)));
  }

  Result<std::string> describe_difference(const PullRequest& pull, const std::string& tested) const {
    if (tested == pull.head) {
      return "It tested this very commit.\n\n";
    }
    return m_bot.sources.compare(m_repository, pull, tested).map([&](const CommitDifference& difference) {
      const auto& [added, dropped, files] = difference;
      return fmt::format("It tested {}. The head has {} more{}, and differs in {}{}\n\n",
                         short_commit(tested), counted(added, "commit"),
                         dropped == 0 ? "" : " and lacks " + counted(dropped, "commit") + " of that history",
                         counted(files.size(), "file"),
                         files.empty() ? "." : ", untested: " + inline_codes(files, 30));
    });
  }

  ForgeResult<Decision> reuse_pipeline(const PullCommand& context) const {
    const auto runs = m_bot.store.runs_of(m_seen.thread);
    const auto source = std::ranges::find_if(runs, [&](const BotRun& run) {
      return run.validated && run.begun && run.revision.branch == context.pull.branch;
    });
    if (source == runs.end()) {
      return reply(
          "Nothing was changed: no full run of this pull request has passed with something to test. `/bot "
          "run` starts one.");
    }
    const auto difference = describe_difference(context.pull, source->revision.commit);
    if (!difference) {
      return git_failure(difference.error());
    }
    const auto later =
        std::find_if(runs.begin(), source, [](const BotRun& run) { return run.verdict == Verdict::failed; });
    return validate(context.pull,
                    {fmt::format("{} reused run {}, of {}", m_seen.user, source->id,
                                 short_commit(source->revision.commit)),
                     m_bot.config.run_url(source->id)},
                    fmt::format("### Run {} is reused for {}\n\nThe commit status is success. {}{}",
                                source->id, short_commit(context.pull.head), *difference,
                                later == source ? ""
                                                : fmt::format("The later run {} failed, on {}.\n", later->id,
                                                              short_commit(later->revision.commit))));
  }

  const Bot& m_bot;
  const Repository& m_repository;
  const CommandSeen& m_seen;
};

}  // namespace

Decision kill_runs(const Bot& bot, const CommandSeen& seen) {
  return [&bot, seen] {
    record_command(bot, seen, nullptr);
    std::vector<std::string> names;
    for (const RunId id :
         bot.queue().stop_runs(seen.thread, StopKind::cancel, "Killed by " + inline_code(seen.user))) {
      names.push_back(fmt::format("run {}", id));
    }
    reply_to(bot, seen,
             names.empty() ? "Nothing is running on this pull request."
                           : "Stopped " + join(names, " and ") + ".")();
  };
}

ForgeResult<Decision> decide_command(const Bot& bot, const Repository& repository, const CommandSeen& seen) {
  return bot.forge.login().and_then([&](const std::string& own) -> ForgeResult<Decision> {
    return equal_ignoring_case(own, seen.user) ? Decision([] {})
                                               : CommandHandler(bot, repository, seen).decide();
  });
}

}  // namespace proctor
