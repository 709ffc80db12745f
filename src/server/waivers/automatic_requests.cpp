#include "server/waivers/automatic_requests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/waive/verify.hpp"
#include "base/date.hpp"
#include "base/text.hpp"
#include "report/terminal.hpp"
#include "server/state/confirmed_failure.hpp"

namespace proctor {
namespace {

constexpr std::chrono::days k_waiver_lifetime{14};
constexpr size_t k_longest_reason_error = 120;

// The push of a commit names nobody if its delivery was lost.
std::string owner_of(const Bot& bot, const Repository& repository, const ConfirmedFailure& failure) {
  std::vector<std::string> logins{failure.author, bot.store.run(failure.run).value_or(BotRun{}).user};
  std::ranges::copy(repository.allow.skip, std::back_inserter(logins));
  std::erase(logins, "");
  return "@" + (logins.empty() ? std::string(split(repository.listed_name(), '/').front()) : logins.front());
}

}  // namespace

void request_waiver(const Bot& bot, const Repository& repository, const ConfirmedFailure& failure) {
  const WallTime now = bot.clock.wall_time();
  const bool has_culprit = !failure.culprit.empty();
  WaiverRequest request{
      .kind = WaiverRequestKind::waive_failure,
      .key = fmt::format("waive:{}:{}:{}", repository.name, failure.branch, failure.id),
      .thread = {repository.name, failure.pull},
      .branch = failure.branch,
      .requested = now,
      .reason =
          fmt::format("fails {} {}{}", has_culprit ? "since" : "on",
                      short_commit(has_culprit ? failure.culprit : failure.commit),
                      failure.error.empty() ? "" : ": " + abridged(failure.error, k_longest_reason_error)),
      .owner = owner_of(bot, repository, failure),
      .expires = format_date(date_of(now) + k_waiver_lifetime),
      .run = failure.run,
      .commit = failure.commit};
  std::ranges::transform(failure.tests, std::back_inserter(request.tests), &ConfirmedFailure::Test::id);
  bot.store.waiver_requests().add(request);
}

void request_removal(BotStore& store, const BotRun& run, const WaiveVerifyResult& result) {
  WaiverRequest request{.kind = WaiverRequestKind::remove_verified,
                        .key = fmt::format("remove:{}", run.id),
                        .thread = {run.thread.repository},
                        .branch = run.revision.branch,
                        .requested = run.requested,
                        .run = run.id,
                        .commit = run.revision.commit};
  for (const VerifiedWaiver& verified : result.waivers) {
    if (verified.verdict.outcome == TrialVerdict::passed) {
      PassedWaiver& passed = request.passed.emplace_back(PassedWaiver{verified.waiver.line});
      for (const TrialResult& trial : verified.verdict.results) {
        passed.tallies.push_back(trial.stage + ": " + trial.detail);
      }
    }
  }
  store.waiver_requests().add(request);
}

}  // namespace proctor
