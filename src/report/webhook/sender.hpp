#pragma once

// How a delivery is posted to a webhook's receiver, and when it is retried.

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "catalog/config.hpp"
#include "http/client.hpp"
#include "report/webhook/destination.hpp"
#include "report/webhook/feed.hpp"

namespace proctor {

inline constexpr const char* k_webhook_secret_variable = "PROCTOR_WEBHOOK_SECRET";

// If `secret` is empty, the request is not signed. Fails if the body is too large.
Result<HttpRequest> webhook_request(const WebhookDestination& destination, const std::string& secret,
                                    const WebhookDelivery& delivery, Seconds timeout);
// Makes one attempt through `post`. While the receiver answers that a body in the `proctor` format is too
// large, the attempt goes on with shorter ones.
Result<HttpResponse> post_until_it_fits(
    WebhookFormat format, const WebhookDelivery& delivery,
    const std::function<Result<HttpResponse>(const WebhookDelivery&)>& post);
// Returns a text such as `HTTP 404: "no_service"`, or the reason why no response arrived.
std::string describe_answer(const Result<HttpResponse>& answer, const WebhookDestination& destination);
bool is_delivered(const Result<HttpResponse>& answer);
bool is_transient_failure(const Result<HttpResponse>& answer);
// How long to wait before the next attempt. Returns nullopt if no further attempt is to be made.
std::optional<Seconds> retry_delay(const Result<HttpResponse>& answer, int attempts_made,
                                   const WebhookPolicy& policy);

// Posts the deliveries of one run. Each call blocks until its delivery has succeeded or has been given up.
class WebhookSender {
 public:
  WebhookSender(WebhookDestination destination, std::string secret, WebhookPolicy policy, Clock& clock,
                HttpSend send);

  // `result_queued` is the time since which the run's result has been waiting behind this delivery, if it is.
  //
  // While the receiver is down, a progress delivery gets one attempt, or none if the result is waiting. So
  // the time that an unreachable receiver costs does not grow with the number of stages.
  void send_progress(const WebhookDelivery& delivery, std::optional<Seconds> result_queued);
  Result<> send_result(const WebhookDelivery& delivery) { return deliver(delivery, m_policy.attempts); }
  // How many progress deliveries did not arrive.
  size_t lost() const { return m_lost; }

  // Makes a call that is in progress return soon. Unlike the calls above, these may come from any thread.
  void abandon() { m_abandoned = true; }
  bool abandoned() const { return m_abandoned; }
  const WebhookDestination& destination() const { return m_destination; }

 private:
  Result<> deliver(const WebhookDelivery& delivery, int max_attempts);
  // Returns false if the sender was abandoned.
  bool sleep(Seconds duration);

  WebhookDestination m_destination;
  std::string m_secret;
  WebhookPolicy m_policy;
  Clock& m_clock;
  HttpSend m_send;
  bool m_receiver_down = false;
  size_t m_lost = 0;
  std::atomic<bool> m_abandoned = false;
};

}  // namespace proctor
