"""Over random sequences of edits, commits, runs and kills, --reuse-test is never green where a fresh run is red.

PROCTOR_TEST_SEEDS=200 tries that many sequences, and PROCTOR_TEST_SEEDS=17:18 only the one with that seed.
"""

import os
import random
import signal
import sys

import pytest

from harness import wait_until

STEPS = 14
SEEDS = range(*map(int, os.environ.get("PROCTOR_TEST_SEEDS", "3").split(":")))
GOOD_OR_BAD = ["good 1", "good 1", "good 2", "bad"]

CHECK = """
    test "$1" = "$(cat $S/hold 2>/dev/null)" && { echo > $S/holding; while test -e $S/hold; do sleep 0.01; done; }
    case $1 in
      source) grep -q good src/source ;;
      absent) ! test -e src/extra ;;
      mode) test -x src/tool ;;
      variable) test "$MODE$INHERITED" = "" ;;
      built) grep -q good out/copy ;;
      waived) false ;;
      outside) ! test -e $S/broken ;;
    esac"""
PYTEST_FILE = """
    import os, time, pytest
    @pytest.fixture(scope="session")
    def engine():
        yield
        assert "good" in open("engine").read()
    def test_uses_engine(engine): assert "POISON" not in os.environ
    def test_last():
        hold = os.environ["S"] + "/hold"
        while os.path.exists(hold) and open(hold).read() == "pytest":
            open(os.environ["S"] + "/holding", "w").write("yes")
            time.sleep(0.01)"""


class World:
    """A project whose tests each fail for one cause. Every cause but `outside` is an input."""

    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.log = []
        self.mode, self.shards, self.neighbours = "", None, []
        self.branches = ["main"]
        python = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)
        pytest_command = [python, "-m", "pytest", "-p", "no:cacheprovider"]
        project.config(runners=[{"match": "*.py*", "kind": "pytest", "dir": "tests", "command": pytest_command}],
                       inputs={"ignore": ["docs/*"], "env": ["INHERITED"]})
        project.write(".gitignore", "out/\nbin/\n__pycache__/\n")
        project.script("check", CHECK)
        project.script("src/tool", "")
        project.script("bin/ignored", "true")
        for name in ("src/source", "lib/code", "tests/engine"):
            project.write(name, "good 1")
        project.write("tests/t.py", PYTEST_FILE)
        project.write("tests/poison.py", "import os\nos.environ['POISON'] = '1'\ndef test_it(): pass")
        project.write("waives/waives.txt", "./check waived SKIP (bug 1)\n")
        self.write_stages()
        project.commit()
        self.undo = []

    def write_stages(self):
        project = self.project
        project.stage("CPU-Build", run=["sh", "-c", "mkdir -p out; cp lib/code out/copy"], outputs=["out"],
                      inputs={"only": ["lib/*"]})
        project.stage("CPU-Built", "./check built", needs=["CPU-Build"], inputs={"only": ["check"]})
        causes = [f"./check {cause}" for cause in ("source", "absent", "mode", "variable", "waived", "outside")]
        project.stage("CPU-X", *causes, "env bin/ignored", env={"MODE": self.mode}, inputs={"only": ["check", "src/*"]},
                      **({"shards": self.shards} if self.shards else {}))
        project.stage("CPU-Py", "t.py::test_uses_engine", "t.py::test_last", *self.neighbours,
                      inputs={"only": ["tests/*"]})

    def set_file(self, name, text):
        """Returns what undoes it. A text of None deletes the file."""
        path = self.project.root / name
        old = path.read_text() if path.exists() else None
        if text is None:
            path.unlink(missing_ok=True)
        else:
            self.project.write(name, text)
        return lambda: self.set_file(name, old)

    def set_stages(self, **values):
        old = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        self.write_stages()
        return lambda: self.set_stages(**old)

    def set_mode(self, mode):
        (self.project.root / "src/tool").chmod(mode)
        return lambda: self.set_mode(0o755)

    def set_inherited(self, value):
        self.project.env["INHERITED"] = value
        return lambda: self.set_inherited("")

    def edit(self):
        text = self.random.choice(GOOD_OR_BAD)
        name, change = self.random.choice([
            (f"source is {text}", lambda: self.set_file("src/source", text)),
            (f"code is {text}", lambda: self.set_file("lib/code", text)),
            (f"engine is {text}", lambda: self.set_file("tests/engine", text)),
            ("extra file", lambda: self.set_file("src/extra", "")),
            ("doc", lambda: self.set_file("docs/page", text)),
            ("ignored program", lambda: self.set_file("bin/ignored", "#!/bin/sh\nfalse\n")),
            ("unwaive", lambda: self.set_file("waives/waives.txt", "")),
            ("mode", lambda: self.set_mode(0o644)),
            ("inherited variable", lambda: self.set_inherited("1")),
            ("stage's variable", lambda: self.set_stages(mode="fast")),
            ("shards", lambda: self.set_stages(shards=self.random.randint(2, 3))),
            ("neighbour", lambda: self.set_stages(neighbours=["poison.py"])),
        ])
        self.log.append(name)
        self.undo.append(change())

    def revert(self):
        while self.undo:
            self.undo.pop()()

    def commit(self):
        self.project.commit()
        self.project.git("commit", "--amend", "--allow-empty", "-m", f"step {len(self.log)}")

    def hide_source_from_git(self):
        self.project.git("update-index", "--assume-unchanged", "src/source")

    def spoil_outputs(self):
        self.set_file("out/copy", self.random.choice(["good 1", "bad", None]))

    def prune(self):
        self.project.proctor("prune", "--keep", 2)

    def start(self, *words):
        return self.project.start("run", "-j", 1, "--disable-fail-fast", *words)

    def run(self):
        words = self.random.choice([[], ["--reuse-test"], ["--rerun-failed"], ["--test", "t.py::test_uses_engine"],
                                    ["--stage-list", "CPU-X*"], ["--reuse-test", "--exclude-stage", "CPU-Py"]])
        self.log.append(" ".join(words))
        assert self.project.finish(self.start(*words)).code in (0, 1, 2, 4)

    def hold_a_run(self, test):
        scratch = self.project.scratch
        (scratch / "holding").unlink(missing_ok=True)
        (scratch / "hold").write_text(test)
        process = self.start("--stage-list", "CPU-Py" if test == "pytest" else "CPU-X*")
        wait_until(lambda: (scratch / "holding").exists() or process.poll() is not None)
        return process

    def let_go(self, process):
        (self.project.scratch / "hold").unlink()
        self.project.finish(process)

    def kill_a_run(self):
        process = self.hold_a_run(self.random.choice(["pytest", "mode"]))
        process.send_signal(self.random.choice([signal.SIGKILL, signal.SIGTERM]))
        process.wait()
        self.let_go(process)

    def fix_only_during_a_run(self):
        self.undo.append(self.set_file("src/source", "bad"))
        process = self.hold_a_run("source")
        put_back = self.set_file("src/source", "good 1")
        self.let_go(process)
        put_back()

    def fail_for_a_cause_outside(self):
        """Reuse can know of such a cause only through the failure, so a run always sees it."""
        (self.project.scratch / "broken").touch()
        self.project.finish(self.start("--test", "./check outside"))
        self.check()
        (self.project.scratch / "broken").unlink()

    def check(self):
        """The fresh run has a store of its own, so that it teaches the other nothing."""
        reused = self.project.finish(self.start("--json", "--reuse-test"))
        fresh = self.project.finish(self.project.start(
            "run", "-j", 1, "--json", "--disable-fail-fast", PROCTOR_STATE=str(self.project.scratch / "fresh")))
        assert reused.code == fresh.code, (self.log, reused.outcomes, fresh.outcomes)
        return reused


@pytest.mark.parametrize("seed", SEEDS)
def test_reuse_is_never_green_where_a_fresh_run_is_red(project, seed):
    world = World(project, seed)
    project.run()
    actions = [world.edit] * 5 + [world.revert] * 2 + [world.run] * 2 + [world.check] * 2 + [
        world.commit, world.hide_source_from_git, world.spoil_outputs, world.prune, world.kill_a_run,
        world.fix_only_during_a_run, world.fail_for_a_cause_outside]
    for _ in range(STEPS):
        action = world.random.choice(actions)
        world.log.append(action.__name__)
        action()
    world.check()
    # Never reusing anything would be sound too.
    world.revert()
    project.run("--reuse-test")
    assert set(project.run("--reuse-test").outcomes.values()) == {"reused", "waived"}
