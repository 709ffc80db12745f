"""A proxy before Gitea that withholds the answer to each new write, as if the server died just after making it."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import PATIENCE_S


class Handler(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        connection = http.client.HTTPConnection("127.0.0.1", self.server.gitea_port, timeout=PATIENCE_S)
        connection.request(self.command, self.path, body, dict(self.headers))
        response = connection.getresponse()
        data = response.read()
        connection.close()
        if response.status < 300 and self.server.is_new_write(self.command, self.path, body):
            self.server.on_write()
            return
        self.send_response(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("transfer-encoding", "content-length", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = forward

    def log_message(self, *_):
        pass


class LostAnswers(ThreadingHTTPServer):
    """Calls `on_write` after Gitea has made a comment, a branch or a pull request, and then hangs up."""

    def __init__(self, gitea, on_write):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.gitea_port, self.on_write = gitea.port, on_write
        self.writes = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def is_new_write(self, method, path, body):
        known = len(self.writes)
        if method == "POST" and path.endswith(("/comments", "/pulls", "/git-receive-pack")):
            self.writes.add((path, body))
        return len(self.writes) > known

    def handle_error(self, request, client_address):
        """Ignores connection errors, because the test kills the client in the middle of its requests."""
