#pragma once

#include <atomic>
#include <utility>
#include "server/commands/bot.hpp"

namespace proctor {

// Delivers the outbox messages for one recipient, one at a time.
class OutboxSender {
 public:
  OutboxSender(const Bot& bot, Recipient recipient, const std::atomic<bool>& abandon,
               HttpSend send = http_send)
      : m_bot(bot), m_recipient(recipient), m_abandon(abandon), m_send(std::move(send)) {}

  // Tries the next message that is due, if there is one. Returns how long to wait before the next call.
  Seconds deliver_next();
  size_t messages_given_up() const { return m_given_up; }

 private:
  ForgeResult<> deliver(const OutboxItem& item, const CommentMessage& comment);
  ForgeResult<> deliver(const OutboxItem& item, const StatusMessage& message);
  ForgeResult<> deliver(const OutboxItem& item, const WebhookMessage& webhook);
  ForgeResult<std::int64_t> find_own_comment(const Thread& thread, const std::string& marker);

  const Bot& m_bot;
  Recipient m_recipient;
  const std::atomic<bool>& m_abandon;
  HttpSend m_send;              // for the results webhook
  int m_failures = 0;           // transient failures in a row
  Seconds m_requested_pause{};  // from the webhook's last Retry-After
  std::atomic<size_t> m_given_up = 0;
};

}  // namespace proctor
