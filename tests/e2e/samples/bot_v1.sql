-- The server's store at version 1, stopped in an outage with a command and a verdict still waiting.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "facts" VALUES('comments-seen:acme/engine','2026-12-25T15:26:06Z');
INSERT INTO "facts" VALUES('default-branch:acme/engine','0000000000000000000000000000000000000000');
INSERT INTO "facts" VALUES('first-start:acme/engine','2026-12-25T15:26:06Z');
INSERT INTO "facts" VALUES('status-owner:acme/engine:af028a8d782c904bd15b9f8c76f5331032cbb07f','1');
INSERT INTO "facts" VALUES('status-target:acme/engine:af028a8d782c904bd15b9f8c76f5331032cbb07f','main');
CREATE TABLE inbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  identity TEXT UNIQUE, -- outlives the body, so that no later delivery counts
  line TEXT NOT NULL,
  body TEXT,            -- NULL once it is dealt with
  setbacks INTEGER NOT NULL DEFAULT 0,
  crashes INTEGER NOT NULL DEFAULT 0,
  due_ms INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "inbox" VALUES(2,'comment:acme/engine:101.0','acme/engine#1',NULL,0,1,0);
INSERT INTO "inbox" VALUES(3,'comment:acme/engine:103.0','acme/engine#1','{"command":{"repository":"acme/engine","pull":1,"id":"103.0","user":"writer","line":"/bot help","written_ms":1798212367000,"too_many":false,"edited":false,"comment":103}}',0,0,1798212372562);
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
INSERT INTO "outbox" VALUES(1,'status:acme/engine:af028a8d782c904bd15b9f8c76f5331032cbb07f:proctor',0,'status:acme/engine:af028a8d782c904bd15b9f8c76f5331032cbb07f:proctor','{"status":{"repository":"acme/engine","commit":"af028a8d782c904bd15b9f8c76f5331032cbb07f","state":"success","description":"Tests: 1 passed","url":"https://ci.example.invalid/runs/1","context":"proctor"}}',3,1,NULL,0,1798212368420,1798212367593);
INSERT INTO "outbox" VALUES(2,'comment:acme/engine:101.0',0,'acme/engine#1','{"comment":{"repository":"acme/engine","pull":1,"text":"### Run 1 passed\n\n`/bot run` by `writer` on af028a8 · [Report](https://ci.example.invalid/runs/1)\n\nTests: 1 passed. It took 0.07s.\n\n<details><summary>1 stage</summary>\n\n| Stage | Verdict | Tests |\n|---|---|---|\n| `CPU-One` | passed | 1 passed |\n\n</details>\n\n"}}',3,1,102,0,1798212369674,1798212367592);
CREATE TABLE pulls (
  repository TEXT NOT NULL COLLATE NOCASE,
  pull INTEGER NOT NULL,
  is_open INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (repository, pull)
);
INSERT INTO "pulls" VALUES('acme/engine',1,1,'{"repository":"acme/engine","pull":1,"announced_head":"af028a8d782c904bd15b9f8c76f5331032cbb07f","announced_ms":1798212366000,"open":true,"head":"af028a8d782c904bd15b9f8c76f5331032cbb07f","branch":"main","checked":"921c9193ca4d44b0f585439c7d151e83722fa3ab9f606290fb14ce556952ed89","last_order_ms":1798212366000,"last_comment":101}');
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  thread TEXT NOT NULL COLLATE NOCASE,
  standing TEXT NOT NULL, -- its state, and in the end its verdict
  body TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,'acme/engine#1','passed','{"repository":"acme/engine","pull":1,"commit":"af028a8d782c904bd15b9f8c76f5331032cbb07f","branch":"main","target":"0b4605564646471c43d25db386dfb5aa6a2d67f5","user":"writer","command":"/bot run","signature":"- 0 ;;;;;00000000000","comment_key":"comment:acme/engine:101.0","full":true,"high_priority":false,"vouched":false,"asked_ms":1798212367274,"state":"ended","slot":0,"begun":true,"crashes":0,"gpu_time_s":0.0,"verdict":"passed","summary":"Tests: 1 passed","validated":true,"started_ms":1798212367351,"ended_ms":1798212367592}');
CREATE INDEX inbox_waiting ON inbox (line, id) WHERE body IS NOT NULL;
CREATE INDEX inbox_order ON inbox (id) WHERE body IS NOT NULL;
CREATE INDEX pulls_open ON pulls (repository) WHERE is_open;
CREATE INDEX runs_by_thread ON runs (thread);
CREATE INDEX runs_by_standing ON runs (standing);
CREATE INDEX outbox_waiting ON outbox (line, id) WHERE waiting;
CREATE INDEX outbox_order ON outbox (lane, id) WHERE waiting;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('inbox',3);
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('outbox',6);
COMMIT;
