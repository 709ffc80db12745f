#include "report/webhook/sender.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "report/webhook/short_body.hpp"

namespace proctor {
namespace {

constexpr Seconds k_longest_delay{60};
// Once the result has waited this long for a slow receiver, the progress deliveries before it are dropped.
constexpr Seconds k_backlog_timeout{30};
constexpr Seconds k_abandon_check_interval{0.05};

constexpr size_t k_quoted_answer_bytes = 200;

// Secrets are masked before the text is cut, so that no part of one remains.
std::string start_of_answer(const std::string& body, const WebhookDestination& destination) {
  std::string text(trim(printable_line(destination.without_secrets(replace_all(body, "\\/", "/")))));
  if (text.size() <= k_quoted_answer_bytes) {
    return text;
  }
  return printable_line(text.substr(0, k_quoted_answer_bytes)) + "...";
}

// The destination's own headers replace these.
void add_default_header(HttpRequest& request, const std::string& name, const std::string& value) {
  if (std::ranges::none_of(request.headers, [&](const std::string& own) {
        return lower(own).starts_with(lower(name) + ":");
      })) {
    request.headers.push_back(name + ": " + value);
  }
}

}  // namespace

bool is_delivered(const Result<HttpResponse>& answer) {
  return answer && answer->status / 100 == 2;
}

std::string describe_answer(const Result<HttpResponse>& answer, const WebhookDestination& destination) {
  if (!answer) {
    return answer.error().message;
  }
  const bool asks_too_much = answer->retry_after > k_longest_delay;
  const std::string said = start_of_answer(answer->body, destination);
  return fmt::format("HTTP {}{}{}", answer->status,
                     asks_too_much ? ", with Retry-After " + format_duration(*answer->retry_after)
                     : answer->status / 100 == 3 ? ", a redirect, which is not followed"
                                                 : "",
                     said.empty() ? "" : ": \"" + said + "\"");
}

Result<HttpRequest> webhook_request(const WebhookDestination& destination, const std::string& secret,
                                    const WebhookDelivery& delivery, Seconds timeout) {
  if (delivery.body.size() > k_max_body_bytes) {
    return fail(ErrorKind::invalid_input, "its body is over the limit of 25 MB; make its template give less");
  }
  if (delivery.commit.empty() && contains(destination.url, "{commit}")) {
    return fail(ErrorKind::invalid_input, "its address holds {commit}, and the run has no commit");
  }
  HttpRequest request{.url = replace_all(destination.url, "{commit}", delivery.commit),
                      .headers = destination.headers,
                      .body = delivery.body,
                      .timeout = timeout,
                      .status_suffices = true};
  add_default_header(request, "Content-Type", "application/json");
  add_default_header(request, "User-Agent", "proctor");
  add_default_header(request, "X-Proctor-Event", delivery.event);
  add_default_header(request, "X-Proctor-Delivery", delivery.id);
  if (!secret.empty()) {
    add_default_header(request, "X-Proctor-Signature-256", "sha256=" + hmac_sha256(secret, delivery.body));
  }
  return request;
}

Result<HttpResponse> post_until_it_fits(
    WebhookFormat format, const WebhookDelivery& delivery,
    const std::function<Result<HttpResponse>(const WebhookDelivery&)>& post) {
  constexpr int k_content_too_large = 413;
  auto answer = post(delivery);
  size_t refused_bytes = delivery.body.size();
  for (const size_t max_bytes : {k_shortened_body_bytes, k_shortened_body_bytes / 10, size_t{0}}) {
    if (format != WebhookFormat::proctor || delivery.event.starts_with("branch.") || !answer ||
        answer->status != k_content_too_large || refused_bytes <= max_bytes) {
      continue;
    }
    const WebhookDelivery shorter{delivery.event, delivery.id, shortened_body(delivery.body, max_bytes),
                                  delivery.commit};
    if (shorter.body.size() < refused_bytes) {
      refused_bytes = shorter.body.size();
      answer = post(shorter);
    }
  }
  return answer;
}

bool is_transient_failure(const Result<HttpResponse>& answer) {
  return !answer || answer->status >= 500 || answer->status == 408 || answer->status == 429;
}

std::optional<Seconds> retry_delay(const Result<HttpResponse>& answer, int attempts_made,
                                   const WebhookPolicy& policy) {
  const Seconds asked = answer ? answer->retry_after.value_or(Seconds(0)) : Seconds(0);
  if (!is_transient_failure(answer) || attempts_made >= policy.attempts || asked > k_longest_delay) {
    return std::nullopt;
  }
  return std::max(asked, std::min(policy.backoff * std::pow(2.0, attempts_made - 1), k_longest_delay));
}

WebhookSender::WebhookSender(WebhookDestination destination, std::string secret, WebhookPolicy policy,
                             Clock& clock, HttpSend send)
    : m_destination(std::move(destination)),
      m_secret(std::move(secret)),
      m_policy(policy),
      m_clock(clock),
      m_send(std::move(send)) {}

void WebhookSender::send_progress(const WebhookDelivery& delivery, std::optional<Seconds> result_queued) {
  if (result_queued && (m_receiver_down || m_clock.now() - *result_queued > k_backlog_timeout)) {
    ++m_lost;
    return;
  }
  m_receiver_down = !deliver(delivery, m_receiver_down ? 1 : m_policy.attempts);
  m_lost += m_receiver_down ? 1 : 0;
}

Result<> WebhookSender::deliver(const WebhookDelivery& delivery, int max_attempts) {
  if (const auto request = webhook_request(m_destination, m_secret, delivery, m_policy.timeout); !request) {
    return fail(request.error());
  }
  const auto post = [&](const WebhookDelivery& sent) {
    return webhook_request(m_destination, m_secret, sent, m_policy.timeout)
        .and_then([&](const HttpRequest& request) { return m_send(request, m_abandoned); });
  };
  for (int attempt = 1;; ++attempt) {
    const auto answer = post_until_it_fits(m_destination.config.format, delivery, post);
    if (is_delivered(answer)) {
      return {};
    }
    const auto delay = attempt < max_attempts ? retry_delay(answer, attempt, m_policy) : std::nullopt;
    if (!delay || !sleep(*delay)) {
      const bool is_malformed =
          m_destination.config.format == WebhookFormat::from_template && !parse_json(delivery.body);
      return fail(ErrorKind::unavailable,
                  fmt::format("{} ({}){}", describe_answer(answer, m_destination),
                              counted(static_cast<size_t>(attempt), "attempt"),
                              is_malformed ? "; what its template gave is not valid JSON" : ""));
    }
  }
}

bool WebhookSender::sleep(Seconds duration) {
  const Seconds end = m_clock.now() + duration;
  while (!m_abandoned && m_clock.now() < end) {
    m_clock.sleep(std::min(end - m_clock.now(), k_abandon_check_interval));
  }
  return !m_abandoned;
}

}  // namespace proctor
