"""A main branch that breaks, is waived, is fixed and is unwaived; and the runs that pushes start."""

import json
import re
import signal

import pytest

from harness import wait_until
from lost_answers import LostAnswers

WAIVES = "waives/waives.txt"
BROKEN = "./check attention"


class Story:
    """With `kills`, the server gets SIGKILL after each write to the forge, and whenever a run is queued or ends."""

    def __init__(self, bot, kills):
        self.bot, self.project, self.server, self.kills = bot, bot.project, bot.server, kills
        self.steps = self.restarts = 0
        self.url = bot.gitea.push_url(bot.name, "writer")

    def kill(self):
        self.server.process.kill()
        self.server.process.wait()

    def until(self, condition):
        def holds():
            steps = len(re.findall(r"run \d+ (?:is queued|ended)", self.server.log))
            if self.kills and steps > self.steps:
                self.steps = steps
                self.kill()
            if self.server.process.poll() is not None:
                assert self.kills, self.server.log
                self.restarts += 1
                self.server.start(may_die=True)
            try:
                return condition()
            except ConnectionError:
                return False

        wait_until(holds, pause_s=0.1)

    def settle(self):
        self.until(self.server.is_quiet)

    def commit(self, name, text):
        self.project.write(name, text)
        self.project.commit()

    def pull_main(self):
        self.project.git("fetch", self.url, "main")
        self.project.git("reset", "--hard", "FETCH_HEAD")
        return self.bot.head

    def push_main(self):
        self.project.git("push", self.url, "HEAD:main")

    def merge(self, number):
        def merged():  # Gitea refuses while it is still looking for conflicts
            try:
                self.bot.api(f"POST /pulls/{number}/merge", "lead", Do="squash")
            except AssertionError as error:
                assert ": 405 " in str(error), error
                return False
            return True

        wait_until(merged, pause_s=0.1)
        return self.pull_main()

    def land_pull(self, branch):
        self.project.git("push", self.url, f"HEAD:refs/heads/{branch}")
        return self.merge(self.bot.api("POST /pulls", "writer", head=branch, base="main", title=branch)["number"])

    def comments(self, number):
        return [one["body"] for one in self.bot.api(f"GET /issues/{number}/comments") if one["user"]["login"] == "bot"]

    def proposals(self):
        return sorted((pull for pull in self.bot.api("GET /pulls?state=all") if pull["user"]["login"] == "bot"),
                      key=lambda pull: pull["number"])

    def await_verdict(self, commit, state):
        self.until(lambda: self.bot.state(commit) == state)
        self.settle()

    def post_merge_commits(self):
        runs = [json.loads(body) for body, in self.server.sql("SELECT body FROM runs")]
        return [run["commit"] for run in runs if "--post-merge" in run["command"]]

    def take_tests_run(self):
        ran = self.project.noted("ran")
        (self.project.scratch / "ran").unlink(missing_ok=True)
        return ran


@pytest.fixture(params=[False, True], ids=["undisturbed", "killed"])
def story(request, project, bot):
    story = Story(bot, kills=request.param)
    bot.server.config["inventory"] = project.inventory(2)
    bot.server.config["forge"]["poll_s"] = 1
    bot.server.repository.update(
        post_merge=True, on_failure={"waive_pr": True},
        schedules=[{"name": "unwaive", "cron": "0 0 29 2 *", "verify_waivers": {"repeat": 4}}])
    project.script("check", 'echo "$1" >> "$S/ran"; ! grep -s NaN "$1.cu" || { echo "Error: $1 is wrong"; exit 1; }')
    project.stage("H100-Kernels", BROKEN, "./check norm", "./check moe")
    project.write("moe.cu", "NaN\n")
    project.write(WAIVES, "./check moe SKIP (bug 1)\n")
    with LostAnswers(bot.gitea, story.kill) as proxy:
        if story.kills:
            bot.server.config["forge"]["api_url"] = proxy.url
            bot.server.repository["clone_url"] = f"{proxy.url}/{bot.name}.git"
        bot.publish()
        yield story
        bot.server.close()
        proxy.shutdown()


def test_a_broken_test_is_traced_waived_fixed_and_unwaived(project, bot, story):
    story.commit("attention.cu", "exact\n")
    story.push_main()
    story.await_verdict(bot.head, "success")

    # Eight commits land while the server is down, so only a search can tell which of them is to blame.
    bot.server.stop(signal.SIGKILL if story.kills else signal.SIGTERM)
    for number in range(1, 5):
        story.commit("norm.cu", f"version {number}\n")
    story.push_main()
    story.commit("attention.cu", "NaN\n")
    culprit = story.land_pull("faster-attention")
    story.commit("norm.cu", "version 6\n")
    story.land_pull("faster-norm")
    for number in (7, 8):
        story.commit("norm.cu", f"version {number}\n")
    story.push_main()
    bot.server.start(may_die=story.kills)
    story.await_verdict(bot.head, "failure")
    story.until(story.proposals)
    [waiver] = story.proposals()
    story.await_verdict(waiver["head"]["sha"], "success")

    [comment] = story.comments(1)
    assert all(part in comment for part in (BROKEN, culprit[:7], "attention is wrong", "proctor bisect")), comment
    assert waiver["title"] == f"Waive {BROKEN}"
    # The other test ran after each push, and neither in the search nor for the waiver.
    assert story.take_tests_run().count("norm") == len(story.post_merge_commits())
    [gate_run] = story.comments(waiver["number"])
    assert "No test is required" in gate_run

    story.await_verdict(story.merge(waiver["number"]), "success")
    assert re.search(r"check attention.* SKIP.*expires", (project.root / WAIVES).read_text())
    story.commit("attention.cu", "exact and fast\n")
    story.push_main()
    story.await_verdict(bot.head, "success")
    assert story.take_tests_run() == ["norm", "norm"]

    bot.server.make_due("unwaive")
    story.until(lambda: len(story.proposals()) > 1)
    removal = story.proposals()[1]
    story.await_verdict(removal["head"]["sha"], "success")
    assert removal["title"].startswith("Remove 1 waiver") and "4 of 4 passed" in removal["body"]
    project.git("fetch", story.url, removal["head"]["ref"])
    assert project.git("show", f"FETCH_HEAD:{WAIVES}") == "./check moe SKIP (bug 1)"

    # The schedule ran the fixed test four times, and the removal's gate three times.
    assert story.take_tests_run().count("attention") == 4 + 3
    assert [len(story.comments(number)) for number in (1, 2, 3, 4)] == [1, 0, 1, 1]
    assert len(story.proposals()) == 2 and len(bot.api("GET /branches")) == 5
    assert len(set(story.post_merge_commits())) == len(story.post_merge_commits())
    assert story.restarts > 10 if story.kills else story.restarts == 0


def test_a_draft_runs_once_it_is_ready_and_a_deleted_branch_stops_running(project, bot):
    bot.server.repository.update(auto_run=True, post_merge=True, branches=["release/*"])
    project.stage("CPU-Tests", "./note a")
    project.stage("CPU-Post-Merge", "./hold b")
    bot.publish()
    project.write("code.cpp", "int a;\n")
    bot.open(title="WIP: A change")
    bot.server.await_quiet()
    assert not bot.replies
    bot.api("PATCH /pulls/1", "writer", title="A change")
    wait_until(lambda: bot.state() == "success")
    project.write("code.cpp", "int b;\n")
    bot.push()
    wait_until(lambda: bot.state() == "success")
    bot.server.await_quiet()
    assert project.noted("ran") == ["a", "a"] and len(bot.replies) == 2

    url = bot.gitea.push_url(bot.name, "writer")
    project.git("push", url, "HEAD:refs/heads/release/1")
    project.await_note("started")
    project.git("push", url, ":release/1")
    wait_until(lambda: "run 3 ended: cancelled" in bot.server.log)
    assert bot.state() == "success"
