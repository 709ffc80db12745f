"""Runs that no comment asks for: schedules, and pushes to several branches."""

import json
import signal

from harness import wait_until

NEVER_SOON = "0 0 29 2 *"


def ended_runs(bot):
    return sum(count for name, count in bot.server.metrics().items() if name.startswith("runs_ended"))


def start_schedule(bot, **keys):
    bot.server.repository["schedules"] = [{"name": "night", "cron": NEVER_SOON, **keys}]
    bot.project.commit()
    bot.forge.tip = bot.head
    bot.server.start().make_due("night")


def run_schedule(bot, **keys):
    start_schedule(bot, **keys)
    wait_until(lambda: ended_runs(bot) == 1)


def test_a_missed_nightly_runs_once_and_reaches_the_pages_and_the_webhook(project, bot, receiver):
    bot.server.config.update(webhook=receiver.url, pages="public")
    project.stage("CPU-One", "./note ordinary")
    project.stage("CPU-QA-Soak", "./note soak", "false")
    run_schedule(bot, run=["--stage-list", "*-QA-*"])
    bot.server.await_quiet()
    bot.server.stop(signal.SIGKILL)
    bot.server.start().await_quiet()
    assert project.noted("ran") == ["soak"]
    assert {status["context"] for status in bot.forge.statuses} == {"proctor/schedule/night"}
    assert bot.state(context="proctor/schedule/night") == "failure"
    assert "schedule night" in bot.server.request("/").text
    assert json.loads(bot.server.request("/runs/1.json").text)["labels"] == {"schedule": "night"}
    [finished] = [request for request in receiver.requests if request.body["event"] == "run.finished"]
    assert finished.body["verdict"] == "failed" and '"schedule":"night"' in finished.raw.decode().replace(" ", "")


def test_a_verification_confirms_a_pass_beside_its_neighbours_in_a_new_checkout(project, bot):
    project.use_pytest()
    project.write("tests/test_a.py", """
        import os
        seen = []
        def test_first():
            seen.append(1)
        def test_needs_a_clean_process():
            print("with" if seen else "alone", os.path.exists("left"), file=open(os.environ["S"] + "/ran", "a"))
            open("left", "w")
            assert not seen
        """)
    project.stage("CPU-One", "test_a.py::test_first", "test_a.py::test_needs_a_clean_process")
    project.write("waives/waives.txt", "test_a.py::test_needs_a_clean_process SKIP (bug 1)\n")
    run_schedule(bot, verify_waivers={"repeat": 2})
    ran = project.noted("ran")
    assert [line.split()[0] for line in ran[:2]] == ["alone"] * 2 and ran[2] == "with False"
    assert "run 1 ended: failed" in bot.server.log and not bot.forge.statuses


def test_an_interrupted_verification_proposes_nothing_and_starts_again(project, bot):
    project.stage("CPU-One", "./hold a")
    project.write("waives/waives.txt", "./hold a SKIP (bug 1)\n")
    start_schedule(bot, verify_waivers={"repeat": 1})
    project.await_note("started")
    bot.server.stop()
    assert not bot.server.sql("SELECT key FROM waiver_requests")
    bot.let_go()
    bot.server.start()
    wait_until(lambda: "run 2 ended: passed" in bot.server.log)
    assert project.noted("started") == ["a", "a"] and len(bot.server.sql("SELECT key FROM waiver_requests")) == 1


def test_a_verification_without_waivers_runs_nothing(project, bot):
    project.stage("CPU-One", "./note a")
    run_schedule(bot, verify_waivers={})
    assert "run 1 ended: passed" in bot.server.log and not project.noted("ran")


def test_a_push_to_a_release_branch_runs_once_whether_it_is_delivered_or_missed(project, bot):
    bot.server.config["pages"] = "public"
    bot.server.repository["branches"] = ["main", "release/*"]
    project.stage("CPU-One", "./note a")
    project.commit()
    bot.server.start()
    wait_until(lambda: bot.server.value("branch-patterns:acme/engine"))
    project.git("branch", "release/1")
    for branch, answer in (("release/1", 202), ("feature", 200)):
        push = {"ref": f"refs/heads/{branch}", "after": bot.head, "repository": bot.forge.repository}
        assert bot.server.deliver("push", push).status == answer
    bot.server.await_quiet()
    bot.server.stop()
    project.git("branch", "release/2")
    bot.server.start()
    wait_until(lambda: bot.state(context="proctor/post-merge/release/2") == "success")
    bot.server.await_quiet()
    assert project.noted("ran") == ["a", "a"]
    assert bot.state(context="proctor/post-merge/release/1") == "success" and bot.state() is None
    assert "lacks a stage" not in bot.server.request("/").text
