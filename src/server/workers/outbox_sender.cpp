#include "server/workers/outbox_sender.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "forge/comment_text.hpp"
#include "report/webhook.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr Seconds k_idle_pause{0.1};
constexpr Seconds k_longest_backoff{60};
constexpr Seconds k_receiver_timeout{10};
// A refused message is retried for this long. The refusal may come from a proxy that is restarting, or from a
// permission that the operator is about to fix.
constexpr std::chrono::hours k_delivery_deadline{24};
constexpr Seconds k_longest_refusal_pause{600};
constexpr size_t k_longest_comment = 65'000;

Seconds backoff(int failures, Seconds longest) {
  return std::min(Seconds(0.5 * std::pow(2, failures)), longest);
}

// True if the receiver has read the message and rejects its content, so that a retry cannot help.
bool is_final(int status) {
  return status == 400 || status == 413 || status == 422;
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
  const std::string marker = fmt::format("{}{} -->", k_marker_start, sha256(item.key).substr(0, 16));
  const std::string text = marker + "\n" + comment.text;
  if (text.size() > k_longest_comment) {  // cutting it elsewhere could leave a code block open
    return deliver(item, CommentMessage{comment.thread, comment.text.substr(0, comment.text.find('\n')) +
                                                            "\n\nThe rest is too long for a comment.\n"});
  }
  ForgeResult<std::int64_t> id = item.comment_id;
  if (*id == 0 && item.maybe_posted) {
    id = find_own_comment(comment.thread, marker);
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

ForgeResult<> OutboxSender::deliver(const OutboxItem& item, const WebhookMessage& webhook) {
  const auto request = webhook_request(m_bot.config.webhook, m_bot.secrets.webhook_secret,
                                       {webhook.event, webhook.id, webhook.body}, k_receiver_timeout);
  const auto answer = request.and_then([&](const HttpRequest& ready) { return m_send(ready, m_abandon); });
  if (answer && answer->status / 100 == 2) {
    return {};
  }
  m_requested_pause = std::min(answer ? answer->retry_after.value_or(Seconds(0)) : Seconds(0), Seconds(3600));
  const int status = !request || m_bot.config.webhook.empty() ? 413 : answer ? answer->status : 0;
  return tl::unexpected(ForgeError{"the results webhook: " + describe_answer(answer), status,
                                   !is_final(status) && is_transient_failure(answer) &&
                                       m_bot.clock.wall_time() - item.written < k_delivery_deadline});
}

Seconds OutboxSender::deliver_next() {
  const auto item = m_bot.store.next_message(m_recipient);
  if (!item) {
    return k_idle_pause;
  }
  const auto sent = std::visit([&](const auto& message) { return deliver(*item, message); }, item->message);
  if (sent) {
    m_failures = 0;
    m_bot.store.complete(*item);
    return {};
  }
  const ForgeError& error = sent.error();
  const bool give_up = !error.transient && (is_final(error.status) ||
                                            m_bot.clock.wall_time() - item->written >= k_delivery_deadline);
  log_line(fmt::format("{} {}: {}", give_up ? "giving up on" : "will try again to deliver", item->key,
                       error.message));
  if (give_up) {
    ++m_given_up;
    m_bot.store.complete(*item);
    return {};
  }
  // In an outage, all messages for this recipient wait. This message waits longer than the others, in case it
  // is itself the cause.
  const Seconds pause = error.transient ? std::max(backoff(m_failures++, k_longest_backoff),
                                                   std::exchange(m_requested_pause, {}))
                                        : Seconds(0);
  m_bot.store.postpone(*item,
                       error.transient ? 1.5 * pause : backoff(item->retries + 1, k_longest_refusal_pause),
                       !error.transient);
  return pause;
}

}  // namespace proctor
