#include "report/webhook.hpp"

#include <fmt/core.h>

#include <utility>

namespace proctor {

Webhook::Webhook(std::string url, std::string secret, WebhookPolicy policy, Clock& clock, HttpSend send)
    : m_clock(clock),
      m_sender(std::move(url), std::move(secret), policy, clock, std::move(send)),
      m_thread([this] { deliver_all(); }) {}

Webhook::~Webhook() {
  {
    const std::scoped_lock lock(m_mutex);
    m_sender.abandon();
  }
  m_changed.notify_all();
  m_thread.join();
}

void Webhook::enqueue(WebhookDelivery delivery) {
  const std::scoped_lock lock(m_mutex);
  if (delivery.event == RunFinished::k_name) {
    m_result_queued = m_clock.now();
  }
  m_queue.push_back(std::move(delivery));
  m_changed.notify_all();
}

void Webhook::deliver_all() {
  std::unique_lock lock(m_mutex);
  while (!m_result) {
    m_changed.wait(lock, [&] { return m_sender.abandoned() || !m_queue.empty(); });
    if (m_sender.abandoned()) {
      return;
    }
    const WebhookDelivery delivery = std::move(m_queue.front());
    m_queue.pop_front();
    const auto result_queued = m_result_queued;
    lock.unlock();
    std::optional<Result<size_t>> result;
    if (delivery.event == RunFinished::k_name) {
      result = m_sender.send_result(delivery);
    } else {
      m_sender.send_progress(delivery, result_queued);
    }
    lock.lock();
    m_result = std::move(result);
  }
  m_changed.notify_all();
}

Result<size_t> Webhook::finish(const std::function<bool()>& give_up) {
  std::unique_lock lock(m_mutex);
  while (!m_result && !give_up()) {
    m_changed.wait_for(lock, std::chrono::milliseconds(50));
  }
  const Result<size_t> result = m_result.value_or(fail(ErrorKind::unavailable, "interrupted"));
  if (!result) {
    return fail(result.error().kind, fmt::format("the result did not reach the webhook at {}: {}",
                                                 url_origin(m_sender.url()), result.error().message));
  }
  return *result;
}

}  // namespace proctor
