"""A temporary Gitea on loopback, and a client for its API."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from harness import PATIENCE_S, wait_until

PEOPLE = ("bot", "writer", "lead", "outsider", "bystander")
PASSWORD = "not-a-secret-1"
SETTINGS = """
RUN_USER = {user}
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[repository]
DISABLE_MIGRATIONS = true
[openid]
ENABLE_OPENID_SIGNIN = false
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Gitea:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="proctor-gitea-"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        # Gitea refuses to run as root. It runs from a copy, because the user `nobody` may not reach the original.
        self.account = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
        self.program = shutil.copy(shutil.which("gitea"), self.folder / "gitea")

    def __enter__(self):
        user = self.account.get("user") or subprocess.check_output(["id", "-un"], text=True).strip()
        (self.folder / "app.ini").write_text(SETTINGS.format(user=user, folder=self.folder, port=self.port))
        for path in (self.folder, self.folder / "app.ini"):
            shutil.chown(path, user)
        self.keys = {"cwd": self.folder, "env": {"HOME": str(self.folder), "USER": user, "PATH": "/usr/bin:/bin"},
                     **self.account}
        self.command("migrate")
        self.command("admin", "user", "create", "--admin", "--username", "operator", "--password", PASSWORD,
                     "--email", "operator@example.invalid", "--must-change-password=false")
        self.admin_token = self.token_of("operator", "all")
        self.start()
        for name in PEOPLE:
            self.api("POST /admin/users", username=name, email=f"{name}@example.invalid", password=PASSWORD,
                     must_change_password=False)
        # These are the scopes that the documentation asks for.
        self.bot_token = self.token_of("bot", "write:issue,write:repository,read:user")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def command(self, *words):
        done = subprocess.run([self.program, "-c", self.folder / "app.ini", *words], capture_output=True, text=True,
                              **self.keys)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def token_of(self, user, scopes):
        printed = self.command("admin", "user", "generate-access-token", "-u", user, "--scopes", scopes, "--raw")
        return printed.split()[-1]

    def start(self):
        with open(self.folder / "web.log", "a") as log:
            self.process = subprocess.Popen([self.program, "-c", self.folder / "app.ini", "web"],
                                            stdout=log, stderr=log, **self.keys)
        wait_until(self.is_up)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(PATIENCE_S)

    def is_up(self):
        assert self.process.poll() is None, (self.folder / "web.log").read_text()
        try:
            return self.opener.open(self.url + "/api/healthz", timeout=PATIENCE_S).status == 200
        except OSError:
            return False

    def api(self, route, user="operator", **body):
        method, path = route.split()
        headers = {"Authorization": "token " + self.admin_token, "Content-Type": "application/json", "Sudo": user}
        request = urllib.request.Request(f"{self.url}/api/v1{path}", json.dumps(body).encode() if body else None,
                                         headers, method=method)
        try:
            with self.opener.open(request, timeout=PATIENCE_S) as response:
                text = response.read().decode()
                return json.loads(text) if "json" in response.headers.get("Content-Type", "") and text else text
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{route}: {error.code} {error.read()}") from None

    def push_url(self, repository, user):
        return f"http://{user}:{PASSWORD}@127.0.0.1:{self.port}/{repository}.git"
