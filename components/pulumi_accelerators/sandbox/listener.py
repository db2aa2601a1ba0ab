"""An HTTP server on a free loopback port, with a thread for each connection."""

import json
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from pulumi_accelerators.sandbox.wire import Request, Response


class Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256  # Pulumi creates many resources at once.

    def __init__(self, answer: Callable[[Request], Response | None]) -> None:
        """`answer` returns `None` to drop the connection."""
        super().__init__(("127.0.0.1", 0), _Connection)
        self.answer = answer


class _Connection(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # The client was interrupted or killed.
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, because standard error belongs to the command that runs in the sandbox."""

    def _exchange(self) -> None:
        url = urlsplit(self.path)
        request = Request(
            method=self.command,
            path=unquote(url.path),
            query=dict(parse_qsl(url.query)),
            headers={name.lower(): value for name, value in self.headers.items()},
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        response = self.server.answer(request)
        if response is None:
            self.close_connection = True
            return
        body = b"" if response.body is None else json.dumps(response.body).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body)), **response.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _exchange  # noqa: N815
