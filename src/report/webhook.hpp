#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "catalog/config.hpp"
#include "http/client.hpp"
#include "record/record.hpp"

namespace proctor {

inline constexpr const char* k_webhook_secret_variable = "PROCTOR_WEBHOOK_SECRET";

bool is_transient_failure(const Result<HttpResponse>& answer);
// How long to wait before attempt `made + 1`; nothing when another attempt would not help.
std::optional<Seconds> retry_delay(const Result<HttpResponse>& answer, int made, const WebhookPolicy& policy);

struct WebhookDelivery {
  std::string event;
  std::string id;
  std::string body;
};

// An empty secret leaves it unsigned. Fails for a body that is too large.
Result<HttpRequest> webhook_request(const std::string& url, const std::string& secret,
                                    const WebhookDelivery& delivery, Seconds timeout);
// "HTTP 503"
std::string describe_answer(const Result<HttpResponse>& answer);

// Turns a run's events into deliveries.
class WebhookFeed : public Listener {
 public:
  void on_event(const Event& event, const RunRecord& record) override;
  void on_resume(const RunRecord& record) override;
  // The same delivery, with the same id, as the run made when it finished.
  void send_result(const RunRecord& record);

 private:
  virtual void enqueue(WebhookDelivery delivery) = 0;
  void send(const RunRecord& record, const char* event, size_t sequence, std::optional<size_t> stage);

  size_t m_sequence = 0;
};

// Posts them in order from a thread of its own, so that no test waits for the receiver.
class Webhook final : public WebhookFeed {
 public:
  Webhook(std::string url, std::string secret, WebhookPolicy policy);
  ~Webhook() override;

  // Waits for the result's delivery, which holds all that the earlier ones said and so alone decides. On
  // success, returns how many of those were lost. Gives up when `give_up` says so.
  Result<size_t> finish(const std::function<bool()>& give_up);

 private:
  void enqueue(WebhookDelivery delivery) override;
  void deliver_all();
  Result<> deliver(const WebhookDelivery& delivery, int attempts);
  bool sleep(Seconds duration);

  std::string m_url;
  std::string m_secret;
  WebhookPolicy m_policy;

  std::mutex m_mutex;
  std::condition_variable m_changed;
  std::deque<WebhookDelivery> m_queue;
  std::optional<Seconds> m_result_queued;  // when
  std::optional<Result<>> m_result;
  size_t m_lost = 0;
  std::atomic<bool> m_abandon = false;
  std::thread m_thread;
};

}  // namespace proctor
