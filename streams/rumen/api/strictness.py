"""Refuses the parts of a request that its route would pass over, as the framework does by default."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from rumen.api.guard import MCP, PROBES
from rumen.errors import BadInputError
from rumen.text.unknown import refuse_unknown

_JSON_TYPE = re.compile(r"application/(?:[^;/]*\+)?json\s*(?:;|$)", re.IGNORECASE)


@dataclass(frozen=True)
class _Taken:
    parameters: list[str]
    lists: set[str]
    """The parameters that may be repeated."""
    fields: list[str] | None
    """None where the body's model, or MCP, refuses unknown fields itself."""


_TAKEN: dict[str, _Taken] = {}


def _taken_by(route: APIRoute) -> _Taken:
    query = {
        each.alias: each.field_info.annotation
        for each in get_flat_params(route.dependant)
        if isinstance(each.field_info, Query)
    }
    fields: list[str] | None = None if route.path == MCP else []
    if route.body_field:
        model: Any = route.body_field.field_info.annotation
        is_strict = model.model_config.get("extra") == "forbid"
        fields = None if is_strict else [field.alias or name for name, field in model.model_fields.items()]
    return _Taken(list(query), {name for name, kind in query.items() if _is_list(kind)}, fields)


def _is_list(annotation: Any) -> bool:
    schema = TypeAdapter(annotation).json_schema()
    return any(each.get("type") == "array" for each in schema.get("anyOf", [schema]))


async def refuse_ignored_input(request: Request) -> None:
    route: APIRoute = request.scope["route"]
    if route.path in PROBES:  # Monitors add parameters of their own, to get past caches.
        return
    if (taken := _TAKEN.get(route.unique_id)) is None:
        taken = _TAKEN[route.unique_id] = _taken_by(route)
    given = Counter(name for name, _ in request.query_params.multi_items())
    refuse_unknown(given, taken.parameters, "query parameter")
    for name, times in given.items():
        if times > 1 and name not in taken.lists:
            raise BadInputError(f"The query parameter `{name}` takes one value. Give it once.")
    if taken.fields is not None and await request.body():
        body = await _json_object(request)
        refuse_unknown(body, taken.fields, "body field")
        # Under any other type, as from `curl -d`, the route would run as if it had been sent no body.
        if body and not _JSON_TYPE.match(request.headers.get("content-type", "")):
            raise BadInputError("Send the body with the header `Content-Type: application/json`.")


async def _json_object(request: Request) -> dict[str, Any]:
    try:
        body = await request.json()
    except ValueError:
        raise BadInputError("The body is not JSON. Send a JSON object, as application/json.") from None
    if not isinstance(body, dict | None):
        raise BadInputError("The body must be a JSON object.")
    return body or {}
