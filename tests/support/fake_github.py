"""A stand-in for the part of GitHub's REST API that the bot uses, with its paging and its length limits."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "token-of-the-bot"
REPOSITORY = "acme/engine"


def timestamp(later=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + later))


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
        data = json.dumps(body).encode()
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
        self.comments = {}
        self.statuses = []
        self.tip = "0" * 40
        self.last_id = 100
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Ignores connection errors, because the tests kill the client in the middle of its requests."""

    def open_pull(self, number, head, fork=False, author="writer", **fields):
        self.pulls[number] = {
            "number": number, "state": "open", "title": "A change", "body": None, "user": {"login": author},
            "head": {"sha": head, "repo": {"full_name": "outsider/engine" if fork else REPOSITORY}},
            "base": {"ref": "main", "repo": {"full_name": REPOSITORY}}, "updated_at": timestamp(), **fields}

    def add_comment(self, number, user, body):
        with self.lock:
            self.last_id += 1
            self.comments[self.last_id] = {
                "id": self.last_id, "pull": number, "user": {"login": user}, "body": body,
                "html_url": f"{self.url}/{REPOSITORY}/pull/{number}#issuecomment-{self.last_id}",
                "created_at": timestamp(), "updated_at": timestamp()}
            return self.comments[self.last_id]

    def comment_payload(self, comment):
        return {"action": "created", "comment": comment, "repository": {"full_name": REPOSITORY},
                "issue": {"number": comment["pull"], "pull_request": {"url": "elsewhere"}}}

    def pull_payload(self, number, action):
        return {"action": action, "number": number, "pull_request": self.pulls[number],
                "repository": {"full_name": REPOSITORY}}

    def page(self, request, items):
        size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode({**request.query, "page": number + 1})}>; rel="next"'
        return 200, items[(number - 1) * size:number * size], {"Link": link} if number * size < len(items) else {}

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}" or not request.headers["User-Agent"]:
            return 401, {"message": "Bad credentials"}
        if len(request.body.get("body", "")) > 65536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        route = f"{request.method} {request.path.removeprefix(f'/repos/{REPOSITORY}')}"
        with self.lock:
            serve = self.read if request.method == "GET" else self.write
            return serve(route, request) or (404, {"message": "Not Found"})

    def read(self, route, request):
        comments = list(self.comments.values())
        if route == "GET /user":
            return 200, {"login": "bot"}
        if route == "GET ":
            return 200, {"default_branch": "main"}
        if route == "GET /branches/main":
            return 200, {"commit": {"sha": self.tip}}
        if route == "GET /pulls":
            return self.page(request, [pull for pull in self.pulls.values() if pull["state"] == "open"])
        if route == "GET /issues/comments":
            return self.page(request, [item for item in comments if item["updated_at"] >= request.query["since"]])
        if found := re.fullmatch(r"GET /collaborators/(.+)/permission", route):
            return 200, {"permission": self.permissions.get(found[1], "read")}
        if (found := re.fullmatch(r"GET /pulls/(\d+)", route)) and int(found[1]) in self.pulls:
            return 200, self.pulls[int(found[1])]
        if found := re.fullmatch(r"GET /issues/(\d+)/comments", route):
            return self.page(request, [item for item in comments if item["pull"] == int(found[1])])

    def write(self, route, request):
        if found := re.fullmatch(r"POST /issues/(\d+)/comments", route):
            return 201, self.add_comment(int(found[1]), "bot", request.body["body"])
        if (found := re.fullmatch(r"PATCH /issues/comments/(\d+)", route)) and int(found[1]) in self.comments:
            self.comments[int(found[1])].update(body=request.body["body"], updated_at=timestamp())
            return 200, self.comments[int(found[1])]
        if found := re.fullmatch(r"POST /statuses/([0-9a-f]{40})", route):
            description = request.body["description"]
            if len(description) > 140 or max(description) > "\uffff":
                return 422, {"message": "Validation Failed"}
            self.statuses.append({"sha": found[1], **request.body})
            return 201, self.statuses[-1]
