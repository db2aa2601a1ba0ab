"""A loopback stand-in for Hugging Face, with one model."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

MODEL = "acme/tiny"
COMMIT = "1234567890" * 4


class Hub(ThreadingHTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = files
        self.refusal = None
        """A status, an X-Error-Code, and the part of a path that gets them."""
        self.honours_range = True
        self.stalls = False
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(self.path)
        hub.requests.append((path, self.headers))
        if hub.stalls:
            hub._closing.wait()
        elif hub.refusal and hub.refusal[2] in path:
            # Some proxies quote the request in their errors.
            self._reply(hub.refusal[0], json.dumps({"error": str(self.headers)}).encode(), hub.refusal[1])
        elif path in [f"/api/models/{MODEL}{end}" for end in ("", "/revision/v1", f"/revision/{COMMIT}")]:
            siblings = [{"rfilename": name} for name in hub.files]
            self._reply(200, json.dumps({"id": MODEL, "sha": COMMIT, "siblings": siblings}).encode())
        elif path.startswith(f"/api/models/{MODEL}/revision/"):
            self._reply(404, b"", "RevisionNotFound")
        elif (content := hub.files.get(path.removeprefix(f"/{MODEL}/resolve/{COMMIT}/"))) is None:
            self._reply(404, b"", "RepoNotFound")
        elif hub.honours_range:
            self._reply(206, content[: int(self.headers["Range"].removeprefix("bytes=0-")) + 1])
        else:
            self._reply(200, content)

    def _reply(self, status, body, error_code=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if error_code:
            self.send_header("X-Error-Code", error_code)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass
