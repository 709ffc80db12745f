"""Whose passes and outputs a server's run reuses. A pull request cannot widen that, nor plant any for others."""

import shutil

import pytest

from fake_github import REPOSITORY
from harness import wait_until

SETTINGS = {"inputs": {"ignore": ["change-*", "docs/*", ".git*"], "env": ["MODE"]}}


def post_merge(project, bot):
    """Runs the post-merge stages on main, and returns what ran."""
    push = {"ref": "refs/heads/main", "after": project.git("rev-parse", "main"), "sender": {"login": "writer"},
            "repository": {"full_name": REPOSITORY, "default_branch": "main"}}
    before = len(project.noted("ran"))
    bot.server.deliver("push", push)
    bot.server.await_quiet()
    return project.noted("ran")[before:]


def run(project, bot):
    before = len(project.noted("ran"))
    bot.say("/bot run")
    return project.noted("ran")[before:]


@pytest.fixture
def proven(project, bot):
    """A build and a test of its output have passed on main. Each notes the source that it has seen."""
    project.config(**SETTINGS)
    project.write(".gitignore", "out\n")
    project.write("src/a", "1\n")
    project.script("build", 'mkdir -p out; cp src/a out/a; ./note "build $(cat src/a)"')
    project.script("tests/check", './note "test $(cat out/a)"')
    project.stage("CPU-Build", run=["./build"], inputs={"only": ["src/*", "build"]}, outputs=["out"])
    project.stage("CPU-Test", "tests/check", inputs={"only": ["tests/*"]}, needs=["CPU-Build"])
    bot.open()
    assert post_merge(project, bot) == ["build 1", "test 1"]
    return bot


def test_a_pull_request_reuses_its_targets_passes_and_outputs(project, proven):
    assert run(project, proven) == [] and proven.state() == "success"
    assert run(project, proven.open(lambda: project.write("tests/data", "new"))) == ["test 1"]


@pytest.mark.parametrize("where", ["target", "pull request"])
def test_a_failure_of_the_same_code_elsewhere_ends_a_green_that_rests_on_reuse(project, bot, where):
    project.config(**SETTINGS)
    project.script("shaky", './note shaky; [ ! -e "$S/broken" ]')
    project.stage("CPU-One", "./shaky", "./note steady")
    bot.open()
    post_merge(project, bot)
    assert run(project, bot) == [] and bot.state() == "success"
    (project.scratch / "broken").touch()
    if where == "target":
        bot.on_main(lambda: project.write("docs/a", ""))
        post_merge(project, bot)
    else:
        bot.open().say("/bot run --disable-reuse-test")
        project.git("checkout", "change-1")
        bot.number = 1
    assert bot.state() == "pending" and "`./shaky` in `CPU-One` failed in run 3" in bot.replies[-1]
    (project.scratch / "broken").unlink()
    before = len(project.noted("ran"))
    bot.say("/bot retry")
    assert project.noted("ran")[before:] == ["shaky"] and bot.state() == "success"


def test_the_forecast_for_reusing_one_run_holds_only_what_that_run_has_proven(project, proven):
    project.write("tests/data", "new")
    proven.push()
    proven.say("/bot run --stage-list CPU-Build")
    proven.say("/bot run")
    assert "1 test will run. 1 step will be reused" in proven.say("/bot plan --reuse-test 2")
    assert "Nothing needs to run" in proven.say("/bot plan --reuse-test 3")
    assert "no run '9' of this pull request" in proven.say("/bot plan --reuse-test 9")


def test_a_run_takes_the_workspace_in_which_its_outputs_were_made(project, proven):
    proven.open(lambda: project.stage("CPU-Hold", "./hold a")).start()
    proven.open(lambda: project.write("src/a", "2\n")).say("/bot run", wait_for_runs=False)
    wait_until(lambda: proven.state() == "success")
    proven.finish()
    project.write("tests/data", "new")
    proven.push()
    assert run(project, proven) == ["test 2"]


def test_a_pull_request_reuses_its_own_results_but_nobody_else_does(project, proven):
    def change():
        project.write("src/a", "2\n")

    assert run(project, proven.open(change)) == ["build 2", "test 2"]
    project.write("docs/a", "")
    proven.push()
    assert run(project, proven) == [] and proven.state() == "success"
    assert run(project, proven.open(change)) == ["build 2", "test 2"]
    proven.on_main(change)
    assert run(project, proven.open(lambda: project.write("tests/data", "new"))) == ["build 2", "test 2"]
    assert post_merge(project, proven) == ["build 2", "test 2"]


def test_a_target_named_like_a_pull_request_has_none_of_its_results(project, proven):
    assert run(project, proven.open(lambda: project.write("src/a", "2\n"))) == ["build 2", "test 2"]
    project.git("branch", "pull/2", "main")
    proven.open(lambda: project.write("src/a", "2\n"), base={"ref": "pull/2", "repo": {"full_name": REPOSITORY}})
    assert run(project, proven) == ["build 2", "test 2"]


def test_nothing_that_a_pull_request_sets_hides_a_changed_source(project, proven):
    def build(**keys):
        usual = {"inputs": {"only": ["src/*", "build"]}, "outputs": ["out"]}
        project.stage("CPU-Build", run=["./build"], **{**usual, **keys})

    def move_stage_files():
        shutil.move(project.root / "stages", project.root / "src/stages")
        project.config(**SETTINGS, stages="src/stages", waives="src/a")
        project.write("src/a", "# 9\n")

    attempts = [
        lambda: build(inputs={"only": ["build"]}),
        lambda: build(inputs={"only": ["src/*", "build"], "ignore": ["src/a"]}),
        lambda: build(outputs=[]),
        lambda: project.config(inputs={"ignore": ["*"]}, project="another", reuse_days=365),
        lambda: [project.write(".gitignore", "out\nsrc\n"), project.write(".gitattributes", "src/* export-ignore")],
        move_stage_files,
    ]
    proven.open()
    for number, attempt in enumerate(attempts):
        project.git("checkout", "main", "--no-overlay", "--", ".")
        attempt()
        proven.push()
        assert "passed" in proven.say("/bot run"), "it now has a pass of its own under these settings"
        project.write("src/a", f"# {number}\n")
        proven.push()
        assert run(project, proven) == [f"build # {number}", f"test # {number}"], number


def test_dropping_a_need_or_changing_line_endings_does_not_keep_a_pass(project, proven):
    def drop_need():
        project.stage("CPU-Test", "tests/check", inputs={"only": ["tests/*"]})

    run(project, proven.open(drop_need))
    project.write("src/a", "2\n")
    proven.push()
    assert sorted(line.split()[0] for line in run(project, proven)) == ["build", "test"]
    assert len(run(project, proven.open(lambda: project.write(".gitattributes", "src/a eol=crlf\n")))) >= 2


def test_the_targets_variables_and_probe_count_although_a_pull_request_drops_them(project, bot):
    version = project.write(project.scratch / "version", "1")
    project.config(inputs={"env": ["MODE"], "probe": ["cat", str(version)]})
    project.stage("CPU-One", "./note a")
    bot.server.config["tests"]["env"].append("MODE")
    assert run(project, bot.open(project.config)) == ["a"] and run(project, bot) == []
    version.write_text("2")
    assert run(project, bot) == ["a"]
    bot.server.stop()
    bot.server.env["MODE"] = "other"
    bot.server.start()
    assert run(project, bot) == ["a"]


def test_the_targets_reuse_days_and_repeats_count_although_a_pull_request_changes_them(project, bot):
    project.config(reuse_days=0, gate={"repeat_changed": 2})
    project.stage("CPU-One", "./note old")

    def change():
        project.config(reuse_days=30, gate={"repeat_changed": 1})
        project.stage("CPU-One", "./note old", "./note new")

    assert sorted(run(project, bot.open(change))) == ["new", "new", "old"]
    project.write("test_lists/unused.txt", "")
    bot.push()
    assert "old" in run(project, bot)
