#include "server/web/routes.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "server/state/reuse_audit.hpp"
#include "server/web/metrics.hpp"
#include "server/web/private_paths.hpp"

namespace proctor {
namespace {

constexpr std::array k_delivery_result_names{"stored", "duplicate", "ignored", "bad_signature", "malformed"};
constexpr const char* k_pages_user = "proctor";

}  // namespace

WebResponse Routes::answer(const WebRequest& request) {
  const bool is_hook = request.path == "/hooks/forge";
  if (is_hook ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
    return {.status = 405,
            .body = "That method is not for this path.\n",
            .headers = {{"Allow", is_hook ? "POST" : "GET, HEAD"}}};
  }
  if (request.path == "/healthz") {
    m_bot.store.waiting_events();  // throws if the store cannot be read
    const ForgeHealth forge = m_bot.forge.health();
    return forge.ok ? WebResponse{200, forge.message.empty() ? "ok\n" : "ok\nnote: " + forge.message + "\n"}
                    : WebResponse{503, "failed: " + forge.message + "\n"};
  }
  return is_hook ? receive(request) : request.path == "/metrics" ? metrics() : page(request);
}

WebResponse Routes::count(DeliveryResult result, WebResponse response) {
  ++m_deliveries.at(static_cast<size_t>(result));
  return response;
}

WebResponse Routes::receive(const WebRequest& request) {
  const ForgeDelivery delivery{request.headers, request.body};
  if (!m_bot.forge.is_signed(delivery, m_bot.secrets.forge_secret)) {
    return count(
        DeliveryResult::bad_signature,
        {401,
         fmt::format("The signature is wrong or missing; the webhook's secret must be the server's {}.\n",
                     k_forge_secret_variable)});
  }
  auto events = m_bot.forge.parse_delivery(delivery);
  if (!events) {
    return count(DeliveryResult::malformed, {400, "Refused: " + events.error().message + ".\n"});
  }
  const Repository* repository =
      events->empty() ? nullptr : m_bot.config.find(thread_of(events->front()).repository);
  if (repository == nullptr) {
    return count(DeliveryResult::ignored,
                 {200, events->empty() ? "Nothing to do.\n"
                                       : "Ignored: the server's file does not list this repository.\n"});
  }
  if (const auto* push = std::get_if<BranchPushed>(&events->front());
      push != nullptr && !push->is_default && !repository->watches(push->branch, false)) {
    return count(DeliveryResult::ignored, {200, "Nothing to do.\n"});
  }
  bool fresh = false;
  m_bot.store.transaction([&] {
    for (ForgeEvent& event : *events) {
      std::visit([&](auto& happened) { happened.thread.repository = repository->name; }, event);
      fresh = m_bot.store.receive(event) || fresh;
    }
  });
  return fresh ? count(DeliveryResult::stored, {202, "Stored.\n"})
               : count(DeliveryResult::duplicate, {200, "Known already.\n"});
}

WebResponse Routes::metrics() const {
  MetricValues deliveries;
  for (size_t i = 0; i < m_deliveries.size(); ++i) {
    deliveries[metric_label("result", k_delivery_result_names.at(i))] =
        static_cast<std::int64_t>(m_deliveries.at(i));
  }
  auto counts = m_bot.store.run_counts();
  MetricValues ended;
  for (const Verdict verdict :
       {Verdict::passed, Verdict::failed, Verdict::incomplete, Verdict::cancelled, Verdict::superseded}) {
    ended[metric_label("verdict", to_string(verdict))] = counts[std::string(to_string(verdict))];
  }
  std::int64_t given_up = 0;
  for (const OutboxSender* sender : m_senders) {
    given_up += static_cast<std::int64_t>(sender->messages_given_up());
  }
  return {200,
          metric_text("deliveries_total", "counter", "Webhook deliveries from the forge.", deliveries) +
              metric_text("inbox_events", "gauge", "Events that are not yet dealt with.",
                          {{"", m_bot.store.waiting_events()}}) +
              metric_text("runs", "gauge", "Runs without a verdict.",
                          {{metric_label("state", "waiting"), counts["waiting"]},
                           {metric_label("state", "running"), counts["running"]}}) +
              metric_text("busy_branches", "gauge",
                          "Branches with unread results or an open search for a culprit.",
                          {{"", static_cast<std::int64_t>(m_bot.store.watch().busy_branches().size())}}) +
              metric_text("runs_ended_total", "counter", "Runs with a verdict.", ended) +
              metric_text("reuse_missed_total", "counter",
                          "Failures that reuse by observation would have called a pass.",
                          {{"", reuse_misses(m_bot.store)}}) +
              metric_text(
                  "outbox_messages", "gauge", "Comments, statuses and results that are not yet delivered.",
                  {{metric_label("to", "forge"), m_bot.store.waiting_messages(Recipient::forge)},
                   {metric_label("to", "webhook"), m_bot.store.waiting_messages(Recipient::webhook)}}) +
              metric_text("outbox_given_up_total", "counter", "Messages that their receiver kept refusing.",
                          {{"", given_up}}) +
              metric_text("forge_errors_total", "counter", "Requests to the forge that failed.",
                          {{"", static_cast<std::int64_t>(m_bot.forge.failed_requests())}}) +
              usage_metrics(m_bot.store, m_bot.clock.wall_time()),
          "text/plain; version=0.0.4; charset=utf-8"};
}

WebResponse Routes::page(const WebRequest& request) {
  const std::string& password = m_bot.secrets.pages_password;
  if (!m_bot.config.public_pages && password.empty()) {
    return {403,
            fmt::format("These pages are private. The server's operator can set {}, or 'pages: public'.\n",
                        k_password_variable)};
  }
  if (!m_bot.config.public_pages &&
      !same_secret(request.header("authorization"),
                   "Basic " + base64(fmt::format("{}:{}", k_pages_user, password)))) {
    return {.status = 401,
            .body = fmt::format("Sign in as '{}', with the password that the server's operator has.\n",
                                k_pages_user),
            .headers = {{"WWW-Authenticate", R"(Basic realm="Proctor", charset="UTF-8")"}}};
  }
  return m_live.answer(request, [&] { return without_private_paths(m_pages.answer(request), m_bot.config); });
}

}  // namespace proctor
