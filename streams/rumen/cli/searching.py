"""Where `rumen search` gets its answer: from the API, which has the embedder loaded, or else by itself."""

import http.client
import json
from contextlib import closing
from datetime import datetime
from typing import Any
from urllib.parse import urlencode, urlsplit

from rumen.errors import BadInputError, RumenError
from rumen.settings import Settings

_CONNECT_SECONDS = 2
_ANSWER_SECONDS = 30

Result = dict[str, Any]


def search(settings: Settings, q: str, project: str | None, limit: int, as_of: datetime | None) -> list[Result]:
    asked = {"q": q, "project": project, "limit": limit, "as_of": as_of and as_of.isoformat()}
    found = _ask_api(settings, {name: value for name, value in asked.items() if value is not None})
    return _search_here(settings, q, project, limit, as_of) if found is None else found


def _ask_api(settings: Settings, asked: dict[str, Any]) -> list[Result] | None:
    local = settings.local_endpoints()
    url = settings.api_url or local.get("RUMEN_API_URL")
    is_local = url == local.get("RUMEN_API_URL")
    if is_local and "DATABASE_URL" in local and settings.outside_url("DATABASE_URL"):
        # That API serves the local store, and another one is meant.
        return None
    # The local token goes to no other server.
    token = settings.api_token.get_secret_value() if settings.api_token else is_local and local.get("RUMEN_API_TOKEN")
    if not url or not token:
        return None
    try:
        status, body = _get(url, f"/memory/search?{urlencode(asked, errors='replace')}", token)
        if status == http.client.OK:
            return list(json.loads(body)["results"])
    except (OSError, http.client.HTTPException, ValueError, KeyError):
        return None
    if status in (http.client.UNAUTHORIZED, http.client.FORBIDDEN) and not is_local:
        raise RumenError("The API at RUMEN_API_URL refused the token. Check RUMEN_API_TOKEN.")
    return None


def _get(url: str, route: str, token: str) -> tuple[int, bytes]:
    """The standard library's client loads several times faster than any other."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise BadInputError("RUMEN_API_URL must look like http://host:port.")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    with closing(kind(parts.hostname, parts.port, timeout=_CONNECT_SECONDS)) as connection:
        connection.connect()
        connection.sock.settimeout(_ANSWER_SECONDS)
        connection.request("GET", parts.path.rstrip("/") + route, headers={"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        return response.status, response.read()


def _search_here(settings: Settings, q: str, project: str | None, limit: int, as_of: datetime | None) -> list[Result]:
    import orjson

    from rumen.cli.running import on_store
    from rumen.passes.recall import open_recall
    from rumen.store.pool import open_store

    async def run(_: object) -> list[Result]:
        async with open_store(settings) as store, open_recall(settings, store) as recall:
            return list(orjson.loads(orjson.dumps(await recall.search(q, project=project, limit=limit, as_of=as_of))))

    return on_store(run)
