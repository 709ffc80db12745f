"""The server's watch on a branch: red, the culprit, and green again."""

import json
import signal

import schemas
from harness import wait_until

CHECK = 'cat value >> "$S/ran"; if [ "$(cat value)" = bad ]; then echo "Error: the value is bad, @everyone"; exit 1; fi'


def land(project, bot, **files):
    for name, text in files.items():
        project.write(name, text + "\n")
    project.commit()
    return bot.head


def announce(bot):
    bot.forge.tip = bot.head
    payload = {"ref": "refs/heads/main", "after": bot.head, "repository": bot.forge.repository,
               "sender": {"login": "writer"}}
    assert bot.server.deliver("push", payload).status in (200, 202)


def comments_on(bot, number, heading):
    return [item["body"] for item in bot.forge.comments.values() if item["pull"] == number and heading in item["body"]]


def test_a_broken_branch_is_bisected_across_kills_and_each_party_is_told_once(project, bot, receiver):
    template = project.write(project.scratch / "message.json", '{"said": "{{message.title}}", "n": {{failure_count}}}')
    events = ["branch.red", "branch.culprit", "branch.green"]
    bot.server.config["webhook"] = receiver.at("/all")
    bot.server.config["webhooks"] = [
        {"url_env": "CHAT_URL", "format": "slack", "events": events, "when": "failure"},
        {"url_env": "TEAMS_URL", "format": "teams", "events": events},
        {"url_env": "STATUS_URL", "format": "github-status", "events": events},
        {"url_env": "OTHER_URL", "template": str(template), "events": "branch.green"}]
    bot.server.env.update({name.upper() + "_URL": receiver.at("/" + name)
                           for name in ("chat", "teams", "status", "other")})
    project.script("check", CHECK)
    project.stage("CPU-One", "./check")
    land(project, bot, value="good")
    bot.server.start()
    announce(bot)
    bot.server.await_quiet()
    commits = [land(project, bot, value="good" if n < 2 else "bad", other=str(n)) for n in range(5)]
    culprit = commits[2]
    bot.forge.open_pull(50, culprit, author="breaker", state="closed", merged_at="2026-01-01T00:00:00Z")
    bot.forge.merged_commits[culprit] = 50
    announce(bot)
    for executions in (3, 5, 8):
        wait_until(lambda: len(project.noted("ran")) >= executions)
        bot.server.stop(signal.SIGKILL)
        bot.server.start()
    bot.server.await_quiet()

    [comment] = comments_on(bot, 50, "")
    assert "### This pull request broke `main`" in comment and "the value is bad" in comment
    assert f"proctor bisect ./check --good {commits[1]} --bad {culprit} --stage-list CPU-One" in comment
    assert not any(status["sha"] in commits[:-1] for status in bot.forge.statuses)
    assert {body["run"] for body in receiver.bodies("/all")} == {1, 2}

    # The first pull request inherits the failure. The second has an error of its own in the same test.
    bot.number = 50
    for change, told in ((lambda: None, 1), (lambda: project.script("check", "echo 'Error: mine'; exit 1"), 0)):
        bot.open(change).post("/bot run")
        bot.server.await_quiet()
        notices = comments_on(bot, bot.number, "### A failure here comes from `main`")
        assert len(notices) == told and all(f"broken by {culprit[:7]}" in text and "#50" in text for text in notices)

    project.git("checkout", "main")
    land(project, bot, value="good")
    announce(bot)
    bot.server.await_quiet()

    def received(path):
        """A delivery that a kill has interrupted comes again with the same id."""
        unique = {request.headers["X-Proctor-Delivery"]: request for request in receiver.requests
                  if request.path == path and request.headers["X-Proctor-Event"] in events}
        return [request.body for request in unique.values()]

    assert [body["event"] for body in received("/all")] == events
    for body in received("/all"):
        assert schemas.violations(schemas.closed(schemas.load("branch-event")), body) == []
    assert received("/all")[1]["culprit"]["commit"] == culprit and received("/all")[1]["culprit"]["author"] == "breaker"
    assert [body["text"].split(": ")[1].split()[-1] for body in received("/chat")] == ["red", "main"]
    assert "@everyone" not in json.dumps(received("/chat") + received("/teams")) and len(received("/teams")) == 3
    assert [(body["context"], body["state"]) for body in received("/status")] == [
        ("proctor/run/branch", "failure"), ("proctor/run/culprit", "failure"), ("proctor/run/branch", "success")]
    assert received("/other") == [{"said": "acme/engine: main is green again", "n": 0}]


def test_a_project_cannot_ask_for_the_events_of_a_branch(project):
    project.config(webhooks=[{"url_env": "CHAT_URL", "events": "branch.red"}])
    project.stage("CPU-One", "true")
    assert "only the server watches branches" in project.proctor("check", code=2).err


def search(project, bot, passing, later):
    """Tests each of the `passing` changes and the last of the `later` ones. Returns the commits of the latter."""
    project.commit()
    bot.server.start()
    for files in passing:
        land(project, bot, **files)
        announce(bot)
        bot.server.await_quiet()
    commits = [land(project, bot, **files) for files in later]
    announce(bot)
    bot.server.await_quiet()
    return commits


def test_commits_that_cannot_reach_the_test_are_not_run(project, bot):
    project.script("check", 'cat other >> "$S/ran"; grep -q good value || { echo "Error: the value is bad"; exit 1; }')
    project.stage("CPU-One", "./check", inputs={"only": ["check", "value"]})
    commits = search(project, bot, [{"value": "good", "other": "first"}],
                     [{"value": "good" if n < 2 else "bad", "other": str(n)} for n in range(12)])
    assert f"./check in CPU-One: the culprit is {commits[2][:7]}" in bot.server.log
    assert set(project.noted("ran")) <= {"first", "1", "2", "11"}


def test_a_broken_step_is_bisected_and_the_tests_behind_it_are_not(project, bot):
    project.script("check", CHECK)
    project.stage("CPU-Build", run=["./check"])
    project.stage("CPU-One", "true", needs=["CPU-Build"])
    commits = search(project, bot, [{"value": "good"}], [{"value": "bad"}, {"other": ""}])
    assert f"./check in CPU-Build: the culprit is {commits[0][:7]}" in bot.server.log
    assert "in CPU-One" not in bot.server.log


def test_a_regression_is_bisected_against_the_baseline_that_found_it(project, bot):
    bot.server.config["inventory"] = project.inventory(1)
    project.script("speed", 'echo "proctor-metric: copy $(cat value) GB/s"')
    project.stage("Any-X", "./speed", gpu="*")
    project.config(floors=[{"test": "./speed", "metric": "copy", "gpu": "*", "regression_percent": 10}])
    commits = search(project, bot, [{"value": value} for value in ("99", "100", "101")],
                     [{"value": value} for value in ("95", "70", "80")])
    assert f"./speed in Any-X: the culprit is {commits[1][:7]}" in bot.server.log
