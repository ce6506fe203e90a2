"""A loopback server that stands in for the Hugging Face Hub and GitHub, and can misbehave."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import hf_xet

CONTENT = b"GGUF" + bytes(range(256)) * 64
SHA256 = hashlib.sha256(CONTENT).hexdigest()
REVISION = "1" * 40


class Hub(ThreadingHTTPServer):
    """Serves CONTENT at every path. Each GET takes the next of `faults`, and `status` overrides them all."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = iter(())
        self.status = 200
        self.requests = []
        self.xet = {}  # headers
        self.closing = threading.Event()

    def store_in_xet(self, folder):
        """Serve CONTENT as the hub serves large files. Xet's own client then reads it from a local store."""
        access = {"endpoint": f"local://{folder}", "token": "made-up", "token_expiry_unix_secs": 2**33}
        with hf_xet.XetSession().new_upload_commit(**access) as commit:
            upload = commit.start_upload_bytes(CONTENT)
        self.xet = {
            "ETag": f'"{upload.result().xet_info.hash}"',
            "X-Linked-Etag": f'"{SHA256}"',
            "X-Xet-Hash": upload.result().xet_info.hash,
            "X-Xet-Refresh-Route": f"{self.url}/xet-read-token",
            "X-Xet-Cas-Url": access["endpoint"],
            "X-Xet-Access-Token": access["token"],
            "X-Xet-Token-Expiration": access["token_expiry_unix_secs"],
        }


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.server.requests.append(self)
        self._start(self.server.status, len(CONTENT))

    def do_GET(self):
        self.server.requests.append(self)
        if self.path == "/xet-read-token":
            self._start(200, 0)
            return
        if self.server.status != 200 or "/api/" in self.path:
            self._start(404 if self.server.status == 200 else self.server.status, 0)
            return
        fault = next(self.server.faults, None)
        if fault == "redirect":
            self._start(302, 0, Location=f"{self.server.url}/moved")
            return
        body = {"wrong": CONTENT[::-1], "portal": b"<html>Sign in</html>"}.get(fault, CONTENT)
        self._start(200, len(body))
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            self.server.closing.wait()

    def _start(self, status, length, **more):
        self.send_response(status)
        headers = {"Content-Length": length, "ETag": f'"{SHA256}"', "X-Repo-Commit": REVISION, **more}
        for name, value in (headers | self.server.xet).items():
            self.send_header(name, str(value))
        self.end_headers()
