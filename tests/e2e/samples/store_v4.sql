-- A store of version 4, with its paths shortened. A test and a case are flaky.
-- It stands for users' stores: never change it, and add a sample for a new version.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 4;
BEGIN TRANSACTION;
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
, altered_cases INTEGER NOT NULL DEFAULT 0);
INSERT INTO "attempts" VALUES(1,1,1,2,'CPU-Tests','false',NULL,NULL,NULL,NULL,NULL,NULL,'waived','bug 1','CPU-Tests','CPU',0,'CPU-Tests','CPU','["false"]',NULL,NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(2,1,0,0,'CPU-Build','true','passed',1,0,0.006528,NULL,NULL,'passed','','CPU-Build','CPU',0,'CPU-Build','CPU',NULL,'d1f98f877daec6b0660642eb1b2d5488',NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(3,1,1,0,'CPU-Tests','./speed','passed',1,0,0.00119,NULL,'[{"name":"copy","value":120.0,"unit":"GB/s"}]','passed','','CPU-Tests','CPU',0,'CPU-Tests','CPU',NULL,'116af1cbcb15951a68e92b7619349bf4',NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(4,1,1,1,'CPU-Tests','./flaky','failed',1,0,0.008308,'{"text":"exit 1: error: flake","marks":["1a21be8bb1dc","27eb6622af85","d427bc719990"],"outputs":["27eb6622af85"],"unclear":false}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(5,1,1,1,'CPU-Tests','./flaky','passed',1,0,0.008096,NULL,NULL,'flaky','exit 1','CPU-Tests','CPU',0,'CPU-Tests','CPU',NULL,'3f919ec391fd8c3543da79069ab46f7e',NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(6,1,1,3,'CPU-Tests','test_a.py','failed',1,0,0.880262,'{"text":"1 of 2 cases failed: OSError: no device","cases":["test_a.py::test_bad"],"marks":["19c96c2578cc","5a5bf7fc9e93","c93049bfb074"],"unclear":false}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(7,1,1,3,'CPU-Tests','test_a.py','failed',1,0,0.891366,'{"text":"OSError: no device","cases":["test_a.py::test_bad"],"marks":["19c96c2578cc","5a5bf7fc9e93","c93049bfb074"],"unclear":false}',NULL,'failed','OSError: no device','CPU-Tests','CPU',0,'CPU-Tests','CPU',NULL,'d2de4270412bb4076320477eeb127ac7',NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(8,2,1,2,'CPU-Tests','false',NULL,NULL,NULL,NULL,NULL,NULL,'waived','bug 1','CPU-Tests','CPU',0,'CPU-Tests','CPU','["false"]',NULL,NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(9,2,1,1,'CPU-Tests','./flaky','failed',1,0,0.020523,'{"text":"exit 1: error: flake","marks":["1a21be8bb1dc","27eb6622af85","d427bc719990"],"outputs":["27eb6622af85"],"unclear":false}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "attempts" VALUES(10,2,1,1,'CPU-Tests','./flaky','passed',1,0,0.003964,NULL,NULL,'flaky','exit 1','CPU-Tests','CPU',0,'CPU-Tests','CPU',NULL,'3f919ec391fd8c3543da79069ab46f7e',NULL,6.03000000000000063726e-03,1,0);
INSERT INTO "attempts" VALUES(11,2,1,3,'CPU-Tests','test_a.py','passed',1,0,0.968202,NULL,NULL,'passed','','CPU-Tests','CPU',0,'CPU-Tests','CPU',NULL,'d2de4270412bb4076320477eeb127ac7',NULL,0.001726,0,0);
INSERT INTO "attempts" VALUES(12,2,0,0,'CPU-Build','true','passed',1,0,0.001306,NULL,NULL,'passed','','CPU-Build','CPU',0,'CPU-Build','CPU',NULL,'d1f98f877daec6b0660642eb1b2d5488',NULL,0.003917,0,0);
INSERT INTO "attempts" VALUES(13,2,1,0,'CPU-Tests','./speed','passed',1,0,0.006533,NULL,'[{"name":"copy","value":120.0,"unit":"GB/s"}]','passed','','CPU-Tests','CPU',0,'CPU-Tests','CPU',NULL,'116af1cbcb15951a68e92b7619349bf4',NULL,0.0038615,0,0);
CREATE TABLE case_results (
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
INSERT INTO "case_results" VALUES(1,1,3,1,NULL,1,1,0,1,0,NULL);
INSERT INTO "case_results" VALUES(1,1,3,2,'failed',2,0,2,65,65,'OSError: no device');
INSERT INTO "case_results" VALUES(2,1,3,1,NULL,1,1,0,1,0,NULL);
INSERT INTO "case_results" VALUES(2,1,3,2,NULL,1,1,0,1,0,NULL);
CREATE TABLE cases (
  id INTEGER PRIMARY KEY,
  test TEXT NOT NULL,
  name TEXT NOT NULL,
  last_run INTEGER NOT NULL,
  UNIQUE (test, name)
);
INSERT INTO "cases" VALUES(1,'test_a.py','test_a.py::test_good',2);
INSERT INTO "cases" VALUES(2,'test_a.py','test_a.py::test_bad',2);
CREATE TABLE events (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "events" VALUES(4294967297,'{"run.started":{"run":1,"token":"39c0f3856d81ff73bafaea8cc30a62c7","project":"sample","commit":"2697987fdd38a9a4541e49e632b8b3bd8b037067","dirty":false,"series":"main","root":"/project","store":"/project/.proctor","started_ms":1798610301941,"repeat":0,"gpus_declared":false,"stamps":"d3dfe0f7ff11e45d7a77e84af7dd40c9a47f0b7a930c8c32fca043a0953d2ab8","executor":{"name":"local","title":"this machine","remote":false},"fail_fast":false,"reuse":false,"high_priority":false,"job":{},"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"CPU-Tests","group":"CPU-Tests","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./speed","./flaky","false","test_a.py"]}]}}');
INSERT INTO "events" VALUES(4294967298,'{"test.finished":{"stage":1,"test":2,"outcome":"waived","reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1},"refused":false}}');
INSERT INTO "events" VALUES(4294967299,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.037,"log":"/project/.proctor/runs/1/1.1-CPU-Build-true.1.log","part":0}}');
INSERT INTO "events" VALUES(4294967300,'{"attempt.finished":{"stage":0,"test":0,"number":1,"part":0,"outcome":"passed","ran":true,"missing":false,"taints":false,"log":"/project/.proctor/runs/1/1.1-CPU-Build-true.1.log","started_s":0.037,"duration_s":0.006528,"needs_closing":false}}');
INSERT INTO "events" VALUES(4294967301,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"d1f98f877daec6b0660642eb1b2d5488","refused":false}}');
INSERT INTO "events" VALUES(4294967302,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967303,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.046752,"log":"/project/.proctor/runs/1/2.1-CPU-Tests-__speed.1.log","part":0}}');
INSERT INTO "events" VALUES(4294967304,'{"attempt.finished":{"stage":1,"test":0,"number":1,"part":0,"outcome":"passed","ran":true,"missing":false,"taints":false,"log":"/project/.proctor/runs/1/2.1-CPU-Tests-__speed.1.log","started_s":0.046752,"duration_s":0.00119,"metrics":[{"name":"copy","value":120.0,"unit":"GB/s"}],"needs_closing":false}}');
INSERT INTO "events" VALUES(4294967305,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"116af1cbcb15951a68e92b7619349bf4","refused":false}}');
INSERT INTO "events" VALUES(4294967306,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.048456,"log":"/project/.proctor/runs/1/2.2-CPU-Tests-__flaky.1.log","part":0}}');
INSERT INTO "events" VALUES(4294967307,'{"attempt.finished":{"stage":1,"test":1,"number":1,"part":0,"outcome":"failed","ran":true,"missing":false,"taints":false,"reason":"exit 1","error":"error: flake","tail":"error: flake\n","key_lines":["error: flake"],"signature":{"marks":["d427bc719990"],"vague":true,"output":"d427bc719990"},"log":"/project/.proctor/runs/1/2.2-CPU-Tests-__flaky.1.log","started_s":0.048456,"duration_s":0.008308,"needs_closing":false}}');
INSERT INTO "events" VALUES(4294967308,'{"attempt.started":{"stage":1,"test":1,"number":2,"started_s":0.059978,"log":"/project/.proctor/runs/1/2.2-CPU-Tests-__flaky.2.log","part":0}}');
INSERT INTO "events" VALUES(4294967309,'{"attempt.finished":{"stage":1,"test":1,"number":2,"part":0,"outcome":"passed","ran":true,"missing":false,"taints":false,"log":"/project/.proctor/runs/1/2.2-CPU-Tests-__flaky.2.log","started_s":0.059978,"duration_s":0.008096,"needs_closing":false}}');
INSERT INTO "events" VALUES(4294967310,'{"test.finished":{"stage":1,"test":1,"outcome":"flaky","reason":"exit 1","key":"3f919ec391fd8c3543da79069ab46f7e","refused":false}}');
INSERT INTO "events" VALUES(4294967311,'{"attempt.started":{"stage":1,"test":3,"number":1,"started_s":0.070713,"log":"/project/.proctor/runs/1/2.4-CPU-Tests-test_a_py.1.log","part":0}}');
INSERT INTO "events" VALUES(4294967312,'{"attempt.finished":{"stage":1,"test":3,"number":1,"part":0,"outcome":"failed","ran":true,"missing":false,"taints":false,"reason":"1 of 2 cases failed","error":"OSError: no device","tail":"[proctor] test_a.py::test_good\n[proctor] test_a.py::test_bad\n___ test_a.py::test_bad (call) ___\ndef test_bad():\n>       if not Path(\"good\").exists(): raise OSError(\"no device\")\nE       OSError: no device\ntest_a.py:4: OSError\n","key_lines":[">       if not Path(\"good\").exists(): raise OSError(\"no device\")","E       OSError: no device"],"signature":{"marks":["19cd309442ca","097cbc426bdd"],"vague":false},"log":"/project/.proctor/runs/1/2.4-CPU-Tests-test_a_py.1.log","started_s":0.070713,"duration_s":0.880262,"cases":[{"id":"test_a.py::test_good","outcome":"passed","duration_s":0.000937},{"id":"test_a.py::test_bad","outcome":"failed","duration_s":0.032252,"reason":"OSError: no device","signature":{"marks":["19cd309442ca","097cbc426bdd"],"vague":false},"output":"\n___ test_a.py::test_bad (call) ___\ndef test_bad():\n>       if not Path(\"good\").exists(): raise OSError(\"no device\")\nE       OSError: no device\n\ntest_a.py:4: OSError\n\n"}],"needs_closing":false}}');
INSERT INTO "events" VALUES(4294967313,'{"attempt.started":{"stage":1,"test":3,"number":2,"started_s":0.954759,"log":"/project/.proctor/runs/1/2.4-CPU-Tests-test_a_py.2.log","part":0}}');
INSERT INTO "events" VALUES(4294967314,'{"attempt.finished":{"stage":1,"test":3,"number":2,"part":0,"outcome":"failed","ran":true,"missing":false,"taints":false,"reason":"OSError: no device","error":"OSError: no device","tail":"___ test_a.py::test_bad (call) ___\ndef test_bad():\n>       if not Path(\"good\").exists(): raise OSError(\"no device\")\nE       OSError: no device\ntest_a.py:4: OSError\n","key_lines":[">       if not Path(\"good\").exists(): raise OSError(\"no device\")","E       OSError: no device"],"signature":{"marks":["19cd309442ca","097cbc426bdd"],"vague":false},"log":"/project/.proctor/runs/1/2.4-CPU-Tests-test_a_py.2.log","started_s":0.954759,"duration_s":0.891366,"cases":[{"id":"test_a.py::test_bad","outcome":"failed","duration_s":0.032959,"reason":"OSError: no device","signature":{"marks":["19cd309442ca","097cbc426bdd"],"vague":false},"output":"\n___ test_a.py::test_bad (call) ___\ndef test_bad():\n>       if not Path(\"good\").exists(): raise OSError(\"no device\")\nE       OSError: no device\n\ntest_a.py:4: OSError\n\n"}],"needs_closing":false}}');
INSERT INTO "events" VALUES(4294967315,'{"test.finished":{"stage":1,"test":3,"outcome":"failed","reason":"OSError: no device","key":"d2de4270412bb4076320477eeb127ac7","refused":false}}');
INSERT INTO "events" VALUES(4294967316,'{"stage.finished":{"stage":1,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967317,'{"failures.analysed":{"target":"main","failures":[{"stage":1,"test":3,"label":"unknown","error":"OSError: no device"}]}}');
INSERT INTO "events" VALUES(4294967318,'{"run.finished":{"verdict":"failed","duration_s":1.847356,"sources_changed":false,"abandoned":false}}');
INSERT INTO "events" VALUES(8589934593,'{"run.started":{"run":2,"token":"5bf8899b6ff742736110030c00ac7b02","project":"sample","commit":"2697987fdd38a9a4541e49e632b8b3bd8b037067","dirty":false,"series":"main","root":"/project","store":"/project/.proctor","started_ms":1798610303867,"repeat":0,"gpus_declared":false,"stamps":"d3dfe0f7ff11e45d7a77e84af7dd40c9a47f0b7a930c8c32fca043a0953d2ab8","executor":{"name":"local","title":"this machine","remote":false},"fail_fast":true,"reuse":false,"high_priority":false,"job":{},"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"CPU-Tests","group":"CPU-Tests","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./speed","./flaky","false","test_a.py"]}]}}');
INSERT INTO "events" VALUES(8589934594,'{"test.finished":{"stage":1,"test":2,"outcome":"waived","reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1},"refused":false}}');
INSERT INTO "events" VALUES(8589934595,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.035001,"log":"/project/.proctor/runs/2/2.2-CPU-Tests-__flaky.1.log","part":0}}');
INSERT INTO "events" VALUES(8589934596,'{"attempt.finished":{"stage":1,"test":1,"number":1,"part":0,"outcome":"failed","ran":true,"missing":false,"taints":false,"reason":"exit 1","error":"error: flake","tail":"error: flake\n","key_lines":["error: flake"],"signature":{"marks":["d427bc719990"],"vague":true,"output":"d427bc719990"},"log":"/project/.proctor/runs/2/2.2-CPU-Tests-__flaky.1.log","started_s":0.035001,"duration_s":0.020523,"needs_closing":false}}');
INSERT INTO "events" VALUES(8589934597,'{"attempt.started":{"stage":1,"test":1,"number":2,"started_s":0.064155,"log":"/project/.proctor/runs/2/2.2-CPU-Tests-__flaky.2.log","part":0}}');
INSERT INTO "events" VALUES(8589934598,'{"attempt.finished":{"stage":1,"test":1,"number":2,"part":0,"outcome":"passed","ran":true,"missing":false,"taints":false,"log":"/project/.proctor/runs/2/2.2-CPU-Tests-__flaky.2.log","started_s":0.064155,"duration_s":0.003964,"needs_closing":false}}');
INSERT INTO "events" VALUES(8589934599,'{"test.finished":{"stage":1,"test":1,"outcome":"flaky","reason":"exit 1","key":"3f919ec391fd8c3543da79069ab46f7e","refused":false}}');
INSERT INTO "events" VALUES(8589934600,'{"attempt.started":{"stage":1,"test":3,"number":1,"started_s":0.069045,"log":"/project/.proctor/runs/2/2.4-CPU-Tests-test_a_py.1.log","part":0}}');
INSERT INTO "events" VALUES(8589934601,'{"attempt.finished":{"stage":1,"test":3,"number":1,"part":0,"outcome":"passed","ran":true,"missing":false,"taints":false,"log":"/project/.proctor/runs/2/2.4-CPU-Tests-test_a_py.1.log","started_s":0.069045,"duration_s":0.968202,"cases":[{"id":"test_a.py::test_good","outcome":"passed","duration_s":0.000895},{"id":"test_a.py::test_bad","outcome":"passed","duration_s":0.000831}],"needs_closing":false}}');
INSERT INTO "events" VALUES(8589934602,'{"test.finished":{"stage":1,"test":3,"outcome":"passed","key":"d2de4270412bb4076320477eeb127ac7","refused":false}}');
INSERT INTO "events" VALUES(8589934603,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":1.041194,"log":"/project/.proctor/runs/2/1.1-CPU-Build-true.1.log","part":0}}');
INSERT INTO "events" VALUES(8589934604,'{"attempt.finished":{"stage":0,"test":0,"number":1,"part":0,"outcome":"passed","ran":true,"missing":false,"taints":false,"log":"/project/.proctor/runs/2/1.1-CPU-Build-true.1.log","started_s":1.041194,"duration_s":0.001306,"needs_closing":false}}');
INSERT INTO "events" VALUES(8589934605,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"d1f98f877daec6b0660642eb1b2d5488","refused":false}}');
INSERT INTO "events" VALUES(8589934606,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934607,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":1.045786,"log":"/project/.proctor/runs/2/2.1-CPU-Tests-__speed.1.log","part":0}}');
INSERT INTO "events" VALUES(8589934608,'{"attempt.finished":{"stage":1,"test":0,"number":1,"part":0,"outcome":"passed","ran":true,"missing":false,"taints":false,"log":"/project/.proctor/runs/2/2.1-CPU-Tests-__speed.1.log","started_s":1.045786,"duration_s":0.006533,"metrics":[{"name":"copy","value":120.0,"unit":"GB/s"}],"needs_closing":false}}');
INSERT INTO "events" VALUES(8589934609,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"116af1cbcb15951a68e92b7619349bf4","refused":false}}');
INSERT INTO "events" VALUES(8589934610,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934611,'{"run.finished":{"verdict":"passed","duration_s":1.053011,"sources_changed":false,"abandoned":false}}');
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
, series TEXT NOT NULL DEFAULT '', is_clean INTEGER NOT NULL DEFAULT 0, sources_changed INTEGER NOT NULL DEFAULT 0, is_repeated INTEGER NOT NULL DEFAULT 0, end_order INTEGER NOT NULL DEFAULT 0);
INSERT INTO "runs" VALUES(1,1798610301941,'2697987fdd38a9a4541e49e632b8b3bd8b037067',0,'d3dfe0f7ff11e45d7a77e84af7dd40c9a47f0b7a930c8c32fca043a0953d2ab8',1,'failed',1.84735643700150831136e+00,1,NULL,'main',1,0,0,1);
INSERT INTO "runs" VALUES(2,1798610303867,'2697987fdd38a9a4541e49e632b8b3bd8b037067',0,'d3dfe0f7ff11e45d7a77e84af7dd40c9a47f0b7a930c8c32fca043a0953d2ab8',1,'passed',1.05301119599971571005e+00,1,NULL,'main',1,0,0,2);
CREATE INDEX attempts_by_run ON attempts (run, stage_index, test_index);
CREATE INDEX attempts_by_test ON attempts (test, run) WHERE result IS NOT NULL;
CREATE INDEX attempts_by_reuse_key ON attempts (reuse_key) WHERE reuse_key IS NOT NULL;
CREATE INDEX attempts_with_errors ON attempts (run, stage_index, test_index, ran) WHERE error IS NOT NULL;
CREATE INDEX attempts_with_shared_failures ON attempts (run, stage_group) WHERE shared_failure;
CREATE INDEX attempts_with_stats ON attempts (stage_group, test, estimate_s, failed_last)
  WHERE failed_last IS NOT NULL;
CREATE INDEX failed_cases ON case_results (case_id) WHERE failures > 0;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',2);
COMMIT;
