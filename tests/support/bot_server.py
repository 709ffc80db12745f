"""`proctor serve` on loopback, with a folder of its own."""

import hashlib
import hmac
import http.client
import json
import os
import pty
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from harness import PATIENCE_S, PROCTOR, wait_until

SECRET = "the hook's secret"


def signed(kind, body, secret=SECRET):
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {"X-GitHub-Event": kind, "X-Hub-Signature-256": "sha256=" + digest, "Content-Type": "application/json"}


class BotServer:
    def __init__(self, folder, env, forge, repository, token):
        self.folder = folder
        self.state = folder / "state"
        self.env = {**env, "PROCTOR_FORGE_TOKEN": token, "PROCTOR_FORGE_SECRET": SECRET}
        self.repository = repository
        self.config = {
            "version": 1,
            "state": "state",
            "public_url": "https://ci.example.invalid",
            "forge": forge,
            "tests": {"env": ["S", "no_proxy", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "*SAN_OPTIONS"]},
            "repositories": [repository],
        }
        self.port = 0
        self.process = None

    def write_config(self):
        path = self.folder / "server.yml"
        path.write_text(json.dumps({"listen": f"127.0.0.1:{self.port}", **self.config}, indent=1))
        return path

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def start(self, may_die=False):
        with open(self.folder / "server.log", "a") as log:
            starts = self.log.count("listening on")
            words = [PROCTOR, "serve", "--config", self.write_config()]
            self.process = subprocess.Popen(words, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_until(lambda: self.log.count("listening on") > starts or self.process.poll() is not None)
        assert may_die or self.process.poll() is None, self.log
        self.port = int(re.findall(r"listening on 127.0.0.1:(\d+)", self.log)[-1])
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)

    def run_processes(self):
        """Returns the ids of the processes of this server's runs. They keep running after the server has ended."""
        wanted = b"\0__run\0" + bytes(self.state.resolve() / "private") + b"\0"
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                if wanted in path.read_bytes():
                    found.append(int(path.parent.name))
            except OSError:
                pass
        return found

    def close(self):
        """Stops the server and its runs, and checks the exit code, which reveals a crash or a sanitizer's report."""
        code = self.stop() if self.process and self.process.poll() is None else 0
        for pid in self.run_processes():
            os.kill(pid, signal.SIGKILL)
        assert code == 0, self.log

    def enter(self, reply, typed, **env):
        """Runs the command in a reply to `--debug` on a terminal, types a line into it, and returns the exit code."""
        words = shlex.split(re.search(r"^proctor (serve .*)", reply, re.M)[1])
        ours, theirs = pty.openpty()
        try:
            os.write(ours, f"{typed}; exit\n".encode())
            # salloc needs a controlling terminal.
            return subprocess.run([shutil.which("setsid"), "--ctty", "--wait", PROCTOR, *words], stdin=theirs, cwd="/",
                                  env={"PATH": "/nowhere", **env}, timeout=PATIENCE_S).returncode
        finally:
            os.close(ours)
            os.close(theirs)

    def request(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def deliver(self, kind, payload):
        body = json.dumps(payload).encode()
        return self.request("/hooks/forge", body, signed(kind, body))

    def sql(self, statement, *arguments):
        with closing(sqlite3.connect(self.state / "private/bot.db", timeout=PATIENCE_S)) as store, store:
            return store.execute(statement, arguments).fetchall()

    def value(self, key):
        return next((value for value, in self.sql("SELECT value FROM facts WHERE key = ?", key)), "")

    def make_due(self, schedule):
        """Stands in for years of downtime, by setting back the time up to which the schedule has been dealt with."""
        key = f"schedule:{self.repository['name']}:{schedule}"
        wait_until(lambda: self.value(key))
        cron = self.value(key).partition(" ")[2]
        self.sql("UPDATE facts SET value = ? WHERE key = ?", f"2000-01-01T00:00:00Z {cron}", key)

    def metrics(self):
        rows = [line.rpartition(" ") for line in self.request("/metrics").text.splitlines() if line[0] != "#"]
        return {name.removeprefix("proctor_"): int(value) for name, _, value in rows}

    def is_quiet(self, runs_too=True):
        """True if every event is handled, every message is delivered and, if `runs_too`, every run has ended."""
        gauges = ("inbox_events", "outbox_messages") + (("runs{", "busy_branches") if runs_too else ())
        # The gauges are read twice, because a single reading can miss work that is moving from one gauge to the next.
        return not any(value for _ in range(2) for name, value in self.metrics().items() if name.startswith(gauges))

    def await_quiet(self, runs_too=True):
        wait_until(lambda: self.is_quiet(runs_too))
