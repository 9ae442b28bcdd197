"""A webhook's receiver on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook

SECRET_PATH = "only-the-receiver-knows"


class Received(NamedTuple):
    headers: dict
    body: bytes
    status: int


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        request = Received(dict(self.headers), body, server.status)
        server.requests.append(request)
        server.answering.wait()
        with suppress(ConnectionError):
            self.send_response(request.status)
            for name, value in server.headers.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Set `added` to what `rumen webhook add --json` printed. Clearing `answering` keeps requests waiting."""

    def __init__(self, status=204):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/{SECRET_PATH}"
        self.status, self.headers, self.requests, self.added = status, {}, [], {}
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def verified(self) -> list[dict]:
        return [Webhook(self.added["secret"]).verify(each.body, each.headers) for each in list(self.requests)]

    def types(self) -> list[str]:
        return [each["type"] for each in self.verified()]

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()
