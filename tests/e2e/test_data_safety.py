"""Proctor deletes and overwrites only what it has made, and leaves no old pass in place of a missing result."""

import os
import pty
import resource
import sqlite3
import stat
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from contextlib import closing

import pytest

from harness import PATIENCE_S, PROCTOR

WAIVES = "waives/waives.txt"
LINE = "true SKIP (bug 1)\n"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def launch(project, *words, **keys):
    return subprocess.run([PROCTOR, *words], cwd=project.root, env={**project.env, "SHELL": "/bin/sh"},
                          capture_output=True, text=True, timeout=PATIENCE_S, **keys)


def test_a_run_passes_over_folders_that_are_not_its_own_and_pruning_spares_foreign_files(project):
    state = project.scratch / "state"
    foreign = [project.write(state / name, "mine") for name in ["runs/1/train.log", "runs/2", ".gitignore"]]
    (state / "runs/3").symlink_to(state / "runs/1")
    project.env["PROCTOR_STATE"] = str(state)
    project.stage("CPU-X", "true")
    assert [project.run().json["run"] for _ in range(3)] == [4, 5, 6]
    foreign.append(project.write(state / "runs/4/notes.log", "mine"))
    project.proctor("prune", "--keep", "1")
    assert names_in(state / "runs") == ["1", "2", "3", "4", "6"] and names_in(state / "runs/4") == ["notes.log"]
    assert [path.read_text() for path in foreign] == ["mine"] * 4


@pytest.mark.parametrize("version", [0, 1, 3])
def test_another_programs_database_is_refused_untouched(project, version):
    path = project.write(".proctor/store.db", "")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"CREATE TABLE results (loss); PRAGMA user_version = {version}")
    before = path.read_bytes()
    project.stage("CPU-X", "true")
    assert "another program's database" in project.run(code=3).err
    assert path.read_bytes() == before


@pytest.mark.parametrize("folder_exists", [False, True])
def test_a_new_store_is_private(project, folder_exists):
    if folder_exists:
        (project.root / ".proctor").mkdir()
    project.script("look", "stat -c '%a %n' .proctor/store.db* .proctor/runs/1 .proctor/runs/1/*.log > $S/modes")
    project.stage("CPU-X", "./look")
    assert launch(project, "run", umask=0o022).returncode == 0
    modes = (project.scratch / "modes").read_text().splitlines()
    assert [line[:3] for line in modes] == ["600", "600", "600", "700", "600"], modes
    assert folder_exists or stat.S_IMODE((project.root / ".proctor").stat().st_mode) == 0o700


def test_a_store_that_was_opened_to_a_group_stays_open(project):
    project.stage("CPU-X", "true")
    project.run()
    (project.root / ".proctor/store.db").chmod(0o640)
    assert launch(project, "run", umask=0o022).returncode == 0
    (log,) = project.root.glob(".proctor/runs/2/*.log")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (log.parent, log)] == [0o750, 0o640]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_edit_keeps_the_owner_the_mode_and_links(project, link):
    project.stage("CPU-X", "true")
    real = project.write("waives/real.txt" if link else WAIVES, "# comment\n")
    if link:
        link(real, project.root / WAIVES)
    owner = (65534, 65533) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)
    real.chmod(0o640)
    for words, text in [(["add", "true", "--reason", "bug 1"], LINE), (["remove", "true"], "")]:
        project.proctor("waive", *words)
        assert real.read_text() == "# comment\n" + text and real.samefile(project.root / WAIVES)
        assert (real.stat().st_uid, real.stat().st_gid, stat.S_IMODE(real.stat().st_mode)) == (*owner, 0o640)
    assert len(names_in(real.parent)) == (2 if link else 1)


def test_an_edit_is_refused_while_another_program_writes_the_file(project):
    project.stage("CPU-X", "true", "false")
    path = project.write(WAIVES, "")
    with path.open("a") as editor:
        added = project.finish(project.start("waive", "add", "true", "--reason", "bug 1"))
        editor.write("false SKIP (bug 2)\n")
    assert added.code == 2 and "run the command again" in added.err
    assert path.read_text() == "false SKIP (bug 2)\n" and names_in(path.parent) == ["waives.txt"]


@pytest.mark.parametrize("hard_link", [False, True])
def test_an_edit_that_finds_no_room_leaves_the_file_and_nothing_else(project, hard_link):
    project.stage("CPU-X", "true")
    path = project.write(WAIVES, "# comment\n")
    if hard_link:
        os.link(path, project.scratch / "link")
    result = launch(project, "waive", "add", "true", "--reason", "bug 1",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (15, 15)))
    assert result.returncode != 0
    assert path.read_text() == "# comment\n" and names_in(path.parent) == ["waives.txt"]


POLLUTED = "pool = []\ndef test_a(): pool.append(1)\ndef test_b(): assert not pool\n"
POLLUTING = "pool = []\ndef test_b(): pool.append(1)\ndef test_c(): assert not pool\n"


@pytest.mark.parametrize("source, entries, code", [
    (POLLUTED, ["t.py"], 1),
    (POLLUTING, ["t.py"], 3),
    (POLLUTED, ["t.py::test_a", "t.py::test_b"], 1),
    ("def test_b(): pass\ndef test_c(): assert False\n", ["t.py::test_b", "t.py::test_c"], 3),
], ids=["after a case", "before a case", "after an entry", "beside a failing entry"])
def test_verify_keeps_a_waiver_whose_test_does_not_pass_with_its_neighbours(project, source, entries, code):
    project.use_pytest()
    project.write("tests/t.py", source)
    project.stage("CPU-X", *entries)
    path = project.write(WAIVES, "t.py::test_b SKIP (bug 1)\n")
    project.proctor("waive", "verify", "--repeat", "1", "--remove", code=code)
    assert path.read_text() == "t.py::test_b SKIP (bug 1)\n"


@pytest.mark.parametrize("waived", ["*", "test_b.py", "test_b.py::test_b"])
@pytest.mark.parametrize("neighbour, code", [("os.environ['DIRTY'] = '1'", 1), ("pass", 0)])
def test_verify_runs_the_parts_of_a_split_entry_in_one_process(project, waived, neighbour, code):
    runner = {"match": "*", "kind": "pytest", "split": "file", "command": [sys.executable, "-m", "pytest"]}
    project.config(runners=[runner])
    project.write("test_a.py", f"import os\ndef test_a(): {neighbour}\n")
    project.write("test_b.py", "import os\ndef test_b(): assert 'DIRTY' not in os.environ\n")
    project.stage("CPU-X", "*")
    path = project.write(WAIVES, f"{waived} SKIP (bug 1)\n")
    project.proctor("waive", "verify", "--repeat", "1", "-j", "2", "--remove", code=code)
    assert ("SKIP" in path.read_text()) == (code != 0)


def test_verify_applies_the_floor_of_the_entry(project):
    project.use_pytest(floors=[{"test": "t.py", "metric": "copy", "gpu": "*", "min": 100}])
    project.write("tests/t.py", "def test_a(): pass\ndef test_b(): print('\\nproctor-metric: copy 1')\n")
    project.stage("CPU-X", "t.py")
    project.write(WAIVES, "t.py::test_b SKIP (bug 1)\n")
    assert "below the floor" in project.proctor("waive", "verify", "--repeat", "1", "--remove", code=1).out


def test_verify_judges_each_line_under_the_lines_that_stay(project):
    project.use_pytest()
    project.write("tests/t.py", """
        pool = []
        def test_broken(): pool.append(1); assert False
        def test_dependent(): assert pool
        def test_fixed(): pass
    """)
    project.stage("CPU-X", "t.py")
    kept = "t.py::test_broken SKIP (1)\nt.py::test_dependent SKIP (2)\n"
    path = project.write(WAIVES, kept + "t.py::test_fixed SKIP (3)\n")
    project.proctor("waive", "verify", "--repeat", "1", "--remove", code=1)
    assert path.read_text() == kept
    project.run()


@pytest.mark.parametrize("in_git, change, named", [
    (True, "git checkout -q -b other", "the branch"),
    (True, "echo >> source", "source"),
    (True, "touch conftest.py", "neither tracks nor ignores"),
    (False, "echo >> source", "source"),
    (False, f"echo >> {WAIVES}", WAIVES),
])
def test_verify_removes_nothing_if_the_project_changed_meanwhile(project, in_git, change, named):
    project.script("t", change)
    project.stage("CPU-X", "./t")
    project.write("source", "")
    path = project.write(WAIVES, "./t SKIP (bug 1)\n")
    if in_git:
        project.commit()
    result = project.proctor("waive", "verify", "--repeat", "1", "--remove", code=3)
    assert f"{named} changed during" in result.err and "./t SKIP" in path.read_text()


@pytest.mark.parametrize("given", [{"stdin": subprocess.DEVNULL}, {"input": ""}, {"input": "\n"}])
def test_debug_without_a_terminal_or_commands_is_refused(project, given):
    project.stage("CPU-X", "false")
    result = launch(project, "run", "--debug", **given)
    assert result.returncode == 2 and "no terminal" in result.stderr


def test_debug_takes_commands_from_a_terminal_a_pipe_or_a_file(project):
    project.stage("CPU-X", "false")
    commands = "echo $PROCTOR_STAGE; exit\n"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, commands.encode())
    with project.write(project.scratch / "commands", commands).open() as file:
        for given in [{"stdin": terminal}, {"input": commands}, {"stdin": file}]:
            result = launch(project, "run", "--debug", **given)
            assert (result.returncode, result.stdout) == (0, "CPU-X\n")
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("words", [["--debug"], ["--stage-list", "Missing"], ["--resume", "9"]])
def test_a_run_that_is_refused_leaves_no_old_pass(project, words):
    project.stage("CPU-X", "true")
    reports = ["--junit", "out.xml", "--html", "out.html"]
    project.run(*reports)
    project.proctor("run", *words, *reports, code=2)
    assert ElementTree.parse(project.root / "out.xml").findall(".//error")
    assert "no result" in (project.root / "out.html").read_text()


def test_a_run_that_is_killed_leaves_no_old_pass(project):
    project.stage("CPU-X", "true")
    project.run("--junit", "out.xml")
    project.script("wait", "echo $$ > $S/started; exec sleep 600")
    project.stage("CPU-X", "./wait")
    process = project.start("run", "--junit", "out.xml")
    project.await_note("started")
    process.kill()
    assert ElementTree.parse(project.root / "out.xml").findall(".//error")


def test_a_run_that_is_refused_leaves_a_foreign_file_alone(project):
    path = project.write("notes.xml", "<notes/>")
    project.proctor("run", "--stage-list", "Missing", "--junit", path, code=2)
    assert path.read_text() == "<notes/>"
