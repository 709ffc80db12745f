"""Whole pull-request conversations against a real Gitea, with its git server, webhooks, API and Markdown."""

import itertools
import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from bot_server import SECRET, BotServer
from bot_thread import HOLD
from components import skip_or_fail
from gitea import Gitea
from harness import Project, wait_until

NUMBERS = itertools.count(1)


class GiteaThread:
    def __init__(self, gitea, project):
        self.gitea, self.project = gitea, project
        self.short_name = f"engine{next(NUMBERS)}"
        self.name = f"operator/{self.short_name}"
        repository = {"name": self.name, "clone_url": f"{gitea.url}/{self.name}.git", "post_merge": False,
                      "allow": {"skip": ["lead"]}}
        forge = {"kind": "gitea", "api_url": gitea.url}
        self.server = BotServer(project.root.parent, project.env, forge, repository, gitea.bot_token)
        project.script("note", 'echo "$1" >> "$S/ran"')
        project.script("hold", HOLD)

    def api(self, route, user="operator", **body):
        return self.gitea.api(route.replace(" ", f" /repos/{self.name}"), user, **body)

    def publish(self, private=True):
        """Creates the repository and its webhook in the way that the documentation describes."""
        self.gitea.api("POST /user/repos", name=self.short_name, private=private, default_branch="main")
        for user, permission in (("bot", "admin"), ("writer", "write"), ("lead", "write"), ("bystander", "read")):
            self.api(f"PUT /collaborators/{user}", permission=permission)
        self.project.commit()
        self.project.git("push", self.gitea.push_url(self.name, "writer"), "main")
        wait_until(lambda: not self.api("GET ")["empty"])
        self.project.proctor("serve", "--check", "--config", self.server.write_config(), **self.server.env)
        hook = {"url": f"http://127.0.0.1:{self.server.start().port}/hooks/forge",
                "content_type": "json", "secret": SECRET}
        self.api("POST /hooks", type="gitea", active=True, config=hook,
                 events=["push", "delete", "pull_request_only", "pull_request_sync", "pull_request_comment",
                         "pull_request_review"])
        self.project.git("checkout", "-b", "change")

    def open(self, author="writer", fork=False, title="A change"):
        self.author, self.source = author, f"{author}/{self.short_name}" if fork else self.name
        if fork:
            self.api("POST /forks", author, name=self.short_name)
        self.project.commit()
        self.project.git("push", self.gitea.push_url(self.source, author), "change")
        self.api("POST /pulls", author, head=f"{author}:change" if fork else "change", base="main", title=title)
        self.await_head()

    def await_head(self):
        """Waits until the server knows of the head, and a comment would be in a later second than that news."""
        def announced():
            with closing(sqlite3.connect(self.server.state / "private/bot.db", timeout=60)) as store:
                return [json.loads(body)["announced_head"] for body, in store.execute("SELECT body FROM pulls")]

        wait_until(lambda: announced() == [self.head])
        second = int(time.time())
        wait_until(lambda: int(time.time()) > second)

    def push(self, announced=True):
        self.project.commit()
        self.project.git("push", self.gitea.push_url(self.source, self.author), "change")
        wait_until(lambda: self.api("GET /pulls/1")["head"]["sha"] == self.head)
        if announced:
            self.await_head()

    @property
    def head(self):
        return self.project.git("rev-parse", "HEAD")

    @property
    def replies(self):
        return [comment["body"] for comment in self.api("GET /issues/1/comments") if comment["user"]["login"] == "bot"]

    def post(self, body, user="writer"):
        self.api("POST /issues/1/comments", user, body=body)

    def say(self, body, user="writer", wait_for_runs=True):
        before = len(self.replies)
        self.post(body, user)
        wait_until(lambda: len(self.replies) > before)
        self.server.await_quiet(wait_for_runs)
        [reply] = self.replies[before:]
        return reply

    def state(self, commit=None):
        statuses = self.api(f"GET /commits/{commit or self.head}/status")["statuses"] or []
        return next((status["status"] for status in statuses if status["context"] == "proctor"), None)


@pytest.fixture(scope="session")
def gitea():
    if not shutil.which("gitea"):
        skip_or_fail("NO FORGE TESTS: gitea is not on PATH, and there is no micromamba to install it with")
    with Gitea() as started:
        yield started


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def bot(gitea, project):
    thread = GiteaThread(gitea, project)
    yield thread
    thread.server.close()
