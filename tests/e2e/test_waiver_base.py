"""What `--base` does when the target branch has moved on: its waivers, lists and stages."""

import pytest

WAIVES = "waives/waives.txt"


def branch_and_target(project, on_branch, on_target, commit_branch=True):
    project.commit()
    project.git("branch", "work")
    on_target()
    project.commit()
    project.git("checkout", "work")
    on_branch()
    if commit_branch:
        project.commit()


def effects(result):
    return {change["test"]: change["stages"] for change in result.json["changes"]}


@pytest.mark.parametrize("start", ["", "false SKIP (bug 1)\n"])
@pytest.mark.parametrize("marker, outcome", [("SKIP", "waived"), ("XFAIL", "xfailed")])
def test_two_bugs_for_one_test_are_only_a_warning(project, start, marker, outcome):
    project.stage("CPU-X", "false", "true")
    project.write(WAIVES, start)
    branch_and_target(project, lambda: project.write(WAIVES, f"false {marker} (bug 2)\n"),
                      lambda: project.write(WAIVES, f"false {marker} (bug 3)\n"))
    result = project.run("--base", "main")
    assert result.outcomes == {"false": outcome, "true": "passed"}
    assert result.tests["false"]["waiver"]["reason"] == "bug 2"
    assert f"{WAIVES}:1: warning: main:{WAIVES}:1 waives 'false' too" in result.err


def test_two_markers_for_one_test_still_conflict(project):
    project.stage("CPU-X", "false")
    project.write(WAIVES, "")
    branch_and_target(project, lambda: project.write(WAIVES, "false SKIP (bug 2)\n"),
                      lambda: project.write(WAIVES, "false XFAIL (bug 2)\n"))
    assert "waiver conflict" in project.proctor("plan", "--base", "main", code=1).err


@pytest.mark.parametrize("folder", [".", "sub dir"])
def test_a_diff_shows_the_same_effect_before_and_after_a_rebase(project, folder):
    project.commit()
    project.root = project.root / folder
    project.write("proctor.yml", "")
    project.write("test_lists/l.txt", "".join(f"t{number}\n" for number in range(9)))
    project.write("stages/s.yml", "stages: [{name: H100-X, list: l}]")
    project.write("stages/old.yml", "stages: [{name: A10-X, list: l}]")
    if folder != ".":
        project.commit = lambda: (project.git("add", "-A"), project.git("commit", "-m", "change"))

    def edit(path, old, new):
        project.write(path, (project.root / path).read_text().replace(old, new))

    def on_target():
        edit("test_lists/l.txt", "t0\n", "renamed\n")
        project.git("mv", "test_lists", "lists")
        project.write("proctor.yml", "test_lists: [lists]")
        project.git("rm", "stages/old.yml")
        project.write("stages/t.yml", "stages: [{name: H200-X, list: l}]")

    def on_branch():
        edit("test_lists/l.txt", "t8\n", "t8\nnew\n")
        project.write(WAIVES, "new SKIP (1)\nt0 SKIP (1)\nt4 SKIP (1)\n")

    branch_and_target(project, on_branch, on_target, commit_branch=False)
    state = project.git("status", "--porcelain"), project.git("count-objects")
    before = project.proctor("waive", "diff", "--base", "main", "--json")
    assert effects(before) == {"new": ["H100-X", "H200-X"], "t4": ["H100-X", "H200-X"]} and before.err == ""
    assert (project.git("status", "--porcelain"), project.git("count-objects")) == state
    project.commit()
    project.git("rebase", "main")
    assert effects(project.proctor("waive", "diff", "--base", "main", "--json")) == effects(before)


@pytest.mark.parametrize("folder", [".", "sub"])
def test_a_diff_warns_of_a_list_that_conflicts_with_the_target(project, folder):
    project.commit()
    project.root = project.root / folder
    project.commit = lambda: (project.git("add", "-A"), project.git("commit", "-m", "change"))
    project.write("proctor.yml", "")
    project.stage("H100-X", "a")

    def on_branch():
        project.stage("H100-X", "ours")
        project.write(WAIVES, "ours SKIP (1)\n")

    branch_and_target(project, on_branch, lambda: project.stage("H100-X", "theirs"))
    result = project.proctor("waive", "diff", "--base", "main", "--json")
    assert effects(result) == {"ours": ["H100-X"]}
    assert "test_lists/H100-X.txt: warning: this file conflicts with main" in result.err


def test_the_bot_runs_a_branch_that_waives_a_test_under_another_bug(project, bot):
    bot.server.repository["test"] = "head"  # git cannot merge the two lines
    project.stage("CPU-X", "false", "./note ran")
    project.write(WAIVES, "")
    bot.open(lambda: project.write(WAIVES, "false SKIP (bug 2)\n"))
    bot.on_main(lambda: project.write(WAIVES, "false SKIP (bug 3)\n"))
    reply = bot.say("/bot run")
    assert "Run 1 passed" in reply and "waives 'false' too" in reply and project.noted("ran") == ["ran"]


def test_the_bot_takes_the_proof_that_a_removal_prints(project, bot):
    project.stage("CPU-X", "./note 'it is, fixed'", "./note other")
    project.write(WAIVES, "./note 'it is, fixed' SKIP (bug 2)\n")
    printed = []
    bot.open(lambda: printed.append(project.proctor("waive", "remove", "--bug", "2", "--json").json["bot_command"]))
    bot.say(printed[0])
    assert project.noted("ran") == ["it is, fixed"] * 3
