#include "server/watch/branch_events.hpp"

#include <fmt/core.h>

#include <string>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "report/webhook/formats.hpp"
#include "server/state/service_log.hpp"
#include "server/watch/watch_text.hpp"

namespace proctor {
namespace {

BranchEvent branch_event(const Bot& bot, const BranchState& state, WebhookEvent kind, const TestedAt& at,
                         const std::vector<BranchFailure>& failures) {
  BranchEvent event{kind, state.repository, state.branch, at.commit, at.run, bot.config.run_url(at.run)};
  for (const BranchFailure& failure : failures) {
    event.failures.push_back({failure.test, failure.key.stage, failure.gpu, failure.error.text});
  }
  return event;
}

// `occasion` tells the event from all others of its kind on the branch.
void send_to_webhooks(const Bot& bot, const BranchEvent& event, const std::string& occasion) {
  const std::string name = to_string(event.event);
  const std::string line = event.project + ":" + event.branch;
  const std::string id = sha256(join({line, name, event.commit, occasion}, "\n")).substr(0, 32);
  for (const auto& [destination, webhook] : bot.config.webhooks) {
    if (is_wanted(webhook, event)) {
      bot.store.send(fmt::format("webhook:{}:{}", id, destination),
                     WebhookMessage{name, id, webhook_body(webhook, event), destination,
                                    event.culprit ? event.culprit->commit : event.commit, line});
    }
  }
}

}  // namespace

void announce_colour(const Bot& bot, const BranchState& state, const TestedAt& report,
                     const std::vector<BranchFailure>& failures) {
  const WebhookEvent kind = failures.empty() ? WebhookEvent::branch_green : WebhookEvent::branch_red;
  send_to_webhooks(bot, branch_event(bot, state, kind, report, failures), std::to_string(report.run));
  log_line(fmt::format("{}: {} is {} after run {}", state.repository, state.branch,
                       failures.empty() ? "green again" : "red", report.run));
}

void announce_culprit(const Bot& bot, const BranchState& state, const Breakage& breakage) {
  const BranchFailure& first = breakage.failures.front();
  const CulpritCommit& culprit = *breakage.culprit;
  BranchEvent event =
      branch_event(bot, state, WebhookEvent::branch_culprit, {first.commit, first.run}, breakage.failures);
  event.culprit = {culprit.commit, culprit.subject, culprit.pull, culprit.author};
  send_to_webhooks(bot, event, breakage.id);
  if (culprit.pull != 0) {
    const Thread thread{state.repository, culprit.pull};
    bot.store.send("culprit:" + thread.name(),
                   CommentMessage{thread, culprit_comment(state, culprit.pull, bot.config)});
  }
}

}  // namespace proctor
