PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE events (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "events" VALUES(4294967297,'{"run.started":{"run":1,"token":"18e979393d5d6b58a2c078df97f6c741","project":"acme/engine","commit":"181f41aef707f002cd074b6df5940e3909d94c40","dirty":false,"series":"main","root":"@TMP@/state/work/run-1/tests/checkout","store":"@TMP@/state/private/stores/acme/engine","started_ms":1735496466365,"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"b3a80bebf5a03bca89ef7532860bbfcfc7661b837e878be3e8583d81e0d3cc48","base":"origin/main","fail_fast":false,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"CPU-One","group":"CPU-One","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./check","./note ''b c''","./note waived"]},{"name":"H100-PyTorch","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note torch[fp8]"]},{"name":"H100-CPP","group":"H100-CPP","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note cpp"]},{"name":"H100-2_GPUs-PyTorch","group":"H100-2_GPUs-PyTorch","gpu":"H100","gpus":2,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note multi"]},{"name":"CPU-Post-Merge","group":"CPU-Post-Merge","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note post"]}]}}');
INSERT INTO "events" VALUES(4294967298,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.008,"log":"@TMP@/state/private/stores/acme/engine/runs/1/1.1-CPU-Build-true.1.log"}}');
INSERT INTO "events" VALUES(4294967299,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/1/1.1-CPU-Build-true.1.log","started_s":0.008,"duration_s":0.001248}}');
INSERT INTO "events" VALUES(4294967300,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"3caa5c9c1bbb12dae4162946ad06a108","refused":false}}');
INSERT INTO "events" VALUES(4294967301,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967302,'{"test.finished":{"stage":1,"test":2,"outcome":"waived","reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1},"refused":false}}');
INSERT INTO "events" VALUES(4294967303,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.009943,"log":"@TMP@/state/private/stores/acme/engine/runs/1/2.1-CPU-One-__check.1.log"}}');
INSERT INTO "events" VALUES(4294967304,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/1/2.1-CPU-One-__check.1.log","started_s":0.009943,"duration_s":0.001171}}');
INSERT INTO "events" VALUES(4294967305,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"92be6b94399386292466ea23a35e0255","refused":false}}');
INSERT INTO "events" VALUES(4294967306,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.011464,"log":"@TMP@/state/private/stores/acme/engine/runs/1/2.2-CPU-One-__note__b_c_.1.log"}}');
INSERT INTO "events" VALUES(4294967307,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/1/2.2-CPU-One-__note__b_c_.1.log","started_s":0.011464,"duration_s":0.001189}}');
INSERT INTO "events" VALUES(4294967308,'{"test.finished":{"stage":1,"test":1,"outcome":"passed","key":"d9d73de1659d89bee32213a1e3e0a7d0","refused":false}}');
INSERT INTO "events" VALUES(4294967309,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967310,'{"attempt.started":{"stage":2,"test":0,"number":1,"started_s":0.013075,"log":"@TMP@/state/private/stores/acme/engine/runs/1/3.1-H100-PyTorch-__note_torch_fp8_.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(4294967311,'{"attempt.finished":{"stage":2,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/1/3.1-H100-PyTorch-__note_torch_fp8_.1.log","started_s":0.013075,"duration_s":0.00165,"gpus":[0]}}');
INSERT INTO "events" VALUES(4294967312,'{"test.finished":{"stage":2,"test":0,"outcome":"passed","key":"4f181f57f7ac11a8ca183d0726407f38","refused":false}}');
INSERT INTO "events" VALUES(4294967313,'{"stage.finished":{"stage":2,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967314,'{"attempt.started":{"stage":3,"test":0,"number":1,"started_s":0.099534,"log":"@TMP@/state/private/stores/acme/engine/runs/1/4.1-H100-CPP-__note_cpp.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(4294967315,'{"attempt.finished":{"stage":3,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/1/4.1-H100-CPP-__note_cpp.1.log","started_s":0.099534,"duration_s":0.001323,"gpus":[0]}}');
INSERT INTO "events" VALUES(4294967316,'{"test.finished":{"stage":3,"test":0,"outcome":"passed","key":"5ca0e2fb10473aaace8ca833550f1f68","refused":false}}');
INSERT INTO "events" VALUES(4294967317,'{"stage.finished":{"stage":3,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967318,'{"attempt.started":{"stage":4,"test":0,"number":1,"started_s":0.141934,"log":"@TMP@/state/private/stores/acme/engine/runs/1/5.1-H100-2_GPUs-PyTorch-__note_multi.1.log","gpus":[0,1]}}');
INSERT INTO "events" VALUES(4294967319,'{"attempt.finished":{"stage":4,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/1/5.1-H100-2_GPUs-PyTorch-__note_multi.1.log","started_s":0.141934,"duration_s":0.001327,"gpus":[0,1]}}');
INSERT INTO "events" VALUES(4294967320,'{"test.finished":{"stage":4,"test":0,"outcome":"passed","key":"acb89f8760dcf811ab2d5542c5794465","refused":false}}');
INSERT INTO "events" VALUES(4294967321,'{"stage.finished":{"stage":4,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967322,'{"attempt.started":{"stage":5,"test":0,"number":1,"started_s":0.183125,"log":"@TMP@/state/private/stores/acme/engine/runs/1/6.1-CPU-Post-Merge-__note_post.1.log"}}');
INSERT INTO "events" VALUES(4294967323,'{"attempt.finished":{"stage":5,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/1/6.1-CPU-Post-Merge-__note_post.1.log","started_s":0.183125,"duration_s":0.001448}}');
INSERT INTO "events" VALUES(4294967324,'{"test.finished":{"stage":5,"test":0,"outcome":"passed","key":"383d2c0e0996c00e2fee009b808d17fc","refused":false}}');
INSERT INTO "events" VALUES(4294967325,'{"stage.finished":{"stage":5,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967326,'{"run.finished":{"verdict":"passed","duration_s":0.185263,"sources_changed":false}}');
INSERT INTO "events" VALUES(8589934593,'{"run.started":{"run":2,"token":"c0ac8dac51bad750a6dc2b667ef9fe15","project":"acme/engine","commit":"a17b88c47bb6d87125b64585212590c13aacbe55","dirty":false,"series":"pull/1","root":"@TMP@/state/work/run-2/tests/checkout","store":"@TMP@/state/private/stores/acme/engine","started_ms":1735496467039,"repeat_flags":["--base","origin/main"],"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"2bf69ffbc3b890c05fe2830b5bda8f39ba86e70257baf67fe8fe7dcad50ad4b6","base":"origin/main","fail_fast":true,"reuse":true,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"CPU-One","group":"CPU-One","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./check","./note ''b c''","./note waived"]},{"name":"H100-PyTorch","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note torch[fp8]"]}]}}');
INSERT INTO "events" VALUES(8589934594,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.011001,"log":"@TMP@/state/private/stores/acme/engine/runs/2/1.1-CPU-Build-true.1.log"}}');
INSERT INTO "events" VALUES(8589934595,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/2/1.1-CPU-Build-true.1.log","started_s":0.011001,"duration_s":0.001752}}');
INSERT INTO "events" VALUES(8589934596,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"8611300b47a7060e9b3e6d97102460a1","refused":false}}');
INSERT INTO "events" VALUES(8589934597,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934598,'{"test.finished":{"stage":1,"test":2,"outcome":"waived","reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1},"refused":false}}');
INSERT INTO "events" VALUES(8589934599,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.014134,"log":"@TMP@/state/private/stores/acme/engine/runs/2/2.1-CPU-One-__check.1.log"}}');
INSERT INTO "events" VALUES(8589934600,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/2/2.1-CPU-One-__check.1.log","started_s":0.014134,"duration_s":0.001445}}');
INSERT INTO "events" VALUES(8589934601,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"9527db4729da9ae99c6ec235913f8de7","refused":false}}');
INSERT INTO "events" VALUES(8589934602,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.016034,"log":"@TMP@/state/private/stores/acme/engine/runs/2/2.2-CPU-One-__note__b_c_.1.log"}}');
INSERT INTO "events" VALUES(8589934603,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/2/2.2-CPU-One-__note__b_c_.1.log","started_s":0.016034,"duration_s":0.001415}}');
INSERT INTO "events" VALUES(8589934604,'{"test.finished":{"stage":1,"test":1,"outcome":"passed","key":"390c33c1369e87b1dd6cca506e2cf281","refused":false}}');
INSERT INTO "events" VALUES(8589934605,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934606,'{"attempt.started":{"stage":2,"test":0,"number":1,"started_s":0.018137,"log":"@TMP@/state/private/stores/acme/engine/runs/2/3.1-H100-PyTorch-__note_torch_fp8_.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(8589934607,'{"attempt.finished":{"stage":2,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/2/3.1-H100-PyTorch-__note_torch_fp8_.1.log","started_s":0.018137,"duration_s":0.001464,"gpus":[0]}}');
INSERT INTO "events" VALUES(8589934608,'{"test.finished":{"stage":2,"test":0,"outcome":"passed","key":"f2b8ad9003bb0be3e2d2c0415b643ae6","refused":false}}');
INSERT INTO "events" VALUES(8589934609,'{"stage.finished":{"stage":2,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934610,'{"run.finished":{"verdict":"passed","duration_s":0.126916,"sources_changed":false}}');
INSERT INTO "events" VALUES(12884901889,'{"run.started":{"run":3,"token":"826097a937685379138a55c79a93b1e7","project":"acme/engine","commit":"23d2a3176e27f36d60e683addc3795bf1499d5ea","dirty":false,"series":"pull/2","root":"@TMP@/state/work/run-3/tests/checkout","store":"@TMP@/state/private/stores/acme/engine","started_ms":1735496467819,"repeat_flags":["--base","origin/main"],"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"bd5966f0d80419d95d23ac387439964581efc440c468ea1f21d910263e73d342","base":"origin/main","fail_fast":true,"reuse":true,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"CPU-One","group":"CPU-One","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./check","./note ''b c''","./note waived"]},{"name":"H100-PyTorch","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note torch[fp8]"]},{"name":"H100-CPP","group":"H100-CPP","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note cpp"]}]}}');
INSERT INTO "events" VALUES(12884901890,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.009,"log":"@TMP@/state/private/stores/acme/engine/runs/3/1.1-CPU-Build-true.1.log"}}');
INSERT INTO "events" VALUES(12884901891,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/3/1.1-CPU-Build-true.1.log","started_s":0.009,"duration_s":0.001338}}');
INSERT INTO "events" VALUES(12884901892,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"97e9165d6390b31eebfecfbb89439cac","refused":false}}');
INSERT INTO "events" VALUES(12884901893,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(12884901894,'{"test.finished":{"stage":1,"test":2,"outcome":"waived","reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1},"refused":false}}');
INSERT INTO "events" VALUES(12884901895,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.011261,"log":"@TMP@/state/private/stores/acme/engine/runs/3/2.1-CPU-One-__check.1.log"}}');
INSERT INTO "events" VALUES(12884901896,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"AssertionError: 1 != 2","tail":"AssertionError: 1 != 2\n","key_lines":["AssertionError: 1 != 2"],"signature":{"marks":["dd7649449cab","dd7649449cab"],"vague":false},"log":"@TMP@/state/private/stores/acme/engine/runs/3/2.1-CPU-One-__check.1.log","started_s":0.011261,"duration_s":0.001449}}');
INSERT INTO "events" VALUES(12884901897,'{"test.finished":{"stage":1,"test":0,"outcome":"failed","reason":"exit 1","key":"ff44d0204b064981c7f1f0ac4d1c704b","refused":false}}');
INSERT INTO "events" VALUES(12884901898,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.014781,"log":"@TMP@/state/private/stores/acme/engine/runs/3/2.2-CPU-One-__note__b_c_.1.log"}}');
INSERT INTO "events" VALUES(12884901899,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/3/2.2-CPU-One-__note__b_c_.1.log","started_s":0.014781,"duration_s":0.001383}}');
INSERT INTO "events" VALUES(12884901900,'{"test.finished":{"stage":1,"test":1,"outcome":"passed","key":"ca4bfbcc0360b77cb75b8f29129f645a","refused":false}}');
INSERT INTO "events" VALUES(12884901901,'{"stage.finished":{"stage":1,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(12884901902,'{"test.finished":{"stage":2,"test":0,"outcome":"not_run","reason":"stopped early because CPU-One failed","refused":false}}');
INSERT INTO "events" VALUES(12884901903,'{"stage.finished":{"stage":2,"verdict":"not_run","reason":"stopped early because CPU-One failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(12884901904,'{"test.finished":{"stage":3,"test":0,"outcome":"not_run","reason":"stopped early because CPU-One failed","refused":false}}');
INSERT INTO "events" VALUES(12884901905,'{"stage.finished":{"stage":3,"verdict":"not_run","reason":"stopped early because CPU-One failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(12884901906,'{"failures.analysed":{"target":"origin/main","failures":[{"stage":1,"test":0,"label":"new","error":"exit 1: AssertionError: 1 != 2","target":{"run":1,"commit":"181f41aef707f002cd074b6df5940e3909d94c40","result":"passed","commits_behind":0,"commits_unrun":0,"waived":false,"streak":1,"runs":[1]}}]}}');
INSERT INTO "events" VALUES(12884901907,'{"run.finished":{"verdict":"failed","duration_s":0.016884,"reason":"stopped early because CPU-One failed","sources_changed":false}}');
INSERT INTO "events" VALUES(17179869185,'{"run.started":{"run":4,"token":"b72927f36438f88eff3a8eaa14e3f6a5","project":"acme/engine","commit":"13fecd35a83110384ca9df468332ae7327a4e032","dirty":false,"series":"pull/3","root":"@TMP@/state/work/run-4/tests/checkout","store":"@TMP@/state/private/stores/acme/engine","started_ms":1735496468397,"partial_flags":["--stage-list"],"repeat_flags":["--base","origin/main"],"repeat":0,"gpus_declared":false,"stamps":"be34e9bcd9212441b5c10fe685e6cfe3f1920a1a037497ea3dd6ab0c256992cf","base":"origin/main","fail_fast":true,"reuse":true,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":true,"tests":["true"]},{"name":"CPU-One","group":"CPU-One","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./check","./note ''b c''","./note waived"]}]}}');
INSERT INTO "events" VALUES(17179869186,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.01,"log":"@TMP@/state/private/stores/acme/engine/runs/4/1.1-CPU-Build-true.1.log"}}');
INSERT INTO "events" VALUES(17179869187,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/4/1.1-CPU-Build-true.1.log","started_s":0.01,"duration_s":0.00145}}');
INSERT INTO "events" VALUES(17179869188,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"d3891e5f3ee41f17627671b5b5b1c994","refused":false}}');
INSERT INTO "events" VALUES(17179869189,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(17179869190,'{"test.finished":{"stage":1,"test":2,"outcome":"waived","reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1},"refused":false}}');
INSERT INTO "events" VALUES(17179869191,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.012307,"log":"@TMP@/state/private/stores/acme/engine/runs/4/2.1-CPU-One-__check.1.log"}}');
INSERT INTO "events" VALUES(17179869192,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/4/2.1-CPU-One-__check.1.log","started_s":0.012307,"duration_s":0.00145}}');
INSERT INTO "events" VALUES(17179869193,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"e6fdc5e00f86a7e1ea7c71856c710a64","refused":false}}');
INSERT INTO "events" VALUES(17179869194,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.014169,"log":"@TMP@/state/private/stores/acme/engine/runs/4/2.2-CPU-One-__note__b_c_.1.log"}}');
INSERT INTO "events" VALUES(17179869195,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/4/2.2-CPU-One-__note__b_c_.1.log","started_s":0.014169,"duration_s":0.001162}}');
INSERT INTO "events" VALUES(17179869196,'{"test.finished":{"stage":1,"test":1,"outcome":"passed","key":"f8065b2ca412973e18c6cf6727c489dc","refused":false}}');
INSERT INTO "events" VALUES(17179869197,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(17179869198,'{"run.finished":{"verdict":"passed","duration_s":0.015783,"sources_changed":false}}');
INSERT INTO "events" VALUES(21474836481,'{"run.started":{"run":5,"token":"a050bc261890f226075275cc24bba59d","project":"acme/engine","commit":"5c35fe7ec48fb5228516335a41d11f557ab60fc0","dirty":false,"series":"pull/4","root":"@TMP@/state/work/run-5/tests/checkout","store":"@TMP@/state/private/stores/acme/engine","started_ms":1735496469059,"repeat_flags":["--base","origin/main"],"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"7909d0f4cad21c520b20b7e9ff5687084ac43521068b63a3ae3d8099043e240d","base":"origin/main","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["true"]},{"name":"CPU-One","group":"CPU-One","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./check","./hold a"]},{"name":"H100-PyTorch","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./note torch[fp8]"]}]}}');
INSERT INTO "events" VALUES(21474836482,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.011,"log":"@TMP@/state/private/stores/acme/engine/runs/5/1.1-CPU-Build-true.1.log"}}');
INSERT INTO "events" VALUES(21474836483,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/5/1.1-CPU-Build-true.1.log","started_s":0.011,"duration_s":0.001748}}');
INSERT INTO "events" VALUES(21474836484,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"8c76fa3c7f8b5483ecacc5c59675c6d9","refused":false}}');
INSERT INTO "events" VALUES(21474836485,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(21474836486,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.013638,"log":"@TMP@/state/private/stores/acme/engine/runs/5/2.1-CPU-One-__check.1.log"}}');
INSERT INTO "events" VALUES(21474836487,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/state/private/stores/acme/engine/runs/5/2.1-CPU-One-__check.1.log","started_s":0.013638,"duration_s":0.001426}}');
INSERT INTO "events" VALUES(21474836488,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"7421ed716abe038e435cd3b1d288d0e7","refused":false}}');
INSERT INTO "events" VALUES(21474836489,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.015458,"log":"@TMP@/state/private/stores/acme/engine/runs/5/2.2-CPU-One-__hold_a.1.log"}}');
INSERT INTO "events" VALUES(21474836490,'{"test.finished":{"stage":2,"test":0,"outcome":"not_run","reason":"the server is stopping","refused":false}}');
INSERT INTO "events" VALUES(21474836491,'{"stage.finished":{"stage":2,"verdict":"not_run","reason":"the server is stopping","lacks_hardware":false}}');
INSERT INTO "events" VALUES(21474836492,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"cancelled","ran":true,"taints":false,"reason":"the server is stopping","log":"@TMP@/state/private/stores/acme/engine/runs/5/2.2-CPU-One-__hold_a.1.log","started_s":0.015458,"duration_s":6.025155}}');
INSERT INTO "events" VALUES(21474836493,'{"test.finished":{"stage":1,"test":1,"outcome":"cancelled","reason":"the server is stopping","key":"a5db26294dd8f2cb43f2e1944056984d","refused":false}}');
INSERT INTO "events" VALUES(21474836494,'{"stage.finished":{"stage":1,"verdict":"cancelled","reason":"the server is stopping","lacks_hardware":false}}');
INSERT INTO "events" VALUES(21474836495,'{"run.finished":{"verdict":"cancelled","duration_s":6.041227,"reason":"the server is stopping","sources_changed":false}}');
CREATE TABLE habits (
  stage_group TEXT NOT NULL,
  test TEXT NOT NULL,
  estimate_s REAL,
  failed_last INTEGER NOT NULL,
  PRIMARY KEY (stage_group, test)
) WITHOUT ROWID;
INSERT INTO "habits" VALUES('CPU-Build','true',0.00159125,0);
INSERT INTO "habits" VALUES('CPU-One','./check',0.0014025,0);
INSERT INTO "habits" VALUES('CPU-One','./note ''b c''',1.25224999999999989097e-03,0);
INSERT INTO "habits" VALUES('CPU-Post-Merge','./note post',0.001448,0);
INSERT INTO "habits" VALUES('H100-2_GPUs-PyTorch','./note multi',0.001327,0);
INSERT INTO "habits" VALUES('H100-CPP','./note cpp',0.001323,0);
INSERT INTO "habits" VALUES('H100-PyTorch','./note torch[fp8]',0.001557,0);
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
INSERT INTO "observations" VALUES(1,'true','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./check','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./note ''b c''','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./note waived','CPU-One','CPU',0,0,0,0.0,0,NULL,'["./note waived"]',0);
INSERT INTO "observations" VALUES(1,'./note torch[fp8]','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./note cpp','H100-CPP','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./note multi','H100-2_GPUs-PyTorch','H100',0,1,0,0.0,2,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./note post','CPU-Post-Merge','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'true','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./check','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./note ''b c''','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./note waived','CPU-One','CPU',0,0,0,0.0,0,NULL,'["./note waived"]',0);
INSERT INTO "observations" VALUES(2,'./note torch[fp8]','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(3,'true','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(3,'./check','CPU-One','CPU',1,0,1,0.001449,0,'{"text":"exit 1: AssertionError: 1 != 2","marks":["1a21be8bb1dc","49a9bb85385a","dd7649449cab"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(3,'./note ''b c''','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(3,'./note waived','CPU-One','CPU',0,0,0,0.0,0,NULL,'["./note waived"]',0);
INSERT INTO "observations" VALUES(4,'true','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(4,'./check','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(4,'./note ''b c''','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(4,'./note waived','CPU-One','CPU',0,0,0,0.0,0,NULL,'["./note waived"]',0);
INSERT INTO "observations" VALUES(5,'true','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(5,'./check','CPU-One','CPU',0,1,0,0.0,0,NULL,NULL,1);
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
INSERT INTO "results" VALUES(1,'CPU-Build','CPU','true','passed',0.001248,1,'',NULL,'3caa5c9c1bbb12dae4162946ad06a108',NULL);
INSERT INTO "results" VALUES(1,'CPU-One','CPU','./check','passed',0.001171,1,'',NULL,'92be6b94399386292466ea23a35e0255',NULL);
INSERT INTO "results" VALUES(1,'CPU-One','CPU','./note ''b c''','passed',0.001189,1,'',NULL,'d9d73de1659d89bee32213a1e3e0a7d0',NULL);
INSERT INTO "results" VALUES(1,'CPU-One','CPU','./note waived','waived',0.0,0,'bug 1',NULL,NULL,NULL);
INSERT INTO "results" VALUES(1,'H100-PyTorch','NVIDIA H100 80GB HBM3','./note torch[fp8]','passed',0.00165,1,'',NULL,'4f181f57f7ac11a8ca183d0726407f38',NULL);
INSERT INTO "results" VALUES(1,'H100-CPP','NVIDIA H100 80GB HBM3','./note cpp','passed',0.001323,1,'',NULL,'5ca0e2fb10473aaace8ca833550f1f68',NULL);
INSERT INTO "results" VALUES(1,'H100-2_GPUs-PyTorch','NVIDIA H100 80GB HBM3','./note multi','passed',0.001327,1,'',NULL,'acb89f8760dcf811ab2d5542c5794465',NULL);
INSERT INTO "results" VALUES(1,'CPU-Post-Merge','CPU','./note post','passed',0.001448,1,'',NULL,'383d2c0e0996c00e2fee009b808d17fc',NULL);
INSERT INTO "results" VALUES(2,'CPU-Build','CPU','true','passed',0.001752,1,'',NULL,'8611300b47a7060e9b3e6d97102460a1',NULL);
INSERT INTO "results" VALUES(2,'CPU-One','CPU','./check','passed',0.001445,1,'',NULL,'9527db4729da9ae99c6ec235913f8de7',NULL);
INSERT INTO "results" VALUES(2,'CPU-One','CPU','./note ''b c''','passed',0.001415,1,'',NULL,'390c33c1369e87b1dd6cca506e2cf281',NULL);
INSERT INTO "results" VALUES(2,'CPU-One','CPU','./note waived','waived',0.0,0,'bug 1',NULL,NULL,NULL);
INSERT INTO "results" VALUES(2,'H100-PyTorch','NVIDIA H100 80GB HBM3','./note torch[fp8]','passed',0.001464,1,'',NULL,'f2b8ad9003bb0be3e2d2c0415b643ae6',NULL);
INSERT INTO "results" VALUES(3,'CPU-Build','CPU','true','passed',0.001338,1,'',NULL,'97e9165d6390b31eebfecfbb89439cac',NULL);
INSERT INTO "results" VALUES(3,'CPU-One','CPU','./check','failed',0.001449,1,'exit 1',NULL,'ff44d0204b064981c7f1f0ac4d1c704b',NULL);
INSERT INTO "results" VALUES(3,'CPU-One','CPU','./note ''b c''','passed',0.001383,1,'',NULL,'ca4bfbcc0360b77cb75b8f29129f645a',NULL);
INSERT INTO "results" VALUES(3,'CPU-One','CPU','./note waived','waived',0.0,0,'bug 1',NULL,NULL,NULL);
INSERT INTO "results" VALUES(3,'H100-PyTorch','H100','./note torch[fp8]','not_run',0.0,0,'stopped early because CPU-One failed',NULL,NULL,NULL);
INSERT INTO "results" VALUES(3,'H100-CPP','H100','./note cpp','not_run',0.0,0,'stopped early because CPU-One failed',NULL,NULL,NULL);
INSERT INTO "results" VALUES(4,'CPU-Build','CPU','true','passed',0.00145,1,'',NULL,'d3891e5f3ee41f17627671b5b5b1c994',NULL);
INSERT INTO "results" VALUES(4,'CPU-One','CPU','./check','passed',0.00145,1,'',NULL,'e6fdc5e00f86a7e1ea7c71856c710a64',NULL);
INSERT INTO "results" VALUES(4,'CPU-One','CPU','./note ''b c''','passed',0.001162,1,'',NULL,'f8065b2ca412973e18c6cf6727c489dc',NULL);
INSERT INTO "results" VALUES(4,'CPU-One','CPU','./note waived','waived',0.0,0,'bug 1',NULL,NULL,NULL);
INSERT INTO "results" VALUES(5,'CPU-Build','CPU','true','passed',0.001748,1,'',NULL,'8c76fa3c7f8b5483ecacc5c59675c6d9',NULL);
INSERT INTO "results" VALUES(5,'CPU-One','CPU','./check','passed',0.001426,1,'',NULL,'7421ed716abe038e435cd3b1d288d0e7',NULL);
INSERT INTO "results" VALUES(5,'CPU-One','CPU','./hold a','cancelled',6.025155,1,'the server is stopping',NULL,'a5db26294dd8f2cb43f2e1944056984d',NULL);
INSERT INTO "results" VALUES(5,'H100-PyTorch','H100','./note torch[fp8]','not_run',0.0,0,'the server is stopping',NULL,NULL,NULL);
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
INSERT INTO "runs" VALUES(1,1735496466365,'181f41aef707f002cd074b6df5940e3909d94c40',0,'b3a80bebf5a03bca89ef7532860bbfcfc7661b837e878be3e8583d81e0d3cc48',1,'passed',1.85262783000098352204e-01,1,NULL,'main',1,1);
INSERT INTO "runs" VALUES(2,1735496467039,'a17b88c47bb6d87125b64585212590c13aacbe55',0,'2bf69ffbc3b890c05fe2830b5bda8f39ba86e70257baf67fe8fe7dcad50ad4b6',1,'passed',1.26915710999924158386e-01,1,NULL,'pull/1',1,1);
INSERT INTO "runs" VALUES(3,1735496467819,'23d2a3176e27f36d60e683addc3795bf1499d5ea',0,'bd5966f0d80419d95d23ac387439964581efc440c468ea1f21d910263e73d342',1,'failed',1.68842360000098778982e-02,1,NULL,'pull/2',1,1);
INSERT INTO "runs" VALUES(4,1735496468397,'13fecd35a83110384ca9df468332ae7327a4e032',0,'be34e9bcd9212441b5c10fe685e6cfe3f1920a1a037497ea3dd6ab0c256992cf',0,'passed',0.015782779999995,1,NULL,'pull/3',1,1);
INSERT INTO "runs" VALUES(5,1735496469059,'5c35fe7ec48fb5228516335a41d11f557ab60fc0',0,'7909d0f4cad21c520b20b7e9ff5687084ac43521068b63a3ae3d8099043e240d',1,'cancelled',6.04122670100002778781e+00,1,NULL,'pull/4',1,1);
CREATE TABLE tallies (
  run INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (run, outcome)
) WITHOUT ROWID;
INSERT INTO "tallies" VALUES(1,'passed',7);
INSERT INTO "tallies" VALUES(1,'waived',1);
INSERT INTO "tallies" VALUES(2,'passed',4);
INSERT INTO "tallies" VALUES(2,'waived',1);
INSERT INTO "tallies" VALUES(3,'failed',1);
INSERT INTO "tallies" VALUES(3,'not_run',2);
INSERT INTO "tallies" VALUES(3,'passed',2);
INSERT INTO "tallies" VALUES(3,'waived',1);
INSERT INTO "tallies" VALUES(4,'passed',3);
INSERT INTO "tallies" VALUES(4,'waived',1);
INSERT INTO "tallies" VALUES(5,'cancelled',1);
INSERT INTO "tallies" VALUES(5,'not_run',1);
INSERT INTO "tallies" VALUES(5,'passed',2);
CREATE INDEX results_by_run ON results (run);
CREATE INDEX results_by_test ON results (test);
CREATE INDEX results_by_key ON results (key) WHERE key IS NOT NULL;
CREATE INDEX observations_by_run ON observations (run);
CREATE INDEX observations_by_test ON observations (test, stage_group);
CREATE INDEX observations_of_failures ON observations (test, stage_group, gpu) WHERE failures > 0;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',5);
COMMIT;
