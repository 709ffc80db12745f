#include "server/state/waiver_request.hpp"

#include <array>

#include "server/state/stored_form.hpp"

namespace proctor {

std::span<const std::string_view> names_of(WaiverRequestKind /*kind*/) {
  static constexpr std::array<std::string_view, 4> k_names{"waive", "unwaive", "waive_failure",
                                                           "remove_verified"};
  return k_names;
}

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, PassedWaiver& waiver) {
  visit("line", waiver.line);
  visit("tallies", waiver.tallies);
}

void fields(const auto& visit, WaiverRequest& request) {
  visit("kind", request.kind);
  visit("key", request.key);
  fields(visit, request.thread);
  visit("branch", request.branch);
  visit("requested_ms", request.requested);
  visit("user", request.user);
  visit("command", request.command);
  visit("tests", request.tests);
  visit("scopes", request.scopes);
  visit("reason", request.reason);
  visit("owner", request.owner);
  visit("expires", request.expires);
  visit("run", request.run);
  visit("commit", request.commit);
  visit("passed", request.passed);
}

void WaiverRequestTable::add(const WaiverRequest& request) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT OR IGNORE INTO waiver_requests (key, repository, body) VALUES (?, ?, ?)",
                 request.key, request.thread.repository, dump(to_json_value(request)));
}

std::optional<ClaimedWaiverRequest> WaiverRequestTable::claim(WallTime now) {
  const std::scoped_lock lock(m_mutex);
  auto request = decode_row<WaiverRequest>(m_database.query(
      "SELECT body FROM waiver_requests WHERE due_ms <= ? AND id IN "
      "(SELECT min(id) FROM waiver_requests WHERE body IS NOT NULL GROUP BY repository) ORDER BY id LIMIT 1",
      std::int64_t{now.time_since_epoch().count()}));
  if (!request) {
    return std::nullopt;
  }
  m_database.run("UPDATE waiver_requests SET tries = tries + 1 WHERE key = ?", request->key);
  Query row = m_database.query("SELECT tries FROM waiver_requests WHERE key = ?", request->key);
  const int tries = row.next() ? static_cast<int>(row.integer(0)) : 0;
  return ClaimedWaiverRequest{std::move(*request), tries};
}

void WaiverRequestTable::postpone(const std::string& key, WallTime until, bool counts) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE waiver_requests SET tries = tries - ?, due_ms = ? WHERE key = ?", counts ? 0 : 1,
                 std::int64_t{until.time_since_epoch().count()}, key);
}

void WaiverRequestTable::complete(const std::string& key) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE waiver_requests SET body = NULL WHERE key = ?", key);
}

std::int64_t WaiverRequestTable::waiting() {
  const std::scoped_lock lock(m_mutex);
  Query row = m_database.query("SELECT count(*) FROM waiver_requests WHERE body IS NOT NULL");
  return row.next() ? row.integer(0) : 0;
}

}  // namespace proctor
