#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "report/webhook_feed.hpp"
#include "report/webhook_sender.hpp"

namespace proctor {

// Posts a run's deliveries in order. It has a thread of its own, so that no test waits for the receiver.
class Webhook final : public WebhookFeed {
 public:
  Webhook(std::string url, std::string secret, WebhookPolicy policy, Clock& clock = system_clock(),
          HttpSend send = http_send);
  ~Webhook() override;

  // Waits until the result has been delivered, or until `give_up` returns true. The result holds all that the
  // progress deliveries said, so losing those is not a failure. On success, returns how many of them were
  // lost.
  Result<size_t> finish(const std::function<bool()>& give_up);

 private:
  void enqueue(WebhookDelivery delivery) override;
  void deliver_all();

  Clock& m_clock;
  WebhookSender m_sender;

  std::mutex m_mutex;
  std::condition_variable m_changed;
  std::deque<WebhookDelivery> m_queue;
  std::optional<Seconds> m_result_queued;  // when the result entered the queue
  std::optional<Result<size_t>> m_result;
  std::thread m_thread;
};

}  // namespace proctor
