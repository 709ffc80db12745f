"""The bot's comments and commit statuses, held to the files in tests/golden/bot."""

import re

import pytest

from bot_thread import BotThread
from fake_github import REPOSITORY
from golden import Transcript, make_repeatable

WAIVES = "waives/waives.txt"


class Conversation(Transcript):
    """Records what has changed on the forge after each step."""

    def __init__(self, bot):
        super().__init__(bot.project)
        self.bot = bot

    def masked(self):
        """The replies that anyone can get are limited by the day, so their markers depend on the date."""
        refusal = r"(?=\n> .*\n\n(?:Nothing was started or stopped\. Commands are for|A comment takes at most))"
        return re.sub(r"<!-- proctor:\w+ -->" + refusal, "<!-- proctor:<daily> -->", super().masked())

    def settle(self, what, runs_too=True):
        self.bot.server.await_quiet(runs_too)
        self.heading(what)
        self.forge(self.bot.forge)

    def comment(self, body, user="writer", runs_too=True):
        self.bot.post(body, user)
        self.settle(f"{user}: {body}", runs_too)

    def start(self, body="/bot run"):
        self.bot.start(body)
        self.settle(f"writer: {body}", runs_too=False)

    def push_main(self):
        self.bot.server.deliver("push", {"ref": "refs/heads/main", "after": self.project.git("rev-parse", "main"),
                                         "repository": {"full_name": REPOSITORY, "default_branch": "main"}})
        self.settle("main is pushed")


@pytest.fixture
def bot(project):
    thread = BotThread(make_repeatable(project))
    thread.server.config["limits"] = {"jobs": 1, "runs": 1}
    yield thread
    thread.close()


@pytest.fixture
def talk(bot):
    return Conversation(bot)


def test_help_plans_and_refusals(project, bot, talk):
    project.stage("CPU-One", "./note a", "./note b")
    project.stage("H100-Post-Merge", "./note c[x]")
    project.write("test_lists/durations.json", '{"./note a": 30, "./note c[x]": 600}')
    project.write(WAIVES, "./note b SKIP (bug 1)\n")
    bot.server.config["limits"]["gpu_hours"] = 1
    bot.open()
    for command in ("help", "plan", "plan --post-merge", "plan --test '*note a'", "why note", "why nothing", "kill",
                    "rnu", "run --stage-lst CPU-One", "run --stage-list CPU-Onw", "run --here", "run --test 'open",
                    "run --reuse-test 99", "run --only-multi-gpu-test", "run --high-priority", "run --commit 1234567",
                    "run --debug --post-merge", "run --post-merge --repeat 100", "skip", "skip --comment x",
                    "reuse-pipeline"):
        talk.comment(f"/bot {command}")
    talk.comment("/bot reuse-pipeline", "lead")
    talk.comment("/bot run", "stranger")
    talk.comment("\n".join(["/bot kill"] * 6))
    bot.pull["state"] = "closed"
    bot.announce("closed")
    talk.comment("/bot run")
    bot.open(fork=True, author="outsider")
    talk.comment("/bot run")
    bot.open(lambda: project.write("proctor.yml", "retyr: 1\n"))
    talk.comment("/bot run")
    talk.assert_matches("bot/help-and-refusals")


def test_runs_that_pass(project, bot, talk, receiver):
    bot.server.config["webhook"] = receiver.url
    bot.server.env["PROCTOR_WEBHOOK_SECRET"] = "hush"
    project.stage("CPU-One", "./hold a", "./note b", "./note waived")
    project.stage("CPU-Two", "./note c", needs=["CPU-One"])
    project.write(WAIVES, "./note waived SKIP (bug 1)\n")
    bot.open()
    talk.start()
    talk.comment("/bot run", runs_too=False)
    bot.let_go()
    talk.settle("the run ends")
    talk.deliveries(receiver.requests)
    for flags in ("", "--stage-list CPU-One --disable-reuse-test", "--test '*note b' --repeat 2",
                  "--debug --stage-list CPU-One"):
        talk.comment(f"/bot run {flags}".strip())
    project.write("README.md", "more")
    bot.push()
    talk.comment("/bot reuse-pipeline", "lead")
    bot.push()
    talk.comment("/bot skip --comment only the docs changed, @everyone", "lead")
    talk.assert_matches("bot/passing")


def test_runs_that_fail(project, bot, talk):
    project.script("old", "echo 'RuntimeError: broken long ago'; exit 1")
    project.script("fresh", "true")
    project.stage("CPU-Format", run=["true"])
    project.stage("CPU-One", "./old", "./fresh 'a b'", "./note fine", needs=["CPU-Format"])
    project.stage("H100-Post-Merge", "./note gpu")
    bot.open(lambda: project.script("fresh", "echo 'AssertionError: 1 != 2 @everyone'; exit 1"))
    talk.push_main()
    talk.comment("/bot run")
    talk.comment("/bot run --stage-list H100-Post-Merge")
    project.stage("CPU-Format", run=["sh", "-c", "echo 'a.cpp:3: error: code should be formatted'; exit 1"])
    bot.push()
    talk.comment("/bot run")
    talk.assert_matches("bot/failing")


def test_runs_that_wait_or_are_stopped(project, bot, talk):
    # No test ever finishes here, so no plan has a measured estimate.
    project.stage("CPU-One", "./hold a", "./note b")
    bot.open()
    talk.start()
    talk.start("/bot run --disable-fail-fast")
    bot.open()
    talk.comment("/bot run", runs_too=False)
    talk.comment("/bot kill", runs_too=False)
    bot.number = 1
    talk.comment("/bot kill")
    bot.number = 2
    talk.start()
    bot.push()
    talk.settle("the head moves")
    talk.start()
    bot.pull["state"] = "closed"
    bot.announce("closed")
    talk.settle("the pull request is closed")
    talk.assert_matches("bot/stopped")


def test_the_review_of_stages_tests_and_waivers(project, bot, talk):
    bot.server.repository["test"] = "head"
    project.stage("CPU-One", "./note kept", "./note gone", "./note moved", "./note marked", "./note newly")
    project.stage("CPU-Two", "./note two")
    project.stage("CPU-Required", "./note required")
    project.stage("CPU-Post-Merge", "./note back", "./note other")
    project.write(WAIVES, "./note back SKIP (bug 1)\n")

    def change():
        project.stage("CPU-One", "./note kept", "./note marked SKIP (slow)", "./note newly")
        project.stage("CPU-Two", "./note two", "./note moved", env={"MODE": "fast"})
        project.stage("CPU-Required", "./note required", disabled="slow")
        project.write(WAIVES, "./note newly SKIP (bug 2)\n")
        project.config(retry={"times": 1})

    bot.open(change).on_main(lambda: project.stage("CPU-Two", "./note two", "./note newer"))
    talk.comment("/bot plan")
    talk.comment("/bot run")
    talk.comment("/bot run", "lead")
    bot.pull["base"]["ref"] = "release"
    bot.announce("edited")
    talk.settle("the target branch changes")
    talk.assert_matches("bot/review")


def test_checks_of_the_title_and_change_rules(project, bot, talk):
    project.config(changes={"only": [{"paths": ["waives/*"], "keep": []}]})
    project.stage("CPU-One", "./note a")
    bot.server.repository["checks"] = {
        "title": {"pattern": r"\[\S+\]\[\w+\] .+", "example": "[ticket][type] summary"},
        "sections": ["Description", "Test Coverage"], "waiver_note": True}
    bot.open(body="## Description\n<!-- Say why. -->\n")
    talk.settle("the pull request is opened")
    bot.pull.update(title="[None][fix] Waive a", body="## Description\nWhy.\n## Test Coverage\nNone.")
    (project.root / "change-1.txt").unlink()
    project.write(WAIVES, "./note a SKIP (bug 1)\n")
    bot.push()
    talk.settle("it is fixed, and edits only the waive file")
    talk.comment("/bot run")
    talk.assert_matches("bot/checks")
