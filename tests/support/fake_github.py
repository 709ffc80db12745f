"""A stand-in for the part of GitHub's REST API that the bot uses, as GitHub's documentation describes it.

It has paging, length limits, redirects after a rename, token permissions, the failed-login limit and Apps.
"""

import base64
import json
import re
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "token-of-the-bot"
REPOSITORY = "acme/engine"
REPOSITORY_ID = 4242
APP_ID = 77
MOST_FAILED_LOGINS = 5
NOT_FOUND = 404, {"message": "Not Found"}
INVALID = 422, {"message": "Validation Failed"}


def timestamp(later=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + later))


def is_web_token_of(text, key_file):
    """Checks an App's JSON Web Token. The openssl program checks the signature."""
    if text.count(".") != 2:
        return False
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in text.split("."))
    with tempfile.NamedTemporaryFile() as file:
        file.write(signature)
        file.flush()
        checked = subprocess.run(["openssl", "dgst", "-sha256", "-prverify", key_file, "-signature", file.name],
                                 input=text.rpartition(".")[0].encode(), capture_output=True)
    claims, now = json.loads(claims), time.time()
    return (checked.returncode == 0 and json.loads(header)["alg"] == "RS256" and claims["iss"] == APP_ID and
            claims["iat"] <= now < claims["exp"] <= now + 600)


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(method=self.command, path=url.path, query=dict(parse_qsl(url.query)),
                                  body=json.loads(raw or "{}"), headers=self.headers, time=time.time())
        self.server.requests.append(request)
        answer = self.server.intercept(request) or self.server.answer(request)
        if answer == "hang up":
            return
        status, body, *headers = answer
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers[0] if headers else {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


class FakeGitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.RLock()
        self.requests = []
        self.intercept = lambda request: None  # a true result replaces the API's answer
        self.permissions = {"bot": "write", "writer": "write"}
        self.pulls = {}
        self.merged_commits = {}  # the number of the pull request that brought each
        self.branch_tip = lambda name: None  # gives the commit of any branch but main, if it exists
        self.protected = set()
        self.comments = {}
        self.statuses = []
        self.queue_refs = {}  # the merge queue's commits, by their branches' whole names
        self.tip = "0" * 40
        self.last_id = 100
        self.name = REPOSITORY
        self.old_names = set()
        self.others = {}  # the ids of other repositories, by their names
        self.login = "bot"
        self.tokens = {TOKEN: float("inf")}  # each with the time at which it expires
        self.token_may = {"statuses", "pull_requests"}
        self.failed_logins = 0
        self.app_key = None
        self.token_life = 3600
        self.issued = []
        self.git_folder = None  # is served under the repository's name, by git's "dumb" protocol
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Ignores connection errors, because the tests kill the client in the middle of its requests."""

    def rename(self, name):
        self.old_names.add(self.name)
        self.name = name

    def install_app(self, key_file):
        self.app_key, self.login, self.tokens = key_file, "gatekeeper[bot]", {}

    @property
    def repository(self):
        return {"id": REPOSITORY_ID, "full_name": self.name, "default_branch": "main"}

    def open_pull(self, number, head, fork=False, author="writer", **fields):
        self.pulls[number] = {
            "number": number, "state": "open", "title": "A change", "body": None, "user": {"login": author},
            "head": {"sha": head, "repo": {"full_name": "outsider/engine" if fork else REPOSITORY}},
            "base": {"ref": "main", "repo": {"full_name": REPOSITORY}}, "updated_at": timestamp(), **fields}

    def propose(self, asked):
        head = self.branch_tip(asked["head"])
        if not head or any(pull["state"] == "open" and pull["head"].get("ref") == asked["head"] and
                           pull["base"]["ref"] == asked["base"] for pull in self.pulls.values()):
            return INVALID
        number = max([100, *self.pulls]) + 1
        self.open_pull(number, head, author=self.login, title=asked["title"], body=asked["body"],
                       html_url=f"{self.url}/{self.name}/pull/{number}")
        self.pulls[number]["head"]["ref"], self.pulls[number]["base"]["ref"] = asked["head"], asked["base"]
        return 201, self.pulls[number]

    def add_comment(self, number, user, body):
        with self.lock:
            self.last_id += 1
            self.comments[self.last_id] = {
                "id": self.last_id, "pull": number, "user": {"login": user}, "body": body,
                "html_url": f"{self.url}/{self.name}/pull/{number}#issuecomment-{self.last_id}",
                "created_at": timestamp(), "updated_at": timestamp()}
            return self.comments[self.last_id]

    def comment_payload(self, comment):
        return {"action": "created", "comment": comment, "repository": self.repository,
                "issue": {"number": comment["pull"], "pull_request": {"url": "elsewhere"}}}

    def pull_payload(self, number, action):
        return {"action": action, "number": number, "pull_request": self.pulls[number], "repository": self.repository}

    def page(self, request, items):
        size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode({**request.query, "page": number + 1})}>; rel="next"'
        return 200, items[(number - 1) * size:number * size], {"Link": link} if number * size < len(items) else {}

    def refuse_credentials(self, request, of_app):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            token = base64.b64decode(token).decode().removeprefix("x-access-token:")
        if self.failed_logins >= MOST_FAILED_LOGINS:
            return 403, {"message": "Maximum number of login attempts exceeded. Please try again later."}
        is_valid = is_web_token_of(token, self.app_key) if of_app else time.time() < self.tokens.get(token, 0)
        if not is_valid or not request.headers["User-Agent"]:
            self.failed_logins += 1
            return 401, {"message": "Bad credentials"}

    def answer(self, request):
        with self.lock:
            of_app = request.path.startswith("/app") or request.path.endswith("/installation")
            return self.refuse_credentials(request, of_app) or self.route(request) or NOT_FOUND

    def route(self, request):
        if self.git_folder and request.path.startswith(f"/{self.name}.git/"):
            subprocess.run(["git", "--git-dir", self.git_folder, "update-server-info"], check=True)
            file = self.git_folder / request.path.partition(".git/")[2]
            return file.is_file() and (200, file.read_bytes())
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)|/repositories/(\d+)(.*)", request.path)
        if not found:
            return self.outside_repositories(f"{request.method} {request.path}")
        name, rest = found[1], found[2] or found[4] or ""
        if name in self.others:
            return not rest and (200, {"id": self.others[name], "full_name": name})
        if name in self.old_names:
            address = f"{self.url}/repositories/{REPOSITORY_ID}{rest}?{urlencode(request.query)}"
            return 301 if request.method == "GET" else 307, {"message": "Moved Permanently"}, {"Location": address}
        if name == self.name or found[3] == str(REPOSITORY_ID):
            return (self.read if request.method == "GET" else self.write)(f"{request.method} {rest}", request)

    def outside_repositories(self, route):
        if route == "GET /user":
            return (403, {"message": "Resource not accessible by integration"}) if self.app_key else (
                200, {"login": self.login})
        if route == "GET /app":
            return 200, {"id": APP_ID, "slug": self.login.removesuffix("[bot]")}
        if route == "POST /app/installations/5/access_tokens":
            self.issued.append(f"ghs_installation{len(self.issued)}")
            self.tokens[self.issued[-1]] = time.time() + self.token_life
            return 201, {"token": self.issued[-1], "expires_at": timestamp(self.token_life)}

    def read(self, route, request):
        comments = list(self.comments.values())
        if route == "GET ":
            return 200, self.repository
        if route == "GET /installation":
            return 200, {"id": 5}
        if route == "GET /branches/main":
            return 200, {"commit": {"sha": self.tip}}
        if (found := re.fullmatch(r"GET /branches/(.+)", route)) and (tip := self.branch_tip(found[1])):
            return 200, {"commit": {"sha": tip}, "protected": found[1] in self.protected}
        for pull in self.pulls.values() if route.startswith("GET /pulls") else ():
            if pull["state"] == "open" and "ref" in pull["head"]:
                pull["head"]["sha"] = self.branch_tip(pull["head"]["ref"]) or pull["head"]["sha"]
        if route == "GET /pulls":
            wanted = request.query["state"]
            return self.page(request, [pull for pull in self.pulls.values() if wanted in (pull["state"], "all")])
        if route == "GET /issues/comments":
            return self.page(request, [item for item in comments if item["updated_at"] >= request.query["since"]])
        if route == "GET /collaborators":
            return self.page(request, [{"login": login, "permissions": {"push": True}}
                                       for login, role in self.permissions.items() if role in ("write", "admin")])
        if found := re.fullmatch(r"GET /git/matching-refs/(.+)", route):
            return 200, [{"ref": ref, "object": {"sha": commit}} for ref, commit in self.queue_refs.items()
                         if ref.startswith("refs/" + found[1])]
        if found := re.fullmatch(r"GET /commits/(.+)/statuses", route):
            return self.page(request, [status for status in reversed(self.statuses) if status["sha"] == found[1]])
        if found := re.fullmatch(r"GET /commits/(.+)/pulls", route):
            number = self.merged_commits.get(found[1])
            return self.page(request, [self.pulls[number]] if number else [])
        if found := re.fullmatch(r"GET /collaborators/(.+)/permission", route):
            return 200, {"permission": self.permissions.get(found[1], "read")}
        if (found := re.fullmatch(r"GET /pulls/(\d+)", route)) and int(found[1]) in self.pulls:
            return 200, self.pulls[int(found[1])]
        if found := re.fullmatch(r"GET /issues/(\d+)/comments", route):
            return self.page(request, [item for item in comments if item["pull"] == int(found[1])])

    def write(self, route, request):
        needed = "statuses" if route.startswith("POST /statuses/") else "pull_requests"
        if needed not in self.token_may:
            return 403, {"message": "Resource not accessible by personal access token"}, {
                "X-Accepted-GitHub-Permissions": f"{needed}=write"}
        if "body" in request.body and not 0 < len(request.body["body"]) <= 65536:
            return INVALID
        if route == "POST /pulls":
            return self.propose(request.body)
        if (found := re.fullmatch(r"PATCH /pulls/(\d+)", route)) and int(found[1]) in self.pulls:
            self.pulls[int(found[1])].update(request.body, updated_at=timestamp())
            return 200, self.pulls[int(found[1])]
        if found := re.fullmatch(r"POST /issues/(\d+)/comments", route):
            return 201, self.add_comment(int(found[1]), self.login, request.body["body"])
        if (found := re.fullmatch(r"PATCH /issues/comments/(\d+)", route)) and int(found[1]) in self.comments:
            self.comments[int(found[1])].update(body=request.body["body"], updated_at=timestamp())
            return 200, self.comments[int(found[1])]
        if found := re.fullmatch(r"POST /statuses/([0-9a-f]{40})", route):
            description = request.body["description"]
            if (request.body["state"] not in ("error", "failure", "pending", "success") or len(description) > 140 or
                    max(description) > "\uffff"):
                return INVALID
            self.statuses.append({"sha": found[1], **request.body})
            return 201, self.statuses[-1]
