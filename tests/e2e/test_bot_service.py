"""The server's HTTP endpoint and queue, and what it does when it or the forge fails."""

import json
import os
import signal
import socket
import sqlite3
import time
from contextlib import closing

import pytest

from bot_server import signed
from fake_github import FakeGitHub, timestamp
from harness import ROOT, wait_until


def serve(project, bot, *words, code):
    return project.proctor("serve", "--config", bot.server.write_config(), *words, code=code, **bot.server.env)


def test_mistakes_in_the_operators_file_are_all_named(project, bot):
    bot.server.config.update(listen="8080", exector="slurm", stage_slurm_keys=["tiem"], forge={"kind": "gitlab"},
                             limits={"runs": 2}, tests={"user": "nobody"})
    bot.server.repository.update(name="../x", checks={"title": {"pattern": "[ticket"}})
    bot.server.env["PROCTOR_FORGE_SECRET"] = ""
    errors = serve(project, bot, code=2).err
    for message in ("server.yml:2: error: '8080' is not an address and a port", "did you mean 'executor'?",
                    "did you mean 'time'?", "'github' or 'gitea'", "write OWNER/NAME", "not a regular expression",
                    "set PROCTOR_FORGE_SECRET", "2 runs at once need as many users"):
        assert message in errors
    assert not bot.server.state.exists()


def test_check_tries_the_forge_git_and_the_wrapper(project, bot):
    project.commit()
    assert serve(project, bot, "--check", code=0).err.count("ok: ") == 4
    bot.forge.permissions["bot"] = "read"
    bot.server.repository["clone_url"] += "-gone"
    bot.server.config["tests"]["wrapper"] = ["false"]
    assert serve(project, bot, "--check", code=1).err.count("failed: ") == 3
    assert "a test cannot write to its checkout" in serve(project, bot, code=2).err


def test_a_second_server_and_a_newer_store_are_refused(project, bot):
    bot.open()
    assert "another server is using it" in serve(project, bot, code=2).err
    bot.server.stop()
    with sqlite3.connect(bot.server.state / "private/bot.db") as database:
        database.execute("PRAGMA user_version = 99")
    assert "from a newer Proctor" in serve(project, bot, code=2).err


def test_a_store_of_version_1_opens_with_all_its_data(project, bot):
    head = "af028a8d782c904bd15b9f8c76f5331032cbb07f"
    (bot.server.state / "private").mkdir(parents=True)
    with closing(sqlite3.connect(bot.server.state / "private/bot.db")) as database:
        database.executescript((ROOT / "tests/e2e/samples/bot_v1.sql").read_text())
        database.executescript("UPDATE inbox SET due_ms = 0; UPDATE outbox SET due_ms = 0")  # due at any date
    bot.number = 1
    bot.forge.open_pull(1, head)
    command = bot.forge.add_comment(1, "writer", "/bot run")
    bot.forge.add_comment(1, "bot", "Run 1 is running")
    bot.forge.last_id += 1
    assert bot.server.start().deliver("issue_comment", bot.forge.comment_payload(command)).text == "Known already.\n"
    bot.server.await_quiet()
    assert "Run 1 passed" in bot.replies[0] and "| Command |" in bot.replies[1] and bot.state(head) == "success"
    assert "Run 1 is reused" in bot.say(f"/bot reuse-pipeline --commit {head}", "lead")


def test_only_signed_json_is_accepted(project, bot):
    body = json.dumps(bot.forge.comment_payload(bot.forge.add_comment(1, "writer", "/bot help"))).encode()
    bot.forge.comments.clear()
    server = bot.open().server
    assert server.request("/hooks/forge", body, {"X-GitHub-Event": "issue_comment"}).status == 401
    assert server.request("/hooks/forge", body, signed("issue_comment", body, "another")).status == 401
    assert server.request("/hooks/forge", body + b" ", signed("issue_comment", body)).status == 401
    form = server.request("/hooks/forge", b"payload=%7B%7D", signed("ping", b"payload=%7B%7D"))
    assert form.status == 400 and "application/json" in form.text
    assert server.deliver("ping", {"zen": "x"}).status == 200
    assert server.deliver("issue_comment", {"action": "created", "comment": [], "issue": 3}).status == 200
    assert "does not list" in server.deliver("issue_comment", {**json.loads(body), "repository": {}}).text
    assert server.request("/hooks/forge").status == 405 and server.request("/healthz").text == "ok\n"
    server.await_quiet()
    assert bot.replies == [] and server.metrics()['deliveries_total{result="bad_signature"}'] == 3


def test_large_bodies_and_slow_clients_are_bounded(project, bot):
    server = bot.open().server
    slow = socket.create_connection(("127.0.0.1", server.port))
    slow.sendall(b"POST /hooks/forge HTTP/1.1\r\nHost: x\r\nX-Slow: ")
    assert server.request("/hooks/forge", b"", {"Content-Length": "25000001"}).status == 413
    assert server.request("/hooks/forge", (b"x" * 1_000_000 for _ in range(26))).status == 413
    assert server.request("/healthz").status == 200

    def is_dropped():
        time.sleep(0.2)
        try:
            slow.sendall(b"x")
        except OSError:
            return True

    wait_until(is_dropped)


def test_a_comment_delivered_twice_around_a_crash_gives_one_run_and_one_reply(project, bot):
    project.stage("CPU-One", "./note a")
    payload = bot.open().post("/bot run")
    bot.server.stop(signal.SIGKILL)
    assert bot.server.start().deliver("issue_comment", payload).text == "Known already.\n"
    bot.server.await_quiet()
    [reply] = bot.replies
    assert "Run 1 passed" in reply and project.noted("ran") == ["a"]


def test_a_comment_posted_without_a_response_is_found_among_many_pages(project, bot):
    project.stage("CPU-One", "./note a")

    def post_and_hang_up(request):
        if request.method == "POST" and request.path.endswith("/comments"):
            for _ in range(230):
                bot.forge.add_comment(1, "stranger", request.body["body"])
            bot.forge.answer(request)
            return "hang up"

    bot.forge.intercept = post_and_hang_up
    assert "Run 1 passed" in bot.open().say("/bot run")
    assert not any("passed" in comment["body"] for comment in list(bot.forge.comments.values())[:-1])


def test_a_deleted_comment_is_posted_again_with_the_verdict(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    bot.server.await_quiet(runs_too=False)
    bot.forge.comments.clear()
    bot.finish()
    [reply] = bot.replies
    assert "Run 1 passed" in reply


def test_a_run_outlives_a_killed_server(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    bot.server.stop(signal.SIGKILL)
    assert "already doing this" in (bot.server.start() and bot.say("/bot run", wait_for_runs=False))
    bot.server.stop(signal.SIGKILL)
    bot.let_go()
    wait_until(lambda: not bot.server.run_processes())
    bot.server.start().await_quiet()
    assert "Run 1 passed" in bot.replies[0] and bot.state() == "success" and project.noted("started") == ["a"]


def test_a_run_whose_process_dies_is_restarted_a_limited_number_of_times(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    for starts in (1, 2, 3):
        wait_until(lambda: len(project.noted("started")) == starts)
        [process] = bot.server.run_processes()
        os.kill(process, signal.SIGKILL)
    bot.server.await_quiet()
    [reply] = bot.replies
    assert "Run 3 is incomplete" in reply and "its process died 3 times" in reply and bot.state() == "error"


def test_sigterm_stops_the_tests_and_the_next_start_runs_the_remaining_ones(project, bot):
    project.stage("CPU-One", "./note early", "./hold a", parallel=False)
    bot.open().start("/bot run --disable-reuse-test")
    assert bot.server.stop() == 0 and bot.server.run_processes() == []
    assert "Run 2 is waiting" in bot.replies[0] and bot.state() == "pending"
    bot.server.start()
    bot.finish()
    [reply] = bot.replies
    assert "goes on from the interrupted run 1" in reply
    assert "1 passed, 1 reused" in reply and bot.state() == "success" and project.noted("ran") == ["early"]


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_an_interruption_does_not_erase_a_failure(project, bot, how):
    project.script("once", '[ -e "$S/seen" ] || { touch "$S/seen"; exit 1; }')
    project.stage("CPU-One", "./once", "./hold a", parallel=False)
    bot.open().start()
    if how == "stop":
        bot.server.stop()
        bot.server.start()
    else:
        os.kill(*bot.server.run_processes(), signal.SIGKILL)
    bot.server.await_quiet()
    assert "Run 1 failed" in bot.replies[0] and "`./once` failed" in bot.replies[0] and bot.state() == "failure"


def test_a_change_of_target_found_by_polling_withdraws_the_status(project, bot):
    bot.server.config["forge"]["poll_s"] = 0.2
    project.stage("CPU-One", "./note a")
    bot.open().say("/bot run")
    bot.pull["base"]["ref"] = "release"
    wait_until(lambda: bot.state() == "error")


@pytest.mark.parametrize("status", [502, 404])
def test_nothing_is_lost_in_an_outage_of_the_forge(project, bot, status):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    bot.forge.intercept = lambda request: (status, {})
    bot.post("/bot why hold")
    bot.let_go()
    wait_until(lambda: bot.server.metrics()['runs_ended_total{verdict="passed"}'] and
               bot.server.log.count("will try again") >= 5)
    bot.forge.intercept = lambda request: None
    bot.server.await_quiet()
    assert len(bot.replies) == 2 and "Run 1 passed" in bot.replies[0] and bot.state() == "success"


def test_what_was_missed_while_the_server_was_down_is_picked_up(project, bot):
    project.stage("CPU-One", "./note a")
    bot.forge.add_comment(1, "writer", "/bot help")["created_at"] = timestamp(later=-60)
    bot.open().say("/bot plan")
    wait_until(lambda: any(request.path.endswith("/branches/main") for request in bot.forge.requests))
    bot.server.stop()
    for _ in range(120):
        bot.forge.add_comment(1, "stranger", "chatter")
    bot.forge.add_comment(1, "lead", "/bot skip --comment edited in")["updated_at"] = timestamp(later=9)
    bot.forge.add_comment(1, "writer", "/bot run")
    bot.forge.tip = bot.on_main(lambda: None)
    bot.server.start()
    wait_until(lambda: bot.state() == bot.state(bot.forge.tip) == "success")
    bot.server.await_quiet()
    assert len(bot.replies) == 3 and "edited comment does not count" in bot.replies[1] and " passed" in bot.replies[2]


def test_rate_limits_are_obeyed_and_writes_are_spaced(project, bot):
    del bot.server.config["forge"]["write_gap_s"]
    reset = []
    refusals = [
        lambda: (429, {}, {"Retry-After": 2}),
        lambda: reset.append(int(time.time()) + 4)
        or (403, {}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset[0]}),
    ]
    bot.forge.intercept = lambda request: request.method == "POST" and refusals and refusals.pop(0)()
    bot.open().post("/bot help\n/bot -h")
    bot.server.await_quiet()
    requests = bot.forge.requests
    first, second, third, fourth = [place for place, request in enumerate(requests) if request.method == "POST"]
    # These are only lower bounds, so a slow machine cannot make them fail.
    assert requests[first + 1].time >= requests[first].time + 2 and requests[second + 1].time >= reset[0]
    assert requests[fourth].time >= requests[third].time + 1 and len(bot.replies) == 2


def test_the_token_does_not_follow_a_link_to_another_origin(project, bot):
    other = FakeGitHub()
    link = {"Link": f'<{other.url}/repos/acme/engine/issues/comments?page=2>; rel="next"'}
    bot.forge.intercept = lambda request: request.path.endswith("/issues/comments") and (200, [], link)
    bot.open()
    wait_until(lambda: "lead to another host" in bot.server.log)
    other.close()
    assert other.requests == []


def test_runs_wait_at_the_limit_and_high_priority_goes_first(project, bot):
    bot.server.config["limits"] = {"runs": 1}
    project.stage("CPU-One", "./hold first")
    bot.open().start()
    for name, command in (("usual", "/bot run"), ("urgent", "/bot run --high-priority"), ("killed", "/bot run")):
        bot.open(lambda: project.stage("CPU-One", f"./hold {name}"))
        assert "is waiting for its turn" in bot.say(command, "lead", wait_for_runs=False)
    bot.say("/bot kill", wait_for_runs=False)
    assert bot.server.metrics()['runs{state="waiting"}'] == 2 and bot.state() == "error"
    bot.finish()
    assert project.noted("started") == ["first", *["urgent"] * 3, *["usual"] * 3]  # added entries are repeated


def test_gpu_time_is_limited_by_the_estimate_and_by_the_clock(project, bot):
    bot.server.config.update(limits={"gpu_hours": 0.001}, inventory=project.inventory(8))
    project.stage("H100-8_GPUs", "./hold a")
    project.stage("CPU-Required", "./hold b")
    project.write("test_lists/durations.json", '{"./hold a": 0.1}')
    reply = bot.open().say("/bot run --add-multi-gpu-test --repeat 100")
    assert "about 1m 20s of GPU time" in reply and bot.forge.statuses == []
    reply = bot.say("/bot run --add-multi-gpu-test")
    assert "of GPU time that a command may take" in reply and bot.state() == "error"


def test_results_reach_the_operators_webhook_after_an_outage_and_a_crash(project, bot, receiver):
    bot.server.config["webhook"] = receiver.url
    bot.server.env["PROCTOR_WEBHOOK_SECRET"] = "hush"
    receiver.answer = lambda request: (503, {})
    project.stage("CPU-One", "./note a")
    bot.open().post("/bot run")
    wait_until(lambda: bot.state() == "success" and receiver.requests)
    bot.server.stop(signal.SIGKILL)
    refused = receiver.requests[0].headers["X-Proctor-Delivery"]
    taken = []
    receiver.answer = lambda request: taken.append(request) or (200, {})
    bot.server.start().await_quiet()
    assert [request.body["event"] for request in taken] == ["run.started", "stage.finished", "run.finished"]
    assert taken[0].headers["X-Proctor-Delivery"] == refused
    assert taken[2].headers["X-Proctor-Signature-256"] == signed("", taken[2].raw, "hush")["X-Hub-Signature-256"]
    assert (taken[2].body["project"], taken[2].body["run"], taken[2].body["verdict"]) == ("acme/engine", 1, "passed")


def test_a_command_gets_a_reply_even_if_git_fails(project, bot):
    project.stage("CPU-One", "./note a")
    bot.server.repository["clone_url"] += "-gone"
    assert "an error on the server" in bot.open().say("/bot run") and bot.forge.statuses == []
