#include "store/schema.hpp"

#include <fmt/core.h>

#include <array>

#include "store/branch_tables.hpp"
#include "store/event_table.hpp"
#include "store/result_table.hpp"

namespace proctor {
namespace {

// Step N takes the store from version N to N + 1. A step that has been released must never change.
// The tables `tallies`, `habits`, `observations` and `attempts`, and the first `results`, are gone.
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
)sql",
                                  R"sql(
-- Version 3 has no use for `is_observed`. SQLite before 3.35 cannot drop a column, so it is used for another.
ALTER TABLE runs RENAME COLUMN is_observed TO sources_changed;
ALTER TABLE runs ADD COLUMN is_repeated INTEGER NOT NULL DEFAULT 0;
-- A run that ended later has a higher number here.
ALTER TABLE runs ADD COLUMN end_order INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET sources_changed = 0, end_order = coalesce((SELECT max(rowid) FROM results WHERE run = runs.id), 0);

-- One row for each attempt, written in the transaction that stores the attempt's end.
CREATE TABLE attempts (
  id INTEGER PRIMARY KEY,
  run INTEGER, -- NULL in a row that only keeps the stats of a test whose last run has been pruned
  stage_index INTEGER,
  test_index INTEGER,
  stage_group TEXT NOT NULL,
  test TEXT NOT NULL,

  -- The attempt. A test that finished without one (waived, reused or not run) has one row, with NULL here.
  outcome TEXT,
  ran INTEGER,
  shared_failure INTEGER,
  duration_s REAL,
  error TEXT, -- an ErrorFingerprint as JSON, if the attempt failed
  metrics TEXT,

  -- The test's result. It is added to the test's last row when the test finishes.
  result TEXT,
  reason TEXT,
  stage TEXT,
  device TEXT,
  gpus INTEGER,
  history_stage TEXT, -- with `test` and `history_gpu`, this is the HistoryKey
  history_gpu TEXT,
  waived TEXT,
  reuse_key TEXT,
  reused_from INTEGER,

  -- The TestStats over all runs so far. Only the newest row of a test and stage group that counts has them.
  estimate_s REAL,
  failed_last INTEGER
);
CREATE INDEX attempts_by_run ON attempts (run, stage_index, test_index);
CREATE INDEX attempts_by_test ON attempts (test, run) WHERE result IS NOT NULL;
CREATE INDEX attempts_by_reuse_key ON attempts (reuse_key) WHERE reuse_key IS NOT NULL;
CREATE INDEX attempts_with_errors ON attempts (run, stage_index, test_index, ran) WHERE error IS NOT NULL;
CREATE INDEX attempts_with_shared_failures ON attempts (run, stage_group) WHERE shared_failure;
CREATE INDEX attempts_with_stats ON attempts (stage_group, test, estimate_s, failed_last)
  WHERE failed_last IS NOT NULL;

-- The stats cannot be rebuilt from the events, because they include runs that have been pruned.
INSERT INTO attempts (stage_group, test, estimate_s, failed_last)
  SELECT stage_group, test, estimate_s, failed_last FROM habits;
DROP TABLE habits;
DROP TABLE observations;
DROP TABLE results;
DROP TABLE tallies;
)sql",
                                  R"sql(
-- True if a flag changed which cases the entry ran, so that its result cannot be compared with others.
ALTER TABLE attempts ADD COLUMN altered_cases INTEGER NOT NULL DEFAULT 0;

-- Each case's name is stored once for its entry, so that a result takes only a few bytes.
CREATE TABLE IF NOT EXISTS cases (
  id INTEGER PRIMARY KEY,
  test TEXT NOT NULL,
  name TEXT NOT NULL,
  last_run INTEGER NOT NULL,
  UNIQUE (test, name)
);
-- One row for each case of a finished test. The key makes a run's rows a single append.
CREATE TABLE IF NOT EXISTS case_results (
  run INTEGER NOT NULL,
  stage_index INTEGER NOT NULL,
  test_index INTEGER NOT NULL,
  case_id INTEGER NOT NULL,
  outcome TEXT, -- NULL for a pass
  attempts INTEGER NOT NULL,
  passes INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  time_ms INTEGER NOT NULL,
  failing_ms INTEGER NOT NULL,
  reason TEXT,
  PRIMARY KEY (run, stage_index, test_index, case_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS failed_cases ON case_results (case_id) WHERE failures > 0;
)sql",
                                  R"sql(
-- From this version on, a row of `events` may hold many events of an ended run. Its body is then a zstd frame
-- with one event on each line, and its place is that of the last of them.

-- The commit into which the server merged the run's commit. Runs on two bases did not test the same sources.
ALTER TABLE runs ADD COLUMN base TEXT NOT NULL DEFAULT '';

CREATE TABLE test_stats (
  stage_group TEXT NOT NULL,
  test TEXT NOT NULL,
  estimate_s REAL,
  failed_last INTEGER NOT NULL,
  PRIMARY KEY (stage_group, test)
) WITHOUT ROWID;
INSERT OR REPLACE INTO test_stats
  SELECT stage_group, test, estimate_s, failed_last FROM attempts WHERE failed_last IS NOT NULL;
DROP TABLE attempts;

CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
-- One row for each test of a run that has ended. The key makes a run's rows a single append.
CREATE TABLE results (
  run INTEGER NOT NULL,
  stage_index INTEGER NOT NULL,
  test_index INTEGER NOT NULL,

  -- These five are ids in `names`. `test` and the last two are the HistoryKey.
  test INTEGER NOT NULL,
  stage INTEGER NOT NULL,
  device INTEGER NOT NULL,
  history_stage INTEGER NOT NULL,
  history_gpu INTEGER NOT NULL,

  gpus INTEGER NOT NULL,
  outcome TEXT, -- NULL for a pass
  reason TEXT,
  attempts INTEGER NOT NULL,
  duration_s REAL NOT NULL,
  metrics TEXT,
  -- True if a flag changed which cases the entry ran, so that its result cannot be compared with others.
  altered_cases INTEGER NOT NULL,

  -- The Observation.
  tested INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  passes INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  failing_s REAL NOT NULL,
  error TEXT, -- an ErrorFingerprint as JSON
  waived TEXT,
  PRIMARY KEY (run, stage_index, test_index)
) WITHOUT ROWID;
CREATE INDEX results_by_test ON results (test, run, history_stage, history_gpu, tested);
CREATE INDEX failed_results ON results (run, test, history_stage, history_gpu, passes, failing_s, gpus,
                                        altered_cases, failures) WHERE failures > 0;

-- Cases too are written when their run ends.
DELETE FROM case_results;
CREATE INDEX cases_by_name ON cases (name);

-- Runs that are gone from `runs`, and whose other rows have yet to be deleted.
CREATE TABLE pruned_runs (id INTEGER PRIMARY KEY);

-- One row for each StoredResult. `place` is the run's id times 2^32 plus a number.
CREATE TABLE evidence (
  place INTEGER PRIMARY KEY,
  high INTEGER NOT NULL, -- with `low`, a digest of the project and the fingerprint
  low INTEGER NOT NULL,
  kind INTEGER NOT NULL,
  time_ms INTEGER NOT NULL,
  owner TEXT NOT NULL,

  -- The rest is set only for a proof.
  subject INTEGER, -- a digest of the project, the stage and the test
  outcome TEXT, -- NULL for a pass
  reason TEXT,
  has_several_cases INTEGER,
  shared_terms INTEGER, -- these three are ids in `fingerprint_parts`
  own_terms INTEGER,
  files INTEGER
);
CREATE INDEX evidence_by_fingerprint ON evidence (high, time_ms, kind);
CREATE INDEX evidence_by_subject ON evidence (subject) WHERE subject IS NOT NULL;
CREATE TABLE fingerprint_parts (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
-- This is a table of its own, so that using a large set of files again rewrites only a few pages.
CREATE TABLE fingerprint_part_uses (id INTEGER PRIMARY KEY, last_run INTEGER NOT NULL);
)sql",
                                  R"sql(
ALTER TABLE evidence ADD COLUMN whole TEXT; -- as in StoredResult, like the next
ALTER TABLE evidence ADD COLUMN oldest_ms INTEGER;

-- The ids of paths and sets are never used again, so a process may remember them while another prunes.
CREATE TABLE paths (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE);
CREATE TABLE path_sets (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  digest INTEGER NOT NULL UNIQUE,
  uses BLOB NOT NULL
);
-- One row for each StoredObservation. A later one has a higher id.
CREATE TABLE observed (
  id INTEGER PRIMARY KEY,
  subject INTEGER NOT NULL, -- as in `evidence`
  fingerprint TEXT NOT NULL, -- as in StoredObservation
  owner TEXT NOT NULL,
  key TEXT NOT NULL,
  part TEXT NOT NULL,
  run INTEGER NOT NULL,
  time_ms INTEGER NOT NULL,
  passed INTEGER NOT NULL,
  doubt TEXT NOT NULL,
  paths INTEGER NOT NULL, -- an id in `path_sets`
  state BLOB NOT NULL,
  inputs INTEGER NOT NULL, -- these two are ids in `fingerprint_parts`
  further INTEGER NOT NULL,
  parts BLOB NOT NULL,
  UNIQUE (subject, fingerprint, owner)
);
CREATE TABLE observation_salt (salt TEXT NOT NULL);
INSERT INTO observation_salt VALUES (hex(randomblob(16)));
-- The tests for which the audit has turned observation off.
CREATE TABLE reuse_misses (
  test INTEGER NOT NULL, -- a digest of the project, the stage and the entry
  owner TEXT NOT NULL,
  file TEXT NOT NULL, -- of a split entry; empty for the whole entry
  run INTEGER NOT NULL,
  commit_id TEXT NOT NULL,
  PRIMARY KEY (test, owner, file)
) WITHOUT ROWID;

ALTER TABLE runs ADD COLUMN branch TEXT NOT NULL DEFAULT ''; -- as in RunHeader
-- The branch of which the run is a result, if it is one. It is empty if that branch has no name.
ALTER TABLE runs ADD COLUMN result_of TEXT;
-- False for an old run that is kept only for `latest_results`.
ALTER TABLE runs ADD COLUMN has_evidence INTEGER NOT NULL DEFAULT 1;
-- The TargetBranch of each run that has not ended, and of the newest runs with failures.
CREATE TABLE lineages (run INTEGER PRIMARY KEY, is_stale INTEGER NOT NULL, body TEXT NOT NULL);
-- The results of a branch that no run on the same or a later commit has replaced. Their runs are not pruned.
CREATE TABLE latest_results (
  run INTEGER NOT NULL,
  test INTEGER NOT NULL,
  history_stage INTEGER NOT NULL,
  history_gpu INTEGER NOT NULL,
  PRIMARY KEY (run, test, history_stage, history_gpu)
) WITHOUT ROWID;
-- One row for each MeasuredPass. These outlast their runs, so that no number of other runs moves a baseline.
CREATE TABLE measured_passes (
  test INTEGER NOT NULL, -- these three are ids in `names`
  history_stage INTEGER NOT NULL,
  device INTEGER NOT NULL,
  branch TEXT NOT NULL,
  run INTEGER NOT NULL,
  gpus INTEGER NOT NULL,
  commit_id TEXT NOT NULL,
  metrics TEXT NOT NULL
);
CREATE INDEX measured_passes_by_test ON measured_passes (test, history_stage, device, branch, run);
)sql"};

constexpr const char* k_own_mark = "SELECT 1 FROM pragma_table_info('runs') WHERE name = 'abandoned_after'";
constexpr size_t k_first_version_with_attempts = 3;
constexpr size_t k_first_version_with_cases = 4;
constexpr size_t k_first_version_with_results = 5;
constexpr size_t k_first_version_with_observations = 6;

std::vector<RunId> unended_runs(Database& database) {
  return database.integers("SELECT id FROM runs WHERE verdict = 'running' ORDER BY id");
}

// Versions 1 and 2 added a run to the stats only when it ended.
void add_unended_runs_to_stats(Database& database) {
  for (const RunId id : unended_runs(database)) {
    const RunRecord run = replay_run_if_readable(database, id).value_or(RunRecord{});
    for_each_test(run, [&](TestRef test) { update_test_stats(database, run, test); });
  }
}

void fill_results_from_events(Database& database) {
  for (const RunId id : database.integers("SELECT id FROM runs WHERE verdict <> 'running' ORDER BY id")) {
    if (const auto run = replay_run_if_readable(database, id)) {
      index_ended_run(database, *run);
      pack_events(database, id);
    }
  }
}

StatsByStage read_stats(Query row) {
  StatsByStage stats;
  while (row.next()) {
    stats[row.text(0)][row.text(1)] = {row.seconds(2), row.boolean(3)};
  }
  return stats;
}

StatsByStage test_stats_before_version_3(Database& database) {
  StatsByStage stats =
      read_stats(database.query("SELECT stage_group, test, estimate_s, failed_last FROM habits"));
  for (const RunId id : unended_runs(database)) {
    const RunRecord run = replay_run_if_readable(database, id).value_or(RunRecord{});
    for_each_test(run, [&](TestRef ref) {
      if (const TestRecord& test = run.test(ref); changes_stats(test)) {
        TestStats& known = stats[run.stages[ref.stage].header.group][test.id];
        known = updated_stats(known, test);
      }
    });
  }
  return stats;
}

}  // namespace

void migrate(Database& database, const std::function<bool(RunId)>& is_alive) {
  const auto finish = [&](size_t old_version) {
    for (const RunId run : unended_runs(database)) {
      if (is_alive(run)) {
        throw DatabaseError(
            Error{ErrorKind::conflict, fmt::format("it must be upgraded, but an older Proctor is still "
                                                   "working on run {}; try again when that run has ended",
                                                   run)});
      }
    }
    if (old_version < k_first_version_with_attempts) {
      add_unended_runs_to_stats(database);
    }
    if (old_version < k_first_version_with_results) {
      fill_results_from_events(database);
    }
    if (old_version < k_first_version_with_observations) {
      adopt_branch_results(database);
    }
  };
  database.migrate(k_migrations, finish, k_own_mark);
}

bool is_known_store(Database& database) {
  return database.version(k_migrations.size()) > 0 && !database.integers(k_own_mark).empty();
}

bool has_evidence_table(Database& database) {
  return database.version(k_migrations.size()) >= k_first_version_with_results;
}

bool has_observation_tables(Database& database) {
  return database.version(k_migrations.size()) >= k_first_version_with_observations;
}

bool has_case_tables(Database& database) {
  return database.version(k_migrations.size()) >= k_first_version_with_cases;
}

StatsByStage test_stats_of_any_version(Database& database) {
  const size_t version = database.version(k_migrations.size());
  if (version == 0) {
    return {};
  }
  if (version < k_first_version_with_attempts) {
    return test_stats_before_version_3(database);
  }
  return read_stats(database.query(
      version < k_first_version_with_results
          ? "SELECT stage_group, test, estimate_s, failed_last FROM attempts WHERE failed_last IS NOT NULL"
          : "SELECT stage_group, test, estimate_s, failed_last FROM test_stats"));
}

}  // namespace proctor
