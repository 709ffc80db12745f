#include "report/webhook.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "report/json_report.hpp"

namespace proctor {
namespace {

constexpr size_t k_max_body_bytes = 25'000'000;
constexpr Seconds k_longest_delay{60};
// After the run, progress that a slow receiver has not taken within this time makes way for the result.
constexpr Seconds k_backlog_patience{30};

bool is_success(const Result<HttpResponse>& answer) {
  return answer && answer->status / 100 == 2;
}

}  // namespace

std::string describe_answer(const Result<HttpResponse>& answer) {
  if (!answer) {
    return answer.error().message;
  }
  const bool asks_too_much = answer->retry_after > k_longest_delay;
  return fmt::format("HTTP {}{}", answer->status,
                     asks_too_much ? ", with Retry-After " + format_duration(*answer->retry_after)
                     : answer->status / 100 == 3 ? ", a redirect, which is not followed"
                                                 : "");
}

Result<HttpRequest> webhook_request(const std::string& url, const std::string& secret,
                                    const WebhookDelivery& delivery, Seconds timeout) {
  if (delivery.body.size() > k_max_body_bytes) {
    return fail("its body is over the limit of 25 MB; use --json, or run fewer stages at a time");
  }
  HttpRequest request{url,
                      {"Content-Type: application/json", "User-Agent: proctor",
                       "X-Proctor-Event: " + delivery.event, "X-Proctor-Delivery: " + delivery.id},
                      delivery.body,
                      timeout};
  if (!secret.empty()) {
    request.headers.push_back("X-Proctor-Signature-256: sha256=" + hmac_sha256(secret, delivery.body));
  }
  return request;
}

bool is_transient_failure(const Result<HttpResponse>& answer) {
  return !answer || answer->status >= 500 || answer->status == 408 || answer->status == 429;
}

std::optional<Seconds> retry_delay(const Result<HttpResponse>& answer, int made,
                                   const WebhookPolicy& policy) {
  const Seconds asked = answer ? answer->retry_after.value_or(Seconds(0)) : Seconds(0);
  if (!is_transient_failure(answer) || made >= policy.attempts || asked > k_longest_delay) {
    return std::nullopt;
  }
  return std::max(asked, std::min(policy.backoff * std::pow(2.0, made - 1), k_longest_delay));
}

Webhook::Webhook(std::string url, std::string secret, WebhookPolicy policy)
    : m_url(std::move(url)),
      m_secret(std::move(secret)),
      m_policy(policy),
      m_thread([this] { deliver_all(); }) {}

Webhook::~Webhook() {
  {
    const std::scoped_lock lock(m_mutex);
    m_abandon = true;
  }
  m_changed.notify_all();
  m_thread.join();
}

void WebhookFeed::on_event(const Event& event, const RunRecord& record) {
  if (std::holds_alternative<RunStarted>(event)) {
    send(record, RunStarted::k_name, ++m_sequence, std::nullopt);
  } else if (const auto* finished = std::get_if<StageFinished>(&event)) {
    send(record, StageFinished::k_name, ++m_sequence, finished->stage);
  } else if (std::holds_alternative<RunFinished>(event)) {
    send_result(record);
  }
}

void WebhookFeed::on_resume(const RunRecord& record) {
  m_sequence = 1 + static_cast<size_t>(std::ranges::count(record.stages, true, &StageRecord::finished));
}

void WebhookFeed::send_result(const RunRecord& record) {
  send(record, RunFinished::k_name, record.stages.size() + 2, std::nullopt);
}

void WebhookFeed::send(const RunRecord& record, const char* event, size_t sequence,
                       std::optional<size_t> stage) {
  enqueue({event, fmt::format("{}-{}", record.header.token, sequence),
           webhook_json(record, event, sequence, stage)});
}

void Webhook::enqueue(WebhookDelivery delivery) {
  const std::scoped_lock lock(m_mutex);
  if (delivery.event == RunFinished::k_name) {
    m_result_queued = steady_now();
  }
  m_queue.push_back(std::move(delivery));
  m_changed.notify_all();
}

// False when abandoned.
bool Webhook::sleep(Seconds duration) {
  std::unique_lock lock(m_mutex);
  return !m_changed.wait_for(lock, duration, [&] { return m_abandon.load(); });
}

Result<> Webhook::deliver(const WebhookDelivery& delivery, int attempts) {
  const auto request = webhook_request(m_url, m_secret, delivery, m_policy.timeout);
  if (!request) {
    return fail(request.error());
  }
  for (int made = 1;; ++made) {
    const auto answer = http_send(*request, m_abandon);
    if (is_success(answer)) {
      return {};
    }
    const auto delay = made < attempts ? retry_delay(answer, made, m_policy) : std::nullopt;
    if (!delay || !sleep(*delay)) {
      return fail(
          fmt::format("{} ({})", describe_answer(answer), counted(static_cast<size_t>(made), "attempt")));
    }
  }
}

// While the receiver is down, each progress event gets one attempt, and none once the result is waiting.
// So the time that a dead receiver costs does not grow with the number of stages.
void Webhook::deliver_all() {
  bool down = false;
  std::unique_lock lock(m_mutex);
  while (!m_result) {
    m_changed.wait(lock, [&] { return m_abandon || !m_queue.empty(); });
    if (m_abandon) {
      return;
    }
    const WebhookDelivery delivery = std::move(m_queue.front());
    m_queue.pop_front();
    const bool is_result = delivery.event == RunFinished::k_name;
    if (!is_result && m_result_queued && (down || steady_now() - *m_result_queued > k_backlog_patience)) {
      ++m_lost;
      continue;
    }
    lock.unlock();
    const auto sent = deliver(delivery, down && !is_result ? 1 : m_policy.attempts);
    lock.lock();
    down = !sent;
    if (is_result) {
      m_result = sent;
    } else if (!sent) {
      ++m_lost;
    }
  }
  m_changed.notify_all();
}

Result<size_t> Webhook::finish(const std::function<bool()>& give_up) {
  std::unique_lock lock(m_mutex);
  while (!m_result && !give_up()) {
    m_changed.wait_for(lock, std::chrono::milliseconds(50));
  }
  if (!m_result || !*m_result) {
    return fail(fmt::format("the result did not reach the webhook at {}: {}", url_origin(m_url),
                            m_result ? m_result->error().message : "interrupted"));
  }
  return m_lost;
}

}  // namespace proctor
