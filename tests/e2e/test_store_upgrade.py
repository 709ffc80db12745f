"""Upgrading a store, planning without writing to it, runs from a newer Proctor, and a git that fails."""

import fcntl
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import H100, ROOT
from store_files import return_to_version_3
from test_released_samples import Sample

RUN_PLACES = 2**32
NEWER_EVENT = """'{"host.found":{"name":"n1"}}'"""


def sql(project, *statements):
    """Returns the rows of the last statement."""
    (project.root / ".proctor").mkdir(exist_ok=True)
    with closing(sqlite3.connect(project.root / ".proctor/store.db", isolation_level=None)) as database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def store_files(project):
    paths = [project.root / ".proctor", *(project.root / ".proctor").rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def estimates(project):
    stages = project.proctor("plan", "--json").json["stages"]
    return {(stage["name"], test["id"]): test["estimate_s"] for stage in stages for test in stage["tests"]}


def make_version_1(project):
    (project.root / ".proctor").mkdir()
    with closing(sqlite3.connect(project.root / ".proctor/store.db")) as database:
        database.executescript((ROOT / "tests/e2e/samples/store_v1.sql").read_text())
    project.stage("CPU-Build", run=["true"])
    project.stage("H100-Tests", "./flaky", "./speed")


def make_version_2(project):
    """The sample's last run was killed, and has not been closed."""
    project.gpus(H100, H100)
    Sample("store", project).store(project.root / ".proctor")


def make_current_version(project):
    project.stage("CPU-X", "true")
    project.run()


def make_version_3(project):
    make_current_version(project)
    return_to_version_3(project)


@pytest.mark.parametrize("make", [make_version_1, make_version_2, make_version_3, make_current_version])
def test_plan_writes_nothing_and_shows_the_estimates_that_an_upgrade_keeps(project, make):
    make(project)
    sql(project, "PRAGMA journal_mode = WAL")
    before = store_files(project)
    planned = estimates(project)
    assert any(planned.values()) and store_files(project) == before
    project.proctor("runs")
    assert sql(project, "PRAGMA user_version") == [(6,)]
    assert estimates(project) == planned


def test_an_upgrade_gives_the_cases_of_stored_runs_their_history(project):
    project.use_pytest()
    project.write("tests/test_a.py", "def test_good(): pass\ndef test_bad(): assert 1 == 2")
    project.stage("CPU-X", "*")
    project.run(code=1)
    before = project.proctor("history", "test_a.py", "--json").json
    assert [test["results"][0]["outcome"] for test in before["tests"]] == ["failed", "passed"]
    return_to_version_3(project)
    assert project.proctor("history", "test_a.py", "--json").json == before


def test_an_upgraded_store_of_version_4_gives_the_answers_that_it_gave_before(project):
    samples = ROOT / "tests/e2e/samples"
    (project.root / ".proctor").mkdir()
    with closing(sqlite3.connect(project.root / ".proctor/store.db")) as database:
        database.executescript((samples / "store_v4.sql").read_text())
    project.stage("CPU-X", "true")
    for command, before in json.loads((samples / "store_v4.json").read_text()).items():
        after = project.proctor(*command.split(), "--json").json
        for test in after["tests"] if command == "flaky" else []:
            del test["note"], test["waive_commands"]  # these come from the project's lists
        if command.startswith("show"):
            assert after.pop("reuse_missed") == 0  # version 4 had no such key
        assert after == before


def test_plan_creates_no_store(project):
    project.stage("CPU-X", "true")
    project.proctor("plan")
    assert not (project.root / ".proctor").exists()


def test_plan_reads_a_read_only_store(project):
    make_version_3(project)
    folder = project.root / ".proctor"
    (folder / "store.db").chmod(0o444)
    folder.chmod(0o555)
    try:
        before = store_files(project)
        assert all(estimates(project).values()) and store_files(project) == before
    finally:
        folder.chmod(0o755)


def start_long_run(project):
    """Returns the process of a run whose first stage has ended."""
    project.script("waits", "echo >$S/started; until [ -e $S/go ]; do sleep 0.01; done")
    project.stage("CPU-First", "true")
    project.stage("CPU-X", "./waits", needs=["CPU-First"])
    process = project.start("run")
    project.await_note("started")
    return process


def kill(project, process):
    process.kill()
    process.wait()
    (project.scratch / "go").touch()


@pytest.mark.parametrize("keeps_index", [True, False])
def test_plan_reads_what_a_killed_run_left_without_closing_the_run(project, keeps_index):
    process = start_long_run(project)
    live = estimates(project)
    assert live["CPU-First", "true"]
    kill(project, process)
    if not keeps_index:
        (project.root / ".proctor/store.db-shm").unlink()

    def database_files():
        return {path.name: path.read_bytes() for path in project.root.glob(".proctor/store.db*")}

    before = database_files()
    assert estimates(project) == live and database_files() == before
    assert sql(project, "SELECT verdict FROM runs") == [("running",)]


def test_an_upgrade_keeps_the_estimates_of_pruned_runs(project):
    make_version_1(project)
    sql(project, "INSERT INTO habits VALUES ('CPU-Old', 'true', 42, 0)")
    project.stage("CPU-Old", "true")
    project.proctor("prune", "--keep", 1)
    assert estimates(project)["CPU-Old", "true"] == 42
    tables = sql(project, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    assert not {("habits",), ("tallies",), ("observations",), ("attempts",)} & set(tables)


def test_an_upgrade_is_undone_while_an_older_proctor_has_a_run(project):
    make_version_2(project)

    def content():
        with closing(sqlite3.connect(project.root / ".proctor/store.db")) as database:
            return list(database.iterdump()), database.execute("PRAGMA user_version").fetchall()

    before = content()
    with project.write(".proctor/runs/8/.alive", "").open() as alive:
        fcntl.flock(alive, fcntl.LOCK_EX)
        assert "an older Proctor is still working on run 8" in project.proctor("runs", code=2).err
    assert content() == before
    assert len(project.proctor("runs", "--json").json["runs"]) == 8


def test_an_upgrade_gets_past_a_damaged_run_but_reuses_no_pass_from_before_it(project):
    make_version_2(project)
    sql(project, f"DELETE FROM events WHERE place = {7 * RUN_PLACES + 2}")
    assert "it is damaged (run 7 " in project.proctor("show", 7, code=2).err
    assert project.proctor("history", "./copy", "--json").json["tests"][0]["results"]
    assert sql(project, "SELECT count(*) FROM evidence") == [(0,)]


@pytest.mark.parametrize("ended", [True, False], ids=["ended", "abandoned"])
def test_a_run_from_a_newer_proctor_is_neither_shown_nor_closed_nor_pruned(project, ended):
    if ended:
        make_version_3(project)
    else:
        kill(project, start_long_run(project))
    sql(project, f"UPDATE events SET body = {NEWER_EVENT} WHERE place = {RUN_PLACES + 2}")

    def stored():
        events = sql(project, f"SELECT * FROM events WHERE place < {2 * RUN_PLACES}")
        return events, sql(project, "SELECT * FROM runs WHERE id = 1")[0][:15]  # the columns of version 3

    before = stored()
    refusal = project.proctor("show", 1, code=2).err
    assert "run 1 was written by a newer Proctor; upgrade Proctor to read it" in refusal and "damaged" not in refusal
    assert project.run().json["run"] == 2
    project.proctor("prune", "--keep", 1)
    assert stored() == before and list(project.root.glob(".proctor/runs/1/*.log"))


@pytest.fixture
def checkout(project):
    project.stage("CPU-X", "true")
    project.commit()
    return project


def assert_git_failure_is_reported(project, words):
    for _ in range(2):
        result = project.run("--reuse-test")
        assert any(words in notice for notice in result.json["notices"]), result
        assert result.json["commit"] == "" and result.outcomes == {"true": "passed"}


def break_git(project, command, where="*"):
    """Puts a git first on PATH that fails for one command, in the folders that match `where`."""
    project.script(project.scratch / "bin/git", f"""
        case "$PWD" in {where}) case " $* " in *" {command} "*) echo "fatal: broken" >&2; exit 128 ;; esac ;; esac
        exec {shutil.which("git")} "$@"
    """)


@pytest.mark.parametrize("command", ["rev-parse", "status", "ls-files"])
def test_a_failing_git_command_is_reported_and_nothing_is_reused(checkout, command):
    checkout.run()
    break_git(checkout, command)
    assert_git_failure_is_reported(checkout, f"git {command} failed: fatal: broken")


def test_a_checkout_that_git_refuses_is_reported(checkout):
    checkout.git("config", "core.repositoryformatversion", "99")
    assert_git_failure_is_reported(checkout, "git rev-parse failed: ")


def test_a_failure_inside_a_nested_checkout_is_reported(checkout):
    subprocess.run(["git", "clone", "--quiet", ".", "inner"], cwd=checkout.root, env=checkout.env, check=True)
    break_git(checkout, "status", where="*/inner")
    assert_git_failure_is_reported(checkout, f"git status failed: fatal: broken (in {checkout.root}/inner")


@pytest.mark.parametrize("state", ["no checkout", "no commit", "checkout above a ceiling"])
def test_a_project_without_a_commit_is_no_failure_of_git(project, state):
    project.stage("CPU-X", "true")
    if state == "no commit":
        project.git("init")
    elif state == "checkout above a ceiling":
        project.git("init", os.pardir)
        project.env["GIT_CEILING_DIRECTORIES"] = str(project.root.parent)
    assert not project.run().json.get("notices")
