#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "report/webhook/sender.hpp"

namespace proctor {

// Posts a run's deliveries in order. It has a thread of its own, so that no test waits for the receiver.
class Webhook final : public WebhookFeed {
 public:
  Webhook(WebhookDestination destination, std::string secret, WebhookPolicy policy,
          Clock& clock = system_clock(), HttpSend send = http_send);
  ~Webhook() override;

  // Waits until all has been delivered, or until `give_up` returns true. The result holds all that the
  // progress deliveries said, so losing those is not a failure. On success, returns how many of them were
  // lost.
  Result<size_t> finish(const std::function<bool()>& give_up);

  const WebhookDestination& destination() const { return m_sender.destination(); }
  bool was_sent_result() const { return m_has_result; }

 private:
  void enqueue(WebhookDelivery delivery) override;
  void deliver_all();

  Clock& m_clock;
  WebhookSender m_sender;

  std::mutex m_mutex;
  std::condition_variable m_changed;
  std::deque<WebhookDelivery> m_queue;
  bool m_has_result = false;
  std::optional<Seconds> m_closed;  // since when no further delivery can come
  std::optional<Result<size_t>> m_result;
  std::thread m_thread;
};

}  // namespace proctor
