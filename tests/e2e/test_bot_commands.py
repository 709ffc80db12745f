"""The bot's commands, against a stand-in for GitHub."""

import re
import shlex

from fake_github import REPOSITORY, timestamp
from harness import wait_until


def test_a_full_run_is_one_comment_that_goes_from_the_plan_to_the_verdict(project, bot):
    project.stage("CPU-One", "./hold a", "./note b", "./note waived")
    project.write("waives/waives.txt", "./note waived SKIP (bug 1)\n")
    bot.open().start()
    bot.server.await_quiet(runs_too=False)
    assert "Run 1 is running" in bot.replies[0] and "| `CPU-One` | `CPU` | 3 |" in bot.replies[0]
    assert bot.state() == "pending"
    bot.finish()
    [reply] = bot.replies
    assert "### Run 1 passed\n" in reply and "Tests: 2 passed, 1 waived" in reply and "running" not in reply
    assert bot.statuses()[-1] == {"sha": bot.head, "state": "success", "context": "proctor",
                                  "description": f"With main at {project.git('rev-parse', 'main')[:7]}: "
                                                 "2 tests proven",
                                  "target_url": "https://ci.example.invalid/runs/1"}
    wait_until(lambda: not list((bot.server.state / "work").iterdir()))


def test_a_failure_is_named_with_its_log_and_a_command_that_repeats_it(project, bot):
    project.script("broken", "echo 'AssertionError: 3 != 4'; exit 1")
    project.stage("CPU-One", "./broken 'a b'", "./note fine")
    reply = bot.open().say("/bot run")
    assert "### Run 1 failed\n" in reply and "`./broken 'a b'` failed in `CPU-One`" in reply
    assert "| AssertionError: 3 != 4" in reply and bot.state() == "failure"
    project.git("update-ref", "refs/remotes/origin/main", "main")
    repeated = project.proctor(*shlex.split(re.search(r"^proctor (run .*)", reply, re.M)[1]), "--json", code=1)
    assert repeated.outcomes == {"./broken 'a b'": "failed"}


def test_a_user_without_permission_is_told_who_can_start_a_run_and_changes_nothing(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    for command in ("/bot run", "/bot kill"):
        reply = bot.say(command, "stranger", wait_for_runs=False)
        assert "people with write permission on this repository, and for `guest`, `lead`" in reply
    for _ in range(5):
        bot.post("/bot run", "stranger")
    bot.finish()
    assert len(bot.replies) == 4 and "Run 1 passed" in bot.replies[0] and project.noted("started") == ["a"]


def test_the_allow_list_works_where_the_forge_will_not_tell_permissions(project, bot):
    project.stage("CPU-One", "./note a")
    bot.forge.intercept = lambda request: request.path.endswith("/permission") and (403, {"message": "admins only"})
    assert "did not tell the bot your permission (HTTP 403)" in bot.open().say("/bot run")
    assert "Run 1 passed" in bot.say("/bot run", "Guest")


def test_text_that_only_looks_like_a_command_does_nothing(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    help_text = bot.say("/bot help", wait_for_runs=False)
    assert "`/bot kill`" in help_text and "`--stage-list STAGES`" in help_text
    for text in ("> /bot kill", "```\n/bot kill\n```", "    /bot kill", "`/bot kill`", "<!--\n/bot kill\n-->",
                 help_text, help_text.partition("\n")[2]):
        bot.post(text)
    bot.post("/bot kill", "bot")
    edited = bot.forge.comment_payload(bot.forge.add_comment(1, "writer", "/bot kill"))
    bot.server.deliver("issue_comment", {**edited, "action": "edited"})
    bot.server.deliver("issue_comment", {**edited, "issue": {"number": 1}})
    bot.server.await_quiet(runs_too=False)
    bot.finish()
    assert bot.replies[1:] == [help_text, "/bot kill"] and bot.state() == "success"


def test_a_mistyped_command_gets_a_correction_and_the_run_continues(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    for command, hint in {
        "/bot rnu": "did you mean 'run'?",
        "/bot run --stage-lst CPU-One": "did you mean '--stage-list'?",
        "/bot run --stage-list CPU-Onw": "did you mean 'CPU-One'?",
        "/bot run --reuse-test 99": "no run '99' of this pull request",
        "/bot run --only-multi-gpu-test": "nothing is selected",
        "/bot run --high-priority": "Only `lead` may use `--high-priority`",
        "/bot run --commit 1234567": f"--commit {bot.head}",
        "/bot skip": "skip needs a reason",
        "/bot skip --comment x": "Only `lead` may use `skip`",
        "/bot kill\n" * 6: "at most five commands",
        "/Bot Run.": "Run 1 is already doing this",
    }.items():
        assert hint in bot.say(command, wait_for_runs=False)
    bot.finish()
    assert "Run 1 passed" in bot.replies[0] and project.noted("started") == ["a"]
    assert {status["state"] for status in bot.statuses()} == {"pending", "success"}


def test_a_partial_run_says_what_is_missing_and_its_failure_stands(project, bot):
    project.stage("CPU-S1", "./note one")
    project.stage("CPU-S2", "./note two", "false")
    reply = bot.open().say("/bot run —stage-list “CPU-S1”")
    assert "Run 1 passed (Partly Tested)" in reply and "**Still missing**\n\n- `./note two`, `false` in" in reply
    reply = bot.say("/bot run --test false")
    assert "Run 2 failed (Partly Tested)" in reply and "**Still missing**\n\n- `./note two` in `CPU-S2`" in reply
    assert bot.state() == "failure"


def test_a_superseded_run_reports_no_failure_and_its_passes_are_reused(project, bot):
    project.stage("CPU-One", "./note early", "false", "./hold a", parallel=False)
    bot.open().start()
    bot.start("/bot run --disable-fail-fast")
    bot.server.await_quiet(runs_too=False)
    assert "Run 1 was superseded" in bot.replies[0] and "Run 2 took its place" in bot.replies[0]
    assert "fail" not in bot.replies[0].partition("<!-- proctor-failures")[0]
    assert (bot.state(), bot.statuses()[-1]["description"]) == ("pending", "Run 2 is running")
    bot.finish()
    assert "1 passed, 1 failed, 1 reused" in bot.replies[1] and project.noted("ran") == ["early"]


def test_a_failed_step_is_not_reported_as_a_failed_test(project, bot):
    project.script("format", "echo 'src/a.cpp:3: code should be formatted'; exit 1")
    project.stage("CPU-Format", run=["./format"])
    project.stage("CPU-One", "./note a", needs=["CPU-Format"])
    reply = bot.open().say("/bot run")
    assert "The step `CPU-Format` failed" in reply and "| src/a.cpp:3: code should be formatted" in reply
    assert "Tests: 1 not run" in reply and not re.search(r"\d failed\b.*\.|tests? failed", reply)
    assert bot.statuses()[-1]["description"].endswith(
        ": The step CPU-Format failed: exit 1: src/a.cpp:3: code should be formatted")


def test_a_commit_pushed_after_the_command_does_not_run(project, bot):
    project.stage("CPU-One", "./note reviewed")
    bot.open()
    payload = bot.forge.comment_payload(bot.forge.add_comment(1, "guest", "/bot run"))
    project.stage("CPU-One", "./note unreviewed")
    bot.push(announced=False)
    bot.server.deliver("issue_comment", payload)
    bot.server.await_quiet()
    assert "The head may have changed" in bot.replies[0] and project.noted("ran") == []
    # The deliveries arrive out of order: the server learns of the push first, although it was made after the command.
    bot.pull["updated_at"] = timestamp(later=5)
    bot.announce("synchronize")
    assert "The head may have changed" in bot.say("/bot skip --comment reviewed", "lead")
    assert bot.forge.statuses == []
    assert "Run 1 passed" in bot.say(f"/bot run --commit {bot.head}", "guest")


def test_the_pinned_commit_is_checked_out_even_if_the_branch_has_moved(project, bot):
    project.stage("CPU-One", "./note reviewed")
    reviewed = bot.open().head
    project.stage("CPU-One", "./note unreviewed")
    project.commit()
    project.git("update-ref", "refs/pull/1/head", "HEAD")
    bot.say("/bot run")
    assert project.noted("ran") == ["reviewed"] and (bot.state(reviewed), bot.state()) == ("success", None)


def test_kill_push_and_close_cancel_and_leave_nothing_pending(project, bot):
    project.stage("CPU-One", "./hold a")
    assert "Nothing is running" in bot.open().say("/bot kill")
    bot.start()
    assert "Stopped run 1" in bot.say("/bot kill")
    assert "Run 1 was cancelled" in bot.replies[1] and "Killed by `writer`" in bot.replies[1]
    assert bot.state() == "error"
    bot.start()
    earlier = bot.head
    bot.push()
    bot.server.await_quiet()
    assert "The head moved" in bot.replies[3] and (bot.state(earlier), bot.state()) == ("error", None)
    bot.start()
    bot.pull["state"] = "closed"
    bot.announce("closed")
    bot.server.await_quiet()
    assert "was closed" in bot.replies[4] and bot.state() == "error"
    assert "This pull request is closed" in bot.say("/bot run")


def test_a_partial_run_that_replaces_a_full_one_leaves_the_status_pending(project, bot):
    project.stage("CPU-One", "./hold a", "./note b")
    bot.open().start()
    assert "Partly Tested" in bot.say("/bot run --test './note b'")
    assert bot.state() == "pending"


def test_reuse_is_for_one_commit_and_can_be_turned_off(project, bot):
    project.script("build", 'echo built >> "$S/ran"; printf "#!/bin/sh\\n# $$\\n" > made; chmod +x made')
    project.write(".gitignore", "made\n")
    project.stage("CPU-Build", run=["./build"])
    project.stage("CPU-One", "./made", needs=["CPU-Build"])
    bot.open().say("/bot run")
    assert "1 reused" in bot.say("/bot run") and "1 reused" in bot.say("/bot run --reuse-test 1")
    assert project.noted("ran") == ["built"]
    assert "1 passed" in bot.say("/bot run --disable-reuse-test")
    assert "3 of 3 passed" in bot.say("/bot run --repeat 3")
    bot.server.stop()
    bot.server.config["tests"]["wrapper"] = ["env", "IMAGE=newer"]
    assert "Tests: 1 passed" in (bot.server.start() and bot.say("/bot run"))
    bot.push()
    assert "Tests: 1 passed" in bot.say("/bot run --reuse-test 1")


def test_skip_is_recorded_and_fits_the_status(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    reason = "it's only a comment 🎉 @everyone " + "x" * 200
    reply = bot.say(f"/bot skip --comment {reason}", "lead")
    assert "though nothing was tested" in reply and f"`{reason}`" in reply and "superseded" in bot.replies[0]
    assert bot.state() == "success" and bot.statuses()[-1]["description"].startswith("Skipped by lead: it's only")
    assert f"{bot.head} is passed: Skipped by lead" in bot.server.log


def test_reuse_pipeline_names_the_run_and_the_difference(project, bot):
    project.stage("CPU-One", "./note a")
    bot.open().say("/bot run --stage-list CPU-One")
    assert "no full run of this pull request has passed" in bot.say("/bot reuse-pipeline", "lead")
    bot.say("/bot run")
    tested = bot.head
    project.write("README.md", "more")
    bot.push()
    assert "Only `lead`" in bot.say("/bot reuse-pipeline") and bot.state() is None
    reply = bot.say("/bot reuse-pipeline", "lead")
    assert "Run 2 is reused" in reply and f"It tested {tested[:7]}. The head has 1 commit more" in reply
    assert "1 file, untested: `README.md`" in reply and bot.state() == "success"


def test_plan_and_why_reply_without_running_tests(project, bot):
    project.stage("CPU-One", "./note a")
    project.stage("H100-Post-Merge", "./note b[x]")
    reply = bot.open(fork=True).say("/bot plan --post-merge")
    assert "This would be a full run" in reply and "| `H100-Post-Merge` | `1 x H100` | 1 | `--post-merge` |" in reply
    assert "with --post-merge" in bot.say("/bot why `note b[x]`")
    assert "no list or waiver has a test" in bot.say("/bot why nothing")
    assert project.noted("ran") == [] and bot.forge.statuses == []


def test_debug_keeps_its_workspace_for_a_while(project, bot):
    project.stage("CPU-Build", run=["touch", "built"])
    project.stage("CPU-One", "./note a", needs=["CPU-Build"])
    project.stage("CPU-Two", "./note b")
    assert "exactly one stage" in bot.open().say("/bot run --debug")
    bot.say("/bot run")
    reply = bot.say("/bot run --debug --stage-list CPU-One")
    assert "The workspace is kept until" in reply and "Partly Tested" in reply
    wait_until(lambda: not (bot.server.state / "work/run-1").exists())
    assert bot.server.enter(reply, "test -e built") == 0
    bot.server.stop()
    bot.server.config["limits"] = {"debug_hours": 0.00001}
    bot.server.start()
    bot.say("/bot run --debug --stage-list CPU-Two")
    wait_until(lambda: not (bot.server.state / "work/run-3").exists())
    assert (bot.server.state / "work/run-2").exists()


def test_a_push_to_the_default_branch_runs_the_post_merge_stages_once(project, bot):
    project.stage("CPU-One", "./note pre")
    project.stage("CPU-Post-Merge", "./note post")
    commit = bot.open().on_main(lambda: None)
    for branch in ("main", "main", "other"):
        bot.server.deliver("push", {"ref": f"refs/heads/{branch}", "after": commit if branch == "main" else bot.head,
                                    "repository": {"full_name": REPOSITORY.upper(), "default_branch": "main"}})
    bot.server.await_quiet()
    assert sorted(project.noted("ran")) == ["post", "pre"] and bot.state(commit) == "success"
    assert bot.state() is None and bot.forge.comments == {}


def test_the_title_and_description_are_checked_again_after_a_push(project, bot):
    project.stage("CPU-One", "./note a")
    project.commit()
    bot.server.repository["checks"] = {
        "title": {"pattern": r"\[\S+\]\[\w+\] .+", "example": "[ticket][type] summary"},
        "sections": ["Description", "Test Coverage"], "waiver_note": True}
    bot.open(body="## Description\r\n<!-- Say\r\nwhy. -->\r\n\r\n## Other\r\ntext")
    bot.server.await_quiet()
    [reply] = bot.replies
    assert "`[ticket][type] summary`" in reply and "`Description` is empty" in reply
    assert "`Test Coverage` is missing" in reply and "waive file" not in reply
    assert bot.state(context="proctor/checks") == "failure"
    bot.pull.update(title="[None][fix] Waive a", body="## Description\nWhy.\n## test coverage:\n```\nrun it\n```")
    (project.root / "change-1.txt").unlink()
    project.write("waives/waives.txt", "./note a SKIP (bug 1)\n")
    bot.push()
    bot.server.await_quiet()
    [reply] = bot.replies
    assert "edits only the waive file" in reply and "Please fix" not in reply
    assert (bot.state(context="proctor/checks"), bot.state()) == ("success", None)


def test_the_comment_says_whether_the_change_caused_a_failure(project, bot):
    project.script("old", "echo 'RuntimeError: @someone broke it'; exit 1")
    project.script("fresh", "true")
    project.stage("CPU-One", "./old", "./fresh")
    bot.open(lambda: project.script("fresh", "echo 'AssertionError: 1 != 2'; exit 1"))
    assert "Whether this change is the cause is unknown" in bot.say("/bot run")
    bot.server.deliver("push", {"ref": "refs/heads/main", "after": project.git("rev-parse", "main"),
                                "repository": {"full_name": REPOSITORY, "default_branch": "main"}})
    bot.server.await_quiet()
    reply = bot.say("/bot run")
    fresh = reply.index("`./fresh` failed in `CPU-One` (new with this change)")
    assert fresh < reply.index("`./old` failed in `CPU-One` (also failing on the target branch)")
    assert "It passed on origin/main in run 2" in reply and "same as in the previous run (run 1)" in reply
    assert bot.state() == "failure"


def test_a_review_can_hold_a_command_for_the_commit_that_it_reviewed(project, bot):
    project.stage("CPU-One", "./note a")
    reviewed = bot.open().head
    bot.push()
    for number, commit in enumerate((reviewed, bot.head, bot.head)):
        review = {"id": min(number, 1), "user": {"login": "writer"}, "body": "Fine.\n/bot run", "commit_id": commit}
        bot.server.deliver("pull_request_review", {**bot.forge.pull_payload(1, "submitted"), "review": review})
        bot.server.await_quiet()
    assert len(bot.replies) == 2 and "The head may have changed" in bot.replies[0] and bot.state() == "success"


def test_a_command_that_arrives_after_a_later_one_is_not_carried_out(project, bot):
    project.stage("CPU-One", "false")
    late = bot.open().forge.comment_payload(bot.forge.add_comment(1, "lead", "/bot skip --comment fine"))
    del bot.forge.comments[late["comment"]["id"]]
    bot.say("/bot run")
    bot.server.deliver("issue_comment", late)
    bot.server.await_quiet()
    assert "only after a later command" in bot.replies[1] and bot.state() == "failure"
