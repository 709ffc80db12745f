"""What the agent observes of each framework's processes. test_observed_reuse.py covers what follows from it."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from cmake_project import add_test, use_ctest
from harness import BUILD, PROCTOR, Project, Result, is_running, wait_until

OBSERVE = {"observe": True}


def started(project, changed=None):
    """Changes one file, runs with reuse, and returns the names that the tests have noted."""
    if changed:
        with (project.root / changed).open("a") as file:
            file.write("\n")
    project.commit()
    (project.scratch / "ran").unlink(missing_ok=True)
    project.run("--reuse-test")
    return sorted(project.noted("ran"))


def python_test(name, first_lines=""):
    return f"import os\n{first_lines}\ndef test_it():\n    print('{name}', file=open(os.environ['S'] + '/ran', 'a'))\n"


def test_a_pytest_entry_is_observed_alone_from_its_imports_to_its_exit(project):
    project.use_pytest(inputs=OBSERVE)
    project.write("tests/helper.py", "")
    project.write("tests/last.txt", "")
    project.write("tests/test_a.py", python_test("a", "import helper"))
    project.write("tests/test_b.py", python_test("b", "import atexit; atexit.register(open, 'last.txt')"))
    project.stage("CPU-X", "test_a.py::test_it", "test_b.py::test_it")
    assert started(project) == ["a", "b"]
    assert started(project, "tests/helper.py") == ["a"]
    assert started(project, "tests/last.txt") == ["b"]
    assert started(project, "tests/test_a.py") == ["a"]


@pytest.mark.parametrize("split", ["file", "case"])
def test_each_file_of_a_split_entry_has_a_process_that_imports_no_other(project, split):
    runner = {"match": "*", "kind": "pytest", "command": [sys.executable, "-m", "pytest"], "split": split}
    project.config(runners=[runner], inputs=OBSERVE)
    for name in "ab":
        project.write(f"tests/test_{name}.py", """
            import os, sys, pytest
            @pytest.mark.parametrize("n", [1, 2])
            def test_it(n):
                loaded = [name for name in sys.modules if name.startswith("test_")]
                print(*loaded, os.getpid(), file=open(os.environ["S"] + "/ran", "a"))
            """)
    project.stage("CPU-X", "tests")
    project.commit()
    project.run("-j1")
    ran = [line.split() for line in sorted(project.noted("ran"))]
    assert [line[:-1] for line in ran] == [["test_a"], ["test_a"], ["test_b"], ["test_b"]]
    assert len({line[-1] for line in ran}) == 2


@pytest.mark.parametrize("kind, names", [("gtest", ["Plain.Passes", "Chosen.Records"]), ("catch2", ["passes", "a*b"])])
def test_the_listing_of_a_test_binary_is_observed_for_each_entry(project, kind, names):
    sample = BUILD / f"tests/{kind}_sample"
    project.config(runners=[{"match": "*", "kind": kind}], inputs=OBSERVE)
    project.write("listing.txt", "")
    project.write("unused.txt", "")
    project.script("binary", f"""
        case "$*" in *list?test*) cat listing.txt >/dev/null ;; *) echo run >> $S/ran ;; esac
        exec {sample} "$@"
        """)
    project.stage("CPU-X", *(f"binary::{name}" for name in names), parallel=False)
    assert started(project) == ["run", "run"]
    assert started(project, "unused.txt") == []
    assert started(project, "listing.txt") == ["run", "run"]


def test_a_ctest_test_depends_on_its_own_program_and_on_what_the_agent_checks_for_it(project):
    project.write(".gitignore", "/build\n")
    project.write("required.txt", "")
    for name in "ab":
        project.script(name, f"echo {name} >> $S/ran")
    use_ctest(project, *(f"add_test(NAME {name} COMMAND ${{CMAKE_SOURCE_DIR}}/{name})\n" for name in "ab"),
              "set_tests_properties(b PROPERTIES REQUIRED_FILES ../required.txt)\n", inputs=OBSERVE)
    project.stage("CPU-X", "a", "b")
    assert started(project) == ["a", "b"]
    assert started(project, "a") == ["a"]
    (project.root / "required.txt").unlink()
    assert project.run("--reuse-test", code=1).outcomes == {"a": "reused", "b": "failed"}


def test_a_server_that_a_ctest_fixture_keeps_can_still_open_files(project):
    project.write(".gitignore", "/build\n")
    project.write("served.txt", "")
    serve = "(until test -e $S/asked; do sleep 0.02; done; cp ../served.txt $S/answer) >/dev/null 2>&1 &"
    ask = "touch $S/asked; until test -e $S/answer; do sleep 0.02; done; rm $S/asked $S/answer; echo ask >>$S/ran"
    use_ctest(project, add_test("serve", serve, FIXTURES_SETUP="server"),
              add_test("ask", ask, FIXTURES_REQUIRED="server", TIMEOUT="20"), inputs=OBSERVE)
    project.stage("CPU-X", "ask")
    assert started(project) == ["ask"]
    assert started(project, "served.txt") == ["ask"]


def test_a_test_whose_agent_is_killed_neither_hangs_nor_is_proven(project):
    project.config(inputs=OBSERVE)
    project.script("t", "echo $$ $PPID >> $S/ran; while test -e $S/hold; do :; done; test -e t")
    project.stage("CPU-X", "./t")
    project.commit()
    (project.scratch / "hold").touch()
    process = project.start("run")
    test, agent = map(int, project.await_note("ran").split())
    process.send_signal(signal.SIGSTOP)
    os.kill(agent, signal.SIGKILL)
    wait_until(lambda: not is_running(test))
    process.kill()
    project.finish(process)
    (project.scratch / "hold").unlink()
    assert project.run("--reuse-test").outcomes == {"./t": "passed"}


@pytest.mark.parametrize("namespace, path, doubt", [
    ('unshare --mount sh -c \'mount --bind data $S/mounted && exec "$@"\' sh', "$S/mounted/a.txt",
     "'data' is also mounted at"),
    ("unshare --pid --fork", "data/a.txt", "/proc does not show the processes of Proctor's own namespace"),
])
def test_a_machine_on_which_a_read_could_be_missed_is_a_doubt(project, namespace, path, doubt):
    def run(*words):
        done = subprocess.run(["sh", "-c", namespace + ' "$@"', "sh", *words], cwd=project.root, env=project.env,
                              capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    project.config(inputs=OBSERVE)
    project.write("data/a.txt", "good")
    (project.scratch / "mounted").mkdir()
    project.script("t", f"grep good {path}")
    project.stage("CPU-X", "./t")
    project.commit()
    if run("true").code != 0:
        pytest.skip("this user cannot make a namespace")
    assert doubt in run(PROCTOR, "run", "--json").log("./t")
    project.write("data/a.txt", "bad")
    assert run(PROCTOR, "run", "--json", "--reuse-test").outcomes == {"./t": "failed"}


def test_a_hang_diagnostic_is_not_observed_so_that_it_keeps_its_privileges(project):
    diagnostic = ["grep", "^Seccomp_filters", "/proc/self/status", "/proc/{pid}/status"]
    project.config(inputs=OBSERVE, hang={"silence_s": 0.2, "diagnostic": diagnostic})
    project.stage("CPU-X", "sleep 60")
    project.commit()
    log = project.run(code=1).log("sleep 60")
    own, of_test = (int(line.split()[-1]) for line in log.splitlines() if line.startswith("/proc/"))
    assert of_test == own + 1


def test_a_test_in_the_servers_sandbox_is_observed(project, bot):
    wrapper = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --die-with-parent".split()
    if not shutil.which("bwrap") or subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("this machine cannot start a container")
    bot.server.config["tests"]["wrapper"] = [*wrapper, "--bind", "{workspace}", "{workspace}"]
    project.config(inputs=OBSERVE)
    project.write("a.txt", "")
    project.write("b.txt", "")
    project.stage("CPU-One", "cat a.txt", "cat b.txt")
    pull = bot.open()
    assert "2 passed" in pull.say("/bot run")
    project.write("a.txt", "changed")
    pull.push()
    reply = pull.say("/bot run")
    assert "1 passed" in reply and "1 reused" in reply


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a setuid program and run Proctor as another user")
def test_a_user_without_root_is_observed_and_keeps_the_use_of_setuid_programs():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        for program in ("proctor", "proctor-agent"):
            shutil.copy(BUILD / program, project.scratch / "bin")
        project.config(inputs=OBSERVE)
        project.write("unused.txt", "")
        project.script("as-root", 'test "$($S/id -u)" = 0')
        (project.scratch / "ssh").symlink_to("/bin/true")  # an earlier doubt must not hide the setuid program
        project.script("if-root", '$S/ssh; test "$($S/id -u)" != 0 || echo checked')
        project.stage("CPU-X", "./as-root", "./if-root", "cat as-root")
        project.commit()
        subprocess.run(["chown", "-hR", "nobody", folder], check=True)
        Path(shutil.copy("/usr/bin/id", project.scratch)).chmod(0o4755)

        def as_nobody(*words):
            return subprocess.run(words, cwd=project.root, env={**project.env, "HOME": folder}, user="nobody",
                                  capture_output=True, text=True)

        if as_nobody("./as-root").returncode != 0:
            pytest.skip("setuid programs get no privileges here")
        for expected in ("passed", "reused"):
            done = as_nobody(project.scratch / "bin/proctor", "run", "--json", "--reuse-test")
            result = Result(done.returncode, done.stdout, done.stderr)
            assert result.outcomes == {"./as-root": "passed", "./if-root": "passed", "cat as-root": expected}
            assert "checked" in result.log("./if-root")
            project.write("unused.txt", "changed")
