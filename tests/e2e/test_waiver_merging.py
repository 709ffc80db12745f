"""`waive merge` as a driver of real git, the `--base` flag, and `waive diff`."""

import shlex

import pytest

from harness import PROCTOR

WAIVES = "waives/waives.txt"
START = "a SKIP (1)\nb SKIP (2)\n"


def diverge(project, branch, main, start=START):
    """Commits different waivers to main and a branch, checks the branch out, and sets up the merge driver."""
    project.stage("H100-X", "a", "b", "c", "d")
    project.stage("B200-4_GPUs-X-Post-Merge", "a", "e")
    project.write(".gitattributes", f"{WAIVES} merge=proctor\n")
    project.write(WAIVES, start)
    project.commit()
    driver = f"{shlex.quote(str(PROCTOR))} waive merge %O %A %B --name %P"
    project.git("config", "merge.proctor.driver", driver)
    project.git("branch", "work")
    project.write(WAIVES, main)
    project.commit()
    project.git("checkout", "work")
    project.write(WAIVES, branch)
    project.commit()


def markers(plan):
    return {
        stage["name"]: {test["id"]: test["waiver"] and test["waiver"]["marker"] for test in stage["tests"]}
        for stage in plan.json["stages"]
    }


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_git_merges_a_move_and_two_appends(project, command):
    diverge(project, "b SKIP (2)\na SKIP (1)\nc SKIP (3)\n", START + "d SKIP (4)\n")
    assert set(markers(project.proctor("plan", "--base", "main", "--json"))["H100-X"].values()) == {"SKIP"}
    project.git(command, "main")
    lines = (project.root / WAIVES).read_text().splitlines()
    assert sorted(lines) == ["a SKIP (1)", "b SKIP (2)", "c SKIP (3)", "d SKIP (4)"]
    assert lines.index("b SKIP (2)") < lines.index("a SKIP (1)")


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_a_deletion_against_a_rewording_is_a_conflict_in_proctor_and_in_git(project, command):
    diverge(project, "b SKIP (2)\n", "a SKIP (reworded)\nb SKIP (2)\n")
    for words in (["plan"], ["run"], ["waive", "diff"]):
        error = project.proctor(*words, "--base", "main", code=1).err
        assert f"main:{WAIVES}:1: error: waiver conflict: this branch deletes the waiver of 'a'" in error
    with pytest.raises(AssertionError, match=f"{WAIVES}:1: error: merge conflict"):
        project.git(command, "main")
    assert f"UU {WAIVES}" in project.git("status", "--porcelain")
    assert "unresolved merge conflict" in project.proctor("check", code=2).err


def test_the_targets_additions_and_removals_apply_without_a_rebase(project):
    diverge(project, START, "a SKIP (1)\nc XFAIL (3)\n")
    plan = project.proctor("plan", "--base", "main", "--json")
    assert markers(plan) == {"H100-X": {"a": "SKIP", "b": None, "c": "XFAIL", "d": None}}
    assert plan.tests["c"]["waiver"]["file"] == f"main:{WAIVES}"
    assert project.proctor("waive", "diff", "--base", "main").out == "No stage's tests change.\n"


def test_unwaived_tests_join_a_full_run_only(project):
    diverge(project, "b SKIP (2)\n", START)
    plan = project.proctor("plan", "--base", "main", "--json")
    assert markers(plan)["B200-4_GPUs-X-Post-Merge"] == {"a": None}
    assert plan.json["full"]
    whole = project.proctor("plan", "--base", "main", "--post-merge", "--json")
    assert markers(whole)["B200-4_GPUs-X-Post-Merge"] == {"a": None, "e": None}
    partial = project.proctor("plan", "--base", "main", "--gpu-type", "H100").out
    assert "1 stage" in partial and "this branch unwaives in B200-4_GPUs-X-Post-Merge" in partial


def test_a_run_executes_what_the_branch_unwaives(project):
    project.stage("CPU-X", "true")
    project.stage("CPU-Post-Merge", "false", "echo other")
    project.write(WAIVES, "false SKIP (1)\n")
    project.commit()
    project.proctor("waive", "remove", "false")
    run = project.run("--base", "main", "--disable-fail-fast", code=1)
    assert run.outcomes == {"true": "passed", "false": "failed"}
    assert "--test false --base main" in run.err


def test_the_targets_waivers_follow_a_file_that_the_branch_moved(project):
    diverge(project, START, START + "c SKIP (3)\n")
    project.git("mv", WAIVES, "known.txt")
    project.config(waives="known.txt")
    assert markers(project.proctor("plan", "--base", "main", "--json"))["H100-X"]["c"] == "SKIP"


def test_diff_names_tests_and_stages(project):
    diverge(project, "b SKIP (reworded)\nfull:H100/c SKIP (3)\n", START + "d SKIP (4)\n")
    diff = project.proctor("waive", "diff", "--base", "main", "--json").json
    assert [line["kind"] for line in diff["lines"]] == ["removed", "changed", "added"]
    assert diff["changes"] == [
        {"test": "a", "before": "SKIP", "after": None, "stages": ["H100-X", "B200-4_GPUs-X-Post-Merge"]},
        {"test": "c", "before": None, "after": "SKIP", "stages": ["H100-X"]},
    ]


def test_a_waiver_that_a_rebase_brings_back_is_reported_as_revived(project):
    diverge(project, START + "c SKIP (3)\n", "a SKIP (1)\n")
    project.git("config", "merge.proctor.driver", "cp %B %A")  # as when a conflict is settled by "keep mine"
    project.git("rebase", "main")
    text = project.proctor("waive", "diff", "--base", "main").out
    assert "revived  b SKIP (2)" in text and "added    c SKIP (3)" in text
    assert f"main removed it in {project.git('rev-parse', 'main')[:7]} (" in text
    project.write(WAIVES, "a SKIP (1)\nb SKIP (another bug)\n")
    assert "revived" not in project.proctor("waive", "diff", "--base", "main").out


def test_merge_needs_no_project_and_refuses_what_it_cannot_read(project):
    for name, text in [("base", START), ("ours", "a SKIP (1)\n"), ("theirs", "<<<<<<< x\n")]:
        (project.scratch / name).write_text(text)
    for theirs, message in [("theirs", "theirs:1: error: unresolved"), ("absent", "absent: error: cannot")]:
        assert message in project.proctor("waive", "merge", "base", "ours", theirs, cwd=project.scratch, code=2).err
    project.proctor("waive", "merge", "base", "ours", "base", cwd=project.scratch)
    assert (project.scratch / "ours").read_text() == "a SKIP (1)\n"


def test_two_spellings_of_an_owner_are_no_conflict(project):
    for name, owner in [("base", "@bo"), ("ours", "@Ana"), ("theirs", "ana")]:
        (project.scratch / name).write_text(f"a SKIP (1) # owner={owner}\n")
    project.proctor("waive", "merge", "base", "ours", "theirs", cwd=project.scratch)
    assert (project.scratch / "ours").read_text() in ("a SKIP (1) # owner=@Ana\n", "a SKIP (1) # owner=ana\n")
