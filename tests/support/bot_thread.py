"""A repository, a stand-in for GitHub and a server, with the actions that people take on a pull request."""

from bot_server import BotServer
from fake_github import REPOSITORY, TOKEN, FakeGitHub, timestamp
from harness import wait_until

# This test script records that it has started, and then waits until the file $S/go exists.
HOLD = 'echo "$1" >> "$S/started"; while [ ! -e "$S/go" ]; do sleep 0.05; done'


class BotThread:
    """The project's folder is the repository. `open` moves it from main to the pull request's branch."""

    def __init__(self, project):
        self.project = project
        self.forge = FakeGitHub()
        forge = {"kind": "github", "api_url": self.forge.url, "write_gap_s": 0.001}
        allow = {"run": ["guest"], "skip": ["lead"], "high_priority": ["lead"]}
        repository = {"name": REPOSITORY, "clone_url": str(project.root), "allow": allow}
        self.server = BotServer(project.root.parent, project.env, forge, repository, TOKEN)
        self.number = 0
        self.pushed = ""
        project.script("note", 'echo "$1" >> "$S/ran"')
        project.script("hold", HOLD)

    def close(self):
        self.let_go()
        try:
            self.server.close()
        finally:
            self.forge.close()

    def open(self, change=lambda: None, **fields):
        """Opens a pull request with `change`. The first call also commits the project to main and starts the server."""
        if self.number == 0:
            self.project.commit()
            self.server.start()
        self.number += 1
        self.project.git("checkout", "-b", f"change-{self.number}", "main")
        self.project.write(f"change-{self.number}.txt", "")
        change()
        self.project.commit()
        self.forge.open_pull(self.number, self.head, **fields)
        self.pushed = timestamp()
        self.announce("opened")
        return self

    @property
    def head(self):
        return self.project.git("rev-parse", "HEAD")

    @property
    def pull(self):
        return self.forge.pulls[self.number]

    def announce(self, action):
        assert self.server.deliver("pull_request", self.forge.pull_payload(self.number, action)).status == 202

    def push(self, announced=True):
        self.project.commit()
        self.pull["head"]["sha"] = self.head
        self.pull["updated_at"] = self.pushed = timestamp()
        if announced:
            self.announce("synchronize")

    def on_main(self, change):
        self.project.git("checkout", "main")
        change()
        self.project.commit()
        commit = self.head
        self.project.git("checkout", "-")
        return commit

    def post(self, body, user="writer"):
        wait_until(lambda: timestamp() > self.pushed)  # the bot cannot order two events of the same second
        payload = self.forge.comment_payload(self.forge.add_comment(self.number, user, body))
        assert self.server.deliver("issue_comment", payload).status in (200, 202)
        return payload

    def say(self, body, user="writer", wait_for_runs=True):
        """Posts a comment, waits until the bot is idle, and returns the bot's single reply."""
        before = len(self.replies)
        self.post(body, user)
        self.server.await_quiet(wait_for_runs)
        assert len(self.replies) == before + 1, self.server.log
        return self.replies[-1]

    def start(self, body="/bot run"):
        """Posts a command, and returns once a `hold` test of the new run has started."""
        before = len(self.project.noted("started"))
        self.say(body, wait_for_runs=False)
        wait_until(lambda: len(self.project.noted("started")) > before)

    def let_go(self):
        (self.project.scratch / "go").touch()

    def finish(self):
        self.let_go()
        self.server.await_quiet()

    @property
    def replies(self):
        with self.forge.lock:
            return [comment["body"] for comment in self.forge.comments.values()
                    if comment["user"]["login"] == self.forge.login and comment["pull"] == self.number]

    def statuses(self, commit=None, context="proctor"):
        wanted = (commit or self.head, context)
        return [status for status in self.forge.statuses if (status["sha"], status["context"]) == wanted]

    def state(self, commit=None, context="proctor"):
        statuses = self.statuses(commit, context)
        return statuses[-1]["state"] if statuses else None
