#include "store/schema.hpp"

#include <array>

namespace proctor {
namespace {

// Released steps never change.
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
)sql",
                                  R"sql(
ALTER TABLE runs ADD COLUMN series TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN is_clean INTEGER NOT NULL DEFAULT 0;
-- Runs from before this step get their observations when some are first asked for.
ALTER TABLE runs ADD COLUMN is_observed INTEGER NOT NULL DEFAULT 0;
CREATE TABLE observations (
  run INTEGER NOT NULL,
  test TEXT NOT NULL,
  stage_group TEXT NOT NULL,
  gpu TEXT NOT NULL,
  failed INTEGER NOT NULL,
  passes INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  failing_s REAL NOT NULL,
  gpus INTEGER NOT NULL,
  error TEXT,
  waived TEXT,
  tested INTEGER NOT NULL
);
CREATE INDEX observations_by_run ON observations (run);
CREATE INDEX observations_by_test ON observations (test, stage_group);
CREATE INDEX observations_of_failures ON observations (test, stage_group, gpu) WHERE failures > 0;
)sql"};

}  // namespace

void migrate(Database& database) {
  database.migrate(k_migrations);
}

}  // namespace proctor
