#include "server/workers/board_feed.hpp"

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "server/queue/run_totals.hpp"
#include "server/state/run_digest.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr Seconds k_digest_interval{1};

}  // namespace

void BoardFeed::on_event(const Event& event, const RunRecord& record) {
  m_has_news = m_has_news || !std::holds_alternative<OutputSeen>(event);
  if (std::holds_alternative<RunStarted>(event)) {
    m_counted.clear();
  } else if (std::holds_alternative<RunFinished>(event)) {
    write(record);
  }
}

void BoardFeed::on_tick(const RunRecord& record) {
  if (m_has_news && m_clock.now() >= m_due) {
    write(record);
  }
}

// No result depends on what is written here, so an error must not end the run.
void BoardFeed::write(const RunRecord& record) {
  RunDigest digest = digest_run(record);
  if (record.end.verdict != Verdict::running && !m_is_post_merge) {
    digest.stages.clear();
  }
  Totals totals = totals_of_run(record);
  Totals gains = totals;
  for (auto& [name, amount] : gains) {
    amount -= m_counted[name];
  }
  try {
    m_store.transaction([&] {
      if (digest.stages.empty() && digest.retired_gpus.empty()) {
        m_store.boards().remove_digest(record.header.id);
      } else {
        m_store.boards().save(record.header.id, digest, m_clock.wall_time());
      }
      m_store.boards().add(gains);
    });
    m_counted = std::move(totals);
  } catch (const DatabaseError& error) {
    log_line(fmt::format("run {}: cannot store its progress: {}", record.header.id, error.what()));
  }
  m_has_news = false;
  m_due = m_clock.now() + k_digest_interval;
}

}  // namespace proctor
