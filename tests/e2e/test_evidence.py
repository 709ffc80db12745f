import signal
import sqlite3
from pathlib import Path

import pytest

from harness import H100


def test_a_pass_is_reused_only_if_the_test_has_not_failed_since(project):
    project.script("b", "test -e $S/calm || { echo > $S/hanging; exec sleep 600; }")
    project.script("c", "exit 77")
    project.script("d", "! test -e $S/broken")
    project.stage("CPU-X", "true a", "./c", "./d", "./b")
    project.commit()
    process = project.start("run", "-j", 1)
    project.await_note("hanging")
    process.send_signal(signal.SIGTERM)
    project.finish(process)
    (project.scratch / "broken").touch()
    project.run("--test", "./d", code=1)
    (project.scratch / "broken").rename(project.scratch / "calm")
    for words in (["1"], []):
        result = project.run("--reuse-test", *words)
        assert result.tests["true a"]["reused_from"] == 1 and "passed in run 1" in result.err
        rest = "passed" if words else "reused"
        assert result.outcomes == {"true a": "reused", "./c": "skipped", "./d": rest, "./b": rest}
    assert project.run("--reuse-test", 4).tests["true a"]["reused_from"] == 1
    assert project.run("--reuse-test", 2).outcomes["true a"] == "passed"
    assert "there is no run 99" in project.run("--reuse-test", 99, code=2).err


def test_a_change_to_any_input_of_a_result_prevents_its_reuse(project):
    project.write(".gitignore", "build/\nstages/\n")
    project.script("build/test", "true")
    project.write("source.txt", "one")
    project.stage("Any", "build/test", gpu="*")
    project.gpus(H100)
    project.commit()

    def reused(*words):
        return project.run("--reuse-test", "--junit", "report.xml", *words).outcomes["build/test"] == "reused"

    assert not reused()
    for change in [
        lambda: project.write("source.txt", "two"),
        lambda: project.write("source.txt", "six"),
        lambda: project.write("untracked.txt", ""),
        lambda: project.script("build/test", "true # rebuilt"),
        lambda: project.stage("Any", "build/test", gpu="*", env={"MODE": "fast"}),
        lambda: project.gpus("NVIDIA A10"),
    ]:
        assert reused()
        change()
        assert not reused()
    assert not reused("--inventory", project.inventory(1, "NVIDIA A10"))
    assert not reused("--repeat", 1)
    assert project.run().outcomes["build/test"] == "passed"


def test_a_change_to_the_waiver_of_a_case_prevents_reuse(project):
    project.use_pytest()
    project.write(".gitignore", "waives/\n")
    project.write("tests/t.py", "def test_a(): pass\ndef test_b(): assert 0")
    project.write("waives/waives.txt", "t.py::test_b SKIP")
    project.stage("CPU-X", "t.py")
    project.commit()
    project.run()
    project.write("waives/waives.txt", "t.py::test_b SKIP\nother.py::test_c SKIP")
    assert project.run("--reuse-test").outcomes == {"t.py": "reused"}
    project.write("waives/waives.txt", "")
    project.run("--reuse-test", code=1)


def test_reuse_depends_on_the_executable_that_the_run_has_just_built(project):
    project.write(".gitignore", "built\n")
    project.script("make", "printf '#!/bin/sh\\n%s\\n' \"$(cat $S/body)\" > built; chmod +x built")
    project.stage("CPU-Build", run="./make")
    project.stage("CPU-X", "./built", "sh -c 'exit 77'", needs=["CPU-Build"])
    project.commit()
    (project.scratch / "body").write_text("true")
    project.run()
    assert list(project.run("--reuse-test").outcomes.values()) == ["reused", "reused", "skipped"]
    (project.root / "built").unlink()
    assert list(project.run("--reuse-test").outcomes.values()) == ["passed", "reused", "skipped"]
    (project.root / "built").unlink()
    (project.scratch / "body").write_text("false")
    assert project.run("--reuse-test", code=1).outcomes["./built"] == "failed"


def test_nothing_is_reused_from_a_run_during_which_the_sources_changed(project):
    project.write("source.txt", "one")
    project.stage("CPU-X", "sh -c 'echo two > source.txt; printf one > source.txt'")
    project.commit()
    assert "changed during the run" in project.run().err
    assert set(project.run("--reuse-test").outcomes.values()) == {"passed"}


@pytest.mark.parametrize("touched", [False, True])
def test_a_killed_runs_passes_are_reused_unless_a_source_was_written_before_they_ended(project, touched):
    project.script("hang", "test -e $S/hanging || { echo > $S/hanging; exec sleep 600; }")
    project.script("t", "test -e $S/hanging" + (" || printf one > untracked.txt" if touched else " || true"))
    project.stage("CPU-X", "./t", "./hang")
    project.commit()
    project.write("untracked.txt", "one")
    process = project.start("run", "-j", 1)
    project.await_note("hanging")
    process.kill()
    process.wait()
    assert project.run("--reuse-test").outcomes["./t"] == ("passed" if touched else "reused")


def test_nothing_is_reused_outside_git(project):
    project.stage("CPU-X", "true")
    project.run()
    result = project.run("--reuse-test")
    assert result.outcomes == {"true": "passed"} and "not in a git checkout" in result.err


def test_a_recent_failure_goes_first(project):
    project.script("t", "echo $1 >> $S/order; test $1 != c")
    project.stage("CPU-X", "./t a", "./t b", "./t c")
    for _ in range(2):
        project.run("-j", 1, code=1)
    assert "".join(project.noted("order")) == "abccab"


def test_runs_show_and_history_report_stored_runs(project):
    project.stage("CPU-X", "true x", "true x_long", "false")
    assert project.proctor("runs", "--json").json["runs"] == []
    assert "no run is stored" in project.proctor("show", "last", code=2).err
    project.run(code=1)
    project.run("--test", "true x")
    runs = project.proctor("runs", "--json").json["runs"]
    assert [(run["run"], run["verdict"], run["full"], run["counts"]) for run in runs] == [
        (2, "passed", False, {"passed": 1}), (1, "failed", True, {"passed": 2, "failed": 1})]
    assert "repeat:" in project.proctor("show", 1).out
    (exact,) = project.proctor("history", "true x", "--json").json["tests"]
    assert [result["run"] for result in exact["results"]] == [2, 1]
    assert len(project.proctor("history", "true*", "--json").json["tests"]) == 2
    assert "did you mean 'false'" in project.proctor("history", "flase", code=2).err


def test_old_runs_and_logs_are_pruned(project):
    project.config(keep={"runs": 3, "logs": 2})
    project.stage("CPU-X", "sh -c 'echo clue; false'")
    logs = [Path(test["attempts"][0]["log"]) for _ in range(4) for test in project.run(code=1).tests.values()]
    assert [log.exists() for log in logs] == [False, False, True, True]
    assert [run["run"] for run in project.proctor("runs", "--json").json["runs"]] == [4, 3, 2]
    assert "| clue" in project.proctor("show", 2).out
    assert project.proctor("prune", "--keep", 1).out.startswith("Deleted 2 runs")
    assert project.run(code=1).json["run"] == 5


def test_proctor_state_sets_the_folder_of_the_store(project):
    project.stage("CPU-X", "true")
    project.run(PROCTOR_STATE=str(project.scratch / "state"))
    assert (project.scratch / "state/store.db").exists() and not (project.root / ".proctor").exists()


def test_a_newer_or_damaged_store_is_refused_untouched(project):
    project.stage("CPU-X", "sh -c 'echo >> $S/ran'")
    project.run()
    store = project.root / ".proctor/store.db"
    database = sqlite3.connect(store)
    database.execute("PRAGMA user_version = 99")
    database.close()
    for content, message in [(store.read_bytes(), "from a newer Proctor"), (b"junk" * 999, "not a database")]:
        store.write_bytes(content)
        assert message in project.run(code=3).err
        assert store.read_bytes() == content
    assert len(project.noted("ran")) == 1
