#pragma once

#include <atomic>
#include <map>
#include <string>
#include <utility>

#include "http/client.hpp"
#include "server/commands/bot.hpp"
#include "server/workers/write_budget.hpp"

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
  // What one webhook's recent answers mean for its other messages.
  struct ReceiverState {
    WallTime resting_until;  // after no answer, or after a Retry-After
    int outages = 0;         // such failures in a row
  };

  Result<HttpResponse> post(const WebhookDestination& destination, const WebhookMessage& message);
  bool deliver_result_ahead_of(const OutboxItem& item, const WebhookDestination& destination);
  void try_webhook(const OutboxItem& item, const WebhookMessage& message);
  template <typename Message>
  Seconds try_forge(const OutboxItem& item, const Message& message);
  void report_failure(const OutboxItem& item, const std::string& reason, bool give_up);
  ForgeResult<> deliver(const OutboxItem& item, const CommentMessage& comment);
  ForgeResult<> deliver(const OutboxItem& item, const StatusMessage& message);
  ForgeResult<std::int64_t> find_own_comment(const Thread& thread, const std::string& marker);

  const Bot& m_bot;
  Recipient m_recipient;
  const std::atomic<bool>& m_abandon;
  HttpSend m_send;     // for webhooks
  int m_failures = 0;  // transient failures of the forge in a row
  WriteBudget m_budget{m_bot.config.forge.writes_per_hour};
  bool m_over_budget = false;
  std::map<std::string, ReceiverState> m_receivers;
  std::atomic<size_t> m_given_up = 0;
};

}  // namespace proctor
