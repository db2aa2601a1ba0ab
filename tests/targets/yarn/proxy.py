"""A loopback server in front of a real ResourceManager, which passes requests on or fails as it is told."""

import contextlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Fault:
    method: str | None = None
    """None for every request."""
    status: int | None = None
    """None drops the connection."""
    text: str = ""
    headers: dict = field(default_factory=dict)
    """`{path}` in a value is the request's own."""
    passed_on: bool = False
    skip: int = 0
    times: int = 1
    hits: int = 0

    def meets(self, method):
        if self.method not in (None, method) or self.hits >= self.times:
            return False
        self.skip -= 1
        self.hits += self.skip < 0
        return self.skip < 0


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, body.decode()))
        fault = next((each for each in self.server.faults if each.meets(self.command)), None)
        if fault is None or fault.passed_on:
            headers = {
                name: self.headers[name] for name in ("Accept", "Content-Type") if name in self.headers
            }
            url = self.server.behind + self.path
            reply = self.server.client.request(self.command, url, content=body, headers=headers)
        if fault is None:
            self.answer(reply.status_code, reply.content, {})
        elif fault.status:
            self.answer(fault.status, fault.text.encode(), fault.headers)

    do_GET = do_PUT = do_POST = serve  # noqa: N815

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(content)), **headers}.items():
            self.send_header(name, value.format(path=self.path))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def proxy(behind=None, *faults, tls=None):
    """Gives a server with `url`, `faults` and `requests`. With nothing `behind`, faults answer it all."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server,
        httpx.Client(timeout=120, trust_env=False) as server.client,
    ):
        server.behind, server.faults, server.requests = behind, list(faults), []
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
