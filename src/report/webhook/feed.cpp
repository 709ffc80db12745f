#include "report/webhook/feed.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "report/webhook/formats.hpp"

namespace proctor {

bool WebhookDelivery::is_result() const {
  return event != to_string(WebhookEvent::run_started) && event != to_string(WebhookEvent::stage_finished);
}

void WebhookFeed::on_event(const Event& event, const RunRecord& record) {
  if (std::holds_alternative<RunStarted>(event)) {
    send({record, WebhookEvent::run_started, ++m_sequence});
  } else if (const auto* finished = std::get_if<StageFinished>(&event)) {
    send({record, WebhookEvent::stage_finished, ++m_sequence, finished->stage});
  } else if (std::holds_alternative<RunFinished>(event)) {
    send_result(record);
  }
}

void WebhookFeed::on_resume(const RunRecord& record) {
  m_sequence = 1 + static_cast<size_t>(std::ranges::count(record.stages, true, &StageRecord::finished));
}

void WebhookFeed::send_result(const RunRecord& record) {
  send({record, WebhookEvent::run_finished, record.stages.size() + 2});
}

void WebhookFeed::send_refusal(RunHeader header, const std::string& reason) {
  header.token = random_token();
  const RunRecord record{.header = std::move(header), .end = {.verdict = Verdict::not_run, .reason = reason}};
  send({record, WebhookEvent::run_refused});
}

void WebhookFeed::send(const RunEvent& happened) {
  const RunHeader& header = happened.run.header;
  if (is_wanted(m_config, happened)) {
    enqueue({to_string(happened.event), fmt::format("{}-{}", header.token, happened.sequence),
             webhook_body(m_config, happened), header.commit});
  }
}

}  // namespace proctor
