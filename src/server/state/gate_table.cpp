#include "server/state/gate_table.hpp"

#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

// Operators' stores hold the keys in this file. Keys may be added, but never renamed.
void fields(const auto& visit, PullContent& content) {
  visit("pull", content.pull);
  visit("head", content.head);
  visit("branch", content.branch);
  visit("base", content.base);
  visit("tree", content.tree);
}

void fields(const auto& visit, TestEvidence& evidence) {
  fields(visit, evidence.key);
  fields(visit, evidence.content);
  visit("run", evidence.run);
  visit("index", evidence.index);
  visit("position", evidence.position);
  visit("time_ms", evidence.time);
  visit("fingerprint", evidence.fingerprint);
  visit("forecast", evidence.forecast);
  visit("waivers", evidence.waivers);
  visit("place", evidence.place);
  visit("observed", evidence.observed);
  visit("outcome", evidence.outcome);
  visit("reused", evidence.reused);
  visit("attempts", evidence.attempts);
  visit("passes", evidence.passes);
  visit("failures", evidence.failures);
  visit("error", evidence.error);
  visit("whole", evidence.whole);
  visit("waived", evidence.waived);
  visit("borrowed", evidence.borrowed);
  visit("measured", evidence.measured);
  visit("lasting", evidence.lasting);
}

void fields(const auto& visit, TargetResult& result) {
  visit("commit", result.commit);
  visit("stage", result.stage);
  visit("test", result.test);
  visit("error", result.error);
  visit("branch", result.branch);
}

void fields(const auto& visit, GateTest& test) {
  fields(visit, test.key);
  visit("fingerprint", test.fingerprint);
  visit("observed", test.observed);
  visit("required", test.required);
  visit("repeats", test.repeats);
  visit("needs_gpu", test.needs_gpu);
  visit("waived", test.waived);
  visit("on_target", test.on_target);
  visit("failed_before", test.failed_before);
  visit("waivers", test.waivers);
  visit("former", test.former);
}

void fields(const auto& visit, Requirements& requirements) {
  fields(visit, requirements.content);
  visit("oldest_ms", requirements.oldest);
  visit("tests", requirements.tests);
  visit("gone", requirements.gone);
  visit("lacking", requirements.lacking);
  visit("unselected", requirements.unselected);
  visit("target_unreadable", requirements.target_unreadable);
  visit("has_errors", requirements.has_errors);
  visit("exemption", requirements.exemption);
}

void fields(const auto& visit, CommitGate::Comment& comment) {
  visit("key", comment.key);
  visit("before", comment.before);
  visit("after", comment.after);
}

void fields(const auto& visit, CommitGate& gate) {
  visit("pull", gate.pull);
  visit("branch", gate.branch);
  visit("run", gate.run);
  visit("approved", gate.approved);
  visit("needs_commit", gate.needs_commit);
  visit("stopped", gate.stopped);
  visit("overridden", gate.overridden);
  visit("override_url", gate.override_url);
  visit("is_skip", gate.is_skip);
  visit("comment", gate.comment);
}

namespace {

constexpr std::chrono::days k_pass_retention{2};
constexpr std::chrono::days k_failure_retention{90};

std::int64_t stored_time(WallTime time) {
  return time.time_since_epoch().count();
}

std::vector<std::string> texts_of(Query row) {
  std::vector<std::string> texts;
  while (row.next()) {
    texts.push_back(row.text(0));
  }
  return texts;
}

}  // namespace

std::string encode(const TestEvidence& evidence) {
  return dump(to_json_value(evidence));
}

std::optional<TestEvidence> decode_test_evidence(std::string_view text) {
  return decode_fields<TestEvidence>(text);
}

std::optional<CommitGate> GateTable::commit(const std::string& repository, const std::string& head) {
  const std::scoped_lock lock(m_mutex);
  return decode_row<CommitGate>(
      m_database.query("SELECT body FROM gate_commits WHERE repository = ? AND head = ?", repository, head));
}

void GateTable::save(const std::string& repository, const std::string& head, const CommitGate& gate,
                     WallTime now) {
  const std::scoped_lock lock(m_mutex);
  m_database.run(
      "INSERT INTO gate_commits (repository, head, body, used_ms) VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT (repository, head) DO UPDATE SET body = ?3, used_ms = ?4",
      repository, head, dump(to_json_value(gate)), stored_time(now));
}

void GateTable::erase(const std::string& repository, const std::string& head) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("DELETE FROM gate_commits WHERE repository = ? AND head = ?", repository, head);
}

std::optional<Requirements> GateTable::requirements(const std::string& repository, const std::string& head) {
  const std::scoped_lock lock(m_mutex);
  return decode_row<Requirements>(m_database.query(
      "SELECT requirements FROM gate_commits WHERE repository = ? AND head = ? AND requirements IS NOT NULL",
      repository, head));
}

void GateTable::save(const std::string& repository, const Requirements& requirements) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE gate_commits SET requirements = ? WHERE repository = ? AND head = ?",
                 dump(to_json_value(requirements)), repository, requirements.content.head);
}

void GateTable::note_head(const Thread& thread, const std::string& head) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT OR IGNORE INTO gate_heads (repository, pull, head) VALUES (?, ?, ?)",
                 thread.repository, thread.pull, head);
  m_database.run(
      "UPDATE gate_heads SET last_id = (SELECT max(id) FROM gate_heads WHERE repository = ?1 AND pull = ?2) "
      "WHERE repository = ?1 AND pull = ?2 AND head = ?3",
      thread.repository, thread.pull, head);
}

std::vector<std::string> GateTable::open_heads_after(const std::string& repository, const std::string& head) {
  const std::scoped_lock lock(m_mutex);
  return texts_of(m_database.query(R"sql(
WITH RECURSIVE reached (pull, first) AS (
  SELECT pull, id FROM gate_heads WHERE repository = ?1 AND head = ?2
  UNION SELECT other.pull, other.id FROM reached
    JOIN gate_heads AS own ON own.repository = ?1 AND own.pull = reached.pull
      AND max(own.id, own.last_id) >= reached.first
    JOIN gate_heads AS other ON other.repository = ?1 AND other.head = own.head AND other.pull <> own.pull
)
SELECT DISTINCT head FROM open_heads WHERE repository = ?1 AND pull IN (SELECT pull FROM reached)
)sql",
                                   repository, head));
}

std::vector<std::string> GateTable::open_heads_failing_on(const std::string& repository,
                                                          const std::string& base) {
  const std::scoped_lock lock(m_mutex);
  return texts_of(
      m_database.query("SELECT DISTINCT open_heads.head FROM gate_evidence AS failure "
                       "JOIN gate_heads ON gate_heads.repository = ?1 AND gate_heads.head = failure.head "
                       "JOIN open_heads ON open_heads.repository = ?1 AND open_heads.pull = gate_heads.pull "
                       "WHERE failure.repository = ?1 AND failure.failed_on = ?2",
                       repository, base));
}

bool GateTable::is_open_head(const std::string& repository, const std::string& head) {
  const std::scoped_lock lock(m_mutex);
  return m_database.query("SELECT 1 FROM open_heads WHERE repository = ? AND head = ?", repository, head)
      .next();
}

std::int64_t GateTable::next_position() {
  const std::scoped_lock lock(m_mutex);
  m_database.run(
      "INSERT INTO facts VALUES ('gate-position', 1) ON CONFLICT (key) DO UPDATE SET value = value + 1");
  return m_database.integers("SELECT value FROM facts WHERE key = 'gate-position'").at(0);
}

void GateTable::add(const std::string& repository, const TestEvidence& evidence) {
  const std::scoped_lock lock(m_mutex);
  const PullContent& content = evidence.content;
  m_database.run("INSERT OR REPLACE INTO gate_evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", evidence.run,
                 evidence.index, repository, content.pull, content.head, evidence.lasting ? "" : content.tree,
                 evidence.failures > 0 ? std::optional(content.base) : std::nullopt,
                 stored_time(evidence.time), encode(evidence));
}

void GateTable::remove(const TestEvidence& evidence) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("DELETE FROM gate_evidence WHERE run = ? AND number = ?", evidence.run, evidence.index);
}

void GateTable::add(const std::string& repository, const TargetResult& result, WallTime now) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT INTO gate_target_results VALUES (?, ?, ?, ?)", repository, result.commit,
                 stored_time(now), dump(to_json_value(result)));
}

std::vector<std::string> GateTable::add_failed_fingerprint(const std::string& repository,
                                                           const std::string& fingerprint, RunId run,
                                                           WallTime now) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT OR REPLACE INTO gate_failed_fingerprints VALUES (?, ?, ?, ?, ?)", repository,
                 fingerprint, run, next_position(), stored_time(now));
  return texts_of(m_database.query(R"sql(
SELECT head FROM open_heads WHERE repository = ?1 AND pull IN (
  SELECT pull FROM gate_evidence INDEXED BY gate_evidence_by_reuse
  WHERE json_extract(body, '$.reused') AND json_extract(body, '$.fingerprint') = ?2 AND repository = ?1)
)sql",
                                   repository, fingerprint));
}

std::multimap<std::string, std::string> GateTable::observed_reuse(const std::string& repository,
                                                                  const TestKey& entry) {
  const std::scoped_lock lock(m_mutex);
  std::multimap<std::string, std::string> heads;
  for (Query row = m_database.query(R"sql(
SELECT DISTINCT observed.value, coalesce(open_heads.head, '')
FROM gate_evidence AS reuse INDEXED BY gate_evidence_by_reused_test
  JOIN json_each(reuse.body, '$.observed') AS observed
  LEFT JOIN open_heads ON open_heads.repository = ?1 AND open_heads.pull = reuse.pull
WHERE json_extract(body, '$.reused') AND json_array_length(body, '$.observed') > 0
  AND json_extract(body, '$.test') = ?3 AND json_extract(body, '$.stage') = ?2 AND reuse.repository = ?1
)sql",
                                    repository, entry.stage, entry.test);
       row.next();) {
    heads.emplace(row.text(0), row.text(1));
  }
  return heads;
}

std::vector<TestEvidence> GateTable::failures_in_comment(const Thread& thread,
                                                         const std::string& comment_key) {
  const std::scoped_lock lock(m_mutex);
  return decode_rows<TestEvidence>(m_database.query(R"sql(
SELECT failure.body FROM runs JOIN gate_evidence AS failure ON failure.run = runs.id
WHERE thread = ? AND json_extract(runs.body, '$.comment_key') = ? AND failed_on IS NOT NULL
ORDER BY runs.id DESC, number
)sql",
                                                    thread.name(), comment_key));
}

void GateTable::forget_passes(const Thread& thread) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("DELETE FROM gate_evidence WHERE repository = ? AND pull = ? AND failed_on IS NULL",
                 thread.repository, thread.pull);
}

GateHistory GateTable::history(const std::string& repository, const PullContent& content) {
  const std::scoped_lock lock(m_mutex);
  const auto last_position = m_database.integers("SELECT value FROM facts WHERE key = 'gate-position'");
  // `related` holds pull requests, each with the last of its heads that counts. `content.head` is listed too,
  // because it may not have been noted yet.
  GateHistory history{decode_rows<TestEvidence>(m_database.query(
      R"sql(
WITH RECURSIVE related (pull, last) AS (
  SELECT ?2, 9223372036854775807
  UNION SELECT pull, max(id, last_id) FROM gate_heads WHERE repository = ?1 AND head = ?3
  UNION SELECT other.pull, max(other.id, other.last_id) FROM related
    JOIN gate_heads AS own ON own.repository = ?1 AND own.pull = related.pull AND own.id <= related.last
    JOIN gate_heads AS other ON other.repository = ?1 AND other.head = own.head
)
SELECT body FROM gate_evidence WHERE repository = ?1 AND only_tree IN ('', ?4) AND (pull, head) IN (
  SELECT gate_heads.pull, head FROM related
    JOIN gate_heads ON repository = ?1 AND gate_heads.pull = related.pull AND id <= related.last)
)sql",
      repository, content.pull, content.head, content.tree))};
  history.position = last_position.empty() ? 0 : last_position.front();
  std::int64_t first_reuse = history.position;
  std::set<std::pair<std::string, std::string>> bases;  // each with its branch
  for (const TestEvidence& evidence : history.evidence) {
    first_reuse = evidence.reused ? std::min(first_reuse, evidence.position) : first_reuse;
    if (evidence.failures > 0 && bases.emplace(evidence.content.base, evidence.content.branch).second) {
      std::ranges::move(decode_rows<TargetResult>(m_database.query(
                            "SELECT body FROM gate_target_results WHERE repository = ? AND base = ? "
                            "AND json_extract(body, '$.branch') = ?",
                            repository, evidence.content.base, evidence.content.branch)),
                        std::back_inserter(history.target));
    }
  }
  for (Query row = m_database.query("SELECT fingerprint, run, position FROM gate_failed_fingerprints "
                                    "WHERE repository = ? AND position > ?",
                                    repository, first_reuse);
       row.next();) {
    history.failed[row.text(0)] = {row.integer(1), row.integer(2)};
  }
  return history;
}

// A head keeps its row, which says against which branch its status was earned.
void GateTable::prune(WallTime now) {
  const std::scoped_lock lock(m_mutex);
  std::vector<std::pair<std::string, std::string>> heads;
  for (Query row = m_database.query("SELECT repository, head FROM gate_commits WHERE used_ms < ? AND "
                                    "(repository, head) NOT IN (SELECT repository, head FROM open_heads)",
                                    stored_time(now - k_pass_retention));
       row.next();) {
    heads.emplace_back(row.text(0), row.text(1));
  }
  for (const auto& [repository, head] : heads) {
    m_database.transaction([&, &name = repository, &commit = head] {
      m_database.run("DELETE FROM gate_evidence WHERE repository = ? AND head = ? AND only_tree <> ''", name,
                     commit);
      m_database.run(
          "UPDATE gate_commits SET requirements = NULL, used_ms = NULL, body = json_remove(body, "
          "'$.comment') "
          "WHERE repository = ? AND head = ?",
          name, commit);
    });
  }
  const std::int64_t oldest = stored_time(now - k_failure_retention);
  m_database.run(
      "DELETE FROM gate_evidence WHERE time_ms < ? AND (repository, head) NOT IN (SELECT "
      "gate_heads.repository, "
      "gate_heads.head FROM gate_heads JOIN open_heads USING (repository, pull))",
      oldest);
  m_database.run(
      "DELETE FROM gate_target_results WHERE time_ms < ? AND (repository, base) NOT IN "
      "(SELECT repository, failed_on FROM gate_evidence WHERE failed_on IS NOT NULL)",
      oldest);
  m_database.run(R"sql(
DELETE FROM gate_failed_fingerprints WHERE time_ms < ? AND NOT EXISTS (
  SELECT 1 FROM gate_evidence
  WHERE json_extract(body, '$.reused') AND json_extract(body, '$.fingerprint') = +fingerprint)
AND fingerprint NOT IN (
  SELECT observed.value FROM gate_evidence, json_each(body, '$.observed') AS observed
  WHERE json_extract(body, '$.reused') AND json_array_length(body, '$.observed') > 0)
)sql",
                 oldest);
}

}  // namespace proctor
