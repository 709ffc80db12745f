#include "server/state/board_table.hpp"

#include <fmt/core.h>

#include <array>

#include "server/state/run_digest.hpp"

namespace proctor {
namespace {

// Only the leading condition of a statement can use an index, so there is a statement for each. The rows are
// so small that the other conditions need none.
constexpr std::array k_leading_conditions{"pull = ?3", "branch = ?2", "standing = ?5", "1"};

const char* list_statement(const RunFilter& filter, ListDirection direction) {
  static const std::vector<std::string> k_statements = [] {
    std::vector<std::string> statements;
    for (const char* leading : k_leading_conditions) {
      for (const char* order : {"id < ?7 ORDER BY id DESC", "id > ?7 ORDER BY id"}) {
        statements.push_back(fmt::format(
            "SELECT id FROM run_list WHERE {} AND (?1 = '' OR repository = ?1) AND (?2 = '' OR branch = ?2) "
            "AND (?4 = '' OR user = ?4 OR author = ?4) AND (?5 = '' OR standing = ?5) "
            "AND (?6 = '' OR kind = ?6) AND {} LIMIT ?8",
            leading, order));
      }
    }
    return statements;
  }();
  const size_t leading = filter.pull != 0 ? 0 : !filter.branch.empty() ? 1 : !filter.standing.empty() ? 2 : 3;
  return k_statements[2 * leading + (direction == ListDirection::older ? 0 : 1)].c_str();
}

std::optional<ListedRun> listed_run(Query row) {
  return row.next() ? std::optional(ListedRun{row.integer(0), row.text(1), row.text(2)}) : std::nullopt;
}

std::int64_t digest_time(WallTime time) {
  return time.time_since_epoch().count();
}

}  // namespace

std::vector<RunId> BoardTable::list(const RunFilter& filter, RunId start, ListDirection direction,
                                    size_t most) {
  const std::scoped_lock lock(m_mutex);
  return m_database.integers(list_statement(filter, direction), filter.repository, filter.branch, filter.pull,
                             filter.author, filter.standing, filter.kind, start, most);
}

std::optional<ListedRun> BoardTable::last_post_merge(const WatchedBranch& branch) {
  const std::scoped_lock lock(m_mutex);
  return listed_run(
      m_database.query("SELECT id, commit_id, standing FROM run_list INDEXED BY post_merge_runs "
                       "WHERE kind = 'post-merge' AND repository = ? AND branch = ? ORDER BY id DESC LIMIT 1",
                       branch.repository, branch.name));
}

std::optional<ListedRun> BoardTable::last_post_merge(const WatchedBranch& branch, const std::string& commit) {
  const std::scoped_lock lock(m_mutex);
  return listed_run(
      m_database.query("SELECT id, commit_id, standing FROM run_list INDEXED BY post_merge_runs_by_commit "
                       "WHERE kind = 'post-merge' AND repository = ? AND branch = ? AND commit_id = ? ORDER "
                       "BY id DESC LIMIT 1",
                       branch.repository, branch.name, commit));
}

void BoardTable::save(RunId run, const RunDigest& digest, WallTime now) {
  const std::string body = encode(digest);
  const std::scoped_lock lock(m_mutex);
  m_database.run("REPLACE INTO run_digests VALUES (?, ?, ?, ?)", run, digest_time(now),
                 digest.retired_gpus.empty() ? 0 : 1, body);
}

void BoardTable::remove_digest(RunId run) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("DELETE FROM run_digests WHERE run = ?", run);
}

void BoardTable::delete_digests_before(WallTime time) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("DELETE FROM run_digests WHERE time_ms < ?", digest_time(time));
}

std::optional<RunDigest> BoardTable::digest(RunId run) {
  const std::scoped_lock lock(m_mutex);
  Query row = m_database.query("SELECT body FROM run_digests WHERE run = ?", run);
  return row.next() ? decode_run_digest(row.text(0)) : std::nullopt;
}

std::vector<RunId> BoardTable::runs_with_retired_gpus(WallTime since, size_t most) {
  const std::scoped_lock lock(m_mutex);
  return m_database.integers(
      "SELECT run FROM run_digests WHERE has_retired_gpus AND time_ms >= ? ORDER BY time_ms DESC LIMIT ?",
      digest_time(since), most);
}

void BoardTable::add(const Totals& amounts) {
  const std::scoped_lock lock(m_mutex);
  for (const auto& [name, amount] : amounts) {
    m_database.run("INSERT INTO totals VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2",
                   name, amount);
  }
}

Totals BoardTable::totals() {
  const std::scoped_lock lock(m_mutex);
  Totals totals;
  for (Query row = m_database.query("SELECT name, value FROM totals"); row.next();) {
    totals[row.text(0)] = row.integer(1);
  }
  return totals;
}

}  // namespace proctor
