"""A file server on loopback that can misbehave in the ways that real ones do."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Answer(NamedTuple):
    body: bytes
    headers: dict | None = None
    status: int = 200


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(dict(self.headers))
        fault = server.faults.pop(0) if server.faults else None
        data = server.files.get(self.path.lstrip("/"))
        if server.authorization and self.headers["Authorization"] != server.authorization:
            return self.reply(401)
        if isinstance(fault, Answer):
            return self.reply(fault.status, fault.body, fault.headers)
        if isinstance(fault, int) or data is None:
            return self.reply(fault or 404)
        if fault == "login":
            return self.reply(200, b"<form>", {"Content-Type": "text/html"})
        if fault == "cut, no length":
            return self.reply(200, data, {"Content-Length": None}, cut=True)
        if isinstance(fault, dict):
            return self.reply(302, headers=fault)
        tag = f'"{hashlib.sha256(data).hexdigest()}"'
        resume = self.headers["Range"] and self.headers["If-Range"] in (None, tag)
        if not resume or fault == "no ranges":
            return self.reply(200, data, {"ETag": tag}, cut=fault == "cut")
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        if start >= len(data):
            return self.reply(416, headers={"Content-Range": f"bytes */{len(data)}"})
        extent = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"}
        return self.reply(206, data[start:], extent, cut=fault == "cut")

    def reply(self, status, body=b"", headers=None, cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(files, *, faults=(), authorization=None):
    """`faults` are for the first requests: a status, an Answer, a redirect's headers, "cut",
    "cut, no length", "login" or "no ranges".
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.authorization = files, list(faults), authorization
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
