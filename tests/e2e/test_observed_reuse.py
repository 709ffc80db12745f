"""With `inputs: {observe: true}`, a test runs again only if something that it looked at has changed."""

import os
import py_compile
import sys

import pytest

from harness import H100, wait_until
from store_files import connect


def observing(project, *entries, ignored="", **keys):
    project.config(inputs={"observe": True, **keys.pop("inputs", {})})
    project.write(".gitignore", ignored)
    project.write("unread", "1")
    project.stage("CPU-X", *entries, **keys)
    project.commit()


def ran(project, code=0):
    """Returns the tests that a run with reuse does not take from an earlier one."""
    outcomes = project.run("--reuse-test", "--disable-fail-fast", code=code).outcomes
    return [test for test, outcome in outcomes.items() if outcome != "reused"]


def why(project, test):
    return " ".join(project.proctor("why", test).out.split())


def count(project, table):
    with connect(project) as store:
        return store.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_an_edit_reaches_only_the_tests_that_looked_at_it(project):
    project.write("a", "1")
    project.write("b", "1")
    project.write("data/one", "1")
    observing(project, "cat a", "test -r b", "ls data", "test ! -e extra")
    project.run()
    project.write("unread", "2")
    project.write("data/one", "2")
    assert ran(project) == []
    assert "nothing that it looked at has changed" in why(project, "cat a")
    project.write("a", "2")
    assert "runs again, because since run 1 a changed" in why(project, "cat a")
    assert ran(project) == ["cat a"]
    (project.root / "b").chmod(0o744)
    assert ran(project) == ["test -r b"]
    project.write("data/two", "")
    assert "since run 1 data/two was added" in why(project, "ls data")
    assert ran(project) == ["ls data"]
    project.write("extra", "")
    assert ran(project, code=1) == ["test ! -e extra"]


def test_an_earlier_observation_counts_again_when_its_files_come_back(project):
    project.write("choice", "a")
    project.write("a", "1")
    project.write("b", "1")
    project.script("follow", 'cat "$(cat choice)"')
    observing(project, "./follow")
    project.run()
    project.write("choice", "b")
    assert ran(project) == ["./follow"]
    project.write("choice", "a")
    project.write("b", "2")
    assert project.run("--reuse-test").tests["./follow"]["reused_from"] == 1


def test_a_link_counts_by_its_text_and_by_what_is_read_behind_it(project):
    for name in ("one/x", "one/y", "two/x"):
        project.write(name, "good")
    project.write(project.scratch / "far", "good")
    (project.root / "near").symlink_to("one")
    (project.root / "far").symlink_to(project.scratch / "far")
    observing(project, "grep good near/x", "grep good far")
    project.run()
    project.write("one/y", "bad")
    assert ran(project) == []
    (project.root / "near").unlink()
    (project.root / "near").symlink_to("two")
    assert ran(project) == ["grep good near/x"]
    project.write(project.scratch / "far", "bad")
    assert ran(project, code=1) == ["grep good far"]


@pytest.mark.parametrize("keys", [{"ignored": "data"}, {"inputs": {"ignore": ["data"]}}, {"inputs": {"only": ["x"]}}])
def test_a_file_that_was_read_counts_although_it_is_no_input_of_the_stage(project, keys):
    project.write("data", "good")
    observing(project, "grep good data", **keys)
    project.run()
    assert ran(project) == []
    project.write("data", "bad")
    assert ran(project, code=1) == ["grep good data"]


def test_what_a_test_makes_does_not_count_but_a_cache_must_be_absent_or_as_it_was_left(project):
    project.script("scratch", "echo good > made; grep good made; ls")
    project.script("sub/cached", "test -e sub/cache || echo good > sub/cache; grep good sub/cache")
    observing(project, "./scratch", "sub/cached", ignored="made\ncache")
    project.run()
    project.write("made", "bad")
    assert ran(project) == []
    for name in ("made", "sub/cache"):
        (project.root / name).unlink()
    assert ran(project) == []
    project.write("sub/cache", "bad")
    assert ran(project, code=1) == ["sub/cached"]


def test_what_was_sought_in_a_missing_folder_counts_although_the_test_made_that_folder(project):
    project.script("cold", "test ! -e made/deep/bad && mkdir -p made/deep")
    observing(project, "./cold", ignored="made")
    project.run()
    project.write("made/deep/other", "")
    assert ran(project) == []
    project.write("made/deep/bad", "")
    assert ran(project, code=1) == ["./cold"]


def test_a_folder_in_the_place_of_a_file_reaches_the_tests_that_listed_or_wrote_it(project):
    project.write("data/one", "")
    project.script("list", 'test -z "$(find data -mindepth 1 -type d)"')
    project.script("write", "echo > made && rm made")
    observing(project, "./list", "./write", ignored="made")
    project.run()
    (project.root / "data/one").unlink()
    (project.root / "data/one").mkdir()
    (project.root / "made").mkdir()
    assert "made was added" in why(project, "./write")
    assert ran(project, code=1) == ["./list", "./write"]


def test_a_folder_counts_by_its_permissions(project):
    project.write("data/one", "")
    observing(project, "stat data")
    project.run()
    (project.root / "data").chmod(0o555)
    assert ran(project) == ["stat data"]


def test_a_file_of_a_submodule_counts_like_any_other(project):
    for name in ("sub/a", "sub/b"):
        project.write(name, "good")
    for words in (["init"], ["add", "-A"], ["commit", "-m", "first"]):
        project.git("-C", "sub", *words)
    observing(project, "grep good sub/a")
    project.run()
    project.write("sub/b", "bad")
    assert ran(project) == []
    project.write("sub/a", "bad")
    assert ran(project, code=1) == ["grep good sub/a"]


def test_the_rest_of_the_fingerprint_still_counts(project):
    project.write(project.scratch / "version", "1")
    observing(project, "true", inputs={"env": ["MODE"], "probe": ["sh", "-c", "cat $S/version"]})
    project.run()
    changes = [lambda: project.env.update(MODE="fast"),
               lambda: project.write(project.scratch / "version", "2"),
               lambda: project.stage("CPU-X", "true", env={"LEVEL": "2"}),
               lambda: project.script(project.scratch / "bin/true", "")]
    for change in changes:
        change()
        assert ran(project) == ["true"]
    project.write("unread", "2")
    assert ran(project) == []


def test_an_observation_is_about_one_kind_of_gpu(project):
    project.config(inputs={"observe": True})
    project.stage("H100-X", "true")
    project.commit()
    project.gpus(H100)
    project.run()
    project.gpus(H100, memory="40000")
    assert "since run 1 the hardware changed" in why(project, "true")


def test_a_flaky_result_ends_the_observed_pass_and_is_no_miss(project):
    project.script("flaky", "! rm $S/fail_once")
    observing(project, "./flaky", retry={"times": 1})
    project.run()
    project.write("unread", "2")
    (project.scratch / "fail_once").touch()
    assert project.run().outcomes == {"./flaky": "flaky"}
    project.write("unread", "1")
    assert ran(project) == ["./flaky"]
    assert count(project, "reuse_misses") == 0


def test_bytecode_counts_only_if_it_stands_without_its_source(project):
    project.write("module.py", "VALUE = 1")
    project.write("lone.py", "VALUE = 1")
    py_compile.compile(project.root / "lone.py", project.root / "lone.pyc")
    (project.root / "lone.py").unlink()
    project.write("use.py", "import module, lone\nassert lone.VALUE == 1")
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    test = f"{sys.executable} use.py"
    observing(project, test, ignored="*.pyc")
    project.run()
    [bytecode] = project.root.glob("__pycache__/*")
    bytecode.unlink()
    bytecode.parent.rmdir()
    assert ran(project) == []
    project.write("lone.pyc", "damaged")
    assert ran(project, code=1) == [test]


def test_a_test_that_asks_git_depends_on_the_commit(project):
    observing(project, "git rev-parse HEAD")
    project.run()
    assert ran(project) == []
    project.commit()
    assert ran(project) == ["git rev-parse HEAD"]


def test_an_ignored_file_that_changes_while_the_test_runs_gives_no_proof(project):
    project.write("data", "good")
    project.script("slow", 'grep good data || exit 1; echo > $S/read; until test -e $S/go; do sleep 0.01; done')
    observing(project, "./slow", ignored="data")
    process = project.start("run", "--json")
    wait_until(lambda: (project.scratch / "read").exists())
    project.write("data", "bad")
    (project.scratch / "go").touch()
    assert project.finish(process).tests["./slow"]["doubt"] == "data changed while the test that looked at it ran"
    assert ran(project, code=1) == ["./slow"]


def test_a_step_that_runs_again_reaches_only_the_readers_of_its_changed_outputs(project):
    project.write("src/a", "1")
    project.write("src/b", "1")
    project.stage("CPU-Build", run=["sh", "-c", "mkdir -p out; cp src/* out"], outputs=["out"],
                  inputs={"only": ["src/*"]})
    observing(project, "cat out/a", "cat out/b", "ls out", needs=["CPU-Build"], ignored="out")
    project.run()
    project.write("src/a", "2")
    assert "is reused if those come out the same" in why(project, "cat out/b")
    assert ran(project)[1:] == ["cat out/a"]

    # The plan compares with the copy that will be put back, and not with what lies in the folder.
    project.write("src/a", "1")
    project.write("out/stray", "")
    planned = project.proctor("plan", "--reuse-test", "--json").tests
    assert [planned[test]["reused_from"] for test in ("cat out/a", "cat out/b", "ls out")] == [1, 1, 1]
    assert ran(project) == []


def test_a_step_without_outputs_passes_on_all_its_inputs(project):
    project.write("src/a", "1")
    project.stage("CPU-Install", run=["sh", "-c", "cp src/a $S/installed"], inputs={"only": ["src/*"]})
    observing(project, "sh -c 'grep 1 $S/installed'", needs=["CPU-Install"])
    project.run()
    project.write("unread", "2")
    assert ran(project) == []
    project.write("src/a", "2")
    assert "src/a changed" in why(project, "sh -c 'grep 1 $S/installed'")
    assert len(ran(project, code=1)) == 2


@pytest.mark.parametrize("observed", [True, False])
def test_a_failure_ends_a_pass_although_it_read_other_paths_or_was_not_observed(project, observed):
    project.write("a", "1")
    project.script("check", "test ! -e $S/broken && cat a")
    observing(project, "./check")
    project.run()
    project.config(inputs={"observe": observed})
    project.write("unread", "2")
    (project.scratch / "broken").touch()
    project.run("--repeat", 2, code=1)
    project.config(inputs={"observe": True})
    project.write("unread", "3")
    assert "it failed in run 2" in why(project, "./check")
    assert ran(project, code=1) == ["./check"]


def test_an_observed_failure_ends_a_pass_without_observation(project):
    project.use_pytest()
    project.write("tests/test_a.py", "import os\ndef test_it(): assert not os.path.exists(os.environ['S'] + '/broken')")
    project.stage("CPU-X", "test_a.py")
    project.commit()
    project.run()
    (project.scratch / "broken").touch()
    project.use_pytest(inputs={"observe": True})
    project.run(code=1)
    project.use_pytest()
    assert ran(project, code=1) == ["test_a.py"]


def test_a_missed_failure_turns_observation_off_for_that_test(project):
    project.script("check", "test ! -e $S/broken")
    observing(project, "./check", "true")
    project.run()
    project.write("unread", "2")
    (project.scratch / "broken").touch()
    project.run(code=1)
    (project.scratch / "broken").unlink()
    project.run()
    project.proctor("prune", "--keep", 1)
    assert ran(project) == []
    project.write("unread", "3")
    assert "reuse would have missed its failure in run 2" in why(project, "./check")
    assert ran(project) == ["./check"]


def test_each_set_of_paths_is_stored_once_and_pruned_with_its_runs(project):
    project.write("a", "1")
    project.write("b", "1")
    observing(project, "cat a", "wc a")
    project.run()
    project.write("a", "2")
    project.run()
    assert [count(project, table) for table in ("observed", "path_sets", "paths")] == [4, 1, 1]
    project.stage("CPU-X", "cat b")
    project.commit()  # only a run of a commit replaces the branch's latest results
    project.run()
    project.proctor("prune", "--keep", 1)
    assert [count(project, table) for table in ("observed", "path_sets", "paths")] == [1, 1, 1]
    assert ran(project) == []


def test_a_store_of_version_5_keeps_its_proofs(project):
    project.stage("CPU-X", "true")
    project.commit()
    project.run()
    with connect(project) as store:
        for table in ("observed", "path_sets", "paths", "observation_salt", "reuse_misses", "lineages",
                      "latest_results", "measured_passes"):
            store.execute(f"DROP TABLE {table}")
        for column in ("whole", "oldest_ms"):
            store.execute(f"ALTER TABLE evidence DROP COLUMN {column}")
        for column in ("branch", "result_of", "has_evidence"):
            store.execute(f"ALTER TABLE runs DROP COLUMN {column}")
        store.execute("PRAGMA user_version = 5")
    assert project.proctor("plan", "--reuse-test", "--json").tests["true"]["reused_from"] == 1
    assert ran(project) == []
    assert count(project, "observation_salt") == 1


class Suite:
    """One entry that is split by file. Each file has a library of its own, and notes when it runs."""

    FILE = """
        import os, lib_{0}
        def test_it():
            open(os.environ["S"] + "/ran", "a").write("{0}\\n")
            assert lib_{0}.GOOD and not os.path.exists(os.environ["S"] + "/broken_{0}")"""

    def __init__(self, project, split="file"):
        self.project = project
        python = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)
        project.config(inputs={"observe": True}, runners=[
            {"match": "*", "kind": "pytest", "dir": "tests", "split": split, "command": [python, "-m", "pytest"],
             "env": {"PYTHONPATH": "../lib", "PYTHONDONTWRITEBYTECODE": "1"}}])
        for name in "ab":
            self.add(name)
        project.write("unread", "1")
        project.stage("CPU-X", "*")
        project.commit()
        assert self.files_run() == "ab"

    def add(self, name):
        self.project.write(f"tests/test_{name}.py", self.FILE.format(name))
        self.set_library(name, "True")

    def set_library(self, name, value):
        self.project.write(f"lib/lib_{name}.py", f"GOOD = {value}")

    def files_run(self, *words, code=0):
        (self.project.scratch / "ran").unlink(missing_ok=True)
        self.result = self.project.run(*(words or ["--reuse-test"]), code=code)
        return "".join(sorted(self.project.noted("ran")))


@pytest.mark.parametrize("split", ["file", "case"])
def test_only_the_reached_files_of_a_split_entry_run_again(project, split):
    suite = Suite(project, split)
    suite.set_library("a", "1")
    assert "lib_a.py changed; 1 of its 2 files is still proven, but not" in why(project, "*")
    assert suite.files_run() == "a"
    project.write("unread", "2")
    assert suite.files_run() == "" and suite.result.tests["*"]["reused_from"] == 2
    suite.set_library("a", "True")
    suite.set_library("b", "0")
    assert suite.files_run(code=1) == "b"
    suite.set_library("b", "True")
    assert suite.files_run() == "" and suite.result.outcomes == {"*": "reused"}
    suite.add("c")
    assert "c" in suite.files_run()


def test_a_failing_file_leaves_the_others_proven_and_ends_every_pass_that_rests_on_it(project):
    suite = Suite(project)
    suite.set_library("a", "1")
    (project.scratch / "broken_b").touch()
    assert suite.files_run("--repeat", "2", code=1) == "aabb"
    assert suite.files_run(code=1) == "b"
    suite.set_library("a", "True")
    assert suite.files_run(code=1) == "b"


def test_a_new_conftest_reaches_every_file_and_a_deleted_file_is_no_longer_reported(project):
    suite = Suite(project)
    project.write("conftest.py", "")
    assert suite.files_run() == "ab"
    (project.root / "tests/test_b.py").unlink()
    suite.files_run()
    assert suite.result.cases("*") == {"test_it": "passed"}


def test_an_edit_to_one_test_file_does_not_reach_its_neighbours(project):
    suite = Suite(project)
    project.write("tests/test_more/conftest.py", "def pytest_addoption(parser): parser.addoption('--level')")
    project.write("tests/pytest.ini", "[pytest]\naddopts = --level=1")
    assert suite.files_run() == "ab"
    project.write("tests/test_a.py", Suite.FILE.format("a") + " and True")
    assert suite.files_run() == "a"


def test_each_file_is_collected_alone_but_with_the_settings_of_its_entry(project):
    suite = Suite(project)
    project.write("tests/pytest.ini", "[pytest]\nfilterwarnings = error")
    project.write("tests/inner/pytest.ini", "[pytest]")
    project.write("tests/inner/test_c.py", "import warnings\ndef test_it(): warnings.warn('old')")
    suite.files_run(code=1)


def test_a_miss_in_a_reused_file_turns_observation_off_for_that_file_only(project):
    suite = Suite(project)
    suite.set_library("a", "1")
    (project.scratch / "broken_b").touch()
    assert suite.files_run() == "a"
    assert suite.files_run("--disable-fail-fast", code=1) == "ab"
    (project.scratch / "broken_b").unlink()
    assert suite.files_run() == "b"
    assert suite.files_run() == ""
    project.write("unread", "2")
    assert ("1 of its 2 files is still proven, but not test_b.py; observation is turned off for test_b.py, because "
            "reuse would have missed its failure in run 3") in why(project, "*")
    assert suite.files_run() == "b"


def test_a_file_that_fails_where_it_has_passed_is_flaky_and_no_miss(project):
    suite = Suite(project)
    suite.set_library("a", "1")
    assert suite.files_run() == "a"
    (project.scratch / "broken_a").touch()
    suite.files_run("--disable-fail-fast", code=1)
    assert count(project, "reuse_misses") == 0
    assert suite.files_run(code=1) == "a"
