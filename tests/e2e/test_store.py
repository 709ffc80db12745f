"""Stores from other versions, damaged stores, and disks that fill up."""

import json
import re
import resource
import signal
import sqlite3
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from contextlib import closing

import pytest

from harness import PROCTOR, ROOT, wait_until
from store_files import unpack_events

SAMPLES = sorted((ROOT / "tests/e2e/samples").glob("store_v*.sql"))
READERS = [["runs"], ["show", "1"], ["history", "true"]]
PAGE_BYTES = 4096


def store_of(project):
    return project.root / ".proctor/store.db"


def sql(project, script):
    store_of(project).parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(store_of(project))) as database:
        database.executescript(script)


def rows(project, query):
    with closing(sqlite3.connect(store_of(project))) as database:
        return database.execute(query).fetchall()


def without_added_keys(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_added_keys(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_added_keys, new, old))
    return new


@pytest.fixture
def used(project):
    project.stage("CPU-X", "true", "echo second")
    project.run()
    return project


def test_the_first_sample_holds_every_kind_of_stored_event():
    stored = set(re.findall(r"""'\{"([\w.]+)":""", SAMPLES[0].read_text()))
    kinds = "run.started attempt.started attempt.finished test.finished stage.finished notice run.finished"
    assert stored == set(kinds.split())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_stored_sample_opens_with_all_its_data_and_accepts_a_new_run(project, sample):
    """The .json file beside a sample holds the output of the Proctor version that wrote the sample."""
    sql(project, sample.read_text())
    answers = json.loads(sample.with_suffix(".json").read_text())
    for command, old in answers.items():
        assert without_added_keys(project.proctor(*command.split(), "--json").json, old) == old, command
        assert project.proctor(*command.split()).out
    project.stage("CPU-Build", run=["true"])
    assert project.run().json["run"] == len(answers["runs"]["runs"]) + 1
    assert len(project.proctor("history", "true", "--json").json["tests"][0]["results"]) == 3
    assert without_added_keys(project.proctor("show", 1, "--json").json, answers["show 1"]) == answers["show 1"]

    def shape():
        columns = "SELECT m.name, c.name, c.type FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
        return rows(project, "PRAGMA user_version"), sorted(rows(project, columns), key=str)

    migrated = shape()
    store_of(project).unlink()
    project.run()
    assert migrated == shape()


@pytest.mark.parametrize("killed", [False, True], ids=["closed", "killed"])
def test_a_newer_store_is_refused_untouched(used, killed):
    newer = rows(used, "PRAGMA user_version")[0][0] + 1
    # A process that is killed leaves its last changes in SQLite's log.
    script = f"""import os, sqlite3
database = sqlite3.connect({str(store_of(used))!r})
database.executescript("PRAGMA user_version = {newer}; UPDATE runs SET verdict = 'running'")
{'os._exit(0)' if killed else 'database.close()'}"""
    subprocess.run([sys.executable, "-c", script], check=True)

    def files():
        paths = [path for path in store_of(used).parent.rglob("*") if path.is_file()]
        return {path.name: path.read_bytes() for path in paths if path.name != "store.db-shm"}  # shared memory

    before = files()
    assert ("store.db-wal" in before) == killed
    for words, code in [(["run"], 3), (["prune"], 3), (["durations", "update"], 2), *[(r, 2) for r in READERS]]:
        assert f"version {newer}, from a newer Proctor" in used.proctor(*words, code=code).err
    used.proctor("plan")
    assert files() == before


def corrupt_page(project, table):
    ((page,),) = rows(project, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    with store_of(project).open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(b"\xa5" * PAGE_BYTES)


DAMAGE = {
    "garbage": lambda content: b"junk" * 999,
    "empty": lambda content: b"",
    "cut in the header": lambda content: content[:50],
    "cut between pages": lambda content: content[: 3 * PAGE_BYTES],
    "cut in the last page": lambda content: content[:-9],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_refused_untouched(used, damage):
    content = DAMAGE[damage](store_of(used).read_bytes())
    store_of(used).write_bytes(content)
    for words, code in [(["run", "--reuse-test"], 3), (["prune"], 3), *[(reader, 2) for reader in READERS]]:
        result = used.proctor(*words, code=code)
        assert result.out == "" and f"{store_of(used)}: it is damaged" in result.err
    assert store_of(used).read_bytes() == content
    assert len(list(used.root.glob(".proctor/runs/1/*.log"))) == 2
    store_of(used).rename(used.scratch / "away.db")
    used.run()


def assert_incomplete(result, receiver):
    """Checks that none of the reports shows a pass."""
    assert (result.code, result.json["verdict"]) == (3, "incomplete"), result
    assert "cannot use the store" in result.err
    assert receiver.requests[-1].body["verdict"] == "incomplete"


@pytest.mark.parametrize("table", ["events", "results", "test_stats"])
def test_a_corrupt_page_lets_no_run_pass(used, receiver, table):
    corrupt_page(used, table)
    result = used.finish(used.start("run", "--json", "--webhook", receiver.url))
    assert "it is damaged" in result.err
    assert_incomplete(result, receiver)


@pytest.mark.parametrize("table, words", [("runs", READERS[0]), ("events", READERS[1]), ("results", READERS[2])])
def test_a_corrupt_page_is_reported_by_the_command_that_reads_it(used, table, words):
    corrupt_page(used, table)
    assert "it is damaged" in used.proctor(*words, code=2).err


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM events",
        "UPDATE events SET body = substr(body, 1, 30)",
        "UPDATE events SET body = CAST(substr(body, 1, length(body) - 4) || 'oops' AS BLOB)",
        """DELETE FROM events WHERE body LIKE '{"run.started%'""",
        """DELETE FROM events WHERE body LIKE '{"attempt.%'""",
        """DELETE FROM events WHERE body LIKE '{"test.finished%'""",
        """DELETE FROM events WHERE body LIKE '{"run.finished%'""",
        """UPDATE events SET body = substr(body, 1, 30) WHERE body LIKE '{"test.finished%'""",
    ],
)
def test_a_run_with_missing_events_is_not_shown(used, receiver, change):
    if "LIKE" in change:
        unpack_events(used)
    sql(used, change)
    result = used.proctor("show", 1, "--json", "--junit", "out.xml", "--webhook", receiver.url, code=2)
    assert "it is damaged (run 1 " in result.err
    assert (result.out, receiver.requests, (used.root / "out.xml").exists()) == ("", [], False)


def start_with_file_limit(project, *words, max_bytes=resource.RLIM_INFINITY):
    """Starts proctor with a limit on file size. This imitates a full disk, which a test cannot mount."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, resource.RLIM_INFINITY))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    project.started.append(
        subprocess.Popen([PROCTOR, *words], cwd=project.root, env=project.env, preexec_fn=limit, **pipes)
    )
    return project.started[-1]


@pytest.fixture
def waiting(project):
    project.script("waits", "echo >$S/started; until [ -e $S/go ]; do sleep 0.01; done")
    project.stage("CPU-X", "./waits")
    return project


def test_a_full_disk_under_the_store_starts_no_test(waiting):
    result = waiting.finish(start_with_file_limit(waiting, "run", max_bytes=1000))
    assert result.code == 3 and "cannot use the store" in result.err, result
    assert not waiting.noted("started")
    (waiting.scratch / "go").touch()
    waiting.run()


def test_a_store_that_fills_during_a_run_makes_it_incomplete(waiting, receiver):
    process = start_with_file_limit(waiting, "run", "--json", "--webhook", receiver.url)
    wait_until(lambda: waiting.noted("started"))
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))
    (waiting.scratch / "go").touch()
    assert_incomplete(waiting.finish(process), receiver)
    assert waiting.proctor("show", "--json").json["verdict"] == "incomplete"
    assert waiting.run().json["verdict"] == "passed"


@pytest.mark.parametrize("kind", ["command", "pytest"])
def test_a_log_that_cannot_be_written_is_not_a_pass(project, kind):
    entry = "echo loud"
    if kind == "pytest":
        entry = "test_a.py"
        project.config(runners=[{"match": entry, "kind": "pytest", "command": [sys.executable, "-m", "pytest", "-s"]}])
        project.write(entry, "def test_loud(): print('loud')\n")
    project.stage("CPU-First", run=["true"])
    project.stage("CPU-X", entry, needs=["CPU-First"])
    stem = project.run().tests[entry]["attempts"][0]["log"].replace("/runs/1/", "/runs/2/").removesuffix(".1.log")
    # Every attempt's log is redirected, because Proctor retries after such a fault.
    project.script("fill", f"for attempt in $(seq 20); do ln -s /dev/full {stem}.$attempt.log; done")
    project.stage("CPU-First", run=["./fill"])
    result = project.run("--junit", "out.xml", code=3)
    assert result.outcomes[entry] == "not_run" and "No space left" in result.tests[entry]["reason"]
    assert ElementTree.parse(project.root / "out.xml").findall(".//error")


def test_a_report_that_cannot_be_written_leaves_the_old_one_intact(used):
    used.stage("CPU-X", *[f"true {n} {'x' * 2000}" for n in range(40)])
    used.run()
    report = used.write("out.xml", "old")
    result = used.finish(start_with_file_limit(used, "show", "--junit", "out.xml", max_bytes=40_000))
    assert result.code == 3 and "out.xml" in result.err and "File too large" in result.err, result
    assert report.read_text() == "old" and list(used.root.glob("*out.xml*")) == [report]


@pytest.mark.parametrize("words", [["run", "--json"], ["run"], ["show"], ["plan", "--format", "github-matrix"]])
def test_standard_output_that_cannot_be_written_is_not_a_pass(used, words):
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROCTOR, *words], cwd=used.root, env=used.env, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 3 and b"No space left" in done.stderr, done
