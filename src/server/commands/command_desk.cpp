#include "server/commands/command_desk.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/date.hpp"
#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"
#include "server/commands/planned_commands.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_people = 20;

std::string quoting(const CommandSeen& seen, const std::string& markdown) {
  return fmt::format("> {} by {}\n\n{}", inline_code(seen.line), inline_code(seen.user), markdown);
}

// Anyone can ask for these replies, so a person gets three a day on a pull request, and then edits of the
// last.
Decision reply_to_anyone(const Bot& bot, const CommandSeen& seen, const std::string& markdown) {
  return [&bot, seen, markdown] {
    constexpr int k_most_a_day = 3;
    const std::string stem =
        fmt::format("anyone:{}:{}:{}:", seen.thread.name(), seen.user, format_date(date_of(wall_now())));
    int number = 1;
    while (number < k_most_a_day && bot.store.has_letter(stem + std::to_string(number))) {
      ++number;
    }
    bot.store.send(stem + std::to_string(number), CommentLetter{seen.thread, quoting(seen, markdown)});
  };
}

std::string only_for(const std::vector<std::string>& people, std::string_view what) {
  return people.empty()
             ? fmt::format(
                   "Nobody may use {}: the server's operator has listed no one for it. Nothing was changed.",
                   what)
             : fmt::format("Only {} may use {}. Nothing was changed.", inline_codes(people, k_most_people),
                           what);
}

class CommandDesk {
 public:
  CommandDesk(const Bot& bot, const Repository& repository, const CommandSeen& seen)
      : m_bot(bot), m_repository(repository), m_seen(seen) {}

  Answer<Decision> decide() const {
    Diagnostics mistakes;
    const auto command = parse_bot_command(m_seen.line, mistakes);
    if (m_seen.too_many) {
      return reply_to_anyone(m_bot, m_seen,
                             "A comment takes at most five commands, so none of these was carried out.");
    }
    if (m_seen.edited) {  // others can edit a comment, so these may not be its writer's words
      return reply_to_anyone(m_bot, m_seen,
                             "A command in an edited comment does not count; post it as a new comment.");
    }
    const AllowLists& allow = m_repository.allow;
    const bool listed = is_listed(allow.run, m_seen.user) || is_listed(allow.skip, m_seen.user) ||
                        is_listed(allow.high_priority, m_seen.user);
    const auto allowed = listed ? true : m_bot.forge.can_write(m_repository.name, m_seen.user);
    if (!allowed && allowed.error().passing) {
      return tl::unexpected(allowed.error());
    }
    if (command && command->verb == Verb::help) {
      return (allowed.value_or(false) ? reply_to : reply_to_anyone)(m_bot, m_seen, bot_help());
    }
    if (!allowed.value_or(false)) {
      // If the pull request cannot be had either, the refusal is an outage's.
      return allowed ? refuse_stranger(allowed)
                     : m_bot.forge.pull(m_seen.thread).map([&](const PullRequest&) {
                         return refuse_stranger(allowed);
                       });
    }
    if (!command) {
      return reply("Nothing was started or stopped, because of this:\n\n" + describe_diagnostics(mistakes) +
                   "`/bot help` lists the commands.");
    }
    if (!command->only_reads() && m_bot.store.notes(m_seen.thread).overtakes(m_seen)) {
      return reply(
          "This reached the bot only after a later command, and so was not carried out. Post it again if it "
          "still holds.");
    }
    if (command->verb == Verb::kill) {
      return kill();
    }
    if ((command->verb == Verb::skip || command->verb == Verb::reuse_pipeline) &&
        !is_listed(allow.skip, m_seen.user)) {
      return reply(only_for(allow.skip, command->verb == Verb::skip ? "`skip`" : "`reuse-pipeline`"));
    }
    if (command->verb == Verb::run && command->options.high_priority &&
        !is_listed(allow.high_priority, m_seen.user)) {
      return reply(only_for(allow.high_priority, "`--high-priority`") +
                   " The command works without that flag.");
    }
    return m_bot.forge.pull(m_seen.thread).and_then([&](PullRequest&& pull) {
      pull.number = m_seen.thread.pull;
      return decide_on({m_bot, m_repository, m_seen, *command, pull});
    });
  }

 private:
  Decision reply(const std::string& markdown) const { return reply_to(m_bot, m_seen, markdown); }

  Decision refuse_stranger(const Answer<bool>& lookup) const {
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

  Decision kill() const {
    return [&bot = m_bot, seen = m_seen] {
      note_order(bot, seen, nullptr);
      std::vector<std::string> names;
      for (const RunId id :
           bot.queue().call_off(seen.thread, StopKind::cancel, "Killed by " + inline_code(seen.user))) {
        names.push_back(fmt::format("run {}", id));
      }
      reply_to(bot, seen,
               names.empty() ? "Nothing is running on this pull request."
                             : "Stopped " + join(names, " and ") + ".")();
    };
  }

  // Why the command may not act on the present head; empty if it may.
  std::string objection(const PullCommand& asked) const {
    const PullRequest& pull = asked.pull;
    const auto& commit = asked.command.commit;
    const std::string fix =
        fmt::format("Review the head, then repeat the command with `--commit {}`.", pull.head);
    if (!pull.open) {
      return "This pull request is closed.";
    }
    if (commit && !pull.head.starts_with(*commit)) {
      return fmt::format("The head is not {}. {}", short_commit(*commit), fix);
    }
    if (asked.command.only_reads()) {
      return "";
    }
    if (asked.command.verb == Verb::run && pull.from_fork && !m_bot.config.tests.is_set() &&
        !m_repository.unconfined_forks) {
      return "This pull request comes from a fork, and its tests would run with the server's own rights. The "
             "server's operator can set `tests.user` or `tests.wrapper`, or accept that with "
             "`forks.unconfined`.";
    }
    // A status belongs to a commit, so a lenient target's success would count for the other pull request too.
    const bool may_pass = asked.command.options.selection.partial_flags().empty() &&
                          !is_listed(m_repository.allow.skip, m_seen.user);
    for (const PullNotes& other :
         may_pass ? m_bot.store.open_pulls(m_repository.name) : std::vector<PullNotes>{}) {
      if (other.thread.pull != pull.number && other.head == pull.head && other.branch != pull.branch) {
        return fmt::format(
            "Pull request {} has the same head and another target, and the two would share one commit "
            "status. "
            "Push a commit to one of them, even an empty one, or close it.",
            other.thread.pull);
      }
    }
    // A short id can be matched by a commit that was made for the purpose.
    if (pull.from_fork && m_repository.forks_need_commit && commit != pull.head) {
      return "For a pull request from a fork, the command must name the whole commit id. " + fix;
    }
    if (!commit && !was_head_at_comment(m_seen, pull, m_bot.store.notes(m_seen.thread))) {
      return "The head may have changed since this comment was written. " + fix;
    }
    return "";
  }

  Answer<Decision> decide_on(const PullCommand& asked) const {
    if (const std::string why = objection(asked); !why.empty()) {
      return reply("Nothing was started or stopped. " + why);
    }
    switch (asked.command.verb) {
      case Verb::skip:
        return skip(asked);
      case Verb::reuse_pipeline:
        return reuse_pipeline(asked);
      case Verb::why:
        return decide_why(asked);
      case Verb::plan:
        return decide_plan(asked);
      default:
        return decide_run(asked);
    }
  }

  Decision validate(const PullRequest& pull, const std::string& description, const std::string& url,
                    const std::string& markdown) const {
    return [&bot = m_bot, seen = m_seen, pull, description, url, markdown] {
      bot.queue().call_off(seen.thread, StopKind::supersede,
                           inline_code(seen.user) + " passed the commit without it");
      note_order(bot, seen, &pull);
      bot.queue().validate(seen.thread, {pull.head, pull.branch}, description, url);
      bot.store.set_fact(
          "validated:" + *identity_of(seen),
          fmt::format("{} {} {} {}", format_utc(wall_now()), seen.thread.name(), pull.head, description));
      log_line(fmt::format("{}: {} is passed: {}", seen.thread.name(), pull.head, description));
      reply_to(bot, seen, markdown)();
    };
  }

  Decision skip(const PullCommand& asked) const {
    const std::string& reason = *asked.command.text;
    return validate(asked.pull, fmt::format("Skipped by {}: {}", m_seen.user, reason), "",
                    fmt::format("### Testing is skipped for {}\n\nThe commit status is success, though "
                                "nothing was tested. The reason given: {}\n",
                                short_commit(asked.pull.head), inline_code(reason, 2000)));
  }

  Result<std::string> describe_difference(const PullRequest& pull, const std::string& tested) const {
    if (tested == pull.head) {
      return "It tested this very commit.\n\n";
    }
    const Mirror mirror = m_bot.mirror(m_repository);
    const auto files =
        mirror.fetch(pull).and_then([&](const Revision&) { return mirror.changed_files(tested, pull.head); });
    const auto added = mirror.commits_between(tested, pull.head);
    const auto dropped = mirror.commits_between(pull.head, tested);
    if (!files || !added || !dropped) {
      return fail((!files ? files.error() : !added ? added.error() : dropped.error()).message);
    }
    return fmt::format("It tested {}. The head has {} more{}, and differs in {}{}\n\n", short_commit(tested),
                       counted(*added, "commit"),
                       *dropped == 0 ? "" : " and lacks " + counted(*dropped, "commit") + " of that history",
                       counted(files->size(), "file"),
                       files->empty() ? "." : ", untested: " + inline_codes(*files, 30));
  }

  Answer<Decision> reuse_pipeline(const PullCommand& asked) const {
    const auto runs = m_bot.store.runs_of(m_seen.thread);
    const auto source = std::ranges::find_if(runs, [&](const BotRun& run) {
      return run.validated && run.begun && run.revision.branch == asked.pull.branch;
    });
    if (source == runs.end()) {
      return reply(
          "Nothing was changed: no full run of this pull request has passed with something to test. `/bot "
          "run` starts one.");
    }
    const auto difference = describe_difference(asked.pull, source->revision.commit);
    if (!difference) {
      return git_trouble(difference.error());
    }
    const auto later =
        std::find_if(runs.begin(), source, [](const BotRun& run) { return run.verdict == Verdict::failed; });
    return validate(asked.pull,
                    fmt::format("{} reused run {}, of {}", m_seen.user, source->id,
                                short_commit(source->revision.commit)),
                    m_bot.config.run_url(source->id),
                    fmt::format("### Run {} is reused for {}\n\nThe commit status is success. {}{}",
                                source->id, short_commit(asked.pull.head), *difference,
                                later == source ? ""
                                                : fmt::format("The later run {} failed, on {}.\n", later->id,
                                                              short_commit(later->revision.commit))));
  }

  const Bot& m_bot;
  const Repository& m_repository;
  const CommandSeen& m_seen;
};

}  // namespace

Answer<Decision> decide_command(const Bot& bot, const Repository& repository, const CommandSeen& seen) {
  return bot.forge.login().and_then([&](const std::string& own) -> Answer<Decision> {
    return equal_ignoring_case(own, seen.user) ? Decision([] {})
                                               : CommandDesk(bot, repository, seen).decide();
  });
}

Decision reply_to(const Bot& bot, const CommandSeen& seen, const std::string& markdown) {
  return [&bot, seen, markdown] {
    bot.store.send(*identity_of(seen), CommentLetter{seen.thread, quoting(seen, markdown)});
  };
}

void note_order(const Bot& bot, const CommandSeen& seen, const PullRequest* pull) {
  PullNotes notes = bot.store.notes(seen.thread);
  notes.last_order = seen.written;
  notes.last_comment = seen.comment;
  if (pull != nullptr) {
    notes.look_at(*pull);
  }
  bot.store.save(notes);
}

}  // namespace proctor
