#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Delivers the letters of one lane, one at a time.
class Courier {
 public:
  Courier(const Bot& bot, Recipient lane, const std::atomic<bool>& abandon)
      : m_bot(bot), m_lane(lane), m_abandon(abandon) {}

  // Tries the next letter that is due, if there is one, and returns how long to wait before the next call.
  Seconds deliver_next();
  size_t letters_given_up() const { return m_given_up; }

 private:
  Answer<> deliver(const OutboxItem& item, const CommentLetter& comment);
  Answer<> deliver(const OutboxItem& item, const StatusLetter& status);
  Answer<> deliver(const OutboxItem& item, const WebhookLetter& webhook);
  Answer<std::int64_t> find_own_comment(const Thread& thread, const std::string& marker);

  const Bot& m_bot;
  Recipient m_lane;
  const std::atomic<bool>& m_abandon;
  int m_failures = 0;  // in a row
  Seconds m_asked_pause{};
  std::atomic<size_t> m_given_up = 0;
};

}  // namespace proctor
