"""Generates small suites from a seed, and compares each case's outcome and the exit status with pytest's own."""

import json
import os
import random
import subprocess
import sys

import pytest

PYTHON = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)

CONFTEST = """
import json, os, pytest

@pytest.fixture
def bad_setup(): raise OSError("no device")

@pytest.fixture
def bad_teardown():
    yield
    raise OSError("still busy")

@pytest.fixture
def skipping(): pytest.skip("no FP8")

@pytest.fixture(scope="module")
def calls(): return []

def pytest_terminal_summary(terminalreporter):
    if "ORACLE" in os.environ:
        stats = {name: [report.nodeid for report in reports] for name, reports in terminalreporter.stats.items()
                 if name not in ("", "warnings", "deselected")}
        json.dump(stats, open(os.environ["ORACLE"], "w"))
"""

# Each is a decorator, the arguments and the body of a test.
PASSING = [
    ("", "", "pass"),
    ("", "", "pytest.skip('not today')"),
    ("", "skipping", "assert False"),
    ("pytest.mark.skipif(True, reason='old GPU')", "", "assert False"),
    ("pytest.mark.xfail", "", "assert False"),
    ("pytest.mark.xfail", "", "pass"),
    ("pytest.mark.xfail(run=False)", "", "os._exit(1)"),
    ("pytest.mark.parametrize('x', ['a b', 'c::d', '[', 'é', '#1', '-k', ''])", "x", "pass"),
    ("pytest.mark.parametrize('x', [])", "x", "assert False"),
    ("pytest.mark.parametrize('x', {'fp8', 'bf16', 'int4'})", "x", "pass"),
    ("pytest.mark.xdist_group('db')", "", "pass"),
    ("pytest.mark.flaky(reruns=1)", "request", "assert request.node.execution_count == 2"),
    ("", "", "done.append(1)"),
    ("", "", "done or pytest.skip('an earlier test is missing')"),
    ("", "calls", "calls.append(1); len(calls) % 2 or pytest.skip('every second call')"),
    ("", "tmp_path, capsys", "print('x'); assert capsys.readouterr().out == 'x\\n' and not list(tmp_path.iterdir())"),
]
FAILING = [
    ("", "", "assert 1 == 2"),
    ("", "", "sys.exit(0)"),
    ("", "bad_setup", "pass"),
    ("", "bad_teardown", "pass"),
    ("pytest.mark.xfail(strict=True)", "", "pass"),
    ("pytest.mark.xfail(raises=KeyError)", "", "raise ValueError"),
    ("pytest.mark.parametrize('x', [0, 1, 2])", "x", "assert x != 1"),
    ("pytest.mark.flaky(reruns=1)", "", "assert False"),
    ("", "", "assert not done"),
]
GOOD_PREAMBLES = ["", "", "", "", "pytest.importorskip('absent_module')"]
# The reasons of an entry that has no case to report.
EMPTY = ["the arguments after -- deselect it", "all of its cases are in other shards"]


def generate_file(rng, may_fail):
    lines = ["import os, sys, pytest", "done = []", rng.choice(GOOD_PREAMBLES + ["import absent_module"] * may_fail)]
    for number in range(rng.randint(1, 6)):
        decorator, arguments, body = rng.choice(PASSING + FAILING * may_fail)
        indent = "    " * (rng.random() < 0.3)
        lines += [f"class TestIn{number}:"] * bool(indent) + [f"{indent}@{decorator}"] * bool(decorator)
        name = f"test_{rng.choice(['fast', 'slow'])}_{number}"
        lines.append(f"{indent}def {name}({'self, ' * bool(indent)}{arguments}): {body}")
    return "\n".join(lines) + "\n"


def outcomes_under_pytest(project, arguments):
    oracle = project.scratch / "oracle.json"
    done = subprocess.run([PYTHON, "-m", "pytest", "--continue-on-collection-errors", *arguments], cwd=project.root,
                          env={**project.env, "ORACLE": str(oracle), "PYTHONHASHSEED": "0"}, capture_output=True)
    stats = json.loads(oracle.read_text())
    outcomes = {}
    for category in ("passed", "skipped", "xfailed", "xpassed", "rerun", "failed", "error"):
        outcome = {"rerun": "flaky", "error": "failed"}.get(category, category)
        outcomes.update(dict.fromkeys(stats.get(category, []), outcome))
    return done.returncode, outcomes


@pytest.mark.parametrize("seed", range(16))
def test_each_case_and_the_exit_status_are_those_of_pytest(project, seed):
    rng = random.Random(seed)
    project.write("pytest.ini", "[pytest]\naddopts = -p xdist.plugin -p pytest_rerunfailures\n")
    project.write("conftest.py", CONFTEST)
    project.write("test_always.py", "def test_fast(): pass\n")
    files = [f"{rng.choice(['', 'unit/', 'unit/deep/'])}test_{number}.py" for number in range(rng.randint(2, 5))]
    for name in files:
        project.write(name, generate_file(rng, may_fail=seed % 2))
    entries = rng.choice([["*"], ["*"], ["."], ["test_always.py", *files]])
    arguments = rng.choice([[], [], ["-k", "fast"]])
    runner = {"match": "*", "kind": "pytest", "command": [PYTHON, "-m", "pytest"]}
    project.config(runners=[{**runner, "split": rng.choice(["none", "file", "file"])}])
    project.stage("CPU-A", *entries, shards=rng.randint(1, 2))

    code, expected = outcomes_under_pytest(project, arguments)
    result = project.run("-j", rng.randint(1, 3), "--disable-fail-fast", "--", *arguments, code=code)
    tests = [test for stage in result.json["stages"] for test in stage["tests"] if test.get("reason") not in EMPTY]
    cases = [case for test in tests for case in test.get("cases", [test])]
    assert sorted((case["id"], case["outcome"]) for case in cases) == sorted(expected.items())
