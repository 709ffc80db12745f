#include "store/schema.hpp"

#include <fmt/core.h>

#include <array>

namespace proctor {
namespace {

// Step N takes a store from version N to N + 1. Released steps never change.
constexpr std::array k_migrations{R"sql(
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  started_ms INTEGER NOT NULL,
  commit_id TEXT NOT NULL,
  dirty INTEGER NOT NULL,
  stamps TEXT NOT NULL,
  is_full INTEGER NOT NULL,
  verdict TEXT NOT NULL,
  duration_s REAL,
  has_logs INTEGER NOT NULL DEFAULT 1,
  abandoned_after INTEGER -- if its process died: the place of the last event that it wrote itself
);
-- The record of truth. `place` is the run's id times 2^32 plus the event's number.
CREATE TABLE events (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
-- The tables below are derived from a run's events when it ends.
CREATE TABLE tallies (
  run INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (run, outcome)
) WITHOUT ROWID;
CREATE TABLE results (
  run INTEGER NOT NULL,
  stage TEXT NOT NULL,
  gpu TEXT NOT NULL,
  test TEXT NOT NULL,
  outcome TEXT NOT NULL,
  duration_s REAL NOT NULL,
  attempts INTEGER NOT NULL,
  reason TEXT NOT NULL,
  metrics TEXT,
  key TEXT,
  reused_from INTEGER
);
CREATE INDEX results_by_run ON results (run);
CREATE INDEX results_by_test ON results (test);
CREATE INDEX results_by_key ON results (key) WHERE key IS NOT NULL;
CREATE TABLE habits (
  stage_group TEXT NOT NULL,
  test TEXT NOT NULL,
  estimate_s REAL,
  failed_last INTEGER NOT NULL,
  PRIMARY KEY (stage_group, test)
) WITHOUT ROWID;
)sql"};

size_t version_of(Database& database) {
  Query query = database.query("PRAGMA user_version");
  query.next();
  const auto version = static_cast<size_t>(query.integer(0));
  if (version > k_migrations.size()) {
    throw DatabaseError(
        fmt::format("it has version {}, from a newer Proctor; this one reads up to version {}", version,
                    k_migrations.size()));
  }
  return version;
}

}  // namespace

void migrate(Database& database) {
  if (version_of(database) < k_migrations.size()) {
    database.run_script("PRAGMA journal_mode = WAL");
    database.transaction([&] {
      for (size_t version = version_of(database); version < k_migrations.size(); ++version) {
        database.run_script(
            fmt::format("{}; PRAGMA user_version = {}", k_migrations.at(version), version + 1));
      }
    });
  }
  // A commit then survives the death of the process, though the last few may not survive the machine's.
  database.run_script("PRAGMA synchronous = NORMAL");
}

}  // namespace proctor
