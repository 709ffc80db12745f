"""pytest's plugins and options keep their meaning when a suite runs in several processes."""

import os
import sys

import pytest

PYTHON = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)
NOTE = """
import os, time, pytest
def note(name, *words):
    print(*words, file=open(os.environ["S"] + "/" + name, "a"))
"""


def suite(project, *words, addopts="", **runner):
    project.config(runners=[{"match": "*", "kind": "pytest", "command": [PYTHON, "-m", "pytest", *words], **runner}])
    project.write("pytest.ini", f"[pytest]\naddopts = {addopts}\nmarkers =\n slow\n timeout\n xdist_group\n")
    project.write("notes.py", NOTE)


def write_tests(project, name, text):
    path = project.write(name, text)
    path.write_text("from notes import *\n" + path.read_text())


def covered_project(project, addopts):
    suite(project, addopts=f"-p pytest_cov.plugin {addopts}", split="file")
    project.write("ops.py", "".join(f"def {name}():\n" + "    x = 1\n" * 8 + "    return x\n" for name in "ab"))
    for name in "ab":
        project.write(f"test_{name}.py", f"import ops\ndef test_{name}(): assert ops.{name}()\n")


@pytest.mark.parametrize("entries, shards", [(["*"], 1), (["test_a.py ISOLATION", "test_b.py ISOLATION"], 2)])
def test_coverage_adds_up_over_all_processes(project, entries, shards):
    covered_project(project, "--cov=ops --cov-fail-under=90 --cov-report=xml")
    project.stage("CPU-A", *entries, shards=shards)
    result = project.run("-j2")
    assert [notice.partition(";")[0] for notice in result.json["notices"]] == ["the run's total coverage is 100.00%"]
    assert 'line-rate="1"' in (project.root / "coverage.xml").read_text()
    assert [path.name for path in project.root.glob(".coverage*")] == [".coverage"]


def test_too_little_coverage_fails_the_run_once_whatever_is_waived_or_reused(project):
    covered_project(project, "--cov=ops --cov-fail-under=90")
    project.write("test_c.py", "def test_c(): pass\n")
    project.write(".gitignore", ".coverage\n__pycache__\n.pytest_cache\n")
    project.stage("CPU-A", "test_a.py UNSTABLE (bug)", "test_c.py UNSTABLE (bug)")
    project.commit()
    for flags in ([], ["--reuse-test"]):
        result = project.run("-j1", *flags, code=1)
        assert sorted(result.outcomes.values()) == ["failed", "passed"]
        reasons = [test["reason"] for test in result.tests.values() if test["outcome"] == "failed"]
        assert reasons == ["the run's total coverage is 55.00%, below the required 90%"]


def test_coverage_can_be_asked_for_after_the_dashes(project):
    covered_project(project, "")
    project.stage("CPU-A", "*")
    result = project.run("-j2", "--", "--cov=ops", "-k", "test_a")
    assert "55.00%" in result.json["notices"][0]


def test_arguments_narrow_the_entries_and_what_they_deselect_is_no_failure(project):
    suite(project, "-m", "not timeout")
    write_tests(project, "test_a.py", """
        note("imports", "a")
        def test_fast_1(): pass
        def test_other(): assert False
        @pytest.mark.slow
        def test_fast_slow(): assert False
        @pytest.mark.timeout(9)
        def test_fast_marked(): assert False
        def test_fast_2(): pass
        def test_last(): assert False
    """)
    names = ["fast_1", "other", "fast_slow", "fast_marked", "fast_2", "last"]
    project.stage("CPU-A", *(f"test_a.py::test_{name}" for name in names))
    result = project.run("--", "-k", "fast", "-m=not slow")
    assert list(result.outcomes.values()) == ["passed", "skipped", "skipped", "skipped", "passed", "skipped"]
    assert result.json["full"] is False
    assert project.noted("imports") == ["a"]


def test_a_gpu_stage_may_be_deselected_but_not_the_whole_run(project):
    suite(project)
    project.write("test_a.py", "def test_a(): pass\n")
    project.write("test_b.py", "def test_b(): pass\n")
    project.stage("H100-A", "test_a.py")
    project.stage("H100-B", "test_b.py -k test")
    project.run("--inventory", project.inventory(1), "--", "-k", "test_a")
    nothing = project.proctor("run", "--inventory", project.inventory(1), "--", "-k", "typo", code=3)
    assert "the arguments after -- deselect every test" in nothing.out


def test_a_filtered_pass_is_not_reused_for_the_whole_entry(project):
    suite(project)
    project.write("test_a.py", "def test_good(): pass\ndef test_bad(): assert False\n")
    project.write(".gitignore", "__pycache__\n.pytest_cache\n")
    project.stage("CPU-A", "test_a.py")
    project.commit()
    project.run("--", "-k", "good")
    project.run("--reuse-test", code=1)


def test_a_failing_session_fails_the_run_even_if_its_last_entry_is_deselected(project):
    suite(project)
    project.write("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1\n")
    project.write("test_a.py", "def test_a(): pass\ndef test_b(): pass\n")
    project.stage("CPU-A", "test_a.py::test_a", "test_a.py::test_b")
    project.run("--", "-k", "not test_b", code=1)


@pytest.mark.parametrize("entries, runner", [(["*"], {"split": "file"}), ([f"test_{n}.py" for n in "abcde"], {})])
def test_files_with_nothing_to_run_cost_no_new_process(project, entries, runner):
    suite(project, **runner)
    write_tests(project, "conftest.py", 'note("processes", os.getpid())')
    for name in "ac":
        project.write(f"test_{name}.py", "import pytest\npytest.importorskip('no_such_package')\n")
    for name in "bde":
        project.write(f"test_{name}.py", "def test_it(): pass\n")
    project.stage("CPU-A", *entries)
    project.proctor("waive", "add", "test_d.py::test_it", "--reason", "slow")
    assert "2 passed, 2 skipped, 1 waived" in project.proctor("run", "-j1").out
    assert len(project.noted("processes")) == 1


def test_a_failing_session_fails_the_run_even_if_its_last_file_skips_itself(project):
    suite(project, split="file")
    project.write("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1\n")
    project.write("test_a.py", "def test_a(): pass\n")
    project.write("test_b.py", "import pytest\npytest.importorskip('no_such_package')\n")
    project.stage("CPU-A", "test_a.py", "test_b.py")
    assert "pytest ended with exit 1" in project.proctor("run", "-j1", code=1).out


def test_arguments_that_cannot_work_are_refused(project):
    suite(project)
    project.stage("CPU-A", "test_a.py")
    assert "use --junit before the --" in project.proctor("run", "--", "--junitxml=a.xml", code=2).err
    project.config()
    project.stage("CPU-A", "true")
    assert "no selected test uses pytest" in project.proctor("run", "--", "-k", "a", code=2).err


def test_live_processes_have_their_own_worker_id_and_base_folder(project):
    suite(project, addopts=f"-p xdist.plugin -n 2 --basetemp={project.scratch}/base", split="file")
    for name in "ab":
        write_tests(project, f"test_{name}.py", """
            def test_it(worker_id, tmp_path):
                (tmp_path / "mine").write_text(worker_id)
                note("ids", worker_id, os.environ["PYTEST_XDIST_WORKER"])
                while len(open(os.environ["S"] + "/ids").readlines()) < 2: time.sleep(0.02)
                assert (tmp_path / "mine").read_text() == worker_id
        """)
    project.stage("CPU-A", "*")
    project.run("-j2")
    assert sorted(project.noted("ids")) == ["gw0 gw0", "gw1 gw1"]


@pytest.mark.parametrize("split, shards", [("file", 1), ("case", 1), ("file", 3)])
def test_an_xdist_group_stays_in_one_process(project, split, shards):
    suite(project, split=split)
    for name in "abcd":
        write_tests(project, f"test_{name}.py", """
            @pytest.mark.xdist_group("db")
            def test_db(): note("db", os.getpid(), __name__); time.sleep(0.2)
        """)
    project.write("test_free.py", "def test_free(): pass\n")
    project.stage("CPU-A", "*", shards=shards)
    project.run("-j2")
    processes, files = zip(*(line.split() for line in project.noted("db")))
    assert len(set(processes)) == 1 and files == ("test_a", "test_b", "test_c", "test_d")


def test_separate_entries_of_one_xdist_group_do_not_overlap(project):
    suite(project)
    for name in "ab":
        write_tests(project, f"test_{name}.py", """
            @pytest.mark.xdist_group(name="db")
            def test_db(): os.mkdir("db"); time.sleep(1); os.rmdir("db")
        """)
    project.stage("CPU-A", "test_a.py", "test_b.py")
    project.run("-j2")


def test_workers_that_the_command_line_asks_for_are_started(project):
    suite(project, "-p", "xdist.plugin", "-n", "2")
    write_tests(project, "test_a.py", """
        @pytest.mark.parametrize("n", range(2))
        def test_meet(n, worker_id, record_property):
            record_property("n", n)
            note("ids", worker_id)
            print("proctor-metric: speed", n)
        def test_bad(): print("its own output"); assert 1 == 2
        def test_skips(): pytest.skip("no")
        def test_waived(): note("waived")
        def test_crash(): os._exit(3)
    """)
    project.write("waives/waives.txt", "test_a.py::test_waived SKIP (bug)\n")
    project.stage("CPU-A", "test_a.py")
    result = project.run(code=1)
    assert result.cases("test_a.py") == {"test_meet[0]": "passed", "test_meet[1]": "passed", "test_bad": "failed",
                                         "test_skips": "skipped", "test_waived": "waived", "test_crash": "failed"}
    assert set(project.noted("ids")) <= {"gw100", "gw101", "gw102"} and not project.noted("waived")
    cases = {case["id"].partition("::")[2]: case for case in result.tests["test_a.py"]["cases"]}
    assert "its own output" in cases["test_bad"]["output"] and cases["test_meet[1]"]["properties"] == {"n": "1"}
    assert len(result.tests["test_a.py"]["attempts"][0]["metrics"]) == 2


DEPENDENT = """
    done = []
    def test_build(): time.sleep(0.5); done.append(1)
    def test_infer():
        if not done: pytest.skip("needs test_build")
        assert False
"""


def test_entries_of_one_file_keep_their_order_and_their_process(project):
    suite(project)
    write_tests(project, "test_a.py", DEPENDENT)
    project.stage("CPU-A", "test_a.py::test_build", "test_a.py::test_infer")
    for _ in ("the first run", "after test_infer has failed"):
        assert list(project.run("-j2", code=1).outcomes.values()) == ["passed", "failed"]
    repeated = project.run("-j2", "--repeat", "2", code=1).tests["test_a.py::test_infer"]
    assert [attempt["outcome"] for attempt in repeated["attempts"]] == ["failed", "failed"]


def test_isolate_entry_gives_each_entry_its_own_interpreter(project):
    suite(project, isolate="entry")
    project.write("test_a.py", "import os\ndef test_a(): assert 'LEAKED' not in os.environ\n")
    project.write("test_z.py", "import os\nos.environ['LEAKED'] = '1'\ndef test_z(): pass\n")
    project.stage("CPU-A", "test_a.py", "test_z.py")
    project.run("-j1")


@pytest.mark.parametrize("plugin", [[], ["-p", "pytest_timeout"]])
def test_a_limit_comes_from_the_list_then_from_the_marker_then_from_the_stage(project, plugin):
    suite(project, *plugin, split="case")
    write_tests(project, "test_a.py", """
        @pytest.mark.timeout(60)
        def test_longer(): time.sleep(9)
        @pytest.mark.timeout(0.2)
        def test_shorter(): time.sleep(60)
        @pytest.mark.timeout(timeout=0.2)
        def test_listed(): time.sleep(1)
    """)
    project.stage("CPU-A", "test_a.py::test_longer", "test_a.py::test_shorter", "test_a.py::test_listed TIMEOUT (1)",
                  timeout_s=8)
    result = project.run("-j3", code=1)
    assert list(result.outcomes.values()) == ["passed", "failed" if plugin else "timeout", "passed"]
    assert "0.2" in result.tests["test_a.py::test_shorter"]["reason"]


def test_the_list_file_holds_the_time_limits(project):
    suite(project, "--entries={list}")
    project.write("conftest.py", """
        import shutil, os
        def pytest_addoption(parser): parser.addoption("--entries")
        def pytest_configure(config): shutil.copy(config.getoption("--entries"), os.environ["S"] + "/list")
    """)
    project.write("test_a.py", "def test_a(): pass\ndef test_b(): pass\n")
    project.stage("CPU-A", "test_a.py::test_a", "test_a.py::test_b TIMEOUT (90)")
    project.run()
    assert project.noted("list") == ["test_a.py::test_a", "test_a.py::test_b TIMEOUT (90)"]


def test_a_generated_case_is_known_by_its_node_id(project):
    suite(project)
    project.write("perf/test_perf.py", "")
    project.write("conftest.py", """
        import pathlib, pytest
        class Holder(pytest.Item):
            def runtest(self): pass
        def pytest_collection_modifyitems(session, items):
            parent = Holder.from_parent(session, name="perf", nodeid="perf/test_perf.py")
            parent.obj = None
            items.append(pytest.Function.from_parent(parent, name="test_perf[a,b]", callobj=lambda: None))
            items[-1].path = pathlib.Path.cwd()
    """)
    project.stage("CPU-A", "perf/test_perf.py::test_perf[a,b]")
    project.run()


def test_results_arrive_through_a_launcher_that_closes_descriptors_and_hides_the_exit_status(project):
    launcher = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True)"]
    project.config(runners=[{"match": "*", "kind": "pytest", "command": [*launcher, PYTHON, "-m", "pytest"]}])
    project.write("test_a.py", "def test_a(): pass\n")
    project.stage("CPU-A", "test_a.py")
    project.run()
    project.write("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1\n")
    project.run(code=1)


FAKE_TORCH = """
import sys, types
cuda = types.SimpleNamespace(broken=False, is_initialized=lambda: True)
def synchronize():
    if cuda.broken: raise RuntimeError("sticky")
cuda.synchronize = synchronize
"""


@pytest.mark.parametrize("stage, body, fresh", [
    ("H100-A", "raise RuntimeError('the kernel went wrong')", True),
    ("H100-A", "assert 1 == 2", False),
    ("CPU-A", "raise RuntimeError('the kernel went wrong')", False),
    ("CPU-A", "raise ValueError('no result') from RuntimeError('CUBLAS_STATUS_EXECUTION_FAILED')", True),
    ("H100-A", "import torch; torch.cuda.broken = True; assert 1 == 2", True),
    ("H100-A", "import torch; raise KeyError('harmless')", False),
])
def test_a_failure_that_may_have_broken_cuda_leads_to_a_fresh_process(project, stage, body, fresh):
    suite(project)
    project.write("torch.py", FAKE_TORCH)
    write_tests(project, "test_a.py", f"""
        @pytest.mark.xfail
        def test_1(): note("pids", os.getpid()); {body}
        def test_2(): note("pids", os.getpid())
    """)
    project.stage(stage, "test_a.py")
    project.run("--inventory", project.inventory(1))
    assert len(set(project.noted("pids"))) == (2 if fresh else 1)
