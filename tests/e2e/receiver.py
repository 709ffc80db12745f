"""A webhook receiver on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = SimpleNamespace(raw=raw, body=json.loads(raw), headers=self.headers, time=time.monotonic())
        request.path = self.path
        self.server.requests.append(request)
        status, headers, *text = self.server.answer(request)
        answer = "".join(text).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(answer)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if answer:
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?token=hush"
        self.requests = []
        self.answer = lambda request: (200, {})

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def at(self, path):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def bodies(self, path):
        return [request.body for request in self.requests if request.path == path]

    @property
    def events(self):
        return [request.body["event"] for request in self.requests]
