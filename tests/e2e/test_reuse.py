"""What is reused, and what ends the reuse of a pass."""

import shutil
import signal
import sqlite3
import subprocess

import pytest

from harness import H100, wait_until

DAY_MS = 24 * 3600 * 1000


def ran(result):
    return sorted(name for name, test in result.tests.items() if test["attempts"])


def reusing(project, *words, **keys):
    return project.run("--reuse-test", *words, **keys)


def why(project, test):
    (explained,) = project.proctor("why", test, "--json").json["tests"]
    return explained["reuse"][0]


def in_store(project, statement):
    database = sqlite3.connect(project.root / ".proctor/store.db")
    with database:
        rows = database.execute(statement).fetchall()
    database.close()
    return rows


@pytest.fixture
def breakable(project):
    """Each test passes until $S/NAME.broken exists, and then waits for as long as $S/NAME.held does."""
    project.script("t", """
        test -e $S/$1.broken; broken=$?
        while test -e $S/$1.held; do echo >> $S/$1.waiting; sleep 0.02; done
        test $broken != 0""")
    project.stage("CPU-X", "./t a", "./t b")
    project.commit()
    return project


def touch(project, *names):
    for name in names:
        (project.scratch / name).touch()


def remove(project, *names):
    for name in names:
        (project.scratch / name).unlink()


def test_the_same_content_is_reused_whatever_the_commit_the_shard_and_the_other_lists(project):
    project.config(inputs={"ignore": ["docs/*"]})
    project.write("source.txt", "one")
    project.stage("CPU-X", "true a", "true b", "true c")
    project.stage("CPU-QA", "true q", on_demand=True)
    project.write("waives/waives.txt", "true c SKIP (bug 1)\n")
    project.commit()
    first = project.run()
    project.git("commit", "--amend", "-m", "reworded")
    project.git("checkout", "-b", "other")
    project.write("source.txt", "two")
    project.commit()
    assert ran(reusing(project)) == ["true a", "true b"]
    project.git("checkout", "main")
    project.write("docs/page.md", "new")
    project.stage("CPU-QA", "true r", on_demand=True)
    project.stage("CPU-X", "true b", "true a", "true c", shards=3)
    again = reusing(project)
    assert ran(again) == [] and again.tests["true a"]["reused_from"] == 1
    assert again.tests["true a"]["fingerprint"] == first.tests["true a"]["fingerprint"]
    project.write("waives/waives.txt", "")
    assert ran(reusing(project)) == ["true c"]


def test_plan_shows_what_would_be_reused_and_changes_nothing(project):
    project.gpus(H100, H100)
    project.stage("H100-X", "true a", "sh -c 'exit 77'", gpus=1)
    project.commit()
    assert "0 tests would be reused, and 2 would run" in project.proctor("plan", "--reuse-test").out
    assert not (project.root / ".proctor").exists()
    run = project.run()
    project.stage("H100-X", "true a", "sh -c 'exit 77'", "true b", gpus=1)
    in_store(project, "UPDATE test_stats SET estimate_s = 90")
    plan = project.proctor("plan", "--reuse-test", "--json")
    assert [(test.get("reused_from"), test.get("reused_outcome")) for test in plan.tests.values()] == [
        (1, "passed"), (1, "skipped"), (None, None)]
    assert plan.tests["true a"]["fingerprint"] == run.tests["true a"]["fingerprint"]
    assert plan.json["gpu_time_saved_s"] == 180
    assert "2 tests would be reused, and 1 would run. GPU time saved: 3m 00s." in project.proctor(
        "plan", "--reuse-test").out
    assert "fingerprint" not in project.proctor("plan", "--json").tests["true a"]


def test_a_gpu_stage_that_only_skipped_stays_incomplete_when_the_skip_is_reused(project):
    project.gpus(H100)
    project.stage("H100-X", "sh -c 'exit 77'")
    project.stage("CPU-X", "false XFAIL (bug 1)")
    project.commit()
    project.run(code=3)
    result = reusing(project, code=3)
    assert ran(result) == [] and result.outcomes == {"sh -c 'exit 77'": "skipped", "false": "xfailed"}
    assert result.verdicts == {"H100-X": "incomplete", "CPU-X": "passed"}


def test_why_names_what_differs_from_the_last_pass(breakable):
    project = breakable
    for number in range(300):
        project.write(f"src/{number}.c", "")
    project.run()
    assert why(project, "./t a")["reason"] == "is reused from run 1, with the outcome passed"
    project.write("src/7.c", "edited")
    project.write("src/new.c", "")
    (project.root / "src/250.c").unlink()
    project.stage("CPU-X", "./t a TIMEOUT (5)", "./t b", env={"TOKEN": "hunter2"})
    explained = why(project, "./t a")
    assert explained["changed_settings"] == ["its timeout", "the stage's variable TOKEN"]
    assert [(file["path"], file["change"]) for file in explained["changed_files"]] == [
        ("src/250.c", "removed"), ("src/7.c", "changed"), ("src/new.c", "added")]
    assert "src/7.c changed" in project.proctor("why", "./t a").out
    touch(project, "b.broken")
    project.run(code=1)
    assert b"hunter2" not in (project.root / ".proctor/store.db").read_bytes()
    assert why(project, "./t b")["reason"] == "runs again, because it failed in run 2"
    in_store(project, f"UPDATE evidence SET time_ms = time_ms - {7 * DAY_MS}")
    assert "older than reuse_days (7)" in why(project, "./t a")["reason"]
    project.config(reuse_days=8)
    assert why(project, "./t a")["reused_from"] == 2


def test_a_failure_counts_at_once_and_in_the_order_in_which_it_happened(breakable):
    project = breakable
    project.run()
    touch(project, "a.broken", "b.held")
    slow = project.start("run", "-j", 1)
    project.await_note("b.waiting")
    assert why(project, "./t a")["reason"] == "runs again, because it failed in run 2"
    remove(project, "a.broken")
    assert ran(reusing(project)) == ["./t a"]
    remove(project, "b.held")
    assert project.finish(slow).code == 1
    assert reusing(project).tests["./t a"]["reused_from"] == 3


def test_a_failure_counts_for_a_test_that_a_run_has_yet_to_reach(breakable):
    project = breakable
    project.stage("CPU-Gate", run=["./t", "gate"], outputs=[], inputs={"only": ["gate"]})
    project.stage("CPU-X", "./t a", needs=["CPU-Gate"], inputs={"only": ["t"]})
    project.run()
    project.write("gate", "")
    touch(project, "gate.held")
    waiting = project.start("run", "--reuse-test", "--json")
    project.await_note("gate.waiting")
    touch(project, "a.broken")
    project.stage("CPU-X", "./t a", inputs={"only": ["t"]})
    project.run("--stage-list", "CPU-X", code=1)
    remove(project, "gate.held")
    assert project.finish(waiting).outcomes["./t a"] == "failed"


def test_pruning_a_failure_does_not_bring_an_older_pass_back(breakable):
    project = breakable
    touch(project, "a.broken")
    project.run("--test", "./t a", code=1)
    remove(project, "a.broken")
    project.run()
    # The run with the lower number had the later attempt.
    in_store(project, "UPDATE evidence SET time_ms = (SELECT max(time_ms) + 1 FROM evidence) WHERE kind = 1")
    project.proctor("prune", "--keep", 1)
    assert ran(reusing(project)) == ["./t a"]
    project.write("new.txt", "")
    project.commit()  # only a run of a commit replaces the branch's latest results
    project.run()
    parts = in_store(project, "SELECT count(*) FROM fingerprint_parts")
    project.proctor("prune", "--keep", 1)
    assert in_store(project, "SELECT DISTINCT place >> 32 FROM evidence") == [(4,)]
    assert in_store(project, "SELECT count(*) FROM fingerprint_parts") < parts


@pytest.mark.parametrize("has_marker_file", [True, False])
def test_a_failure_that_the_store_refuses_still_counts(breakable, has_marker_file):
    project = breakable
    project.run()
    in_store(project, "CREATE TRIGGER full BEFORE INSERT ON evidence BEGIN SELECT raise(ABORT, 'disk full'); END")
    touch(project, "a.broken")
    assert "disk full" in project.run("--test", "./t a", code=1).err
    in_store(project, "DROP TRIGGER full")
    if not has_marker_file:
        (project.root / ".proctor/lost-failures").unlink()
    remove(project, "a.broken")
    assert "may not have been stored" in why(project, "./t a")["reason"]
    rerun = ran(reusing(project))
    assert "./t a" in rerun and (has_marker_file or "./t b" in rerun)
    assert ran(reusing(project)) == []


def test_projects_that_share_a_store_share_no_evidence_but_clones_do(breakable):
    project = breakable
    state = {"PROCTOR_STATE": str(project.scratch / "state")}
    project.run(**state)
    project.git("clone", ".", str(project.scratch / "clone"))
    assert ran(reusing(project, cwd=project.scratch / "clone", **state)) == []
    shutil.copytree(project.root, project.scratch / "other/project")
    assert ran(reusing(project, cwd=project.scratch / "other/project", **state)) == ["./t a", "./t b"]


def test_rerun_failed_is_a_full_run_only_if_all_the_rest_is_reused(breakable):
    project = breakable
    assert "no run is stored" in project.run("--rerun-failed", code=2).err
    touch(project, "b.broken")
    project.run(code=1)
    assert ran(project.run("--rerun-failed", code=1)) == ["./t b"]
    remove(project, "b.broken")
    whole = project.run("--rerun-failed")
    assert whole.json["full"] and whole.outcomes == {"./t a": "reused", "./t b": "passed"}
    project.write("fix.txt", "")
    partial = project.run("--rerun-failed", 1)
    assert partial.json["partial_flags"] == ["--rerun-failed"] and partial.outcomes == {"./t b": "passed"}
    assert "no test left" in project.run("--rerun-failed", code=4).err
    assert "selects its own tests" in project.run("--rerun-failed", "--test", "./t a", code=2).err


def test_part_of_an_entry_never_proves_the_whole_but_its_failure_counts(project):
    project.use_pytest()
    project.write("tests/t.py", """
        import os
        def test_a(): assert not os.path.exists(os.environ["S"] + "/broken")
        def test_b(): pass""")
    project.stage("CPU-X", "t.py")
    project.commit()
    project.run("--test", "t.py::test_b")
    project.run("--", "-k", "test_b")
    assert ran(reusing(project)) == ["t.py"]
    touch(project, "broken")
    project.run("--test", "t.py::test_a", code=1)
    assert why(project, "t.py")["reason"] == "runs again, because it failed in run 4"
    again = project.run("--rerun-failed", code=1)
    assert ran(again) == ["t.py::test_a"] and not again.json["full"]


def test_a_pass_without_its_neighbours_does_not_stand_for_one_beside_them(project):
    project.use_pytest()
    project.write("tests/a.py", "import os\ndef test_a(): assert 'POISON' not in os.environ")
    project.write("tests/b.py", "import os\nos.environ['POISON'] = '1'\ndef test_b(): pass")
    project.stage("CPU-X", "a.py", "b.py", shards=2)
    project.commit()
    project.run("--test", "a.py")
    assert reusing(project, "--test", "a.py", code=1).outcomes == {"a.py": "failed"}


def test_deleting_a_waiver_does_not_change_what_its_neighbours_import(project):
    project.use_pytest()
    project.write("tests/a.py", "import os\ndef test_a(): assert 'NEIGHBOUR' in os.environ")
    project.write("tests/b.py", "import os\nos.environ['NEIGHBOUR'] = '1'\ndef test_b(): pass")
    project.write("tests/c.py", "import os\nos._exit(1)")
    project.write("waives/waives.txt", "b.py SKIP (bug 1)\nc.py SKIP (bug 2)\n")
    project.stage("CPU-X", "a.py", "b.py", "c.py")
    project.commit()
    assert project.run().outcomes == {"a.py": "passed", "b.py": "waived", "c.py": "waived"}
    project.write("waives/waives.txt", "c.py SKIP (bug 2)\n")
    assert ran(reusing(project)) == ["b.py"]


@pytest.mark.parametrize("ending", ["crash", signal.SIGTERM, signal.SIGKILL])
def test_a_pytest_pass_counts_only_after_its_process_has_torn_down(project, ending):
    project.use_pytest()
    project.write("tests/t.py", f"""
        import os, time
        def test_a(): pass
        def test_b():
            with open(os.environ["S"] + "/started", "w") as note:
                note.write("yes")
            os._exit(1) if {ending == "crash"} else time.sleep(600)""")
    project.stage("CPU-X", "t.py::test_a", "t.py::test_b")
    project.commit()
    process = project.start("run", "-j", 1)
    project.await_note("started")
    if ending != "crash":
        process.send_signal(ending)
    project.finish(process)
    first = project.proctor("show", "--json").tests["t.py::test_a"]
    assert first["outcome"] == "passed" and "fingerprint" not in first and "down" in first["doubt"]
    assert "reused_from" not in project.proctor("plan", "--reuse-test", "--json").tests["t.py::test_a"]


def test_a_case_that_failed_unreported_in_a_killed_run_counts(project):
    project.use_pytest()
    project.write("tests/t.py", """
        import os, time
        broken = os.path.exists(os.environ["S"] + "/broken")
        def test_a(): assert not broken
        def test_b(): time.sleep(600 if broken else 0)""")
    project.stage("CPU-X", "t.py")
    project.commit()
    project.run()
    touch(project, "broken")
    process = project.start("run")
    wait_until(lambda: why(project, "t.py")["reused_from"] is None)
    process.kill()
    process.wait()
    assert "run 2 began it and has not finished it" in why(project, "t.py")["reason"]


def test_a_ctest_pattern_runs_again_when_it_takes_over_another_entrys_test(project):
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.write("build/CTestTestfile.cmake", "add_test(good /bin/true)\nadd_test(bad /bin/false)\n")
    project.write(".gitignore", "Testing/\n")
    project.stage("CPU-X", "*", "bad SKIP (bug 1)")
    project.commit()
    project.run()
    assert ran(reusing(project)) == []
    project.stage("CPU-X", "*")
    reusing(project, code=1)


@pytest.mark.parametrize("tie", [
    "set_tests_properties(first PROPERTIES FIXTURES_SETUP F)\n"
    "set_tests_properties(second PROPERTIES FIXTURES_REQUIRED F)",
    "set_tests_properties(second PROPERTIES\n  DEPENDS first)",
    "set_tests_properties(first PROPERTIES FIXTURES_REQUIRED F)\n"
    "set_tests_properties(second PROPERTIES FIXTURES_CLEANUP F)",
])
def test_waiving_a_ctest_test_runs_those_that_rely_on_it(project, tie):
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    tests = "add_test(first /bin/touch ready)\nadd_test(second /bin/rm ready)\nadd_test(other /bin/true)\n"
    project.write("build/CTestTestfile.cmake", tests + tie + "\n")
    project.write(".gitignore", "build/\n")
    project.write("waives/waives.txt", "other SKIP (bug 1)\n")
    project.stage("CPU-X", "first", "second", "other")
    project.commit()
    project.run()
    project.write("waives/waives.txt", "")
    assert ran(reusing(project)) == ["other"]
    project.write("waives/waives.txt", "first SKIP (bug 2)\n")
    assert reusing(project, code=1).outcomes == {"first": "waived", "second": "failed", "other": "reused"}


@pytest.mark.parametrize("gitignore", ["", "build/\n"])
def test_a_new_cmake_project_reuses_until_its_build_copies_a_source(project, gitignore):
    (project.root / "proctor.yml").unlink()
    project.write(".gitignore", gitignore)
    project.write("data.txt.in", "good")
    project.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.14)
        project(sample NONE)
        enable_testing()
        configure_file(data.txt.in data.txt)
        add_test(NAME reads COMMAND grep good data.txt)
        add_test(NAME writes COMMAND touch result)""")
    project.commit()
    configure = ["cmake", "-S", project.root, "-B", project.root / "build"]
    subprocess.run(configure, check=True, capture_output=True)
    project.proctor("init")
    project.write("data.txt.in", "bad")
    project.run()
    assert ran(reusing(project)) == []
    subprocess.run(configure, check=True, capture_output=True)
    reusing(project, code=1)


def test_the_log_that_ctest_writes_is_no_input(project):
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.write("build/CTestTestfile.cmake", "add_test(good /bin/true)\n")
    project.stage("CPU-X", "*")
    project.commit()
    project.run()
    assert ran(reusing(project)) == []


def test_the_json_of_a_test_says_why_it_has_no_fingerprint(project):
    project.stage("CPU-X", "true")
    project.commit()
    assert project.run("--ignore-waivers").tests["true"]["doubt"] == "--ignore-waivers changed how it ran"
    assert ran(reusing(project)) == ["true"]
    assert "doubt" not in reusing(project).tests["true"]
