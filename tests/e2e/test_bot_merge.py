"""The server tests a pull request merged into its target. Git itself is the oracle for the merge."""

import json

import pytest


def run_json(bot, run):
    return json.loads(bot.server.request(f"/runs/{run}.json").text)


@pytest.fixture
def showing(project, bot):
    """The project's one test notes the content of two files."""
    bot.server.config["pages"] = "public"
    project.script("show", 'echo $(cat ours theirs) >> "$S/ran"')
    project.write("ours", "a")
    project.write("theirs", "0")
    project.stage("CPU-One", "./show")
    return bot


def test_a_head_that_passes_alone_fails_if_its_merge_is_broken(project, bot):
    project.script("link", 'for caller in callers/*; do grep -qxf "$caller" api || exit 1; done')
    project.write("api", "old\nnew\n")
    project.write("callers/a", "new\n")
    project.stage("CPU-One", "./link")
    bot.open(lambda: project.write("callers/b", "old\n"))
    bot.on_main(lambda: project.write("api", "new\n"))
    project.proctor("run")
    assert "failed" in bot.say("/bot run") and bot.state() == "failure"


def test_a_partial_run_stays_on_the_last_merge_and_a_full_run_takes_the_tip(project, showing):
    bot = showing.open(lambda: project.write("ours", "b"))
    first = bot.on_main(lambda: project.write("theirs", "1"))
    bot.say("/bot run --stage-list CPU-One")
    second = bot.on_main(lambda: project.write("theirs", "2"))
    bot.say("/bot run --stage-list CPU-One --disable-reuse-test")
    bot.say("/bot run")
    assert project.noted("ran") == ["b1", "b1", "b2"]
    for run, base in ((1, first), (2, first), (3, second)):
        tree = project.git("merge-tree", "--write-tree", base, bot.head)
        assert (run_json(bot, run)["commit"], run_json(bot, run)["tested"]) == (bot.head, {"base": base, "tree": tree})

    project.git("branch", "-f", "main", first + "~")
    bot.on_main(lambda: project.write("theirs", "3"))
    bot.say("/bot run --stage-list CPU-One")
    assert project.noted("ran")[-1] == "b3", "a force push has taken the last base off the target"


def test_a_partial_run_gets_a_new_merge_if_the_last_is_too_old_or_for_another_target(project, showing):
    bot = showing.open()
    bot.say("/bot run --test ./show")
    bot.on_main(lambda: [project.write("theirs", "1"), project.config(reuse_days=0)])
    project.git("branch", "release", "main")
    bot.pull["base"]["ref"] = "release"
    bot.announce("edited")
    bot.say(f"/bot run --test ./show --commit {bot.head}")
    project.git("branch", "-f", "release", bot.on_main(lambda: project.write("theirs", "2")))
    bot.say(f"/bot run --test ./show --commit {bot.head}")
    assert project.noted("ran") == ["a0", "a1", "a2"]


def test_a_test_that_a_newer_base_breaks_is_not_called_flaky(project, bot):
    project.stage("CPU-One", "test ! -e broken")
    bot.open().say("/bot run")
    bot.on_main(lambda: project.write("broken", ""))
    assert "flaky" not in bot.say("/bot run").lower() and bot.state() == "failure"
    store = bot.server.state / "private/stores/acme/engine"
    assert "broken" not in project.proctor("flaky", "--json", PROCTOR_STATE=str(store)).out


def test_the_operator_can_have_the_head_tested_alone(project, showing):
    showing.server.repository["test"] = "head"
    bot = showing.open(lambda: project.write("ours", "b"))
    bot.on_main(lambda: [project.write("theirs", "1"), project.write("ours", "in conflict")])
    bot.say("/bot run")
    assert project.noted("ran") == ["b0"] and bot.state() == "success"
    assert run_json(bot, 1)["tested"] == {"base": None, "tree": project.git("rev-parse", "HEAD^{tree}")}


def test_a_conflict_is_answered_with_its_files_and_starts_nothing(project, showing):
    project.write("@odd name", "0")
    bot = showing.open(lambda: [project.write("ours", "b"), project.write("@odd name", "1")])
    base = bot.on_main(lambda: [project.write("ours", "c"), (project.root / "@odd name").unlink()])
    reply = bot.say("/bot run")
    assert f"conflicts with `main` at {base[:7]}" in reply and "- `@odd name`\n- `ours`\n" in reply
    assert "theirs" not in reply and project.noted("ran") == [] and bot.state() != "success"


def test_a_stage_that_the_target_has_gained_is_planned_and_required(project, bot):
    project.stage("CPU-One", "./note one")
    bot.open().on_main(lambda: project.stage("CPU-Two", "./note two"))
    reply = bot.say("/bot run")
    assert sorted(project.noted("ran")) == ["one", "two"] and bot.state() == "success" and "rebase" not in reply


def test_no_hook_filter_or_merge_driver_runs_that_a_pull_request_chooses(project, bot, tmp_path):
    settings = tmp_path / "operator.gitconfig"
    called = f"echo %s >> {project.scratch}/called"
    settings.write_text(f"""[core]\nhooksPath = hooks\n[merge "any"]\ndriver = {called % "driver"}
[filter "any"]\nsmudge = {called % "smudge"}\nclean = {called % "clean"}\nrequired = true\n""")
    bot.server.env = {**bot.server.env, "GIT_CONFIG_GLOBAL": str(settings)}
    bot.server.config["tests"]["env"].append("GIT_CONFIG_GLOBAL")
    project.write("both", "1\n2\n3\n4\n5\n")
    project.script("show", 'echo $(cat both) >> "$S/ran"')
    project.stage("CPU-One", "./show")

    def change():
        project.write(".gitattributes", "* filter=any merge=any\n")
        project.write("both", "one\n2\n3\n4\n5\n")
        for hook in ("post-checkout", "post-index-change", "reference-transaction"):
            project.script(f"hooks/{hook}", called % hook)

    bot.open(change).on_main(lambda: project.write("both", "1\n2\n3\n4\nfive\n"))
    bot.say("/bot run")
    assert project.noted("ran") == ["one 2 3 4 five"] and project.noted("called") == []


def test_a_kept_workspace_holds_the_merge_after_the_target_has_moved_on(project, showing):
    bot = showing.open(lambda: project.write("ours", "b"))
    bot.on_main(lambda: project.write("theirs", "1"))
    reply = bot.say("/bot run --debug --stage-list CPU-One")
    bot.on_main(lambda: project.write("theirs", "2"))
    assert bot.server.enter(reply, "./show") == 0 and project.noted("ran") == ["b1", "b1"]


def test_a_pull_request_from_the_default_branch_leaves_its_post_merge_status_alone(project, bot):
    project.stage("CPU-One", "./note one")
    project.stage("CPU-Late", "false", phase="post_merge")
    bot.open()
    project.git("branch", "release", "main")
    commit = bot.on_main(lambda: project.write("code", ""))
    push = {"ref": "refs/heads/main", "after": commit, "sender": {"login": "writer"},
            "repository": {"full_name": "acme/engine", "default_branch": "main"}}
    bot.server.deliver("push", push)
    bot.server.await_quiet()
    assert bot.state(commit) == bot.state(commit, "proctor/post-merge") == "failure"
    bot.pull["head"]["sha"], bot.pull["base"]["ref"] = commit, "release"
    bot.announce("edited")
    bot.say(f"/bot run --commit {commit}")
    assert (bot.state(commit), bot.state(commit, "proctor/post-merge")) == ("success", "failure")
