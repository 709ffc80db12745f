#include "store/store_listener.hpp"

namespace proctor {

void StoreListener::on_event(const Event& event, const RunRecord& record) {
  if (m_ended || std::holds_alternative<OutputSeen>(event)) {
    return;
  }
  m_pending.push_back(event);
  const auto* finished = std::get_if<TestFinished>(&event);
  const bool is_result = finished != nullptr && !record.test(finished->test).attempts.empty();
  if ((is_result && !m_error) || std::holds_alternative<RunStarted>(event) ||
      std::holds_alternative<RunFinished>(event)) {
    commit(record);
  }
}

void StoreListener::on_tick(const RunRecord& record) {
  if (!m_pending.empty()) {
    commit(record);
  }
}

bool StoreListener::commit_ending(const RunFinished& ending, RunRecord record) {
  record.apply(ending);
  on_event(ending, record);
  m_ended = !m_error;
  if (!m_ended) {
    m_pending.pop_back();
  }
  return m_ended;
}

void StoreListener::commit(const RunRecord& record) {
  const auto written = m_store.append(record, m_pending);
  m_error = written ? std::nullopt : std::optional(written.error());
  if (written) {
    m_pending.clear();
  }
}

}  // namespace proctor
