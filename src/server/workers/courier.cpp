#include "server/workers/courier.hpp"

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

constexpr Seconds k_idle_look{0.1};
constexpr Seconds k_longest_backoff{60};
constexpr Seconds k_receiver_timeout{10};
// With a refusal, which may be a restarting proxy's or a permission that is about to be mended.
constexpr std::chrono::hours k_patience{24};
constexpr Seconds k_longest_refusal_pause{600};
constexpr size_t k_longest_comment = 65'000;

Seconds backoff(int failures, Seconds longest) {
  return std::min(Seconds(0.5 * std::pow(2, failures)), longest);
}

// The receiver has read the letter, and objects to it.
bool is_final(int status) {
  return status == 400 || status == 413 || status == 422;
}

}  // namespace

// Anyone can copy the marker, so the author must be right too.
Answer<std::int64_t> Courier::find_own_comment(const Thread& thread, const std::string& marker) {
  return m_bot.forge.login().and_then([&](const std::string& own) {
    return m_bot.forge.comments(thread).map([&](const std::vector<ForgeComment>& comments) {
      const auto found = std::ranges::find_if(comments, [&](const ForgeComment& comment) {
        return equal_ignoring_case(comment.user, own) && comment.body.starts_with(marker);
      });
      return found == comments.end() ? 0 : found->id;
    });
  });
}

Answer<> Courier::deliver(const OutboxItem& item, const CommentLetter& comment) {
  const std::string marker = fmt::format("{}{} -->", k_marker_start, sha256(item.key).substr(0, 16));
  const std::string text = marker + "\n" + comment.text;
  if (text.size() > k_longest_comment) {  // cutting it could open a code block
    return deliver(item, CommentLetter{comment.thread, comment.text.substr(0, comment.text.find('\n')) +
                                                           "\n\nThe rest is too long for a comment.\n"});
  }
  Answer<std::int64_t> id = item.comment_id;
  if (*id == 0 && item.maybe_posted) {
    id = find_own_comment(comment.thread, marker);
  }
  if (id.value_or(0) != 0) {
    m_bot.store.note_comment(item, *id);
    auto edited = m_bot.forge.edit_comment(comment.thread.repository, *id, text);
    if (!edited && edited.error().status == 404) {  // it may have been deleted
      m_bot.store.note_comment(item, 0);
    }
    return edited;
  }
  return id.and_then([&](std::int64_t) {
    m_bot.store.note_comment(item, 0);
    return m_bot.forge.post_comment(comment.thread, text).map([&](std::int64_t made) {
      m_bot.store.note_comment(item, made);
    });
  });
}

Answer<> Courier::deliver(const OutboxItem& /*item*/, const StatusLetter& status) {
  return m_bot.forge.set_status(status);
}

Answer<> Courier::deliver(const OutboxItem& item, const WebhookLetter& webhook) {
  const auto request = webhook_request(m_bot.config.webhook, m_bot.secrets.webhook_secret,
                                       {webhook.event, webhook.id, webhook.body}, k_receiver_timeout);
  const auto answer = request.and_then([&](const HttpRequest& ready) { return http_send(ready, m_abandon); });
  if (answer && answer->status / 100 == 2) {
    return {};
  }
  m_asked_pause = std::min(answer ? answer->retry_after.value_or(Seconds(0)) : Seconds(0), Seconds(3600));
  const int status = !request || m_bot.config.webhook.empty() ? 413 : answer ? answer->status : 0;
  return tl::unexpected(ForgeError{
      "the results webhook: " + describe_answer(answer), status,
      !is_final(status) && is_transient_failure(answer) && wall_now() - item.written < k_patience});
}

Seconds Courier::deliver_next() {
  const auto item = m_bot.store.next_letter(m_lane);
  if (!item) {
    return k_idle_look;
  }
  const auto sent = std::visit([&](const auto& letter) { return deliver(*item, letter); }, item->letter);
  if (sent) {
    m_failures = 0;
    m_bot.store.settle(*item);
    return {};
  }
  const ForgeError& error = sent.error();
  const bool unusable =
      !error.passing && (is_final(error.status) || wall_now() - item->written >= k_patience);
  log_line(fmt::format("{} {}: {}", unusable ? "giving up on" : "will try again to deliver", item->key,
                       error.message));
  if (unusable) {
    ++m_given_up;
    m_bot.store.settle(*item);
    return {};
  }
  // In an outage the whole lane waits. The letter waits longer, in case the trouble is its own.
  const Seconds pause =
      error.passing ? std::max(backoff(m_failures++, k_longest_backoff), std::exchange(m_asked_pause, {}))
                    : Seconds(0);
  m_bot.store.postpone(*item,
                       error.passing ? 1.5 * pause : backoff(item->setbacks + 1, k_longest_refusal_pause),
                       !error.passing);
  return pause;
}

}  // namespace proctor
