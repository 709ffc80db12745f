#include "server/waivers/request_worker.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "server/commands/replies.hpp"
#include "server/state/service_log.hpp"
#include "server/waivers/proposal.hpp"

namespace proctor {
namespace {

// Each pause is three times the last, so the tries take two minutes.
constexpr int k_most_proposal_tries = 6;
// A request that kills the server must not do so for ever. Most deaths have another cause, so this is far
// more.
constexpr int k_most_proposal_deaths = 30;
constexpr Seconds k_proposal_outage_pause{5};

ForgeResult<ProposalOutcome> try_proposal(const Bot& bot, const GitSources& sources,
                                          const ClaimedWaiverRequest& claimed) {
  const Repository* repository = bot.config.find(claimed.request.thread.repository);
  if (repository == nullptr) {
    return ProposalOutcome{.text = "The server no longer serves this repository.\n"};
  }
  if (claimed.tries > k_most_proposal_deaths) {
    return tl::unexpected(ForgeError{"the server died each time that it handled this"});
  }
  try {
    return propose(bot, sources, *repository, claimed);
  } catch (const std::exception& error) {
    return tl::unexpected(ForgeError{std::string("internal fault: ") + error.what()});
  }
}

// Returns false if the request is to be given up. An outage does not count as a try, and git fails in one
// too.
bool try_again_later(const Bot& bot, const ClaimedWaiverRequest& claimed, const ForgeError& error) {
  const auto reached =
      error.transient ? tl::unexpected(error) : bot.forge.locate(claimed.request.thread.repository);
  const bool is_outage = !reached && reached.error().transient;
  if (!is_outage && claimed.tries >= k_most_proposal_tries) {
    return false;
  }
  const Seconds pause = is_outage ? k_proposal_outage_pause : Seconds(std::pow(3, claimed.tries - 1));
  bot.store.waiver_requests().postpone(
      claimed.request.key, bot.clock.wall_time() + std::chrono::ceil<WallTime::duration>(pause), !is_outage);
  return true;
}

std::string describe_for_log(const ProposalOutcome& outcome) {
  constexpr size_t k_longest_line = 1000;
  if (outcome.own) {
    return fmt::format("pull request {} proposes {}", outcome.own->number, outcome.own->head);
  }
  const std::string text = replace_all(replace_all(outcome.text, "```text", ""), "`", "");
  return abridged(trim(printable_line(text)), k_longest_line);
}

void report_outcome(const Bot& bot, const WaiverRequest& request, const ProposalOutcome& outcome) {
  if (request.is_command()) {
    bot.store.send(request.key, CommentMessage{request.thread,
                                               quoting_command(request.command, request.user, outcome.text)});
  } else if (outcome.kind == ProposalOutcome::Kind::blocked && request.thread.pull != 0) {
    bot.store.send(request.key,
                   CommentMessage{request.thread, fmt::format("### Waiving {} ran into a problem\n\n{}",
                                                              inline_codes(request.tests, 3), outcome.text)});
  }
  // The forge may send no event for what the bot itself does, and this one starts the pull request's run.
  if (const auto& pull = outcome.own) {
    bot.store.receive(PullChanged{
        {request.thread.repository, pull->number}, pull->head, pull->updated.value_or(request.requested)});
  }
}

}  // namespace

bool handle_next_waiver_request(const Bot& bot, const GitSources& sources) {
  const auto claimed = bot.store.waiver_requests().claim(bot.clock.wall_time());
  if (!claimed) {
    return false;
  }
  const WaiverRequest& request = claimed->request;
  auto outcome = try_proposal(bot, sources, *claimed);
  log_line(fmt::format("{}: waivers of {}: {}", request.thread.repository, request.branch,
                       outcome ? describe_for_log(*outcome) : outcome.error().message));
  if (!outcome) {
    if (try_again_later(bot, *claimed, outcome.error())) {
      return true;
    }
    outcome = ProposalOutcome{ProposalOutcome::Kind::blocked,
                              "The bot has given up after an error on the server, so its pull request may be "
                              "missing or out of date. Ask again, or show this to the operator:\n\n" +
                                  code_block(outcome.error().message, 2000)};
  }
  bot.store.transaction([&] {
    report_outcome(bot, request, *outcome);
    bot.store.waiver_requests().complete(request.key);
  });
  return true;
}

}  // namespace proctor
