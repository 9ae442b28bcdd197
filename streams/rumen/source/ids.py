"""Ids as people give them: whole, or by their first digits."""

import re
from collections.abc import Collection
from contextlib import suppress
from uuid import UUID

import orjson

from rumen.db.connection import Connection, fetch, fetch_column
from rumen.db.sql import load_sql
from rumen.errors import BadInputError, NotFoundError
from rumen.source import keys

_SQL = load_sql("source/ids")


async def resolve_id(conn: Connection, text: str) -> UUID:
    """Within the caller's space. A whole id is not looked up.

    Also accepts a citation such as `[#1a2b3c4d]`, and the key of a mapped table's row as a JSON object.
    """
    if text.lstrip().startswith("{"):
        return await _id_of_key(conn, text)
    digits = text.strip().strip("[#]").replace("-", "").lower()
    if not re.fullmatch(r"[0-9a-f]{8,32}", digits):
        raise BadInputError(f"{text[:60]!r} is not an id. Give a UUID, or its first 8 digits.")
    if len(digits) == 32:
        return UUID(digits)
    bounds = {"low": UUID(digits.ljust(32, "0")), "high": UUID(digits.ljust(32, "f"))}
    found: list[UUID] = await fetch_column(conn, _SQL["between"], bounds)
    if not found:
        raise NotFoundError(f"No id starts with {digits}. Check it against `rumen insights` or `rumen export`.")
    if len(found) > 1:
        raise BadInputError(f"Several ids start with {digits}, such as {found[0]} and {found[1]}. Give more of it.")
    return found[0]


async def _id_of_key(conn: Connection, text: str) -> UUID:
    with suppress(orjson.JSONDecodeError):
        key = orjson.loads(text)
        if all(isinstance(value, int | str) and "\0" not in f"{name}{value}" for name, value in key.items()):
            for found in await visible_ids(conn, list(filter(None, await keys.ids_of(conn, [key])))):
                return found
    raise BadInputError(f'No row of this space has the key {text[:60]!r}. Write it as in `source_keys`: {{"id": 7}}.')


async def visible_ids(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    """Leaves out those of other spaces than the caller's."""
    return await fetch_column(conn, _SQL["visible"], {"ids": list(ids)})


async def spaces_of(conn: Connection, ids: Collection[UUID]) -> dict[UUID, str]:
    """For each id that is in use, in any space."""
    return {row["id"]: row["space"] for row in await fetch(conn, _SQL["spaces"], {"ids": list(ids)}) if row["space"]}
