"""Suites whose tests are found at run time, with plain pytest as the oracle."""

import json
import subprocess
import sys

import pytest

from harness import H100

NOTE = """
import os, pytest
def note(name, text):
    with open(f"{os.environ['S']}/{name}", "a") as file:
        file.write(f"{text}\\n")
"""
TRACING = NOTE + """
def pytest_collection(): note("collections", os.getpid())
def pytest_runtest_call(item): note("ran", item.nodeid)
"""


@pytest.fixture
def suite(project):
    (project.root / "proctor.yml").unlink()
    project.script(project.scratch / "bin/python3", f'exec {sys.executable} "$@"')
    project.write("conftest.py", TRACING)
    return project


def use(suite, entry="*", split="file", **keys):
    suite.config(runners=[{"match": "*", "kind": "pytest", "split": split}])
    suite.stage("CPU-X", entry, **keys)


def under_pytest(suite, *words):
    """Returns pytest's exit status and the tests that it ran."""
    done = subprocess.run([sys.executable, "-m", "pytest", *words], cwd=suite.root, env=suite.env, capture_output=True)
    ran = suite.noted("ran")
    for name in ("ran", "collections"):
        (suite.scratch / name).unlink(missing_ok=True)
    return done.returncode, ran


def write_files(suite, count):
    for number in range(count):
        suite.write(f"tests/test_{number}.py", "def test_z(): pass\ndef test_a(): pass\n")


def test_after_init_tests_see_every_gpu_of_the_machine_that_runs_them(suite):
    suite.write("test_a.py", NOTE + "def test_a(): note('gpus', os.environ.get('CUDA_VISIBLE_DEVICES', 'unset'))")
    suite.proctor("init")
    suite.run()
    suite.gpus(H100, H100)
    suite.run()
    without, with_two = suite.noted("gpus")
    assert without == "unset" and len(set(with_two.split(","))) == 2


def test_after_init_new_tests_run_within_testpaths(suite):
    suite.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    suite.write("other/test_no.py", "def test_no(): assert False")
    write_files(suite, 1)
    suite.proctor("init")
    suite.write("tests/deep/test_new.py", "def test_new(): assert False")
    code, ran = under_pytest(suite)
    suite.run(code=code)
    assert code == 1 and sorted(suite.noted("ran")) == sorted(ran)


def test_a_function_inside_the_suite_can_be_selected_and_is_what_a_failure_offers_to_repeat(suite):
    write_files(suite, 2)
    suite.write("tests/test_bad.py", "def test_good(): pass\ndef test_bad(): assert False\n")
    use(suite, shards=2)
    result = suite.run("--test", "tests/test_0.py::test_a")
    assert not result.json["full"] and suite.noted("ran") == ["tests/test_0.py::test_a"]
    assert "no such test" in suite.proctor("run", "--test", "tests/test_0.py::test_none", code=1).out
    assert "--test tests/test_bad.py::test_bad\n" in suite.proctor("run", code=1).out


def test_one_worker_runs_every_part_in_order(suite):
    write_files(suite, 4)
    use(suite)
    _, ran = under_pytest(suite)
    assert "trying again" not in repr(suite.proctor("run", "-j", 1))
    assert suite.noted("ran") == ran and len(suite.noted("collections")) == 1


def test_an_entry_with_one_part_is_collected_once(suite):
    write_files(suite, 1)
    use(suite)
    suite.run()
    assert len(suite.noted("collections")) == 1


@pytest.mark.parametrize("split", ["file", "case"])
def test_separate_shard_jobs_report_each_case_once(suite, split):
    write_files(suite, 3)
    suite.write("tests/test_broken.py", "import absent_module")
    suite.write("tests/test_skips.py", "import pytest\npytest.skip('no FP8', allow_module_level=True)")
    use(suite, "tests", split, shards=2)
    _, ran = under_pytest(suite, "--continue-on-collection-errors")
    jobs = [suite.finish(suite.start("run", "--json", "-j", 1, "--stage-list", f"CPU-X-{n}")) for n in (1, 2)]
    cases = [case["id"] for job in jobs for case in job.tests["tests"].get("cases", [])]
    assert sorted(cases) == sorted(ran + ["tests/test_broken.py", "tests/test_skips.py"])
    assert sorted(suite.noted("ran")) == sorted(ran) and sorted(job.code for job in jobs) == [0, 1]


def test_a_part_that_passes_does_not_make_a_failing_entry_flaky(suite):
    write_files(suite, 1)
    suite.write("tests/test_bad.py", "def test_bad(): assert False")
    use(suite)
    suite.commit()
    assert "0 of 2 passed" in suite.proctor("run", "--repeat", 2, code=1).out
    assert '"*"' not in json.dumps(suite.proctor("flaky", "--json").json)


RANDOM_IDS = NOTE + """
import uuid
@pytest.mark.parametrize("n", [0, 1, 2], ids=lambda n: uuid.uuid4().hex)
def test_n(n):
    first = not os.path.exists(f"{os.environ['S']}/seen{n}")
    note(f"seen{n}", n)
"""


@pytest.mark.parametrize("split", ["file", "case"])
def test_ids_that_differ_between_processes_survive_a_crash(suite, split):
    suite.write("test_a.py", RANDOM_IDS + "    if n == 0: os._exit(3)\n")
    use(suite, split=split)
    assert list(suite.run(code=1).cases("*").values()) == ["failed", "passed", "passed"]
    assert [suite.noted(f"seen{n}") for n in range(3)] == [["0"], ["1"], ["2"]]


def test_ids_that_differ_between_processes_survive_a_retry(suite):
    suite.write("test_a.py", RANDOM_IDS + "    assert n != 1 or not first\n")
    use(suite, retry={"times": 1})
    result = suite.run()
    assert result.outcomes == {"*": "flaky"} and list(result.cases("*").values()) == ["passed", "flaky", "passed"]


@pytest.mark.parametrize("statement", ["testsfailed += 1", "shouldfail = 'leak'", "shouldstop = 'leak'"])
def test_a_conftest_can_fail_the_session(suite, statement):
    suite.write("conftest.py", f"def pytest_runtest_teardown(item): item.session.{statement}")
    suite.write("test_a.py", "def test_a(): pass")
    use(suite)
    assert under_pytest(suite)[0] != 0
    assert "failed the session" in suite.run(code=1).tests["*"]["reason"]


def test_the_last_test_has_no_next_item(suite):
    suite.write("conftest.py", NOTE + "def pytest_runtest_protocol(nextitem): note('ran', nextitem is None)")
    write_files(suite, 2)
    use(suite)
    _, ran = under_pytest(suite)
    suite.run("-j", 1)
    assert suite.noted("ran") == ran == ["False", "False", "False", "True"]


def test_a_pass_on_a_plugins_rerun_is_flaky(suite):
    suite.write("conftest.py", """
        from _pytest.runner import runtestprotocol
        def pytest_runtest_protocol(item, nextitem):
            runtestprotocol(item, log=False, nextitem=nextitem)""")
    suite.write("test_a.py", "runs = []\ndef test_a():\n    runs.append(1)\n    assert len(runs) > 1\n")
    use(suite)
    assert "passed on a plugin's rerun" in suite.proctor("run").out
    assert suite.run().outcomes == {"*": "flaky"}


def test_an_installed_package_can_be_an_entry(suite):
    suite.write(suite.scratch / "site/pkg/__init__.py", "")
    suite.write(suite.scratch / "site/pkg/test_a.py", "def test_a(): pass")
    use(suite, "--pyargs pkg")
    cases = suite.run(PYTHONPATH=str(suite.scratch / "site")).tests["--pyargs pkg"]["cases"]
    assert [(case["id"], case["outcome"]) for case in cases] == [("pkg/test_a.py::test_a", "passed")]


def test_a_collection_error_is_shown_once_and_without_a_stack_dump(suite):
    write_files(suite, 2)
    suite.write("tests/test_broken.py", "import absent_module")
    use(suite)
    shown = suite.proctor("run", code=1).out
    assert shown.count("ImportError while importing") == 1 and "most recent call first" not in shown


def test_split_is_refused_where_it_cannot_work(suite):
    use(suite, split="files")
    assert "did you mean 'file'" in suite.proctor("plan", code=2).err
    suite.config(runners=[{"match": "*", "kind": "command", "split": "file"}])
    assert "only a runner of kind pytest" in suite.proctor("plan", code=2).err


def test_init_finds_tests_that_lie_inside_a_package(suite):
    (suite.root / "conftest.py").unlink()
    suite.write("src/ops/tests/test_deep.py", "def test_deep(): assert False")
    assert "from pytest" in suite.proctor("init").out
    suite.run(code=1)
