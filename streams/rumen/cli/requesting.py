"""One request to the API. The standard library's client loads several times faster than any other."""

import http.client
from contextlib import closing
from urllib.parse import urlsplit

from rumen.errors import BadInputError

BAD_URL = "RUMEN_API_URL must look like http://host:port."


def request(
    url: str, route: str, token: str, seconds: float, *, body: bytes | None = None, connect_seconds: float = 2
) -> tuple[int, bytes]:
    """A GET, or a POST of this JSON. Gives the status and the body."""
    if not (token.isascii() and token.isprintable()):
        raise BadInputError("RUMEN_API_TOKEN holds a character that no token has. Copy the token again.")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise BadInputError(BAD_URL)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    headers = {"Authorization": f"Bearer {token}"} | ({"Content-Type": "application/json"} if body else {})
    with closing(kind(parts.hostname, parts.port, timeout=connect_seconds)) as connection:
        connection.connect()
        connection.sock.settimeout(seconds)
        connection.request("POST" if body else "GET", parts.path.rstrip("/") + route, body, headers)
        response = connection.getresponse()
        return response.status, response.read()
