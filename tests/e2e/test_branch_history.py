"""Labels in the order of commits, pruning, and floors against a branch's history."""

import json

import pytest

from harness import H100, wait_until

# A run waits for as long as $S/hold-NAME exists, where NAME is in the commit's file `name`.
TEST = """
    echo >> "$S/began-$(cat name)"
    while test -e "$S/hold-$(cat name)"; do sleep 0.02; done
    test ! -e bug || { echo "AssertionError: bug"; exit 1; }
"""


def add(project, name, *files):
    project.write("name", name)
    for file in files:
        project.write(file, "")


def land(project, name, *files):
    add(project, name, *files)
    project.commit()
    return project.git("rev-parse", "HEAD")


@pytest.fixture
def tested(project):
    project.script("t", TEST)
    project.stage("CPU-X", "./t")
    add(project, "good")
    return project


def analysis(project, run):
    return project.proctor("show", run, "--json").tests["./t"]["analysis"]


def test_overlapping_runs_blame_the_first_commit_that_fails(tested):
    land(tested, "good")
    tested.run()
    culprit = land(tested, "culprit", "bug")
    land(tested, "innocent")
    tested.git("worktree", "add", "--detach", tested.scratch / "other", culprit)
    hold = tested.write(tested.scratch / "hold-culprit", "")
    slow = tested.start("run", "--json", cwd=tested.scratch / "other", PROCTOR_STATE=str(tested.root / ".proctor"))
    wait_until(lambda: (tested.scratch / "began-culprit").exists())
    early = tested.run(code=1).tests["./t"]["analysis"]
    assert (early["label"], early["target"]["awaited"]) == ("unknown", 2)
    assert "Run 2 is still testing such a commit." in early["evidence"]
    hold.unlink()
    assert tested.finish(slow).tests["./t"]["analysis"]["label"] == "new"
    late = analysis(tested, 3)
    assert (late["label"], late["target"]["commit"]) == ("also_on_target", culprit)
    assert "also failing on the target branch" in tested.proctor("show", 3).out


def test_an_old_commit_that_runs_late_or_again_takes_the_blame(tested):
    land(tested, "good")
    tested.run()
    culprit = land(tested, "culprit", "bug")
    land(tested, "innocent")
    assert tested.run(code=1).tests["./t"]["analysis"]["label"] == "new"
    tested.git("checkout", "--detach", culprit)
    tested.run(code=1)
    tested.run(code=1)
    assert [analysis(tested, run)["label"] for run in (2, 3, 4)] == ["also_on_target", "new", "new"]
    assert analysis(tested, 2)["target"]["run"] == 3


def test_wrong_dates_do_not_change_the_order_of_commits(tested):
    def land_in(year, name, *files):
        tested.env["GIT_COMMITTER_DATE"] = f"{year}-01-01T00:00:00Z"
        return land(tested, name, *files)

    land_in(2030, "good")
    tested.run()
    tested.git("branch", "side")
    culprit = land_in(2001, "culprit", "bug")
    tested.run(code=1)
    tested.git("checkout", "side")
    for year in range(2031, 2036):
        land_in(year, "good")
    tested.git("checkout", "main")
    tested.git("merge", "--no-ff", "-m", "merge", "side")
    found = tested.run(code=1).tests["./t"]["analysis"]
    assert (found["label"], found["target"]["commit"], found["target"]["commits_unrun"]) == (
        "also_on_target", culprit, 0)


def stored_runs(project):
    return sorted(run["run"] for run in project.proctor("runs", "--json").json["runs"])


def test_pruning_keeps_the_latest_result_of_each_test_of_the_branch(tested):
    tested.stage("CPU-X", "./t", "true")
    tested.config(keep={"runs": 1})
    old = land(tested, "good")
    tested.run()
    land(tested, "newer")
    tested.run("--test", "true")
    tested.git("checkout", "--detach", old)
    tested.run("--test", "true")
    tested.git("checkout", "-b", "work", "main")
    land(tested, "work", "bug")
    tested.run(code=1)
    assert tested.run(code=1).tests["./t"]["analysis"]["label"] == "new"
    assert "Kept 3 older runs with the latest results" in tested.proctor("prune", "--keep", 1).out
    assert stored_runs(tested) == [1, 2, 3, 5]

    tested.git("checkout", "main")
    tested.stage("CPU-X", "true")
    tested.commit()
    tested.run()
    assert stored_runs(tested) == [6], "a full run also replaces the results of tests that are gone"


@pytest.fixture
def measured(project):
    project.gpus(H100)
    project.script("speed", 'echo "proctor-metric: copy $(cat "$S/value") GB/s"')
    project.stage("Any-X", "./speed", gpu="*")
    project.config(floors=[{"test": "./speed", "metric": "copy", "gpu": "*", "regression_percent": 10}],
                   keep={"runs": 2})
    return project


def measure(project, value, *words, code=0):
    project.write(project.scratch / "value", str(value))
    return project.run(*words, code=code)


def test_a_regression_is_judged_by_the_passes_of_the_target_on_the_same_hardware(measured):
    for passes, value in enumerate([100, 20, 104]):
        measured.commit()
        assert measure(measured, value).json["notices"] == [
            "too little history to judge a regression, which takes 3 passes of the target branch on the same "
            f"hardware: copy of ./speed in Any-X has {passes}"]
    assert f"copy in Any-X on {H100}: the baseline of 3 passes is 100 GB/s, so it fails below 90" in measured.proctor(
        "why", "./speed").out
    measured.git("checkout", "-b", "work")
    measured.commit()
    for value in (91, 91, 91, 500):
        assert "notices" not in measure(measured, value).json
    assert measure(measured, 89, code=1).tests["./speed"]["reason"] == (
        "copy is 89 GB/s, more than 10% below its baseline of 100 (proctor.yml:1)")
    [floor] = measured.proctor("why", "./speed", "--json").json["tests"][0]["floors"]
    assert (floor["baselines"][0]["min"], floor["baselines"][0]["max"]) == (90, None)
    measured.gpus("NVIDIA A10")
    assert "too little history" in measure(measured, 5).json["notices"][0]


def test_a_pass_is_reused_only_under_the_baseline_that_judged_it(measured):
    measured.config(floors=[{"test": "./speed", "metric": "copy", "gpu": "*", "regression_percent": 10}])
    measured.commit()
    measured.git("checkout", "-b", "work")
    land(measured, "work")
    measure(measured, 50)
    assert measure(measured, 50, "--reuse-test").outcomes == {"./speed": "reused"}
    measured.git("checkout", "main")
    for _ in range(3):
        measure(measured, 100)
    measured.git("checkout", "work")
    assert "the baseline of copy" in measured.proctor("why", "./speed").out
    assert measure(measured, 50, "--reuse-test", code=1).outcomes == {"./speed": "failed"}


@pytest.mark.parametrize("keys, message", [
    ({}, "this floor has no limit; give it 'min', 'max' or 'regression_percent'"),
    ({"min": 2, "max": 1}, "'max' is 1, which is below the 'min' of 2, so no value could pass"),
    ({"regression_percent": 0}, "'regression_percent' must be above 0"),
    ({"regression_percent": 5, "better": "faster"}, "'better' must be higher or lower, not 'faster'"),
    ({"max": 5, "better": "lower"}, "'better' has no effect without 'regression_percent'"),
])
def test_a_floor_that_makes_no_sense_is_refused(project, keys, message):
    project.stage("CPU-X", "true")
    project.config(floors=[{"test": "*", "metric": "copy", "gpu": "*", **keys}])
    assert f"proctor.yml:1: error: {message}" in project.proctor("plan", code=2).err


def push(bot, commit, branch="main"):
    bot.server.deliver("push", {"ref": f"refs/heads/{branch}", "after": commit, "sender": {"login": "writer"},
                                "repository": {"full_name": "acme/engine", "default_branch": "main"}})
    bot.server.await_quiet()


def test_the_bot_edits_its_comment_when_the_base_turns_out_to_fail(tested, bot):
    bot.server.config["pages"] = "public"
    bot.open()
    push(bot, tested.git("rev-parse", "main"))
    broken = bot.on_main(lambda: add(tested, "culprit", "bug"))
    assert "(new with this change)" in bot.say("/bot run")
    push(bot, broken)
    [comment] = [reply for reply in bot.replies if "### Run 2 failed" in reply]
    assert "(also failing on the target branch)" in comment and "new with this change" not in comment
    shown = json.loads(bot.server.request("/runs/2.json").text)
    assert shown["stages"][0]["tests"][0]["analysis"]["label"] == "also_on_target"
    assert bot.state() == "failure"


def test_the_server_judges_a_pull_request_by_its_target_alone(measured, bot):
    bot.server.config["inventory"] = measured.inventory(1)
    bot.open()
    measured.write(measured.scratch / "value", "100")
    assert "too little history to judge a regression" in bot.say("/bot run")
    for _ in range(3):
        push(bot, bot.on_main(lambda: None))
    measured.write(measured.scratch / "value", "80")
    assert "more than 10% below its baseline of 100" in bot.say("/bot run") and bot.state() == "failure"
