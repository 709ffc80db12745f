#include "server/state/bot_schema.hpp"

#include <array>

namespace proctor {
namespace {

// A released step never changes. In the tables, `line` names a group of rows that are handled in order,
// `lane` is a Recipient, `setbacks` counts retries, and `facts` holds the values by key.
constexpr std::array k_bot_migrations{
    R"sql(
CREATE TABLE inbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  identity TEXT UNIQUE, -- outlives the body, so that no later delivery counts
  line TEXT NOT NULL,
  body TEXT,            -- NULL once it is dealt with
  setbacks INTEGER NOT NULL DEFAULT 0,
  crashes INTEGER NOT NULL DEFAULT 0,
  due_ms INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX inbox_waiting ON inbox (line, id) WHERE body IS NOT NULL;
CREATE INDEX inbox_order ON inbox (id) WHERE body IS NOT NULL;
CREATE TABLE pulls (
  repository TEXT NOT NULL COLLATE NOCASE,
  pull INTEGER NOT NULL,
  is_open INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (repository, pull)
);
CREATE INDEX pulls_open ON pulls (repository) WHERE is_open;
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  thread TEXT NOT NULL COLLATE NOCASE,
  standing TEXT NOT NULL, -- its state, and in the end its verdict
  body TEXT NOT NULL
);
CREATE INDEX runs_by_thread ON runs (thread);
CREATE INDEX runs_by_standing ON runs (standing);
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key TEXT NOT NULL UNIQUE,
  lane INTEGER NOT NULL,
  line TEXT NOT NULL,
  body TEXT NOT NULL,
  version INTEGER NOT NULL DEFAULT 1,
  waiting INTEGER NOT NULL DEFAULT 1,
  comment_id INTEGER,     -- 0 from just before it is posted until the forge has answered
  setbacks INTEGER NOT NULL DEFAULT 0,
  due_ms INTEGER NOT NULL DEFAULT 0,
  written_ms INTEGER NOT NULL
);
CREATE INDEX outbox_waiting ON outbox (line, id) WHERE waiting;
CREATE INDEX outbox_order ON outbox (lane, id) WHERE waiting;
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
)sql",
    // The process of a run outlives its server, so one that knows only version 1 may still have the file
    // open. It rewrites `body` without the keys that it does not know, so the request has a column of its
    // own. It would queue an interrupted run without a request, so the trigger refuses that. The process then
    // exits, and the server queues the run as it does after a crash.
    R"sql(
ALTER TABLE runs ADD COLUMN request TEXT;
CREATE TRIGGER runs_need_request BEFORE INSERT ON runs WHEN NEW.request IS NULL
BEGIN
  SELECT RAISE(ABORT, 'the store was upgraded by a newer Proctor');
END
)sql",
    R"sql(
ALTER TABLE outbox ADD COLUMN urgency INTEGER NOT NULL DEFAULT 1;
CREATE VIEW open_heads AS SELECT repository, pull, json_extract(body, '$.head') AS head FROM pulls WHERE is_open;
CREATE TABLE gate_commits (
  repository TEXT NOT NULL COLLATE NOCASE,
  head TEXT NOT NULL,
  used_ms INTEGER,   -- NULL once it is pruned
  body TEXT NOT NULL,
  requirements TEXT,
  PRIMARY KEY (repository, head)
);
CREATE INDEX gate_commits_by_use ON gate_commits (used_ms) WHERE used_ms IS NOT NULL;
CREATE TABLE gate_heads (
  id INTEGER PRIMARY KEY AUTOINCREMENT, -- the order in which a pull request first had its heads
  repository TEXT NOT NULL COLLATE NOCASE,
  pull INTEGER NOT NULL,
  head TEXT NOT NULL,
  UNIQUE (repository, pull, head)
);
CREATE INDEX gate_heads_by_head ON gate_heads (repository, head);
CREATE TABLE gate_evidence (
  run INTEGER NOT NULL,
  number INTEGER NOT NULL,
  repository TEXT NOT NULL COLLATE NOCASE,
  pull INTEGER NOT NULL,
  head TEXT NOT NULL,
  only_tree TEXT NOT NULL, -- empty if it matters for other trees too
  failed_on TEXT,          -- for a failure, the target branch's commit
  time_ms INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (run, number)
);
CREATE INDEX gate_evidence_by_head ON gate_evidence (repository, head, pull, only_tree);
CREATE INDEX gate_evidence_by_base ON gate_evidence (repository, failed_on) WHERE failed_on IS NOT NULL;
CREATE INDEX gate_evidence_by_time ON gate_evidence (time_ms);
CREATE TABLE gate_target_results (
  repository TEXT NOT NULL COLLATE NOCASE,
  base TEXT NOT NULL,
  time_ms INTEGER NOT NULL,
  body TEXT NOT NULL
);
CREATE INDEX gate_target_results_by_base ON gate_target_results (repository, base);
CREATE INDEX gate_target_results_by_time ON gate_target_results (time_ms);
)sql",
    // `last_id` is the newest row that the pull request had when it last was at this head.
    R"sql(
ALTER TABLE gate_heads ADD COLUMN last_id INTEGER NOT NULL DEFAULT 0;
CREATE TABLE merge_groups (
  repository TEXT NOT NULL COLLATE NOCASE,
  head TEXT NOT NULL,
  is_queued INTEGER NOT NULL,
  seen_ms INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (repository, head)
);
CREATE INDEX merge_groups_queued ON merge_groups (repository) WHERE is_queued;
CREATE INDEX merge_groups_by_time ON merge_groups (seen_ms);
CREATE TABLE gate_failed_fingerprints (
  repository TEXT NOT NULL COLLATE NOCASE,
  fingerprint TEXT NOT NULL,
  run INTEGER NOT NULL,
  position INTEGER NOT NULL,
  time_ms INTEGER NOT NULL,
  PRIMARY KEY (repository, fingerprint)
);
CREATE INDEX gate_failed_fingerprints_by_position ON gate_failed_fingerprints (repository, position);
CREATE INDEX gate_evidence_by_reuse ON gate_evidence (json_extract(body, '$.fingerprint'))
  WHERE json_extract(body, '$.reused');
)sql",
    R"sql(
CREATE INDEX gate_evidence_by_reused_test ON gate_evidence (json_extract(body, '$.test'))
  WHERE json_extract(body, '$.reused') AND json_array_length(body, '$.observed') > 0;
CREATE TABLE waiver_requests (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key TEXT NOT NULL UNIQUE, -- outlives the body, so that no later request with this key counts
  repository TEXT NOT NULL COLLATE NOCASE,
  body TEXT,                -- NULL once it is dealt with
  tries INTEGER NOT NULL DEFAULT 0,
  due_ms INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX waiver_requests_waiting ON waiver_requests (repository, id) WHERE body IS NOT NULL;
CREATE TABLE branches (
  repository TEXT NOT NULL COLLATE NOCASE,
  branch TEXT NOT NULL,
  is_busy INTEGER NOT NULL,
  body TEXT NOT NULL,
  tests TEXT NOT NULL DEFAULT '{}',
  PRIMARY KEY (repository, branch)
);
CREATE TABLE branch_reports (
  run INTEGER PRIMARY KEY,
  repository TEXT NOT NULL COLLATE NOCASE,
  branch TEXT NOT NULL,
  body TEXT NOT NULL
);
)sql",
    // Triggers fill `run_list`, so that it is also right about a run whose process is older than this step.
    R"sql(
CREATE TABLE run_list (
  id INTEGER PRIMARY KEY,
  standing TEXT NOT NULL,
  repository TEXT COLLATE NOCASE,
  branch TEXT,
  commit_id TEXT,
  user TEXT COLLATE NOCASE,
  pull INTEGER,
  kind TEXT,
  author TEXT COLLATE NOCASE -- of the pull request
);
CREATE VIEW run_list_rows AS
  SELECT own.*, (SELECT json_extract(body, '$.author') FROM pulls
                 WHERE pulls.repository = own.repository AND pulls.pull = own.pull)
  FROM (SELECT id, standing, json_extract(body, '$.repository') AS repository, json_extract(body, '$.branch'),
               json_extract(body, '$.commit'), json_extract(body, '$.user'),
               coalesce(json_extract(body, '$.group.pull'), json_extract(body, '$.baseline.pull'),
                        json_extract(body, '$.pull')) AS pull,
               CASE WHEN json_type(body, '$.probe') = 'object' THEN 'search'
                    WHEN json_type(body, '$.schedule') = 'object' THEN 'schedule'
                    WHEN json_type(body, '$.group') = 'object' THEN 'merge-queue'
                    WHEN json_type(body, '$.baseline') = 'object' OR json_extract(body, '$.pull') THEN 'pull-request'
                    ELSE 'post-merge' END
        FROM runs WHERE json_valid(body)) AS own;
INSERT INTO run_list SELECT * FROM run_list_rows;
CREATE TRIGGER run_list_gains AFTER INSERT ON runs
BEGIN
  REPLACE INTO run_list SELECT * FROM run_list_rows WHERE id = NEW.id;
END;
CREATE TRIGGER run_list_follows AFTER UPDATE OF standing ON runs WHEN NEW.standing <> OLD.standing
BEGIN
  UPDATE run_list SET standing = NEW.standing WHERE id = NEW.id;
END;
CREATE INDEX run_list_by_pull ON run_list (pull);
CREATE INDEX run_list_by_branch ON run_list (branch);
CREATE INDEX run_list_by_standing ON run_list (standing);
CREATE INDEX post_merge_runs ON run_list (repository, branch) WHERE kind = 'post-merge';
CREATE INDEX post_merge_runs_by_commit ON run_list (repository, branch, commit_id) WHERE kind = 'post-merge';
CREATE TABLE run_digests (
  run INTEGER PRIMARY KEY,
  time_ms INTEGER NOT NULL,
  has_retired_gpus INTEGER NOT NULL,
  body TEXT NOT NULL
);
CREATE INDEX run_digests_by_time ON run_digests (time_ms);
CREATE INDEX run_digests_with_retired_gpus ON run_digests (time_ms) WHERE has_retired_gpus;
CREATE TABLE totals (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
)sql"};

}  // namespace

std::span<const char* const> bot_migrations() {
  return k_bot_migrations;
}

}  // namespace proctor
