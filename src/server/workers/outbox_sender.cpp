#include "server/workers/outbox_sender.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "report/webhook/sender.hpp"
#include "server/state/service_log.hpp"
#include "server/workers/forgotten_evidence.hpp"
#include "server/workers/posted_comment.hpp"
#include "server/workers/reconcile.hpp"

namespace proctor {
namespace {

constexpr Seconds k_idle_pause{0.1};
constexpr Seconds k_longest_backoff{60};
constexpr Seconds k_receiver_timeout{10};
// A refused message is retried for this long. The refusal may come from a proxy that is restarting, or from a
// permission that the operator is about to fix.
constexpr std::chrono::hours k_delivery_deadline{24};
constexpr Seconds k_longest_refusal_pause{600};
constexpr Seconds k_longest_requested_pause{3600};
constexpr Seconds k_longest_progress_backoff{15};
constexpr int k_attempts_before_overtaking = 4;
// GitHub answers 422 both to an invalid comment and to comments that come too quickly.
constexpr int k_most_comment_retries = 5;

Seconds backoff(int failures, Seconds longest) {
  return std::min(Seconds(0.5 * std::pow(2, failures)), longest);
}

// True if the receiver has read the message and rejects its content, so that a retry cannot help.
bool is_final(int status) {
  return status == 400 || status == 413 || status == 422;
}

WebhookDelivery delivery_of(const WebhookMessage& message) {
  return {message.event, message.id, message.body, message.commit};
}

}  // namespace

// Anyone can copy the marker into a comment, so the author is checked too.
ForgeResult<std::int64_t> OutboxSender::find_own_comment(const Thread& thread, const std::string& marker) {
  return m_bot.forge.login().and_then([&](const std::string& own) {
    return m_bot.forge.comments(thread).map([&](const std::vector<ForgeComment>& comments) {
      const auto found = std::ranges::find_if(comments, [&](const ForgeComment& comment) {
        return equal_ignoring_case(comment.user, own) && comment.body.starts_with(marker);
      });
      return found == comments.end() ? 0 : found->id;
    });
  });
}

ForgeResult<> OutboxSender::deliver(const OutboxItem& item, const CommentMessage& comment) {
  const std::string text =
      posted_text(item.key, comment.text, failures_to_hide(m_bot.store, comment.thread, item.key));
  ForgeResult<std::int64_t> id =
      item.maybe_posted ? item.comment_id : forgotten_comment_id(m_bot.store, item.key);
  if (*id == 0 && item.maybe_posted) {
    id = find_own_comment(comment.thread, comment_marker(item.key));
  }
  if (id.value_or(0) != 0) {
    m_bot.store.set_comment_id(item, *id);
    auto edited = m_bot.forge.edit_comment(comment.thread.repository, *id, text);
    if (!edited && edited.error().status == 404) {  // it may have been deleted
      m_bot.store.set_comment_id(item, 0);
    }
    return edited;
  }
  return id.and_then([&](std::int64_t) {
    m_bot.store.set_comment_id(item, 0);
    return m_bot.forge.post_comment(comment.thread, text).map([&](std::int64_t made) {
      m_bot.store.set_comment_id(item, made);
    });
  });
}

ForgeResult<> OutboxSender::deliver(const OutboxItem& /*item*/, const StatusMessage& message) {
  return m_bot.forge.set_status(message.status);
}

void OutboxSender::report_failure(const OutboxItem& item, const std::string& reason, bool give_up) {
  log_line(
      fmt::format("{} {}: {}", give_up ? "giving up on" : "will try again to deliver", item.key, reason));
  if (give_up) {
    ++m_given_up;
    m_bot.store.complete(item);
  }
}

Result<HttpResponse> OutboxSender::post(const WebhookDestination& destination,
                                        const WebhookMessage& message) {
  return post_until_it_fits(
      destination.config.format, delivery_of(message), [&](const WebhookDelivery& sent) {
        return webhook_request(destination, m_bot.secrets.webhook_secret, sent, k_receiver_timeout)
            .and_then([&](const HttpRequest& request) { return m_send(request, m_abandon); });
      });
}

// A progress message that keeps failing may have met an outage, or may itself be the cause. Trying the run's
// result tells which. The result holds all that the messages before it say, so they are dropped if it
// arrives.
bool OutboxSender::deliver_result_ahead_of(const OutboxItem& item, const WebhookDestination& destination) {
  const auto last = m_bot.store.last_behind(item);
  const auto* result = last ? std::get_if<WebhookMessage>(&last->message) : nullptr;
  // Rows from before messages named their run share one line, so their last result is not the only one.
  if (result == nullptr || result->run.empty() || !delivery_of(*result).is_result() ||
      !is_delivered(post(destination, *result))) {
    return false;
  }
  m_bot.store.complete_through(*last);
  return true;
}

void OutboxSender::try_webhook(const OutboxItem& item, const WebhookMessage& message) {
  const auto found = m_bot.secrets.webhooks.find(message.destination);
  if (found == m_bot.secrets.webhooks.end()) {  // the server said at its start why this one is left out
    m_bot.store.complete(item);
    return;
  }
  const WebhookDestination& destination = found->second;
  ReceiverState& receiver = m_receivers[message.destination];
  if (const WallTime now = m_bot.clock.wall_time(); now < receiver.resting_until) {
    m_bot.store.postpone(item, receiver.resting_until - now, false);
    return;
  }
  const auto answer = post(destination, message);
  if (is_delivered(answer)) {
    receiver = {};
    m_bot.store.complete(item);
    return;
  }
  const bool is_progress = !delivery_of(message).is_result();
  const bool transient = is_transient_failure(answer);
  const bool is_unsendable =
      answer ? is_final(answer->status) : answer.error().kind == ErrorKind::invalid_input;
  const bool was_asked_to_wait = answer && answer->retry_after;
  const bool give_up =
      is_unsendable || (is_progress && !transient) ||
      m_bot.clock.wall_time() - item.written >= k_delivery_deadline ||
      (is_progress && !was_asked_to_wait && item.retries + 1 >= k_attempts_before_overtaking &&
       deliver_result_ahead_of(item, destination));
  report_failure(item, fmt::format("{}: {}", destination.name(), describe_answer(answer, destination)),
                 give_up);
  if (give_up) {
    return;
  }
  const Seconds rest = was_asked_to_wait ? std::min(*answer->retry_after, k_longest_requested_pause)
                       : answer          ? Seconds(0)
                                         : backoff(receiver.outages++, k_longest_backoff);
  receiver.resting_until = m_bot.clock.wall_time() + std::chrono::ceil<WallTime::duration>(rest);
  const Seconds longest = is_progress ? k_longest_progress_backoff
                          : transient ? k_longest_backoff
                                      : k_longest_refusal_pause;
  // This message waits longer than the others, in case it is itself the cause.
  m_bot.store.postpone(item, std::max(1.5 * rest, backoff(item.retries, longest)), true);
}

template <typename Message>
Seconds OutboxSender::try_forge(const OutboxItem& item, const Message& message) {
  if (!m_budget.allows(item.urgency, m_bot.clock.now())) {
    if (!std::exchange(m_over_budget, true)) {
      log_line("the last hour's writes are near forge.writes_per_hour, so the less urgent messages wait");
    }
    return k_idle_pause;
  }
  m_over_budget = m_over_budget && !m_budget.allows(Urgency::progress, m_bot.clock.now());
  const auto sent = deliver(item, message);
  if (sent) {
    m_budget.spend(m_bot.clock.now());
    m_failures = 0;
    m_bot.store.complete(item);
    return {};
  }
  const ForgeError& error = sent.error();
  const bool may_be_spam =
      std::is_same_v<Message, CommentMessage> && error.status == 422 && item.retries < k_most_comment_retries;
  const bool give_up = !error.transient && ((is_final(error.status) && !may_be_spam) ||
                                            m_bot.clock.wall_time() - item.written >= k_delivery_deadline);
  report_failure(item, error.message, give_up);
  if (give_up) {
    return {};
  }
  // In an outage, all messages for the forge wait. This message waits longer than the others, in case it is
  // itself the cause.
  const Seconds pause = error.transient ? backoff(m_failures++, k_longest_backoff) : Seconds(0);
  m_bot.store.postpone(item,
                       error.transient ? 1.5 * pause : backoff(item.retries + 1, k_longest_refusal_pause),
                       !error.transient);
  return pause;
}

Seconds OutboxSender::deliver_next() {
  const auto item = m_bot.store.next_message(m_recipient);
  if (!item) {
    return k_idle_pause;
  }
  return std::visit(Overloaded{[&](const WebhookMessage& message) {
                                 try_webhook(*item, message);
                                 return Seconds(0);
                               },
                               [&](const auto& message) { return try_forge(*item, message); }},
                    item->message);
}

}  // namespace proctor
