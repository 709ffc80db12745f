#include "report/webhook_feed.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/json_report.hpp"

namespace proctor {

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

}  // namespace proctor
