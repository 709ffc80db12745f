"""Tests of `proctor bisect` on small histories."""

import signal
from pathlib import Path

import pytest

import schemas
from harness import wait_until

CHECK = """
    git rev-parse HEAD >> $S/ran
    [ ! -e src/bug ] || { echo "AssertionError: $(cat src/bug)"; exit 1; }
"""


@pytest.fixture(autouse=True)
def temporary(project):
    """The folder that holds the search's checkout."""
    folder = project.scratch / "tmp"
    folder.mkdir()
    project.env["TMPDIR"] = str(folder)
    return folder


def commit(project, files=()):
    """Commits these files, where None deletes one, and returns the commit."""
    for name, text in dict(files).items():
        if text is None:
            (project.root / name).unlink()
        else:
            project.write(name, text)
    project.commit()
    return project.git("rev-parse", "HEAD")


def begin(project, check=CHECK, **keys):
    project.script("check", check)
    project.stage("CPU-Unit", "./check", inputs={"ignore": ["docs/*"]}, **keys)
    return commit(project)


def bisect(project, good, *words, test="./check", **keys):
    found = project.proctor("bisect", test, "--good", good, "--json", *words, **keys).json
    assert schemas.violations(schemas.closed(schemas.load("output/bisect")), found) == []
    return found


def outcomes(found, at):
    return [item["outcome"] for item in found["evidence"] if item["commit"] == at]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".proctor" not in path.parts}


def test_it_agrees_with_git_bisect_and_leaves_the_checkout_and_the_store_alone(project, temporary):
    good = begin(project)
    for number in range(24):
        commit(project, {"src/bug": "wrong"} if number == 9 else {"docs/a" if number % 3 else "src/a": str(number)})
    project.git("bisect", "start", "HEAD", good)
    project.git("bisect", "run", "./check")
    expected = project.git("rev-parse", "refs/bisect/bad")
    project.git("bisect", "reset")
    (project.scratch / "ran").unlink()
    project.write("src/a", "staged")
    project.git("add", "src/a")
    project.write("untracked", "")
    before = files_in(project.root)

    found = bisect(project, good, GIT_INDEX_FILE=str(project.root / ".git/index"))

    assert (found["culprit"], found["candidates"], found["finding"]) == (expected, [expected], "culprit")
    assert (found["commits"], found["relevant_commits"], found["error"]) == (24, 8, "exit 1: AssertionError: wrong")
    ran = project.noted("ran")
    assert (ran.count(expected), ran.count(project.git("rev-parse", expected + "^"))) == (7, 3)
    assert len(ran) == found["executions"] and len(set(ran)) <= 2 + 3 + 2
    assert files_in(project.root) == before and list(temporary.iterdir()) == []
    assert project.proctor("runs", "--json").json["runs"] == []


def test_stored_results_leave_only_the_bad_end_and_the_confirmation(project):
    good = begin(project)
    for number in range(4):
        commit(project, {"src/a": str(number)})
    project.run()
    parent = commit(project, {"docs/a": "the pass above still holds"})
    culprit = commit(project, {"src/bug": "wrong"})
    project.run(code=1)
    bad = [commit(project, {"src/a": f"later {number}"}) for number in range(4)][-1]
    (project.scratch / "ran").unlink()
    out = project.proctor("bisect", "./check", "--good", good, "--repeat", 2).out
    assert project.noted("ran") == [bad, parent, culprit, culprit]
    assert "9 of 10 commits could matter. The test ran 4 times." in out
    assert f"Culprit: {culprit[:7]}" in out and "failed (2 times)" in out
    assert "AssertionError: wrong" in Path(out.rpartition("Log: ")[2].strip()).read_text()


@pytest.mark.parametrize("obstacle, outcome", [
    ({"src/syntax-error": ""}, "not_built"),
    ({"stages/broken.yml": "["}, "not_built"),
    ({"src/bug": "something else"}, "other_error"),
    ({"test_lists/CPU-Unit.txt": "true"}, "missing"),
])
def test_a_commit_that_cannot_be_judged_gives_candidates(project, obstacle, outcome):
    project.stage("Build", gpus=0, run=["sh", "-c", "[ ! -e src/syntax-error ] && touch built"])
    project.write(".gitignore", "built")
    good = begin(project, "[ -e built ] || exit 9\n" + CHECK, needs=["Build"])
    commit(project, {"src/a": "1"})
    blocked = commit(project, obstacle)
    project.git("revert", "--no-commit", blocked)
    failing = commit(project, {"src/bug": "wrong"})
    found = bisect(project, good, "--repeat", 2, code=3)
    assert (found["culprit"], found["candidates"], found["finding"]) == (None, [blocked, failing], "untestable")
    assert outcomes(found, blocked) == [outcome]


def test_a_search_without_a_culprit_says_what_to_try_next(project):
    good = begin(project)
    first, second = commit(project, {"src/bug": "one thing"}), commit(project, {"src/bug": "another"})
    words = ["bisect", "./check", "--good", good, "--repeat", 1]
    assert f"search again with --bad {first[:7]}." in project.proctor(*words, code=3).out
    assert bisect(project, good, "--repeat", 1, "--bad", first)["culprit"] == first
    project.stage("Build", gpus=0, run=["false"])
    begin(project, needs=["Build"])
    out = project.proctor(*words, code=3).out
    assert "Give --bad a commit that builds." in out
    assert f"3 candidates:\n  {first[:7]}  change (test)\n  {second[:7]}" in out


def test_a_flaky_test_and_wrong_ends_give_no_culprit(project):
    good = begin(project, "echo >> $S/count; [ $(($(wc -l < $S/count) % 4)) = 3 ] && exit\n" + CHECK)
    first, second = commit(project, {"src/bug": "wrong"}), commit(project, {"src/a": "1"})
    found = bisect(project, first, code=3)
    assert (found["finding"], found["culprit"], found["candidates"]) == ("flaky", None, [second])
    project.script("check", CHECK)
    broken = commit(project)
    commit(project, {"src/a": "2"})
    assert "fails at the good commit too" in project.proctor("bisect", "./check", "--good", broken, code=3).out
    commit(project, {"src/bug": None})
    assert bisect(project, good, code=3)["finding"] == "bad_passes"


def test_a_waiver_hides_no_culprit_and_other_tests_do_not_run(project):
    project.stage("CPU-Sanity", "false")
    good = begin(project, needs=["CPU-Sanity"])
    culprit = commit(project, {"src/bug": "wrong"})
    commit(project, {"waives/waives.txt": "./check SKIP (broken)\n"})
    found = bisect(project, good, "--repeat", 1)
    assert (found["culprit"], found["relevant_commits"]) == (culprit, 1)


def test_a_case_is_bisected_apart_from_its_entry_by_a_typed_path(project):
    project.use_pytest()
    project.write("tests/test_a.py", """
        import os
        def test_old(): assert False
        def test_new(): assert not os.path.exists("../bug")
    """)
    project.stage("CPU-Unit", "test_a.py")
    good, culprit = commit(project), commit(project, {"bug": ""})
    found = bisect(project, good, "--repeat", 1, test=f"{project.root}/tests/test_a.py::test_new")
    assert (found["test"], found["culprit"]) == ("test_a.py::test_new", culprit)


def test_a_merge_is_blamed_for_what_it_brings_in(project):
    begin(project)
    project.git("checkout", "-b", "side")
    good = commit(project, {"src/a": "1"})
    commit(project, {"src/bug": "wrong"})
    project.git("checkout", "main")
    commit(project, {"src/b": "1"})
    project.git("merge", "side", "-m", "merge")
    result = project.proctor("bisect", "./check", "--good", good, "--repeat", 1)
    assert f"Culprit: {project.git('rev-parse', 'HEAD')[:7]}" in result.out and "It is a merge" in result.out
    assert "came in through a merge" in result.err


def test_submodules_follow_their_commits(project):
    project.git("init", "-b", "main", "src")
    project.git("-C", "src", "commit", "--allow-empty", "-m", "first")
    good = begin(project)
    commits = []
    for name in ["a", "bug", "b"]:
        project.write(f"src/{name}", "wrong")
        project.git("-C", "src", "add", name)
        project.git("-C", "src", "commit", "-m", name)
        commits.append(commit(project))
    before = files_in(project.root)
    assert bisect(project, good, "--repeat", 1)["culprit"] == commits[1]
    assert files_in(project.root) == before


def test_a_floor_is_bisected_whatever_the_values_are(project):
    project.config(floors=[{"test": "./check", "metric": "speed", "gpu": "*", "min": 90}])
    project.write("src/speed", "100")
    good = begin(project, 'echo "proctor-metric: speed $(cat src/speed)"')
    commits = [commit(project, {"src/speed": speed}) for speed in ["95", "80", "40", "7"]]
    assert bisect(project, good, "--repeat", 2)["culprit"] == commits[1]


def test_a_regression_is_judged_against_one_baseline_at_every_commit(project):
    project.config(floors=[{"test": "./check", "metric": "speed", "gpu": "*", "regression_percent": 10}])
    project.write("src/speed", "100")
    good = begin(project, 'echo "proctor-metric: speed $(cat src/speed)"')
    commits = [commit(project, {"src/speed": speed}) for speed in ["99", "95", "80", "85", "70"]]
    for at in [good, *commits[:2]]:
        project.git("checkout", at)
        project.run()
    project.git("checkout", "main")
    found = bisect(project, good, "--repeat", 2, "--disable-reuse-test")
    assert found["culprit"] == commits[2] and "below its baseline of 99" in found["error"]


def test_an_interrupt_removes_the_checkout_and_the_next_search_removes_that_of_a_killed_one(project, temporary):
    good = begin(project, '[ -z "$NAP" ] || { echo >> $S/began; sleep 60; }\n' + CHECK)
    commit(project, {"src/bug": "wrong"})
    for count, ending in enumerate([signal.SIGKILL, signal.SIGINT], 1):
        process = project.start("bisect", "./check", "--good", good, NAP="1")
        wait_until(lambda: len(project.noted("began")) == count)
        assert len(list(temporary.glob("proctor-bisect-*"))) == 1
        process.send_signal(ending)
        result = project.finish(process)
    assert result.code == 3 and "interrupted by SIGINT" in result.err
    assert list(temporary.glob("proctor-bisect-*")) == []


def test_bad_input_is_named(project):
    project.stage("H100-Unit", "true", "false")
    old = begin(project)
    new = commit(project)
    for words, message in [
        (["./check"], "proctor bisect TEST --good REF"),
        (["./check", "--good", "nowhere"], "--good: git knows no commit 'nowhere'"),
        (["./check", "--good", "HEAD"], "give --good an older one"),
        (["./check", "--good", new, "--bad", old], "it is the newer of the two"),
        (["./chek", "--good", old], "did you mean './check'"),
        (["*", "--good", old], "means 3 tests"),
        (["true", "--good", old], "this machine cannot run 'true'"),
    ]:
        assert message in project.proctor("bisect", *words, code=2).err
    assert project.noted("ran") == []
