"""Where `rumen search` gets its answer: from the API, which has the embedder loaded, or else by itself."""

import http.client
import json
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from rumen.cli.requesting import BAD_URL, request
from rumen.cli.running import on_store
from rumen.cli.spaces import is_overlooking
from rumen.errors import BadInputError, RumenError
from rumen.settings import Settings
from rumen.spaces import DEFAULT_SPACE

# Beyond the time limit of a query, so that the server's own account of a time-out arrives.
_ANSWER_SECONDS = 10
_DETAIL_CHARACTERS = 300
_HIT_FIELDS = {"id", "kind", "tier", "text", "score", "sources", "project", "created_at"}

Answer = dict[str, Any]


def search(settings: Settings, **options: Any) -> Answer:
    """Takes the parameters of `GET /memory/search`, and gives its answer."""
    asked = {name: value.isoformat() if isinstance(value, datetime) else value for name, value in options.items()}
    # Unless one is chosen, the API takes the token's own space.
    asked["space"] = settings.space if "space" in settings.model_fields_set else None
    query = urlencode({name: value for name, value in asked.items() if value is not None}, errors="replace")
    local = settings.local_endpoints()
    token = _token(settings)
    if url := _other_server(settings):
        # Another server has another store, so nothing here can answer in its place. Nor does it get the local token.
        if not token:
            raise BadInputError("RUMEN_API_URL is set, but RUMEN_API_TOKEN is not. Set it to that server's token.")
        return _ask_api(settings, url, query, token)
    serves_another_store = "DATABASE_URL" in local and settings.outside_url("DATABASE_URL")
    if "RUMEN_API_URL" in local and not serves_another_store:
        with suppress(RumenError):
            return _ask_api(settings, local["RUMEN_API_URL"], query, token or local.get("RUMEN_API_TOKEN", ""))
    return _search_here(settings, options)


def may_overlook_spaces(settings: Settings) -> bool:
    """After a search that found nothing. Another server tells only its operator."""
    if settings.space != DEFAULT_SPACE:
        return False
    with suppress(RumenError, OSError, ValueError, TypeError, KeyError, http.client.HTTPException):
        if not (url := _other_server(settings)):
            return on_store(is_overlooking)
        status, body = request(url, "/spaces", _token(settings), _ANSWER_SECONDS)
        return status == http.client.OK and any(each["space"] != DEFAULT_SPACE for each in json.loads(body))
    return False


def _token(settings: Settings) -> str:
    return settings.api_token.get_secret_value().strip() if settings.api_token else ""


def _other_server(settings: Settings) -> str | None:
    url = settings.api_url
    return url if url and url.rstrip("/") != settings.local_endpoints().get("RUMEN_API_URL") else None


def _ask_api(settings: Settings, url: str, query: str, token: str) -> Answer:
    try:
        seconds = _ANSWER_SECONDS + settings.db_query_timeout_ms / 1000
        status, body = request(url, f"/memory/search?{query}", token, seconds)
    except (ValueError, http.client.InvalidURL) as error:
        # A certificate that does not verify is both a ValueError and an OSError.
        raise _failed(f"does not answer ({error})") if isinstance(error, OSError) else BadInputError(BAD_URL) from None
    except (OSError, http.client.HTTPException) as error:
        raise _failed(f"does not answer ({getattr(error, 'strerror', None) or type(error).__name__})") from None
    if status in (http.client.UNAUTHORIZED, http.client.FORBIDDEN):
        raise RumenError("The API at RUMEN_API_URL refused the token. Check RUMEN_API_TOKEN, and any --space.")
    answer = _json_object(body)
    hits, detail = answer.get("results"), str(answer.get("detail", ""))[:_DETAIL_CHARACTERS]
    if status == http.client.UNPROCESSABLE_ENTITY and detail:
        raise BadInputError(detail)
    if status != http.client.OK:
        raise _failed(f"answered {status}" + (f" ({detail})" if detail else ""))
    if not isinstance(hits, list) or not all(isinstance(hit, dict) and hit.keys() >= _HIT_FIELDS for hit in hits):
        raise _failed("did not answer with search results")
    return answer


def _json_object(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(body), dict):
            return answer
    return {}


def _failed(cause: str) -> RumenError:
    return RumenError(f"The API at RUMEN_API_URL {cause}. Check that server, or unset it to search this home's store.")


def _search_here(settings: Settings, options: dict[str, Any]) -> Answer:
    import orjson

    from rumen.db.pool import open_store
    from rumen.ops.search import open_recall

    async def run(_: object) -> Answer:
        async with open_store(settings) as store, open_recall(settings, store) as recall:
            return _json_object(orjson.dumps(await recall.answer(**options)))

    return on_store(run)
