#include "report/webhook/webhook.hpp"

#include <fmt/core.h>

#include <utility>

namespace proctor {

Webhook::Webhook(WebhookDestination destination, std::string secret, WebhookPolicy policy, Clock& clock,
                 HttpSend send)
    : WebhookFeed(destination.config),
      m_clock(clock),
      m_sender(std::move(destination), std::move(secret), policy, clock, std::move(send)),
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
  if (delivery.is_result()) {
    m_has_result = true;
    m_closed = m_clock.now();
  }
  m_queue.push_back(std::move(delivery));
  m_changed.notify_all();
}

void Webhook::deliver_all() {
  std::unique_lock lock(m_mutex);
  Result<> sent;
  while (!m_closed || !m_queue.empty()) {
    m_changed.wait(lock, [&] { return m_sender.abandoned() || m_closed || !m_queue.empty(); });
    if (m_sender.abandoned()) {
      return;
    }
    if (m_queue.empty()) {
      break;
    }
    const WebhookDelivery delivery = std::move(m_queue.front());
    m_queue.pop_front();
    const auto closed = m_closed;
    lock.unlock();
    if (delivery.is_result()) {
      sent = m_sender.send_result(delivery);
    } else {
      m_sender.send_progress(delivery, closed);
    }
    lock.lock();
  }
  m_result = sent.map([&] { return m_sender.lost(); });
  m_changed.notify_all();
}

Result<size_t> Webhook::finish(const std::function<bool()>& give_up) {
  std::unique_lock lock(m_mutex);
  if (!m_closed) {
    m_closed = m_clock.now();
    m_changed.notify_all();
  }
  while (!m_result && !give_up()) {
    m_changed.wait_for(lock, std::chrono::milliseconds(50));
  }
  const Result<size_t> result = m_result.value_or(fail(ErrorKind::unavailable, "interrupted"));
  if (!result) {
    return fail(result.error().kind,
                fmt::format("the result did not reach {}: {}", destination().name(), result.error().message));
  }
  return *result;
}

}  // namespace proctor
