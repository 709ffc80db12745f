#include "server/state/group_table.hpp"

#include "server/state/stored_form.hpp"

namespace proctor {

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, GroupFinding& finding) {
  visit("state", finding.state);
  visit("description", finding.description);
  visit("url", finding.url);
}

void fields(const auto& visit, QueuedGroup& group) {
  visit("repository", group.repository);
  visit("commit", group.commit);
  visit("parent", group.parent);
  visit("branch", group.branch);
  visit("pull", group.pull);
  visit("seen_ms", group.seen);
  visit("is_queued", group.is_queued);
  visit("is_skipped", group.is_skipped);
  visit("finding", group.finding);
  visit("failing_pull", group.failing_pull);
}

std::optional<QueuedGroup> GroupTable::find(const std::string& repository, const std::string& commit) {
  const std::scoped_lock lock(m_mutex);
  return decode_row<QueuedGroup>(m_database.query(
      "SELECT body FROM merge_groups WHERE repository = ? AND head = ?", repository, commit));
}

std::vector<QueuedGroup> GroupTable::queued(const std::string& repository) {
  const std::scoped_lock lock(m_mutex);
  return decode_rows<QueuedGroup>(
      m_database.query("SELECT body FROM merge_groups WHERE repository = ? AND is_queued", repository));
}

bool GroupTable::has_any(const std::string& repository) {
  const std::scoped_lock lock(m_mutex);
  return m_database.query("SELECT 1 FROM merge_groups WHERE repository = ?", repository).next();
}

void GroupTable::save(const QueuedGroup& group) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT OR REPLACE INTO merge_groups VALUES (?, ?, ?, ?, ?)", group.repository, group.commit,
                 group.is_queued ? 1 : 0, std::int64_t{group.seen.time_since_epoch().count()},
                 dump(to_json_value(group)));
}

void GroupTable::delete_before(WallTime time) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("DELETE FROM merge_groups WHERE seen_ms < ?", std::int64_t{time.time_since_epoch().count()});
}

}  // namespace proctor
