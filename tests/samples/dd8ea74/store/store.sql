PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE events (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "events" VALUES(4294967297,'{"run.started":{"run":1,"token":"5983e4fc3de9ec874fb2218ea0b8862f","project":"engine","commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","dirty":false,"series":"main","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496969206,"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy","./hold"]},{"name":"H100-PyTorch-2","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./fresh","./once gpu"]},{"name":"CPU-Waived","group":"CPU-Waived","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["false skip","false xfail","true xpass","false unstable","sh -c ''exit 77''"]}]}}');
INSERT INTO "events" VALUES(4294967298,'{"test.finished":{"stage":3,"test":0,"outcome":"waived","reason":"bug 6","waiver":{"marker":"SKIP","reason":"bug 6","file":"waives/waives.txt","line":6},"refused":false}}');
INSERT INTO "events" VALUES(4294967299,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.012,"log":"@TMP@/project/.proctor/runs/1/1.1-CPU-Build-__compile.1.log"}}');
INSERT INTO "events" VALUES(4294967300,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/1.1-CPU-Build-__compile.1.log","started_s":0.012,"duration_s":0.104274}}');
INSERT INTO "events" VALUES(4294967301,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"ef45c4ae65dedd55eb61c2b40fc06ec8","refused":false}}');
INSERT INTO "events" VALUES(4294967302,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967303,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.117261,"log":"@TMP@/project/.proctor/runs/1/2.1-H100-PyTorch-1-__copy.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(4294967304,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/2.1-H100-PyTorch-1-__copy.1.log","started_s":0.117261,"duration_s":0.30661,"gpus":[0],"metrics":[{"name":"copy","value":150.5,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(4294967305,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"14806bc3cc5fabd44d563f4378959c19","refused":false}}');
INSERT INTO "events" VALUES(4294967306,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.538893,"log":"@TMP@/project/.proctor/runs/1/2.2-H100-PyTorch-1-__hold.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(4294967307,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/2.2-H100-PyTorch-1-__hold.1.log","started_s":0.538893,"duration_s":0.001805,"gpus":[0]}}');
INSERT INTO "events" VALUES(4294967308,'{"test.finished":{"stage":1,"test":1,"outcome":"passed","key":"f89cec0b2f3d17ca492b26d7048785a8","refused":false}}');
INSERT INTO "events" VALUES(4294967309,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967310,'{"attempt.started":{"stage":2,"test":0,"number":1,"started_s":0.576194,"log":"@TMP@/project/.proctor/runs/1/3.1-H100-PyTorch-2-__fresh.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(4294967311,'{"attempt.finished":{"stage":2,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/3.1-H100-PyTorch-2-__fresh.1.log","started_s":0.576194,"duration_s":0.604132,"gpus":[0]}}');
INSERT INTO "events" VALUES(4294967312,'{"test.finished":{"stage":2,"test":0,"outcome":"passed","key":"f1cd3b0d7a5c433386b8664893a60296","refused":false}}');
INSERT INTO "events" VALUES(4294967313,'{"attempt.started":{"stage":2,"test":1,"number":1,"started_s":1.216586,"log":"@TMP@/project/.proctor/runs/1/3.2-H100-PyTorch-2-__once_gpu.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(4294967314,'{"attempt.finished":{"stage":2,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/3.2-H100-PyTorch-2-__once_gpu.1.log","started_s":1.216586,"duration_s":0.00214,"gpus":[0]}}');
INSERT INTO "events" VALUES(4294967315,'{"test.finished":{"stage":2,"test":1,"outcome":"passed","key":"117f0f05a10882a0cf24c30c41efcdc9","refused":false}}');
INSERT INTO "events" VALUES(4294967316,'{"stage.finished":{"stage":2,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967317,'{"attempt.started":{"stage":3,"test":1,"number":1,"started_s":1.259938,"log":"@TMP@/project/.proctor/runs/1/4.2-CPU-Waived-false_xfail.1.log"}}');
INSERT INTO "events" VALUES(4294967318,'{"attempt.finished":{"stage":3,"test":1,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","signature":{"vague":true},"log":"@TMP@/project/.proctor/runs/1/4.2-CPU-Waived-false_xfail.1.log","started_s":1.259938,"duration_s":0.001762}}');
INSERT INTO "events" VALUES(4294967319,'{"test.finished":{"stage":3,"test":1,"outcome":"xfailed","reason":"exit 1","waiver":{"marker":"XFAIL","reason":"bug 7","file":"waives/waives.txt","line":7},"key":"239cf21dfbde66a41edee444d9ad3a0d","refused":false}}');
INSERT INTO "events" VALUES(4294967320,'{"attempt.started":{"stage":3,"test":2,"number":1,"started_s":1.262203,"log":"@TMP@/project/.proctor/runs/1/4.3-CPU-Waived-true_xpass.1.log"}}');
INSERT INTO "events" VALUES(4294967321,'{"attempt.finished":{"stage":3,"test":2,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/1/4.3-CPU-Waived-true_xpass.1.log","started_s":1.262203,"duration_s":0.001679}}');
INSERT INTO "events" VALUES(4294967322,'{"test.finished":{"stage":3,"test":2,"outcome":"xpassed","waiver":{"marker":"XFAIL","reason":"bug 8","file":"waives/waives.txt","line":8},"key":"bf8bbefcb044c31fd2b0a41f8998cef6","refused":false}}');
INSERT INTO "events" VALUES(4294967323,'{"attempt.started":{"stage":3,"test":3,"number":1,"started_s":1.264324,"log":"@TMP@/project/.proctor/runs/1/4.4-CPU-Waived-false_unstable.1.log"}}');
INSERT INTO "events" VALUES(4294967324,'{"attempt.finished":{"stage":3,"test":3,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","signature":{"vague":true},"log":"@TMP@/project/.proctor/runs/1/4.4-CPU-Waived-false_unstable.1.log","started_s":1.264324,"duration_s":0.001476}}');
INSERT INTO "events" VALUES(4294967325,'{"test.finished":{"stage":3,"test":3,"outcome":"unstable","reason":"exit 1","waiver":{"marker":"UNSTABLE","reason":"bug 9","file":"waives/waives.txt","line":9},"key":"3605da73bf9ba610e58211ffa062ea38","refused":false}}');
INSERT INTO "events" VALUES(4294967326,'{"attempt.started":{"stage":3,"test":4,"number":1,"started_s":1.266201,"log":"@TMP@/project/.proctor/runs/1/4.5-CPU-Waived-sh_-c__exit_77_.1.log"}}');
INSERT INTO "events" VALUES(4294967327,'{"attempt.finished":{"stage":3,"test":4,"number":1,"outcome":"skipped","ran":true,"taints":false,"reason":"exit 77","log":"@TMP@/project/.proctor/runs/1/4.5-CPU-Waived-sh_-c__exit_77_.1.log","started_s":1.266201,"duration_s":0.001309}}');
INSERT INTO "events" VALUES(4294967328,'{"test.finished":{"stage":3,"test":4,"outcome":"skipped","reason":"exit 77","key":"827debee88574e79540a95ccc4c89d9c","refused":false}}');
INSERT INTO "events" VALUES(4294967329,'{"stage.finished":{"stage":3,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(4294967330,'{"run.finished":{"verdict":"passed","duration_s":1.267884,"sources_changed":false}}');
INSERT INTO "events" VALUES(8589934593,'{"run.started":{"run":2,"token":"5bbf3eb8954d9cdc4103a27ac7264283","project":"engine","commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","dirty":false,"series":"main","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496970555,"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4","fail_fast":false,"reuse":true,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy","./hold"]},{"name":"H100-PyTorch-2","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./fresh","./once gpu"]},{"name":"H100-2_GPUs-Comm","group":"H100-2_GPUs-Comm","gpu":"H100","gpus":2,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./once ring"]},{"name":"CPU-Waived","group":"CPU-Waived","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["false skip","false xfail","true xpass","false unstable","sh -c ''exit 77''"]},{"name":"CPU-Py-Post-Merge","group":"CPU-Py-Post-Merge","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["test_cases.py"]},{"name":"CPU-Bad-Post-Merge","group":"CPU-Bad-Post-Merge","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./old a","./old b","sleep 600"]},{"name":"B200-Post-Merge","group":"B200-Post-Merge","gpu":"B200","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy"]}]}}');
INSERT INTO "events" VALUES(8589934594,'{"test.finished":{"stage":0,"test":0,"outcome":"reused","reason":"passed in run 1","reused_from":1,"key":"ef45c4ae65dedd55eb61c2b40fc06ec8","refused":false}}');
INSERT INTO "events" VALUES(8589934595,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934596,'{"test.finished":{"stage":4,"test":0,"outcome":"waived","reason":"bug 6","waiver":{"marker":"SKIP","reason":"bug 6","file":"waives/waives.txt","line":6},"refused":false}}');
INSERT INTO "events" VALUES(8589934597,'{"test.finished":{"stage":7,"test":0,"outcome":"not_run","reason":"needs 1 x B200; this machine has 2 x NVIDIA H100 80GB HBM3","refused":false}}');
INSERT INTO "events" VALUES(8589934598,'{"stage.finished":{"stage":7,"verdict":"not_run","reason":"needs 1 x B200; this machine has 2 x NVIDIA H100 80GB HBM3","lacks_hardware":true}}');
INSERT INTO "events" VALUES(8589934599,'{"test.finished":{"stage":1,"test":0,"outcome":"reused","reason":"passed in run 1","reused_from":1,"key":"14806bc3cc5fabd44d563f4378959c19","refused":false}}');
INSERT INTO "events" VALUES(8589934600,'{"test.finished":{"stage":1,"test":1,"outcome":"reused","reason":"passed in run 1","reused_from":1,"key":"f89cec0b2f3d17ca492b26d7048785a8","refused":false}}');
INSERT INTO "events" VALUES(8589934601,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934602,'{"test.finished":{"stage":2,"test":0,"outcome":"reused","reason":"passed in run 1","reused_from":1,"key":"f1cd3b0d7a5c433386b8664893a60296","refused":false}}');
INSERT INTO "events" VALUES(8589934603,'{"test.finished":{"stage":2,"test":1,"outcome":"reused","reason":"passed in run 1","reused_from":1,"key":"117f0f05a10882a0cf24c30c41efcdc9","refused":false}}');
INSERT INTO "events" VALUES(8589934604,'{"stage.finished":{"stage":2,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934605,'{"attempt.started":{"stage":3,"test":0,"number":1,"started_s":0.012001,"log":"@TMP@/project/.proctor/runs/2/4.1-H100-2_GPUs-Comm-__once_ring.1.log","gpus":[0,1]}}');
INSERT INTO "events" VALUES(8589934606,'{"attempt.finished":{"stage":3,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"NCCL error: remote process exited","tail":"NCCL error: remote process exited\n","key_lines":["NCCL error: remote process exited"],"signature":{"marks":["900f8119ca0a","900f8119ca0a"],"vague":false},"log":"@TMP@/project/.proctor/runs/2/4.1-H100-2_GPUs-Comm-__once_ring.1.log","started_s":0.012001,"duration_s":0.015444,"gpus":[0,1]}}');
INSERT INTO "events" VALUES(8589934607,'{"attempt.started":{"stage":3,"test":0,"number":2,"started_s":0.190086,"log":"@TMP@/project/.proctor/runs/2/4.1-H100-2_GPUs-Comm-__once_ring.2.log","gpus":[0,1]}}');
INSERT INTO "events" VALUES(8589934608,'{"attempt.finished":{"stage":3,"test":0,"number":2,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/2/4.1-H100-2_GPUs-Comm-__once_ring.2.log","started_s":0.190086,"duration_s":0.001801,"gpus":[0,1]}}');
INSERT INTO "events" VALUES(8589934609,'{"test.finished":{"stage":3,"test":0,"outcome":"flaky","reason":"exit 1","key":"450b53e73461ad8730f6209d1d45f44e","refused":false}}');
INSERT INTO "events" VALUES(8589934610,'{"stage.finished":{"stage":3,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934611,'{"attempt.started":{"stage":4,"test":1,"number":1,"started_s":0.230341,"log":"@TMP@/project/.proctor/runs/2/5.2-CPU-Waived-false_xfail.1.log"}}');
INSERT INTO "events" VALUES(8589934612,'{"attempt.finished":{"stage":4,"test":1,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","signature":{"vague":true},"log":"@TMP@/project/.proctor/runs/2/5.2-CPU-Waived-false_xfail.1.log","started_s":0.230341,"duration_s":0.002246}}');
INSERT INTO "events" VALUES(8589934613,'{"test.finished":{"stage":4,"test":1,"outcome":"xfailed","reason":"exit 1","waiver":{"marker":"XFAIL","reason":"bug 7","file":"waives/waives.txt","line":7},"key":"239cf21dfbde66a41edee444d9ad3a0d","refused":false}}');
INSERT INTO "events" VALUES(8589934614,'{"attempt.started":{"stage":4,"test":2,"number":1,"started_s":0.233236,"log":"@TMP@/project/.proctor/runs/2/5.3-CPU-Waived-true_xpass.1.log"}}');
INSERT INTO "events" VALUES(8589934615,'{"attempt.finished":{"stage":4,"test":2,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/2/5.3-CPU-Waived-true_xpass.1.log","started_s":0.233236,"duration_s":0.001874}}');
INSERT INTO "events" VALUES(8589934616,'{"test.finished":{"stage":4,"test":2,"outcome":"xpassed","waiver":{"marker":"XFAIL","reason":"bug 8","file":"waives/waives.txt","line":8},"key":"bf8bbefcb044c31fd2b0a41f8998cef6","refused":false}}');
INSERT INTO "events" VALUES(8589934617,'{"attempt.started":{"stage":4,"test":3,"number":1,"started_s":0.23565,"log":"@TMP@/project/.proctor/runs/2/5.4-CPU-Waived-false_unstable.1.log"}}');
INSERT INTO "events" VALUES(8589934618,'{"attempt.finished":{"stage":4,"test":3,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","signature":{"vague":true},"log":"@TMP@/project/.proctor/runs/2/5.4-CPU-Waived-false_unstable.1.log","started_s":0.23565,"duration_s":0.001717}}');
INSERT INTO "events" VALUES(8589934619,'{"test.finished":{"stage":4,"test":3,"outcome":"unstable","reason":"exit 1","waiver":{"marker":"UNSTABLE","reason":"bug 9","file":"waives/waives.txt","line":9},"key":"3605da73bf9ba610e58211ffa062ea38","refused":false}}');
INSERT INTO "events" VALUES(8589934620,'{"attempt.started":{"stage":4,"test":4,"number":1,"started_s":0.237865,"log":"@TMP@/project/.proctor/runs/2/5.5-CPU-Waived-sh_-c__exit_77_.1.log"}}');
INSERT INTO "events" VALUES(8589934621,'{"attempt.finished":{"stage":4,"test":4,"number":1,"outcome":"skipped","ran":true,"taints":false,"reason":"exit 77","log":"@TMP@/project/.proctor/runs/2/5.5-CPU-Waived-sh_-c__exit_77_.1.log","started_s":0.237865,"duration_s":0.001455}}');
INSERT INTO "events" VALUES(8589934622,'{"test.finished":{"stage":4,"test":4,"outcome":"skipped","reason":"exit 77","key":"827debee88574e79540a95ccc4c89d9c","refused":false}}');
INSERT INTO "events" VALUES(8589934623,'{"stage.finished":{"stage":4,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934624,'{"attempt.started":{"stage":5,"test":0,"number":1,"started_s":0.239772,"log":"@TMP@/project/.proctor/runs/2/6.1-CPU-Py-Post-Merge-test_cases_py.1.log"}}');
INSERT INTO "events" VALUES(8589934625,'{"attempt.finished":{"stage":5,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"2 of 11 cases failed","error":"3 is not 4","tail":"[proctor] test_cases.py::test_passes\n[proctor] test_cases.py::test_fails\n___ test_cases.py::test_fails (call) ___\n3 is not 4\n[proctor] test_cases.py::test_skips\n[proctor] test_cases.py::test_xfails\n___ test_cases.py::test_xfails (call) ___\nknown\n[proctor] test_cases.py::test_xpasses\n[proctor] test_cases.py::test_unstable\n___ test_cases.py::test_unstable (call) ___\nnow and then\n[proctor] test_cases.py::test_marked\n[proctor] test_cases.py::test_sizes[1]\n[proctor] test_cases.py::test_flakes\n___ test_cases.py::test_flakes (call) ___\nthe first try\n","signature":{"vague":true,"output":"5e41eb7932ca"},"log":"@TMP@/project/.proctor/runs/2/6.1-CPU-Py-Post-Merge-test_cases_py.1.log","started_s":0.239772,"duration_s":0.353181,"cases":[{"id":"test_cases.py::test_waived","outcome":"waived","duration_s":0.0,"reason":"bug 1","waiver":{"marker":"SKIP","reason":"bug 1","file":"waives/waives.txt","line":1}},{"id":"test_cases.py::test_sizes[2]","outcome":"waived","duration_s":0.0,"reason":"bug 5","waiver":{"marker":"SKIP","reason":"bug 5","file":"waives/waives.txt","line":5}},{"id":"test_cases.py::test_passes","outcome":"passed","duration_s":0.00129},{"id":"test_cases.py::test_fails","outcome":"failed","duration_s":0.001674,"reason":"3 is not 4","signature":{"vague":true,"output":"c5cd257c7c63"}},{"id":"test_cases.py::test_skips","outcome":"skipped","duration_s":0.001013,"reason":"needs two GPUs"},{"id":"test_cases.py::test_xfails","outcome":"xfailed","duration_s":0.001562,"reason":"known","waiver":{"marker":"XFAIL","reason":"bug 2","file":"waives/waives.txt","line":2},"signature":{"vague":true,"output":"0121dc70af37"}},{"id":"test_cases.py::test_xpasses","outcome":"xpassed","duration_s":0.000572,"waiver":{"marker":"XFAIL","reason":"bug 3","file":"waives/waives.txt","line":3}},{"id":"test_cases.py::test_unstable","outcome":"unstable","duration_s":0.001071,"reason":"now and then","waiver":{"marker":"UNSTABLE","reason":"bug 4","file":"waives/waives.txt","line":4},"signature":{"vague":true}},{"id":"test_cases.py::test_marked","outcome":"xfailed","duration_s":0.001035,"reason":"its own mark"},{"id":"test_cases.py::test_sizes[1]","outcome":"passed","duration_s":0.000789},{"id":"test_cases.py::test_flakes","outcome":"failed","duration_s":0.001581,"reason":"the first try","signature":{"vague":true}}]}}');
INSERT INTO "events" VALUES(8589934626,'{"attempt.started":{"stage":5,"test":0,"number":2,"started_s":0.593895,"log":"@TMP@/project/.proctor/runs/2/6.1-CPU-Py-Post-Merge-test_cases_py.2.log"}}');
INSERT INTO "events" VALUES(8589934627,'{"attempt.finished":{"stage":5,"test":0,"number":2,"outcome":"failed","ran":true,"taints":false,"reason":"1 of 2 cases failed","error":"3 is not 4","tail":"[proctor] test_cases.py::test_fails\n___ test_cases.py::test_fails (call) ___\n3 is not 4\n","signature":{"vague":true,"output":"c5cd257c7c63"},"log":"@TMP@/project/.proctor/runs/2/6.1-CPU-Py-Post-Merge-test_cases_py.2.log","started_s":0.593895,"duration_s":0.335615,"cases":[{"id":"test_cases.py::test_fails","outcome":"failed","duration_s":0.001933,"reason":"3 is not 4","signature":{"vague":true,"output":"c5cd257c7c63"}},{"id":"test_cases.py::test_flakes","outcome":"passed","duration_s":0.00105}]}}');
INSERT INTO "events" VALUES(8589934628,'{"test.finished":{"stage":5,"test":0,"outcome":"failed","reason":"1 of 2 cases failed","key":"aa422a9a0017826fde1ef01c36bfe23e","refused":false}}');
INSERT INTO "events" VALUES(8589934629,'{"stage.finished":{"stage":5,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934630,'{"attempt.started":{"stage":6,"test":0,"number":1,"started_s":0.930431,"log":"@TMP@/project/.proctor/runs/2/7.1-CPU-Bad-Post-Merge-__old_a.1.log"}}');
INSERT INTO "events" VALUES(8589934631,'{"attempt.finished":{"stage":6,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"RuntimeError: CUDA error: an illegal memory access","tail":"3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n","key_lines":["RuntimeError: CUDA error: an illegal memory access"],"signature":{"marks":["100c647378e8"],"vague":false},"log":"@TMP@/project/.proctor/runs/2/7.1-CPU-Bad-Post-Merge-__old_a.1.log","started_s":0.930431,"duration_s":0.004441}}');
INSERT INTO "events" VALUES(8589934632,'{"test.finished":{"stage":6,"test":0,"outcome":"failed","reason":"exit 1","key":"c10c0a38a7a7b1f62f233a7990d4d188","refused":false}}');
INSERT INTO "events" VALUES(8589934633,'{"attempt.started":{"stage":6,"test":1,"number":1,"started_s":0.935751,"log":"@TMP@/project/.proctor/runs/2/7.2-CPU-Bad-Post-Merge-__old_b.1.log"}}');
INSERT INTO "events" VALUES(8589934634,'{"attempt.finished":{"stage":6,"test":1,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"RuntimeError: CUDA error: an illegal memory access","tail":"3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n","key_lines":["RuntimeError: CUDA error: an illegal memory access"],"signature":{"marks":["100c647378e8"],"vague":false},"log":"@TMP@/project/.proctor/runs/2/7.2-CPU-Bad-Post-Merge-__old_b.1.log","started_s":0.935751,"duration_s":0.003388}}');
INSERT INTO "events" VALUES(8589934635,'{"test.finished":{"stage":6,"test":1,"outcome":"failed","reason":"exit 1","key":"c31a52f7aebec169e5b93ab49f16be6b","refused":false}}');
INSERT INTO "events" VALUES(8589934636,'{"attempt.started":{"stage":6,"test":2,"number":1,"started_s":0.939983,"log":"@TMP@/project/.proctor/runs/2/7.3-CPU-Bad-Post-Merge-sleep_600.1.log"}}');
INSERT INTO "events" VALUES(8589934637,'{"attempt.finished":{"stage":6,"test":2,"number":1,"outcome":"timeout","ran":true,"taints":false,"reason":"timed out after 1s","tail":"[proctor] timed out after 1s\n","signature":{"vague":false},"log":"@TMP@/project/.proctor/runs/2/7.3-CPU-Bad-Post-Merge-sleep_600.1.log","started_s":0.939983,"duration_s":1.006444}}');
INSERT INTO "events" VALUES(8589934638,'{"test.finished":{"stage":6,"test":2,"outcome":"timeout","reason":"timed out after 1s","key":"673e1892ac007f14d1dfac45a41c49a5","refused":false}}');
INSERT INTO "events" VALUES(8589934639,'{"stage.finished":{"stage":6,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(8589934640,'{"failures.analysed":{"target":"main","failures":[{"stage":5,"test":0,"label":"unknown","error":"1 of 2 cases failed: 3 is not 4"},{"stage":6,"test":0,"label":"unknown","error":"exit 1: RuntimeError: CUDA error: an illegal memory access","group":0},{"stage":6,"test":1,"label":"unknown","error":"exit 1: RuntimeError: CUDA error: an illegal memory access","group":0},{"stage":6,"test":2,"label":"unknown","error":"timed out after 1s"}],"groups":[{"error":"RuntimeError: CUDA error: an illegal memory access","tests":[{"stage":6,"test":0},{"stage":6,"test":1}]}]}}');
INSERT INTO "events" VALUES(8589934641,'{"run.finished":{"verdict":"failed","duration_s":1.947296,"sources_changed":false}}');
INSERT INTO "events" VALUES(12884901889,'{"run.started":{"run":3,"token":"2a94ae40590a0a0f847f335107c1302b","project":"engine","commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","dirty":false,"series":"main","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496972584,"partial_flags":["--test"],"repeat":3,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":true,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy"]},{"name":"H100-PyTorch-2","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./once gpu"]},{"name":"B200-Post-Merge","group":"B200-Post-Merge","gpu":"B200","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy"]}]}}');
INSERT INTO "events" VALUES(12884901890,'{"test.finished":{"stage":3,"test":0,"outcome":"not_run","reason":"needs 1 x B200; this machine has 2 x NVIDIA H100 80GB HBM3","refused":false}}');
INSERT INTO "events" VALUES(12884901891,'{"stage.finished":{"stage":3,"verdict":"not_run","reason":"needs 1 x B200; this machine has 2 x NVIDIA H100 80GB HBM3","lacks_hardware":true}}');
INSERT INTO "events" VALUES(12884901892,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.013,"log":"@TMP@/project/.proctor/runs/3/1.1-CPU-Build-__compile.1.log"}}');
INSERT INTO "events" VALUES(12884901893,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/3/1.1-CPU-Build-__compile.1.log","started_s":0.013,"duration_s":0.104437}}');
INSERT INTO "events" VALUES(12884901894,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"ef45c4ae65dedd55eb61c2b40fc06ec8","refused":false}}');
INSERT INTO "events" VALUES(12884901895,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(12884901896,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.118357,"log":"@TMP@/project/.proctor/runs/3/2.1-H100-PyTorch-1-__copy.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(12884901897,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/3/2.1-H100-PyTorch-1-__copy.1.log","started_s":0.118357,"duration_s":0.306652,"gpus":[0],"metrics":[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(12884901898,'{"attempt.started":{"stage":1,"test":0,"number":2,"started_s":0.548292,"log":"@TMP@/project/.proctor/runs/3/2.1-H100-PyTorch-1-__copy.2.log","gpus":[0]}}');
INSERT INTO "events" VALUES(12884901899,'{"attempt.finished":{"stage":1,"test":0,"number":2,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/3/2.1-H100-PyTorch-1-__copy.2.log","started_s":0.548292,"duration_s":0.307319,"gpus":[0],"metrics":[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(12884901900,'{"attempt.started":{"stage":1,"test":0,"number":3,"started_s":0.895448,"log":"@TMP@/project/.proctor/runs/3/2.1-H100-PyTorch-1-__copy.3.log","gpus":[0]}}');
INSERT INTO "events" VALUES(12884901901,'{"attempt.finished":{"stage":1,"test":0,"number":3,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/3/2.1-H100-PyTorch-1-__copy.3.log","started_s":0.895448,"duration_s":0.307602,"gpus":[0],"metrics":[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(12884901902,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"14806bc3cc5fabd44d563f4378959c19","refused":false}}');
INSERT INTO "events" VALUES(12884901903,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(12884901904,'{"attempt.started":{"stage":2,"test":0,"number":1,"started_s":1.240977,"log":"@TMP@/project/.proctor/runs/3/3.1-H100-PyTorch-2-__once_gpu.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(12884901905,'{"attempt.finished":{"stage":2,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"NCCL error: remote process exited","tail":"NCCL error: remote process exited\n","key_lines":["NCCL error: remote process exited"],"signature":{"marks":["900f8119ca0a","900f8119ca0a"],"vague":false},"log":"@TMP@/project/.proctor/runs/3/3.1-H100-PyTorch-2-__once_gpu.1.log","started_s":1.240977,"duration_s":0.016033,"gpus":[0]}}');
INSERT INTO "events" VALUES(12884901906,'{"attempt.started":{"stage":2,"test":0,"number":2,"started_s":1.331669,"log":"@TMP@/project/.proctor/runs/3/3.1-H100-PyTorch-2-__once_gpu.2.log","gpus":[0]}}');
INSERT INTO "events" VALUES(12884901907,'{"attempt.finished":{"stage":2,"test":0,"number":2,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/3/3.1-H100-PyTorch-2-__once_gpu.2.log","started_s":1.331669,"duration_s":0.001886,"gpus":[0]}}');
INSERT INTO "events" VALUES(12884901908,'{"attempt.started":{"stage":2,"test":0,"number":3,"started_s":1.369602,"log":"@TMP@/project/.proctor/runs/3/3.1-H100-PyTorch-2-__once_gpu.3.log","gpus":[0]}}');
INSERT INTO "events" VALUES(12884901909,'{"attempt.finished":{"stage":2,"test":0,"number":3,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/3/3.1-H100-PyTorch-2-__once_gpu.3.log","started_s":1.369602,"duration_s":0.00196,"gpus":[0]}}');
INSERT INTO "events" VALUES(12884901910,'{"test.finished":{"stage":2,"test":0,"outcome":"failed","reason":"exit 1","key":"117f0f05a10882a0cf24c30c41efcdc9","refused":false}}');
INSERT INTO "events" VALUES(12884901911,'{"stage.finished":{"stage":2,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(12884901912,'{"failures.analysed":{"target":"main","failures":[{"stage":2,"test":0,"label":"flaky","error":"exit 1: NCCL error: remote process exited","target":{"run":2,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"passed","commits_behind":0,"commits_unrun":0,"waived":false,"streak":2,"runs":[2,1]},"flaky":{"failures":1,"attempts":4,"commits":1,"failed_in":[3],"passed_in":[3,1],"same_error":true,"only_this_change":false,"too_often":false,"failures_here":1,"attempts_here":3},"previous":{"run":2,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"passed"}}]}}');
INSERT INTO "events" VALUES(12884901913,'{"run.finished":{"verdict":"failed","duration_s":1.408309,"reason":"stopped early because H100-PyTorch-2 failed","sources_changed":false}}');
INSERT INTO "events" VALUES(17179869185,'{"run.started":{"run":4,"token":"6ad30cc02ab918fe38d1083dae49f4b8","project":"engine","commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","dirty":false,"series":"main","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496974069,"partial_flags":["--stage-list"],"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":true,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy","./hold"]},{"name":"H100-PyTorch-2","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./fresh","./once gpu"]}]}}');
INSERT INTO "events" VALUES(17179869186,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.012,"log":"@TMP@/project/.proctor/runs/4/1.1-CPU-Build-__compile.1.log"}}');
INSERT INTO "events" VALUES(17179869187,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/4/1.1-CPU-Build-__compile.1.log","started_s":0.012,"duration_s":0.104854}}');
INSERT INTO "events" VALUES(17179869188,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"ef45c4ae65dedd55eb61c2b40fc06ec8","refused":false}}');
INSERT INTO "events" VALUES(17179869189,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(17179869190,'{"attempt.started":{"stage":2,"test":1,"number":1,"started_s":0.117926,"log":"@TMP@/project/.proctor/runs/4/3.2-H100-PyTorch-2-__once_gpu.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(17179869191,'{"attempt.finished":{"stage":2,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/4/3.2-H100-PyTorch-2-__once_gpu.1.log","started_s":0.117926,"duration_s":0.001825,"gpus":[0]}}');
INSERT INTO "events" VALUES(17179869192,'{"test.finished":{"stage":2,"test":1,"outcome":"passed","key":"117f0f05a10882a0cf24c30c41efcdc9","refused":false}}');
INSERT INTO "events" VALUES(17179869193,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.226355,"log":"@TMP@/project/.proctor/runs/4/2.1-H100-PyTorch-1-__copy.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(17179869194,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/4/2.1-H100-PyTorch-1-__copy.1.log","started_s":0.226355,"duration_s":0.307559,"gpus":[0],"metrics":[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(17179869195,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"14806bc3cc5fabd44d563f4378959c19","refused":false}}');
INSERT INTO "events" VALUES(17179869196,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.576732,"log":"@TMP@/project/.proctor/runs/4/2.2-H100-PyTorch-1-__hold.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(17179869197,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"cancelled","ran":true,"taints":false,"reason":"the proctor process ended before the run did","log":"@TMP@/project/.proctor/runs/4/2.2-H100-PyTorch-1-__hold.1.log","started_s":0.576732,"duration_s":0.0,"gpus":[0]}}');
INSERT INTO "events" VALUES(17179869198,'{"test.finished":{"stage":1,"test":1,"outcome":"cancelled","reason":"the proctor process ended before the run did","refused":false}}');
INSERT INTO "events" VALUES(17179869199,'{"stage.finished":{"stage":1,"verdict":"incomplete","reason":"the proctor process ended before the run did","lacks_hardware":false}}');
INSERT INTO "events" VALUES(17179869200,'{"test.finished":{"stage":2,"test":0,"outcome":"not_run","reason":"the proctor process ended before the run did","refused":false}}');
INSERT INTO "events" VALUES(17179869201,'{"stage.finished":{"stage":2,"verdict":"incomplete","reason":"the proctor process ended before the run did","lacks_hardware":false}}');
INSERT INTO "events" VALUES(17179869202,'{"run.finished":{"verdict":"incomplete","duration_s":0.576732,"reason":"the proctor process ended before the run did","sources_changed":false}}');
INSERT INTO "events" VALUES(21474836481,'{"run.started":{"run":5,"token":"adf1d6c5401977873e22e70b472c6785","project":"engine","commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","dirty":false,"series":"main","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496975743,"partial_flags":["--stage-list"],"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":true,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy","./hold"]},{"name":"H100-PyTorch-2","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./fresh","./once gpu"]}]}}');
INSERT INTO "events" VALUES(21474836482,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.011,"log":"@TMP@/project/.proctor/runs/5/1.1-CPU-Build-__compile.1.log"}}');
INSERT INTO "events" VALUES(21474836483,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/5/1.1-CPU-Build-__compile.1.log","started_s":0.011,"duration_s":0.104523}}');
INSERT INTO "events" VALUES(21474836484,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"ef45c4ae65dedd55eb61c2b40fc06ec8","refused":false}}');
INSERT INTO "events" VALUES(21474836485,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(21474836486,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.116496,"log":"@TMP@/project/.proctor/runs/5/2.1-H100-PyTorch-1-__copy.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(21474836487,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/5/2.1-H100-PyTorch-1-__copy.1.log","started_s":0.116496,"duration_s":0.306282,"gpus":[0],"metrics":[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(21474836488,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"14806bc3cc5fabd44d563f4378959c19","refused":false}}');
INSERT INTO "events" VALUES(21474836489,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":0.516414,"log":"@TMP@/project/.proctor/runs/5/2.2-H100-PyTorch-1-__hold.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(21474836490,'{"test.finished":{"stage":2,"test":0,"outcome":"not_run","reason":"interrupted by SIGINT","refused":false}}');
INSERT INTO "events" VALUES(21474836491,'{"test.finished":{"stage":2,"test":1,"outcome":"not_run","reason":"interrupted by SIGINT","refused":false}}');
INSERT INTO "events" VALUES(21474836492,'{"stage.finished":{"stage":2,"verdict":"not_run","reason":"interrupted by SIGINT","lacks_hardware":false}}');
INSERT INTO "events" VALUES(21474836493,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"cancelled","ran":true,"taints":false,"reason":"interrupted by SIGINT","log":"@TMP@/project/.proctor/runs/5/2.2-H100-PyTorch-1-__hold.1.log","started_s":0.516414,"duration_s":1.008206,"gpus":[0]}}');
INSERT INTO "events" VALUES(21474836494,'{"test.finished":{"stage":1,"test":1,"outcome":"cancelled","reason":"interrupted by SIGINT","key":"f89cec0b2f3d17ca492b26d7048785a8","refused":false}}');
INSERT INTO "events" VALUES(21474836495,'{"stage.finished":{"stage":1,"verdict":"cancelled","reason":"interrupted by SIGINT","lacks_hardware":false}}');
INSERT INTO "events" VALUES(21474836496,'{"run.finished":{"verdict":"cancelled","duration_s":1.525388,"reason":"interrupted by SIGINT","sources_changed":false}}');
INSERT INTO "events" VALUES(25769803777,'{"run.started":{"run":6,"token":"88247ac36f2cd1433cd052e49a1e8d83","project":"engine","commit":"c1b3754c4070f767ee336be31492c2856b4bbfc3","dirty":false,"series":"change","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496977415,"repeat_flags":["--base","main"],"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"cc4a4e3ba4bcce253e26e1789d4867105c6bf0c3cca4bb7cb06b36f07a41a026","base":"main","fail_fast":false,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":false,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy","./hold"]},{"name":"H100-PyTorch-2","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./fresh","./once gpu"]},{"name":"CPU-Waived","group":"CPU-Waived","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["false skip","false xfail","true xpass","false unstable","sh -c ''exit 77''"]},{"name":"CPU-Bad-Post-Merge","group":"CPU-Bad-Post-Merge","gpu":"CPU","gpus":0,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./old a","./old b","sleep 600"]}]}}');
INSERT INTO "events" VALUES(25769803778,'{"test.finished":{"stage":3,"test":0,"outcome":"waived","reason":"bug 6","waiver":{"marker":"SKIP","reason":"bug 6","file":"waives/waives.txt","line":6},"refused":false}}');
INSERT INTO "events" VALUES(25769803779,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.010001,"log":"@TMP@/project/.proctor/runs/6/1.1-CPU-Build-__compile.1.log"}}');
INSERT INTO "events" VALUES(25769803780,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/6/1.1-CPU-Build-__compile.1.log","started_s":0.010001,"duration_s":0.104815}}');
INSERT INTO "events" VALUES(25769803781,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"bfa981b266910024d57cf96896cff768","refused":false}}');
INSERT INTO "events" VALUES(25769803782,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(25769803783,'{"attempt.started":{"stage":4,"test":0,"number":1,"started_s":0.115792,"log":"@TMP@/project/.proctor/runs/6/5.1-CPU-Bad-Post-Merge-__old_a.1.log"}}');
INSERT INTO "events" VALUES(25769803784,'{"attempt.finished":{"stage":4,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"RuntimeError: CUDA error: an illegal memory access","tail":"3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n","key_lines":["RuntimeError: CUDA error: an illegal memory access"],"signature":{"marks":["100c647378e8"],"vague":false},"log":"@TMP@/project/.proctor/runs/6/5.1-CPU-Bad-Post-Merge-__old_a.1.log","started_s":0.115792,"duration_s":0.002827}}');
INSERT INTO "events" VALUES(25769803785,'{"test.finished":{"stage":4,"test":0,"outcome":"failed","reason":"exit 1","key":"ba78246641bbfcf8ddc4f35d87dd8fc5","refused":false}}');
INSERT INTO "events" VALUES(25769803786,'{"attempt.started":{"stage":4,"test":1,"number":1,"started_s":0.121186,"log":"@TMP@/project/.proctor/runs/6/5.2-CPU-Bad-Post-Merge-__old_b.1.log"}}');
INSERT INTO "events" VALUES(25769803787,'{"attempt.finished":{"stage":4,"test":1,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"RuntimeError: CUDA error: an illegal memory access","tail":"3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n","key_lines":["RuntimeError: CUDA error: an illegal memory access"],"signature":{"marks":["100c647378e8"],"vague":false},"log":"@TMP@/project/.proctor/runs/6/5.2-CPU-Bad-Post-Merge-__old_b.1.log","started_s":0.121186,"duration_s":0.002684}}');
INSERT INTO "events" VALUES(25769803788,'{"test.finished":{"stage":4,"test":1,"outcome":"failed","reason":"exit 1","key":"e288d15f81138e2414a55ddd138d3c17","refused":false}}');
INSERT INTO "events" VALUES(25769803789,'{"attempt.started":{"stage":4,"test":2,"number":1,"started_s":0.124618,"log":"@TMP@/project/.proctor/runs/6/5.3-CPU-Bad-Post-Merge-sleep_600.1.log"}}');
INSERT INTO "events" VALUES(25769803790,'{"attempt.finished":{"stage":4,"test":2,"number":1,"outcome":"timeout","ran":true,"taints":false,"reason":"timed out after 1s","tail":"[proctor] timed out after 1s\n","signature":{"vague":false},"log":"@TMP@/project/.proctor/runs/6/5.3-CPU-Bad-Post-Merge-sleep_600.1.log","started_s":0.124618,"duration_s":1.006085}}');
INSERT INTO "events" VALUES(25769803791,'{"test.finished":{"stage":4,"test":2,"outcome":"timeout","reason":"timed out after 1s","key":"9e5d37e4f9009a773f7a57131b70fe5b","refused":false}}');
INSERT INTO "events" VALUES(25769803792,'{"stage.finished":{"stage":4,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(25769803793,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":1.131549,"log":"@TMP@/project/.proctor/runs/6/2.1-H100-PyTorch-1-__copy.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(25769803794,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"copy is 50 GB/s, below the floor of 100 (proctor.yml:1)","log":"@TMP@/project/.proctor/runs/6/2.1-H100-PyTorch-1-__copy.1.log","started_s":1.131549,"duration_s":0.306775,"gpus":[0],"metrics":[{"name":"copy","value":50.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(25769803795,'{"test.finished":{"stage":1,"test":0,"outcome":"failed","reason":"copy is 50 GB/s, below the floor of 100 (proctor.yml:1)","key":"8660f162df2379d066a4a026a9bfc2c6","refused":false}}');
INSERT INTO "events" VALUES(25769803796,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":1.542031,"log":"@TMP@/project/.proctor/runs/6/2.2-H100-PyTorch-1-__hold.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(25769803797,'{"attempt.finished":{"stage":1,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/6/2.2-H100-PyTorch-1-__hold.1.log","started_s":1.542031,"duration_s":0.001862,"gpus":[0]}}');
INSERT INTO "events" VALUES(25769803798,'{"test.finished":{"stage":1,"test":1,"outcome":"passed","key":"c743f382e5b64cce307d6f6be2b93248","refused":false}}');
INSERT INTO "events" VALUES(25769803799,'{"stage.finished":{"stage":1,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(25769803800,'{"attempt.started":{"stage":2,"test":0,"number":1,"started_s":1.583411,"log":"@TMP@/project/.proctor/runs/6/3.1-H100-PyTorch-2-__fresh.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(25769803801,'{"attempt.finished":{"stage":2,"test":0,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"AssertionError: 1 != 2","tail":"AssertionError: 1 != 2\n","key_lines":["AssertionError: 1 != 2"],"signature":{"marks":["dd7649449cab","dd7649449cab"],"vague":false},"log":"@TMP@/project/.proctor/runs/6/3.1-H100-PyTorch-2-__fresh.1.log","started_s":1.583411,"duration_s":0.002252,"gpus":[0]}}');
INSERT INTO "events" VALUES(25769803802,'{"test.finished":{"stage":2,"test":0,"outcome":"failed","reason":"exit 1","key":"09f5fbf6e11053449c625e6c9d487605","refused":false}}');
INSERT INTO "events" VALUES(25769803803,'{"attempt.started":{"stage":2,"test":1,"number":1,"started_s":1.659685,"log":"@TMP@/project/.proctor/runs/6/3.2-H100-PyTorch-2-__once_gpu.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(25769803804,'{"attempt.finished":{"stage":2,"test":1,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","error":"NCCL error: remote process exited","tail":"NCCL error: remote process exited\n","key_lines":["NCCL error: remote process exited"],"signature":{"marks":["900f8119ca0a","900f8119ca0a"],"vague":false},"log":"@TMP@/project/.proctor/runs/6/3.2-H100-PyTorch-2-__once_gpu.1.log","started_s":1.659685,"duration_s":0.016442,"gpus":[0]}}');
INSERT INTO "events" VALUES(25769803805,'{"test.finished":{"stage":2,"test":1,"outcome":"failed","reason":"exit 1","key":"d572764673110196e5659061e95fbac1","refused":false}}');
INSERT INTO "events" VALUES(25769803806,'{"stage.finished":{"stage":2,"verdict":"failed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(25769803807,'{"attempt.started":{"stage":3,"test":1,"number":1,"started_s":1.758096,"log":"@TMP@/project/.proctor/runs/6/4.2-CPU-Waived-false_xfail.1.log"}}');
INSERT INTO "events" VALUES(25769803808,'{"attempt.finished":{"stage":3,"test":1,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","signature":{"vague":true},"log":"@TMP@/project/.proctor/runs/6/4.2-CPU-Waived-false_xfail.1.log","started_s":1.758096,"duration_s":0.002288}}');
INSERT INTO "events" VALUES(25769803809,'{"test.finished":{"stage":3,"test":1,"outcome":"xfailed","reason":"exit 1","waiver":{"marker":"XFAIL","reason":"bug 7","file":"waives/waives.txt","line":7},"key":"a080015c217897ea11f46e2dc992c9d9","refused":false}}');
INSERT INTO "events" VALUES(25769803810,'{"attempt.started":{"stage":3,"test":2,"number":1,"started_s":1.761232,"log":"@TMP@/project/.proctor/runs/6/4.3-CPU-Waived-true_xpass.1.log"}}');
INSERT INTO "events" VALUES(25769803811,'{"attempt.finished":{"stage":3,"test":2,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/6/4.3-CPU-Waived-true_xpass.1.log","started_s":1.761232,"duration_s":0.002224}}');
INSERT INTO "events" VALUES(25769803812,'{"test.finished":{"stage":3,"test":2,"outcome":"xpassed","waiver":{"marker":"XFAIL","reason":"bug 8","file":"waives/waives.txt","line":8},"key":"f037abf7d7a8e1c797b1f8db8ae872bd","refused":false}}');
INSERT INTO "events" VALUES(25769803813,'{"attempt.started":{"stage":3,"test":3,"number":1,"started_s":1.764195,"log":"@TMP@/project/.proctor/runs/6/4.4-CPU-Waived-false_unstable.1.log"}}');
INSERT INTO "events" VALUES(25769803814,'{"attempt.finished":{"stage":3,"test":3,"number":1,"outcome":"failed","ran":true,"taints":false,"reason":"exit 1","signature":{"vague":true},"log":"@TMP@/project/.proctor/runs/6/4.4-CPU-Waived-false_unstable.1.log","started_s":1.764195,"duration_s":0.001898}}');
INSERT INTO "events" VALUES(25769803815,'{"test.finished":{"stage":3,"test":3,"outcome":"unstable","reason":"exit 1","waiver":{"marker":"UNSTABLE","reason":"bug 9","file":"waives/waives.txt","line":9},"key":"e153869cf1a6baa70cdedc7d2c3b080c","refused":false}}');
INSERT INTO "events" VALUES(25769803816,'{"attempt.started":{"stage":3,"test":4,"number":1,"started_s":1.766718,"log":"@TMP@/project/.proctor/runs/6/4.5-CPU-Waived-sh_-c__exit_77_.1.log"}}');
INSERT INTO "events" VALUES(25769803817,'{"attempt.finished":{"stage":3,"test":4,"number":1,"outcome":"skipped","ran":true,"taints":false,"reason":"exit 77","log":"@TMP@/project/.proctor/runs/6/4.5-CPU-Waived-sh_-c__exit_77_.1.log","started_s":1.766718,"duration_s":0.001952}}');
INSERT INTO "events" VALUES(25769803818,'{"test.finished":{"stage":3,"test":4,"outcome":"skipped","reason":"exit 77","key":"493226535b7a1465a08556ee73a27d41","refused":false}}');
INSERT INTO "events" VALUES(25769803819,'{"stage.finished":{"stage":3,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(25769803820,'{"failures.analysed":{"target":"main","failures":[{"stage":1,"test":0,"label":"new","error":"copy is 50 GB/s, below the floor of 100 (proctor.yml:1)","target":{"run":5,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"passed","commits_behind":0,"commits_unrun":0,"waived":false,"streak":5,"runs":[5,4,3,2,1]}},{"stage":2,"test":0,"label":"new","error":"exit 1: AssertionError: 1 != 2","target":{"run":2,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"passed","commits_behind":0,"commits_unrun":0,"waived":false,"streak":2,"runs":[2,1]}},{"stage":2,"test":1,"label":"flaky","error":"exit 1: NCCL error: remote process exited","target":{"run":4,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"passed","commits_behind":0,"commits_unrun":0,"waived":false,"streak":1,"runs":[4]},"flaky":{"failures":1,"attempts":5,"commits":1,"failed_in":[3],"passed_in":[4,3,1],"same_error":true,"only_this_change":false,"too_often":false,"failures_here":1,"attempts_here":1}},{"stage":4,"test":0,"label":"also_on_target","error":"exit 1: RuntimeError: CUDA error: an illegal memory access","target":{"run":2,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"same_error","error":"exit 1: RuntimeError: CUDA error: an illegal memory access","commits_behind":0,"commits_unrun":0,"waived":false,"streak":1,"runs":[2]},"group":0},{"stage":4,"test":1,"label":"also_on_target","error":"exit 1: RuntimeError: CUDA error: an illegal memory access","target":{"run":2,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"same_error","error":"exit 1: RuntimeError: CUDA error: an illegal memory access","commits_behind":0,"commits_unrun":0,"waived":false,"streak":1,"runs":[2]},"group":0},{"stage":4,"test":2,"label":"also_on_target","error":"timed out after 1s","target":{"run":2,"commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","result":"same_error","error":"timed out after 1s","commits_behind":0,"commits_unrun":0,"waived":false,"streak":1,"runs":[2]}}],"groups":[{"error":"RuntimeError: CUDA error: an illegal memory access","tests":[{"stage":4,"test":0},{"stage":4,"test":1}]}]}}');
INSERT INTO "events" VALUES(25769803821,'{"run.finished":{"verdict":"failed","duration_s":1.769333,"sources_changed":false}}');
INSERT INTO "events" VALUES(30064771073,'{"run.started":{"run":7,"token":"6ae34c53378591a15fb7c8935846267c","project":"engine","commit":"c1b3754c4070f767ee336be31492c2856b4bbfc3","dirty":true,"series":"change","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496979234,"partial_flags":["--test","--here"],"repeat_flags":["--inventory","@TMP@/scratch/inventory.yml"],"repeat":0,"gpus_declared":true,"gpus":["NVIDIA H100 80GB HBM3"],"gpu_indices":[0],"stamps":"f242e955510549dc51ac6b36f8fc023d04276859fa79882d0853b2f7aab62463","not_here":["B200-Post-Merge"],"fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":true,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy"]}]}}');
INSERT INTO "events" VALUES(30064771074,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.012001,"log":"@TMP@/project/.proctor/runs/7/1.1-CPU-Build-__compile.1.log"}}');
INSERT INTO "events" VALUES(30064771075,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/7/1.1-CPU-Build-__compile.1.log","started_s":0.012001,"duration_s":0.105158}}');
INSERT INTO "events" VALUES(30064771076,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"fb6c18b20b11236081349e9f8d421a0c","refused":false}}');
INSERT INTO "events" VALUES(30064771077,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(30064771078,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.118175,"log":"@TMP@/project/.proctor/runs/7/2.1-H100-PyTorch-1-__copy.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(30064771079,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/7/2.1-H100-PyTorch-1-__copy.1.log","started_s":0.118175,"duration_s":0.306444,"gpus":[0],"metrics":[{"name":"copy","value":151.25,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(30064771080,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"710ae33e66f8bd044b7cbee27529f9a8","refused":false}}');
INSERT INTO "events" VALUES(30064771081,'{"stage.finished":{"stage":1,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(30064771082,'{"run.finished":{"verdict":"passed","duration_s":0.425521,"sources_changed":false}}');
INSERT INTO "events" VALUES(34359738369,'{"run.started":{"run":8,"token":"daf5f00cc8f8569e488c9a94e7d8cefe","project":"engine","commit":"0c50151a45e0a22ca3cd52a089173b88568397d3","dirty":false,"series":"main","root":"@TMP@/project","store":"@TMP@/project/.proctor","started_ms":1735496979740,"partial_flags":["--stage-list"],"repeat":0,"gpus_declared":false,"gpus":["NVIDIA H100 80GB HBM3","NVIDIA H100 80GB HBM3"],"gpu_indices":[0,1],"stamps":"c87edb5a1bf658d8cb08e0639ffadde11c21bd62fc5fcdebc19170982fbc3fa8","fail_fast":true,"reuse":false,"high_priority":false,"stages":[{"name":"CPU-Build","group":"CPU-Build","gpu":"CPU","gpus":0,"nodes":1,"step":true,"disabled":false,"gates":true,"only_needed":true,"tests":["./compile"]},{"name":"H100-PyTorch-1","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./copy","./hold"]},{"name":"H100-PyTorch-2","group":"H100-PyTorch","gpu":"H100","gpus":1,"nodes":1,"step":false,"disabled":false,"gates":true,"only_needed":false,"tests":["./fresh","./once gpu"]}]}}');
INSERT INTO "events" VALUES(34359738370,'{"attempt.started":{"stage":0,"test":0,"number":1,"started_s":0.011,"log":"@TMP@/project/.proctor/runs/8/1.1-CPU-Build-__compile.1.log"}}');
INSERT INTO "events" VALUES(34359738371,'{"attempt.finished":{"stage":0,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/8/1.1-CPU-Build-__compile.1.log","started_s":0.011,"duration_s":0.104107}}');
INSERT INTO "events" VALUES(34359738372,'{"test.finished":{"stage":0,"test":0,"outcome":"passed","key":"ef45c4ae65dedd55eb61c2b40fc06ec8","refused":false}}');
INSERT INTO "events" VALUES(34359738373,'{"stage.finished":{"stage":0,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(34359738374,'{"attempt.started":{"stage":2,"test":0,"number":1,"started_s":0.115998,"log":"@TMP@/project/.proctor/runs/8/3.1-H100-PyTorch-2-__fresh.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(34359738375,'{"attempt.finished":{"stage":2,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/8/3.1-H100-PyTorch-2-__fresh.1.log","started_s":0.115998,"duration_s":0.604177,"gpus":[0]}}');
INSERT INTO "events" VALUES(34359738376,'{"test.finished":{"stage":2,"test":0,"outcome":"passed","key":"f1cd3b0d7a5c433386b8664893a60296","refused":false}}');
INSERT INTO "events" VALUES(34359738377,'{"attempt.started":{"stage":2,"test":1,"number":1,"started_s":0.827273,"log":"@TMP@/project/.proctor/runs/8/3.2-H100-PyTorch-2-__once_gpu.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(34359738378,'{"attempt.finished":{"stage":2,"test":1,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/8/3.2-H100-PyTorch-2-__once_gpu.1.log","started_s":0.827273,"duration_s":0.001872,"gpus":[0]}}');
INSERT INTO "events" VALUES(34359738379,'{"test.finished":{"stage":2,"test":1,"outcome":"passed","key":"117f0f05a10882a0cf24c30c41efcdc9","refused":false}}');
INSERT INTO "events" VALUES(34359738380,'{"stage.finished":{"stage":2,"verdict":"passed","lacks_hardware":false}}');
INSERT INTO "events" VALUES(34359738381,'{"attempt.started":{"stage":1,"test":0,"number":1,"started_s":0.866466,"log":"@TMP@/project/.proctor/runs/8/2.1-H100-PyTorch-1-__copy.1.log","gpus":[0]}}');
INSERT INTO "events" VALUES(34359738382,'{"attempt.finished":{"stage":1,"test":0,"number":1,"outcome":"passed","ran":true,"taints":false,"log":"@TMP@/project/.proctor/runs/8/2.1-H100-PyTorch-1-__copy.1.log","started_s":0.866466,"duration_s":0.306327,"gpus":[0],"metrics":[{"name":"copy","value":151.25,"unit":"GB/s"},{"name":"blocks","value":8.0}]}}');
INSERT INTO "events" VALUES(34359738383,'{"test.finished":{"stage":1,"test":0,"outcome":"passed","key":"14806bc3cc5fabd44d563f4378959c19","refused":false}}');
INSERT INTO "events" VALUES(34359738384,'{"attempt.started":{"stage":1,"test":1,"number":1,"started_s":1.207499,"log":"@TMP@/project/.proctor/runs/8/2.2-H100-PyTorch-1-__hold.1.log","gpus":[0]}}');
CREATE TABLE habits (
  stage_group TEXT NOT NULL,
  test TEXT NOT NULL,
  estimate_s REAL,
  failed_last INTEGER NOT NULL,
  PRIMARY KEY (stage_group, test)
) WITHOUT ROWID;
INSERT INTO "habits" VALUES('CPU-Bad-Post-Merge','./old a',NULL,1);
INSERT INTO "habits" VALUES('CPU-Bad-Post-Merge','./old b',NULL,1);
INSERT INTO "habits" VALUES('CPU-Bad-Post-Merge','sleep 600',NULL,1);
INSERT INTO "habits" VALUES('CPU-Build','./compile',0.10492371875,0);
INSERT INTO "habits" VALUES('CPU-Py-Post-Merge','test_cases.py',NULL,1);
INSERT INTO "habits" VALUES('CPU-Waived','false unstable',NULL,0);
INSERT INTO "habits" VALUES('CPU-Waived','false xfail',NULL,0);
INSERT INTO "habits" VALUES('CPU-Waived','sh -c ''exit 77''',NULL,0);
INSERT INTO "habits" VALUES('CPU-Waived','true xpass',0.00200025,0);
INSERT INTO "habits" VALUES('H100-2_GPUs-Comm','./once ring',0.001801,1);
INSERT INTO "habits" VALUES('H100-PyTorch','./copy',0.306625625,0);
INSERT INTO "habits" VALUES('H100-PyTorch','./fresh',0.604132,1);
INSERT INTO "habits" VALUES('H100-PyTorch','./hold',0.0018335,0);
INSERT INTO "habits" VALUES('H100-PyTorch','./once gpu',0.0019375,1);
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
INSERT INTO "observations" VALUES(1,'./compile','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./copy','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./hold','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./fresh','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'./once gpu','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(1,'false skip','CPU-Waived','CPU',0,0,0,0.0,0,NULL,'["false skip"]',0);
INSERT INTO "observations" VALUES(1,'false xfail','CPU-Waived','CPU',1,0,1,0.001762,0,'{"text":"exit 1","marks":["1a21be8bb1dc","e3b0c44298fc"],"outputs":["01ba4719c80b"],"unclear":true}','["false xfail"]',1);
INSERT INTO "observations" VALUES(1,'true xpass','CPU-Waived','CPU',0,1,0,0.0,0,NULL,'["true xpass"]',1);
INSERT INTO "observations" VALUES(1,'false unstable','CPU-Waived','CPU',1,0,1,0.001476,0,'{"text":"exit 1","marks":["1a21be8bb1dc","e3b0c44298fc"],"outputs":["01ba4719c80b"],"unclear":true}','["false unstable"]',1);
INSERT INTO "observations" VALUES(2,'./compile','CPU-Build','CPU',0,0,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./copy','H100-PyTorch','H100',0,0,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./hold','H100-PyTorch','H100',0,0,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./fresh','H100-PyTorch','H100',0,0,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./once gpu','H100-PyTorch','H100',0,0,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(2,'./once ring','H100-2_GPUs-Comm','H100',0,1,1,0.015444,2,'{"text":"exit 1: NCCL error: remote process exited","marks":["0dd6ef3afc75","1a21be8bb1dc","900f8119ca0a"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(2,'false skip','CPU-Waived','CPU',0,0,0,0.0,0,NULL,'["false skip"]',0);
INSERT INTO "observations" VALUES(2,'false xfail','CPU-Waived','CPU',1,0,1,0.002246,0,'{"text":"exit 1","marks":["1a21be8bb1dc","e3b0c44298fc"],"outputs":["01ba4719c80b"],"unclear":true}','["false xfail"]',1);
INSERT INTO "observations" VALUES(2,'true xpass','CPU-Waived','CPU',0,1,0,0.0,0,NULL,'["true xpass"]',1);
INSERT INTO "observations" VALUES(2,'false unstable','CPU-Waived','CPU',1,0,1,0.001717,0,'{"text":"exit 1","marks":["1a21be8bb1dc","e3b0c44298fc"],"outputs":["01ba4719c80b"],"unclear":true}','["false unstable"]',1);
INSERT INTO "observations" VALUES(2,'test_cases.py','CPU-Py-Post-Merge','CPU',1,0,2,0.688796,0,'{"text":"1 of 2 cases failed: 3 is not 4","cases":["test_cases.py::test_fails"],"marks":["84a3fe26a41c"],"outputs":["e1769ec59e6a"],"unclear":false}','["test_cases.py::test_waived","test_cases.py::test_sizes[2]","test_cases.py::test_xfails","test_cases.py::test_xpasses","test_cases.py::test_unstable"]',1);
INSERT INTO "observations" VALUES(2,'./old a','CPU-Bad-Post-Merge','CPU',1,0,1,0.004441,0,'{"text":"exit 1: RuntimeError: CUDA error: an illegal memory access","marks":["100c647378e8","16f86c59dca3","1a21be8bb1dc"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(2,'./old b','CPU-Bad-Post-Merge','CPU',1,0,1,0.003388,0,'{"text":"exit 1: RuntimeError: CUDA error: an illegal memory access","marks":["100c647378e8","16f86c59dca3","1a21be8bb1dc"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(2,'sleep 600','CPU-Bad-Post-Merge','CPU',1,0,1,1.006444,0,'{"text":"timed out after 1s","marks":["3b5057975a83","e3b0c44298fc"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(3,'./compile','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(3,'./copy','H100-PyTorch','H100',0,3,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(3,'./once gpu','H100-PyTorch','H100',1,2,1,0.016033,1,'{"text":"exit 1: NCCL error: remote process exited","marks":["0dd6ef3afc75","1a21be8bb1dc","900f8119ca0a"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(4,'./compile','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(4,'./copy','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(4,'./once gpu','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(5,'./compile','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(5,'./copy','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(6,'./compile','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(6,'./copy','H100-PyTorch','H100',1,0,1,0.306775,1,'{"text":"copy is 50 GB/s, below the floor of 100 (proctor.yml:1)","marks":["b2b9e0e08b4f","e3b0c44298fc"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(6,'./hold','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
INSERT INTO "observations" VALUES(6,'./fresh','H100-PyTorch','H100',1,0,1,0.002252,1,'{"text":"exit 1: AssertionError: 1 != 2","marks":["1a21be8bb1dc","49a9bb85385a","dd7649449cab"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(6,'./once gpu','H100-PyTorch','H100',1,0,1,0.016442,1,'{"text":"exit 1: NCCL error: remote process exited","marks":["0dd6ef3afc75","1a21be8bb1dc","900f8119ca0a"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(6,'false skip','CPU-Waived','CPU',0,0,0,0.0,0,NULL,'["false skip"]',0);
INSERT INTO "observations" VALUES(6,'false xfail','CPU-Waived','CPU',1,0,1,0.002288,0,'{"text":"exit 1","marks":["1a21be8bb1dc","e3b0c44298fc"],"outputs":["01ba4719c80b"],"unclear":true}','["false xfail"]',1);
INSERT INTO "observations" VALUES(6,'true xpass','CPU-Waived','CPU',0,1,0,0.0,0,NULL,'["true xpass"]',1);
INSERT INTO "observations" VALUES(6,'false unstable','CPU-Waived','CPU',1,0,1,0.001898,0,'{"text":"exit 1","marks":["1a21be8bb1dc","e3b0c44298fc"],"outputs":["01ba4719c80b"],"unclear":true}','["false unstable"]',1);
INSERT INTO "observations" VALUES(6,'./old a','CPU-Bad-Post-Merge','CPU',1,0,1,0.002827,0,'{"text":"exit 1: RuntimeError: CUDA error: an illegal memory access","marks":["100c647378e8","16f86c59dca3","1a21be8bb1dc"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(6,'./old b','CPU-Bad-Post-Merge','CPU',1,0,1,0.002684,0,'{"text":"exit 1: RuntimeError: CUDA error: an illegal memory access","marks":["100c647378e8","16f86c59dca3","1a21be8bb1dc"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(6,'sleep 600','CPU-Bad-Post-Merge','CPU',1,0,1,1.006085,0,'{"text":"timed out after 1s","marks":["3b5057975a83","e3b0c44298fc"],"unclear":false}',NULL,1);
INSERT INTO "observations" VALUES(7,'./compile','CPU-Build','CPU',0,1,0,0.0,0,NULL,NULL,1);
INSERT INTO "observations" VALUES(7,'./copy','H100-PyTorch','H100',0,1,0,0.0,1,NULL,NULL,1);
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
INSERT INTO "results" VALUES(1,'CPU-Build','CPU','./compile','passed',0.104274,1,'',NULL,'ef45c4ae65dedd55eb61c2b40fc06ec8',NULL);
INSERT INTO "results" VALUES(1,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./copy','passed',0.30661,1,'','[{"name":"copy","value":150.5,"unit":"GB/s"},{"name":"blocks","value":8.0}]','14806bc3cc5fabd44d563f4378959c19',NULL);
INSERT INTO "results" VALUES(1,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./hold','passed',0.001805,1,'',NULL,'f89cec0b2f3d17ca492b26d7048785a8',NULL);
INSERT INTO "results" VALUES(1,'H100-PyTorch-2','NVIDIA H100 80GB HBM3','./fresh','passed',0.604132,1,'',NULL,'f1cd3b0d7a5c433386b8664893a60296',NULL);
INSERT INTO "results" VALUES(1,'H100-PyTorch-2','NVIDIA H100 80GB HBM3','./once gpu','passed',0.00214,1,'',NULL,'117f0f05a10882a0cf24c30c41efcdc9',NULL);
INSERT INTO "results" VALUES(1,'CPU-Waived','CPU','false skip','waived',0.0,0,'bug 6',NULL,NULL,NULL);
INSERT INTO "results" VALUES(1,'CPU-Waived','CPU','false xfail','xfailed',0.001762,1,'exit 1',NULL,'239cf21dfbde66a41edee444d9ad3a0d',NULL);
INSERT INTO "results" VALUES(1,'CPU-Waived','CPU','true xpass','xpassed',0.001679,1,'',NULL,'bf8bbefcb044c31fd2b0a41f8998cef6',NULL);
INSERT INTO "results" VALUES(1,'CPU-Waived','CPU','false unstable','unstable',0.001476,1,'exit 1',NULL,'3605da73bf9ba610e58211ffa062ea38',NULL);
INSERT INTO "results" VALUES(1,'CPU-Waived','CPU','sh -c ''exit 77''','skipped',0.001309,1,'exit 77',NULL,'827debee88574e79540a95ccc4c89d9c',NULL);
INSERT INTO "results" VALUES(2,'CPU-Build','CPU','./compile','reused',0.0,0,'passed in run 1',NULL,'ef45c4ae65dedd55eb61c2b40fc06ec8',1);
INSERT INTO "results" VALUES(2,'H100-PyTorch-1','H100','./copy','reused',0.0,0,'passed in run 1',NULL,'14806bc3cc5fabd44d563f4378959c19',1);
INSERT INTO "results" VALUES(2,'H100-PyTorch-1','H100','./hold','reused',0.0,0,'passed in run 1',NULL,'f89cec0b2f3d17ca492b26d7048785a8',1);
INSERT INTO "results" VALUES(2,'H100-PyTorch-2','H100','./fresh','reused',0.0,0,'passed in run 1',NULL,'f1cd3b0d7a5c433386b8664893a60296',1);
INSERT INTO "results" VALUES(2,'H100-PyTorch-2','H100','./once gpu','reused',0.0,0,'passed in run 1',NULL,'117f0f05a10882a0cf24c30c41efcdc9',1);
INSERT INTO "results" VALUES(2,'H100-2_GPUs-Comm','NVIDIA H100 80GB HBM3','./once ring','flaky',0.017245,2,'exit 1',NULL,'450b53e73461ad8730f6209d1d45f44e',NULL);
INSERT INTO "results" VALUES(2,'CPU-Waived','CPU','false skip','waived',0.0,0,'bug 6',NULL,NULL,NULL);
INSERT INTO "results" VALUES(2,'CPU-Waived','CPU','false xfail','xfailed',0.002246,1,'exit 1',NULL,'239cf21dfbde66a41edee444d9ad3a0d',NULL);
INSERT INTO "results" VALUES(2,'CPU-Waived','CPU','true xpass','xpassed',0.001874,1,'',NULL,'bf8bbefcb044c31fd2b0a41f8998cef6',NULL);
INSERT INTO "results" VALUES(2,'CPU-Waived','CPU','false unstable','unstable',0.001717,1,'exit 1',NULL,'3605da73bf9ba610e58211ffa062ea38',NULL);
INSERT INTO "results" VALUES(2,'CPU-Waived','CPU','sh -c ''exit 77''','skipped',0.001455,1,'exit 77',NULL,'827debee88574e79540a95ccc4c89d9c',NULL);
INSERT INTO "results" VALUES(2,'CPU-Py-Post-Merge','CPU','test_cases.py','failed',0.688796,2,'1 of 2 cases failed',NULL,'aa422a9a0017826fde1ef01c36bfe23e',NULL);
INSERT INTO "results" VALUES(2,'CPU-Bad-Post-Merge','CPU','./old a','failed',0.004441,1,'exit 1',NULL,'c10c0a38a7a7b1f62f233a7990d4d188',NULL);
INSERT INTO "results" VALUES(2,'CPU-Bad-Post-Merge','CPU','./old b','failed',0.003388,1,'exit 1',NULL,'c31a52f7aebec169e5b93ab49f16be6b',NULL);
INSERT INTO "results" VALUES(2,'CPU-Bad-Post-Merge','CPU','sleep 600','timeout',1.006444,1,'timed out after 1s',NULL,'673e1892ac007f14d1dfac45a41c49a5',NULL);
INSERT INTO "results" VALUES(2,'B200-Post-Merge','B200','./copy','not_run',0.0,0,'needs 1 x B200; this machine has 2 x NVIDIA H100 80GB HBM3',NULL,NULL,NULL);
INSERT INTO "results" VALUES(3,'CPU-Build','CPU','./compile','passed',0.104437,1,'',NULL,'ef45c4ae65dedd55eb61c2b40fc06ec8',NULL);
INSERT INTO "results" VALUES(3,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./copy','passed',0.921573,3,'','[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]','14806bc3cc5fabd44d563f4378959c19',NULL);
INSERT INTO "results" VALUES(3,'H100-PyTorch-2','NVIDIA H100 80GB HBM3','./once gpu','failed',1.98789999999999973667e-02,3,'exit 1',NULL,'117f0f05a10882a0cf24c30c41efcdc9',NULL);
INSERT INTO "results" VALUES(3,'B200-Post-Merge','B200','./copy','not_run',0.0,0,'needs 1 x B200; this machine has 2 x NVIDIA H100 80GB HBM3',NULL,NULL,NULL);
INSERT INTO "results" VALUES(4,'CPU-Build','CPU','./compile','passed',0.104854,1,'',NULL,'ef45c4ae65dedd55eb61c2b40fc06ec8',NULL);
INSERT INTO "results" VALUES(4,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./copy','passed',0.307559,1,'','[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]','14806bc3cc5fabd44d563f4378959c19',NULL);
INSERT INTO "results" VALUES(4,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./hold','cancelled',0.0,1,'the proctor process ended before the run did',NULL,NULL,NULL);
INSERT INTO "results" VALUES(4,'H100-PyTorch-2','H100','./fresh','not_run',0.0,0,'the proctor process ended before the run did',NULL,NULL,NULL);
INSERT INTO "results" VALUES(4,'H100-PyTorch-2','NVIDIA H100 80GB HBM3','./once gpu','passed',0.001825,1,'',NULL,'117f0f05a10882a0cf24c30c41efcdc9',NULL);
INSERT INTO "results" VALUES(5,'CPU-Build','CPU','./compile','passed',0.104523,1,'',NULL,'ef45c4ae65dedd55eb61c2b40fc06ec8',NULL);
INSERT INTO "results" VALUES(5,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./copy','passed',0.306282,1,'','[{"name":"copy","value":149.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]','14806bc3cc5fabd44d563f4378959c19',NULL);
INSERT INTO "results" VALUES(5,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./hold','cancelled',1.008206,1,'interrupted by SIGINT',NULL,'f89cec0b2f3d17ca492b26d7048785a8',NULL);
INSERT INTO "results" VALUES(5,'H100-PyTorch-2','H100','./fresh','not_run',0.0,0,'interrupted by SIGINT',NULL,NULL,NULL);
INSERT INTO "results" VALUES(5,'H100-PyTorch-2','H100','./once gpu','not_run',0.0,0,'interrupted by SIGINT',NULL,NULL,NULL);
INSERT INTO "results" VALUES(6,'CPU-Build','CPU','./compile','passed',0.104815,1,'',NULL,'bfa981b266910024d57cf96896cff768',NULL);
INSERT INTO "results" VALUES(6,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./copy','failed',0.306775,1,'copy is 50 GB/s, below the floor of 100 (proctor.yml:1)','[{"name":"copy","value":50.0,"unit":"GB/s"},{"name":"blocks","value":8.0}]','8660f162df2379d066a4a026a9bfc2c6',NULL);
INSERT INTO "results" VALUES(6,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./hold','passed',0.001862,1,'',NULL,'c743f382e5b64cce307d6f6be2b93248',NULL);
INSERT INTO "results" VALUES(6,'H100-PyTorch-2','NVIDIA H100 80GB HBM3','./fresh','failed',0.002252,1,'exit 1',NULL,'09f5fbf6e11053449c625e6c9d487605',NULL);
INSERT INTO "results" VALUES(6,'H100-PyTorch-2','NVIDIA H100 80GB HBM3','./once gpu','failed',0.016442,1,'exit 1',NULL,'d572764673110196e5659061e95fbac1',NULL);
INSERT INTO "results" VALUES(6,'CPU-Waived','CPU','false skip','waived',0.0,0,'bug 6',NULL,NULL,NULL);
INSERT INTO "results" VALUES(6,'CPU-Waived','CPU','false xfail','xfailed',0.002288,1,'exit 1',NULL,'a080015c217897ea11f46e2dc992c9d9',NULL);
INSERT INTO "results" VALUES(6,'CPU-Waived','CPU','true xpass','xpassed',0.002224,1,'',NULL,'f037abf7d7a8e1c797b1f8db8ae872bd',NULL);
INSERT INTO "results" VALUES(6,'CPU-Waived','CPU','false unstable','unstable',0.001898,1,'exit 1',NULL,'e153869cf1a6baa70cdedc7d2c3b080c',NULL);
INSERT INTO "results" VALUES(6,'CPU-Waived','CPU','sh -c ''exit 77''','skipped',0.001952,1,'exit 77',NULL,'493226535b7a1465a08556ee73a27d41',NULL);
INSERT INTO "results" VALUES(6,'CPU-Bad-Post-Merge','CPU','./old a','failed',0.002827,1,'exit 1',NULL,'ba78246641bbfcf8ddc4f35d87dd8fc5',NULL);
INSERT INTO "results" VALUES(6,'CPU-Bad-Post-Merge','CPU','./old b','failed',0.002684,1,'exit 1',NULL,'e288d15f81138e2414a55ddd138d3c17',NULL);
INSERT INTO "results" VALUES(6,'CPU-Bad-Post-Merge','CPU','sleep 600','timeout',1.006085,1,'timed out after 1s',NULL,'9e5d37e4f9009a773f7a57131b70fe5b',NULL);
INSERT INTO "results" VALUES(7,'CPU-Build','CPU','./compile','passed',0.105158,1,'',NULL,'fb6c18b20b11236081349e9f8d421a0c',NULL);
INSERT INTO "results" VALUES(7,'H100-PyTorch-1','NVIDIA H100 80GB HBM3','./copy','passed',0.306444,1,'','[{"name":"copy","value":151.25,"unit":"GB/s"},{"name":"blocks","value":8.0}]','710ae33e66f8bd044b7cbee27529f9a8',NULL);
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
INSERT INTO "runs" VALUES(1,1735496969206,'0c50151a45e0a22ca3cd52a089173b88568397d3',0,'bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4',1,'passed',1.26788389499984077701e+00,1,NULL,'main',1,1);
INSERT INTO "runs" VALUES(2,1735496970555,'0c50151a45e0a22ca3cd52a089173b88568397d3',0,'bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4',1,'failed',1.94729592199996659473e+00,1,NULL,'main',1,1);
INSERT INTO "runs" VALUES(3,1735496972584,'0c50151a45e0a22ca3cd52a089173b88568397d3',0,'bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4',0,'failed',1.40830870399986451957e+00,1,NULL,'main',1,1);
INSERT INTO "runs" VALUES(4,1735496974069,'0c50151a45e0a22ca3cd52a089173b88568397d3',0,'bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4',0,'incomplete',0.576732,1,17179869196,'main',1,1);
INSERT INTO "runs" VALUES(5,1735496975743,'0c50151a45e0a22ca3cd52a089173b88568397d3',0,'bca5a7d6a4c7d33de92baaad07d0ebaf41b6dbee76e0698a88aa0a7bab3fffd4',0,'cancelled',1.52538834200004203012e+00,1,NULL,'main',1,1);
INSERT INTO "runs" VALUES(6,1735496977415,'c1b3754c4070f767ee336be31492c2856b4bbfc3',0,'cc4a4e3ba4bcce253e26e1789d4867105c6bf0c3cca4bb7cb06b36f07a41a026',1,'failed',1.76933316999998169194e+00,1,NULL,'change',1,1);
INSERT INTO "runs" VALUES(7,1735496979234,'c1b3754c4070f767ee336be31492c2856b4bbfc3',1,'f242e955510549dc51ac6b36f8fc023d04276859fa79882d0853b2f7aab62463',0,'passed',4.25520724999842059332e-01,1,NULL,'change',0,1);
INSERT INTO "runs" VALUES(8,1735496979740,'0c50151a45e0a22ca3cd52a089173b88568397d3',0,'c87edb5a1bf658d8cb08e0639ffadde11c21bd62fc5fcdebc19170982fbc3fa8',0,'running',NULL,1,NULL,'',0,0);
CREATE TABLE tallies (
  run INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (run, outcome)
) WITHOUT ROWID;
INSERT INTO "tallies" VALUES(1,'passed',5);
INSERT INTO "tallies" VALUES(1,'skipped',1);
INSERT INTO "tallies" VALUES(1,'unstable',1);
INSERT INTO "tallies" VALUES(1,'waived',1);
INSERT INTO "tallies" VALUES(1,'xfailed',1);
INSERT INTO "tallies" VALUES(1,'xpassed',1);
INSERT INTO "tallies" VALUES(2,'failed',3);
INSERT INTO "tallies" VALUES(2,'flaky',1);
INSERT INTO "tallies" VALUES(2,'not_run',1);
INSERT INTO "tallies" VALUES(2,'reused',5);
INSERT INTO "tallies" VALUES(2,'skipped',1);
INSERT INTO "tallies" VALUES(2,'timeout',1);
INSERT INTO "tallies" VALUES(2,'unstable',1);
INSERT INTO "tallies" VALUES(2,'waived',1);
INSERT INTO "tallies" VALUES(2,'xfailed',1);
INSERT INTO "tallies" VALUES(2,'xpassed',1);
INSERT INTO "tallies" VALUES(3,'failed',1);
INSERT INTO "tallies" VALUES(3,'not_run',1);
INSERT INTO "tallies" VALUES(3,'passed',2);
INSERT INTO "tallies" VALUES(4,'cancelled',1);
INSERT INTO "tallies" VALUES(4,'not_run',1);
INSERT INTO "tallies" VALUES(4,'passed',3);
INSERT INTO "tallies" VALUES(5,'cancelled',1);
INSERT INTO "tallies" VALUES(5,'not_run',2);
INSERT INTO "tallies" VALUES(5,'passed',2);
INSERT INTO "tallies" VALUES(6,'failed',5);
INSERT INTO "tallies" VALUES(6,'passed',2);
INSERT INTO "tallies" VALUES(6,'skipped',1);
INSERT INTO "tallies" VALUES(6,'timeout',1);
INSERT INTO "tallies" VALUES(6,'unstable',1);
INSERT INTO "tallies" VALUES(6,'waived',1);
INSERT INTO "tallies" VALUES(6,'xfailed',1);
INSERT INTO "tallies" VALUES(6,'xpassed',1);
INSERT INTO "tallies" VALUES(7,'passed',2);
CREATE INDEX results_by_run ON results (run);
CREATE INDEX results_by_test ON results (test);
CREATE INDEX results_by_key ON results (key) WHERE key IS NOT NULL;
CREATE INDEX observations_by_run ON observations (run);
CREATE INDEX observations_by_test ON observations (test, stage_group);
CREATE INDEX observations_of_failures ON observations (test, stage_group, gpu) WHERE failures > 0;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',8);
COMMIT;
