-- A store that Proctor 0.1.0 wrote, with its log paths shortened. The process of run 3 was killed.
-- It stands for users' stores: never change it, and add a sample for a new version.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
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
INSERT INTO runs VALUES(1,1798207115413,'52cd38949da3f593d94b8b06201b6b44735cfa7c',0,'c456411fe0ef4d630d25e59d84e9335c4d705755e21706795d1b3a6f4b6fd063',1,'passed',0.4307005819998721563,1,NULL);
INSERT INTO runs VALUES(2,1798207115863,'52cd38949da3f593d94b8b06201b6b44735cfa7c',0,'c456411fe0ef4d630d25e59d84e9335c4d705755e21706795d1b3a6f4b6fd063',0,'failed',0.011562722999997276929,1,NULL);
INSERT INTO runs VALUES(3,1798207115895,'52cd38949da3f593d94b8b06201b6b44735cfa7c',0,'69ddc18600b58458be0ae1b978245945ad8ba2daddd47c7baa3db44157accb6d',0,'running',NULL,1,NULL);
CREATE TABLE events (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO events VALUES(4294967297,'{"run.started":{"run":1,"token":"00ae82dbd0d7d322b40964a3e2fedbf4","project":"sample","commit":"52cd38949da3f593d94b8b06201b6b44735cfa7c","dirty":false,"started_ms":1798207115413,"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3"],"gpu_indices":[0],"stamps":"c456411fe0ef4d630d25e59d84e9335c4d705755e21706795d1b3a6f4b6fd063","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"H100-Tests","group":"H100-Tests","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./speed","./flaky","echo waived","test_a.py"]},{"name":"CPU-Off","group":"CPU-Off","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":true,"gates":false,"only_needed":false}]}}');
INSERT INTO events VALUES(4294967298,'{"stage.finished":{"stage":2,"verdict":"not_run","reason":"disabled: no machine","lacks_hardware":false}}');
INSERT INTO events VALUES(4294967299,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.001,"log":"/project/.proctor/runs/1/1.1-CPU-Build-true.1.log"}}');
INSERT INTO events VALUES(4294967300,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"/project/.proctor/runs/1/1.1-CPU-Build-true.1.log","started_s":0.001,"duration_s":0.000856}}');
INSERT INTO events VALUES(4294967301,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"b5ed153238a4211274cd5b55f2644400"}}');
INSERT INTO events VALUES(4294967302,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO events VALUES(4294967303,'{"test.finished":{"stage":1,"test":2,"outcome":"waived","reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1}}}');
INSERT INTO events VALUES(4294967304,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.002307,"log":"/project/.proctor/runs/1/2.1-H100-Tests-__speed.1.log","gpus":[0]}}');
INSERT INTO events VALUES(4294967305,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"/project/.proctor/runs/1/2.1-H100-Tests-__speed.1.log","started_s":0.002307,"duration_s":0.000866,"gpus":[0],"metrics":[{"name":"copy","value":1.5,"unit":"GB/s"}]}}');
INSERT INTO events VALUES(4294967306,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"bf0a170e8ef544e1e97316a4f58a09d6"}}');
INSERT INTO events VALUES(4294967307,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.102556,"log":"/project/.proctor/runs/1/2.2-H100-Tests-__flaky.1.log","gpus":[0]}}');
INSERT INTO events VALUES(4294967308,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"error: first try","tail":"error: first try\n","log":"/project/.proctor/runs/1/2.2-H100-Tests-__flaky.1.log","started_s":0.102556,"duration_s":0.002556,"gpus":[0]}}');
INSERT INTO events VALUES(4294967309,'{"attempt.started":{"stage":1,"test":1,"number":2,"started_s":0.157425,"log":"/project/.proctor/runs/1/2.2-H100-Tests-__flaky.2.log","gpus":[0]}}');
INSERT INTO events VALUES(4294967310,'{"attempt.finished":{"stage":1,"test":1,"number":2,"outcome":"passed","ran":true,"taints":false,"log":"/project/.proctor/runs/1/2.2-H100-Tests-__flaky.2.log","started_s":0.157425,"duration_s":0.001144,"gpus":[0]}}');
INSERT INTO events VALUES(4294967311,'{"test.finished":{"stage":1,"test":1,"outcome":"flaky","reason":"exit 1","key":"11326c81be9193cb567d216524a7fdce"}}');
INSERT INTO events VALUES(4294967312,'{"attempt.started":{"stage":1,"test":3,"number":1,"started_s":0.182935,"log":"/project/.proctor/runs/1/2.4-H100-Tests-test_a_py.1.log","gpus":[0]}}');
INSERT INTO events VALUES(4294967313,'{"attempt.finished":{"stage":1,"test":3,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"/project/.proctor/runs/1/2.4-H100-Tests-test_a_py.1.log","started_s":0.182935,"duration_s":0.22139,"gpus":[0],"cases":[{"id":"test_a.py::test_known","outcome":"waived","duration_s":0.0,"reason":"bug 2","waiver":{"marker":"SKIP","reason":"bug 2","file":"waives/waives.txt","line":2}},{"id":"test_a.py::test_ok","outcome":"passed","duration_s":0.000751}]}}');
INSERT INTO events VALUES(4294967314,'{"test.finished":{"stage":1,"test":3,"outcome":"passed","key":"68e29e4e879ea542eda689cb61d2b4a7"}}');
INSERT INTO events VALUES(4294967315,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO events VALUES(4294967316,'{"run.finished":{"verdict":"passed","duration_s":0.430701,"sources_changed":false}}');
INSERT INTO events VALUES(8589934593,'{"run.started":{"run":2,"token":"e19fff92de3badd56726dd18aa2d1c06","project":"sample","commit":"52cd38949da3f593d94b8b06201b6b44735cfa7c","dirty":false,"started_ms":1798207115863,"partial_flags":["--stage-list"],"repeat":0,"gpus_declared":false,"stamps":"c456411fe0ef4d630d25e59d84e9335c4d705755e21706795d1b3a6f4b6fd063","fail_fast":true,"reuse":true,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"CPU-Breaks","group":"CPU-Breaks","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["false","touch proctor.yml"]}]}}');
INSERT INTO events VALUES(8589934594,'{"test.finished":{"stage":0,"test":0,"outcome":"reused","reason":"passed in run 1","reused_from":1,"key":"b5ed153238a4211274cd5b55f2644400"}}');
INSERT INTO events VALUES(8589934595,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO events VALUES(8589934596,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.002,"log":"/project/.proctor/runs/2/2.1-CPU-Breaks-false.1.log"}}');
INSERT INTO events VALUES(8589934597,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.002,"log":"/project/.proctor/runs/2/2.2-CPU-Breaks-touch_proctor_yml.1.log"}}');
INSERT INTO events VALUES(8589934598,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","log":"/project/.proctor/runs/2/2.1-CPU-Breaks-false.1.log","started_s":0.002,"duration_s":0.000714}}');
INSERT INTO events VALUES(8589934599,'{"test.finished":{"stage":1,"test":0,"outcome":"failed","reason":"exit 1","key":"adbe7df96a1256ba2d357fe52d1e38da"}}');
INSERT INTO events VALUES(8589934600,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"/project/.proctor/runs/2/2.2-CPU-Breaks-touch_proctor_yml.1.log","started_s":0.002,"duration_s":0.001096}}');
INSERT INTO events VALUES(8589934601,'{"test.finished":{"stage":1,"test":1,"outcome":"passed","key":"f055ef47db2a648dae91bd7c8db1241d"}}');
INSERT INTO events VALUES(8589934602,'{"stage.finished":{"stage":1,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO events VALUES(8589934603,'{"notice":{"text":"proctor.yml changed during the run, so the run''s passes will not be reused"}}');
INSERT INTO events VALUES(8589934604,'{"run.finished":{"verdict":"failed","duration_s":0.011563,"sources_changed":true}}');
INSERT INTO events VALUES(12884901889,'{"run.started":{"run":3,"token":"fd9bd36b9c8010de2905e4e748879278","project":"sample","commit":"52cd38949da3f593d94b8b06201b6b44735cfa7c","dirty":false,"started_ms":1798207115895,"partial_flags":["--stage-list"],"repeat":0,"gpus_declared":false,"stamps":"69ddc18600b58458be0ae1b978245945ad8ba2daddd47c7baa3db44157accb6d","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Hangs","group":"CPU-Hangs","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./hangs"]}]}}');
INSERT INTO events VALUES(12884901890,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.001,"log":"/project/.proctor/runs/3/1.1-CPU-Hangs-__hangs.1.log"}}');
CREATE TABLE tallies (
  run INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (run, outcome)
) WITHOUT ROWID;
INSERT INTO tallies VALUES(1,'flaky',1);
INSERT INTO tallies VALUES(1,'passed',3);
INSERT INTO tallies VALUES(1,'waived',1);
INSERT INTO tallies VALUES(2,'failed',1);
INSERT INTO tallies VALUES(2,'passed',1);
INSERT INTO tallies VALUES(2,'reused',1);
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
INSERT INTO results VALUES(1,'CPU-Build','CPU','true','passed',0.00085599999999999999006,1,'',NULL,'b5ed153238a4211274cd5b55f2644400',NULL);
INSERT INTO results VALUES(1,'H100-Tests','NVIDIA H100 80GB HBM3','./speed','passed',0.00086600000000000001629,1,'','[{"name":"copy","value":1.5,"unit":"GB/s"}]','bf0a170e8ef544e1e97316a4f58a09d6',NULL);
INSERT INTO results VALUES(1,'H100-Tests','NVIDIA H100 80GB HBM3','./flaky','flaky',0.0037000000000000001637,2,'exit 1',NULL,'11326c81be9193cb567d216524a7fdce',NULL);
INSERT INTO results VALUES(1,'H100-Tests','H100','echo waived','waived',0.0,0,'bug 1',NULL,NULL,NULL);
INSERT INTO results VALUES(1,'H100-Tests','NVIDIA H100 80GB HBM3','test_a.py','passed',0.22139000000000000345,1,'',NULL,'68e29e4e879ea542eda689cb61d2b4a7',NULL);
INSERT INTO results VALUES(2,'CPU-Build','CPU','true','reused',0.0,0,'passed in run 1',NULL,NULL,1);
INSERT INTO results VALUES(2,'CPU-Breaks','CPU','false','failed',0.00071400000000000000792,1,'exit 1',NULL,'adbe7df96a1256ba2d357fe52d1e38da',NULL);
INSERT INTO results VALUES(2,'CPU-Breaks','CPU','touch proctor.yml','passed',0.001095999999999999969,1,'',NULL,NULL,NULL);
CREATE TABLE habits (
  stage_group TEXT NOT NULL,
  test TEXT NOT NULL,
  estimate_s REAL,
  failed_last INTEGER NOT NULL,
  PRIMARY KEY (stage_group, test)
) WITHOUT ROWID;
INSERT INTO habits VALUES('CPU-Breaks','false',NULL,1);
INSERT INTO habits VALUES('CPU-Breaks','touch proctor.yml',0.001095999999999999969,0);
INSERT INTO habits VALUES('CPU-Build','true',0.00085599999999999999006,0);
INSERT INTO habits VALUES('H100-Tests','./flaky',0.0011440000000000000515,1);
INSERT INTO habits VALUES('H100-Tests','./speed',0.00086600000000000001629,0);
INSERT INTO habits VALUES('H100-Tests','test_a.py',0.00075100000000000003991,0);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('runs',3);
CREATE INDEX results_by_run ON results (run);
CREATE INDEX results_by_test ON results (test);
CREATE INDEX results_by_key ON results (key) WHERE key IS NOT NULL;
COMMIT;
