#include "store/store_listener.hpp"

namespace proctor {
namespace {

constexpr Seconds k_quick_test{0.02};
constexpr size_t k_long_row = 20;

}  // namespace

void StoreListener::on_event(const Event& event, const RunRecord& record) {
  if (m_ended || std::holds_alternative<OutputSeen>(event)) {
    return;
  }
  m_pending.push_back(event);
  const auto* finished = std::get_if<TestFinished>(&event);
  const bool is_result = finished != nullptr && !record.test(finished->test).attempts.empty();
  if (is_result) {
    const bool is_quick_pass =
        finished->result.outcome == Outcome::passed && record.test(finished->test).duration() < k_quick_test;
    m_quick_passes = is_quick_pass ? m_quick_passes + 1 : 0;
  }
  if ((is_result && !m_error && m_quick_passes <= k_long_row) || std::holds_alternative<RunStarted>(event) ||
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
