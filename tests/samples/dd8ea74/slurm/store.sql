PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE events (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "events" VALUES(4294967297,'{"run.started":{"run":1,"token":"737c5ef71a680c3d65b6abb35861aea7","project":"engine","commit":"579cfb43fe44a5af3114bfbb8e064ee2026dd830","dirty":false,"series":"main","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496481854,"repeat_flags":["--executor","slurm"],"repeat":0,"gpus_declared":false,"stamps":"f9e1888ee751f126db734cafc90ffc55089f17e04377c6776cd310a45b605f84","journals":"@TMP@/project/.proctor-jobs/737c5ef71a680c3d65b6abb35861aea7","fail_fast":false,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["./note build"]},{"name":"H100-PyTorch","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["test_first.py","test_cases.py"]},{"name":"AnyGPU-Copy","group":"AnyGPU-Copy","gpu":"*","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy"]},{"name":"CPU-Bad","group":"CPU-Bad","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./fails"]},{"name":"CPU-Retry","group":"CPU-Retry","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["test_retried.py"]},{"name":"CPU-After","group":"CPU-After","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note after"]}]}}');
INSERT INTO "events" VALUES(4294967298,'{"notice":{"text":"AnyGPU-Copy: job 2 is pending (Priority)"}}');
INSERT INTO "events" VALUES(4294967299,'{"notice":{"text":"CPU-Bad: job 3 is pending (Priority)"}}');
INSERT INTO "events" VALUES(4294967300,'{"notice":{"text":"CPU-Retry: job 4 is pending (Priority)"}}');
INSERT INTO "events" VALUES(4294967301,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":1.984006,"log":"@TMP@/project/.proctor-jobs/737c5ef71a680c3d65b6abb35861aea7/1.1-CPU-Build-__note_build.1.log"}}');
INSERT INTO "events" VALUES(4294967302,'{"attempt.started":{"stage":2,"test":0,"number":1,"started_s":1.984006,"log":"@TMP@/project/.proctor-jobs/737c5ef71a680c3d65b6abb35861aea7/3.1-AnyGPU-Copy-__copy.1.log"}}');
INSERT INTO "events" VALUES(4294967303,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/1.1-CPU-Build-__note_build.1.log","started_s":1.984006,"duration_s":0.001754,"place":"job 1 on n1"}}');
INSERT INTO "events" VALUES(4294967304,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"da7d000790b00a3c78f3cafc4b3601bf","refused":false}}');
INSERT INTO "events" VALUES(4294967305,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967306,'{"attempt.started":{"stage":4,"test":0,"number":1,"started_s":1.996108,"log":"@TMP@/project/.proctor-jobs/737c5ef71a680c3d65b6abb35861aea7/5.1-CPU-Retry-test_retried_py.1.log"}}');
INSERT INTO "events" VALUES(4294967307,'{"attempt.started":{"stage":3,"test":0,"number":1,"started_s":2.008055,"log":"@TMP@/project/.proctor-jobs/737c5ef71a680c3d65b6abb35861aea7/4.1-CPU-Bad-__fails.1.log"}}');
INSERT INTO "events" VALUES(4294967308,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":2.919627,"log":"@TMP@/project/.proctor-jobs/737c5ef71a680c3d65b6abb35861aea7/2.1-H100-PyTorch-test_first_py.1.log"}}');
INSERT INTO "events" VALUES(4294967309,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/2.1-H100-PyTorch-test_first_py.1.log","started_s":2.919627,"duration_s":0.25993,"place":"job 5 on n1","cases":[{"id":"test_first.py::test_a","outcome":"passed","duration_s":0.023179}]}}');
INSERT INTO "events" VALUES(4294967310,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"3e94adf45fc2565baaf50a0e7dd5c216","refused":false}}');
INSERT INTO "events" VALUES(4294967311,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":3.188119,"log":"@TMP@/project/.proctor-jobs/737c5ef71a680c3d65b6abb35861aea7/2.2-H100-PyTorch-test_cases_py.1.log"}}');
CREATE TABLE habits (
  stage_group TEXT NOT NULL,
  test TEXT NOT NULL,
  estimate_s REAL,
  failed_last INTEGER NOT NULL,
  PRIMARY KEY (stage_group, test)
) WITHOUT ROWID;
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
, series TEXT NOT NULL DEFAULT '', is_clean INTEGER NOT NULL DEFAULT 0, is_observed INTEGER NOT NULL DEFAULT 0);
INSERT INTO "runs" VALUES(1,1735496481854,'579cfb43fe44a5af3114bfbb8e064ee2026dd830',0,'f9e1888ee751f126db734cafc90ffc55089f17e04377c6776cd310a45b605f84',1,'running',NULL,1,NULL,'',0,0);
CREATE TABLE tallies (
  run INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (run, outcome)
) WITHOUT ROWID;
CREATE INDEX results_by_run ON results (run);
CREATE INDEX results_by_test ON results (test);
CREATE INDEX results_by_key ON results (key) WHERE key IS NOT NULL;
CREATE INDEX observations_by_run ON observations (run);
CREATE INDEX observations_by_test ON observations (test, stage_group);
CREATE INDEX observations_of_failures ON observations (test, stage_group, gpu) WHERE failures > 0;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
COMMIT;
