import re
import signal

from harness import wait_until


def test_a_removed_waiver_is_tested_by_partial_repeated_and_superseding_runs(project, bot):
    bot.server.config["inventory"] = project.inventory(2)
    project.stage("CPU-Build", run=["./note", "build"])
    project.stage("H100-PyTorch", "./note mla", "./note norm", "./hold slow", needs=["CPU-Build"], parallel=False)
    project.stage("H100-2_GPUs-Post-Merge", "./note all_reduce", "./note other")
    project.write("waives/waives.txt", "./note all_reduce SKIP (bug 7)\n./note mla SKIP (bug 8)\n")
    bot.publish()
    project.write("waives/waives.txt", "")
    bot.open()

    assert "H100-2_GPUs-Post-Merge" in bot.say("/bot why all_reduce")
    reply = bot.say('/bot run --stage-list "H100-2_GPUs-*"')
    assert "Run 1 passed (Partly Tested)" in reply and "**Still missing**\n\n- The step `CPU-Build`" in reply
    assert "`./note all_reduce` in `H100-2_GPUs-Post-Merge`: passed" in reply
    assert "`./note mla` in `H100-PyTorch`: not in this run" in reply
    reply = bot.say("Let me see whether it is stable.\r\n\r\n/bot run —test “*mla” —repeat 3\r\n")
    assert "`./note mla` in `H100-PyTorch`: 3 of 3 passed" in reply and bot.state() == "pending"

    bot.say("/bot run --disable-reuse-test", wait_for_runs=False)
    project.await_note("started")
    assert "Run 3 is already doing this" in bot.say("/bot run --disable-reuse-test", wait_for_runs=False)
    bot.say("/bot run --disable-fail-fast", wait_for_runs=False)
    wait_until(lambda: len(project.noted("started")) == 2)
    bot.server.await_quiet(runs_too=False)
    assert "Run 3 was superseded" in bot.replies[-3] and bot.state() == "pending"
    (project.scratch / "go").touch()
    bot.server.await_quiet()
    reply = bot.replies[-1]
    assert "Run 4 passed\n" in reply and "Tests: 1 passed, 3 reused" in reply and bot.state() == "success"
    assert "- `./note all_reduce SKIP (bug 7)`\n- `./note mla SKIP (bug 8)`" in reply.partition("Waivers removed")[2]
    assert project.noted("ran").count("norm") == 1 and len(bot.replies) == 6


def test_a_forks_failed_step_is_reported_safely_and_its_fix_passes(gitea, project, bot):
    bot.server.config["tests"]["wrapper"] = ["env"]
    bot.server.repository["forks"] = {"require_commit": True}
    project.script("format", "! grep -n '  ' code.cpp")
    project.write("code.cpp", "int a;\n")
    project.stage("CPU-Format", run=["./format"])
    project.stage("CPU-Tests", "./note a", needs=["CPU-Format"])
    bot.publish(private=False)
    project.write("code.cpp", "int  b; // ``` @bystander <img src=x> #1\n")
    bot.open("outsider", fork=True)

    assert "people with write permission on this repository, and for `lead`" in bot.say("/bot run", "outsider")
    assert f"--commit {bot.head}" in bot.say("/bot run")
    reply = bot.say(f"/bot run --commit {bot.head}")
    assert "The step `CPU-Format` failed" in reply and "1:int  b;" in reply and "Tests: 1 not run" in reply
    assert bot.state() == "failure" and project.noted("ran") == []

    def live_markup():
        page = gitea.opener.open(f"{gitea.url}/{bot.name}/pulls/1").read().decode()
        return re.findall(r'<img src="[^"]*/x"|<a href="[^"]*/bystander"[^>]*>@', page)

    assert live_markup() == []
    bot.post("@bystander <img src=x>")
    assert len(live_markup()) == 2

    reviewed = bot.head
    project.write("code.cpp", "int b;\n")
    bot.push()
    assert "The head is not" in bot.say(f"/bot run --commit {reviewed}") and bot.state() is None
    assert "Run 2 passed" in bot.say(f"/bot run --commit {bot.head}") and bot.state() == "success"


def test_a_second_run_repeats_only_the_failure_and_reuses_the_rest(project, bot):
    project.script("shaky", '[ -e "$S/seen" ] || { touch "$S/seen"; echo "NCCL WARN connection reset"; exit 1; }')
    project.stage("CPU-Tests", "./note a", "./note b", "./shaky")
    project.stage("CPU-Post-Merge", "./note post")
    bot.server.repository["post_merge"] = True
    bot.publish()
    project.write("code.cpp", "int a;\n")
    bot.open()

    reply = bot.say("/bot run")
    assert "`./shaky` failed in `CPU-Tests`" in reply and "NCCL WARN connection reset" in reply
    assert "proctor run --stage-list CPU-Tests --test ./shaky" in reply and bot.state() == "failure"
    bot.api("POST /pulls/1/reviews", "lead", event="APPROVED", body="It looks unrelated.\n/bot run")
    wait_until(lambda: bot.state() == "success")
    bot.server.await_quiet()
    assert "Tests: 1 passed, 2 reused" in bot.replies[1]
    assert sorted(project.noted("ran")) == ["a", "b"]

    project.write("README.md", "A word more.\n")
    bot.push()
    assert "untested: `README.md`" in bot.say("/bot reuse-pipeline", "lead") and bot.state() == "success"
    project.git("push", bot.gitea.push_url(bot.name, "writer"), "change:main")
    wait_until(lambda: "post" in project.noted("ran"))
    bot.server.await_quiet()
    assert bot.state() == "success"


def test_commands_and_verdicts_survive_an_outage_of_the_server_or_gitea(gitea, project, bot):
    project.stage("CPU-Tests", "./hold a")
    bot.publish()
    project.write("code.cpp", "int a;\n")
    bot.open()
    bot.say("/bot help")
    bot.server.stop(signal.SIGKILL)
    for _ in range(55):
        bot.post("More than a page of talk.")
    bot.post("/bot run")
    bot.server.start()
    project.await_note("started")

    bot.push()
    wait_until(lambda: "The head moved" in bot.replies[-1])
    bot.say("/bot run", wait_for_runs=False)
    wait_until(lambda: len(project.noted("started")) == 2)
    gitea.stop()
    (project.scratch / "go").touch()
    wait_until(lambda: "will try again" in bot.server.log)
    gitea.start()
    bot.server.await_quiet()
    assert len(bot.replies) == 3 and "Run 2 passed" in bot.replies[2] and bot.state() == "success"


def test_a_fork_runs_only_a_head_that_came_before_the_comment_or_review(project, bot):
    bot.server.config["tests"]["wrapper"] = ["env"]
    project.stage("CPU-Tests", "./note first")
    bot.publish(private=False)
    project.write("code.cpp", "int a;\n")
    bot.open("outsider", fork=True)
    assert "Run 1 passed" in bot.say("/bot run")

    reviewed = bot.head
    project.stage("CPU-Tests", "./note second")
    bot.server.stop()
    comment = bot.api("POST /issues/1/comments", "writer", body="/bot run")
    # Because of this, no report of a later push can carry a time before the comment.
    assert bot.api("GET /pulls/1")["updated_at"] >= comment["created_at"]
    bot.push(announced=False)
    bot.server.start()
    wait_until(lambda: len(bot.replies) == 2)
    assert f"`/bot run --commit {bot.head}`" in bot.replies[1]

    bot.await_head()
    bot.api("POST /pulls/1/reviews", "writer", event="COMMENT", body="/bot run", commit_id=reviewed)
    wait_until(lambda: len(bot.replies) == 3)
    assert f"`/bot run --commit {bot.head}`" in bot.replies[2] and project.noted("ran") == ["first"]
    bot.api("POST /pulls/1/reviews", "writer", event="APPROVED", body=f"/bot run --commit {bot.head}")
    wait_until(lambda: bot.state() == "success")
