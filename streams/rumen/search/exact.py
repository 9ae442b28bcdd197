"""Finds what a query names exactly but keywords would miss: a version, the start of a hash, or an id."""

import re
from uuid import UUID

from rumen.db.connection import Connection
from rumen.search import queries
from rumen.search.queries import Scope

_THING = re.compile(
    r"\b(?P<hash>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{7,128})\b"
    r"|(?:\bv|(?<![\d.]))(?P<version>\d{1,9}(?:\.\d{1,9}){1,4})(?!\.?\d)",
    re.ASCII | re.IGNORECASE,
)
_MOST_THINGS = 8
_ID_DIGITS = range(8, 33)


async def holders(conn: Connection, query: str, scope: Scope, limit: int) -> tuple[dict[str, list[str]], set[str]]:
    """The ids of the documents that hold such things, each with the query's words for them; and the ids named."""
    things = {(found["hash"] or found["version"]).lower(): found[0] for found in _THING.finditer(query)}
    held: dict[str, list[str]] = {}
    named = set()
    for thing, words in list(things.items())[:_MOST_THINGS]:
        digits = thing.replace("-", "")
        may_be_id = "." not in thing and len(digits) in _ID_DIGITS
        ids = (UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))) if may_be_id else None
        for key, is_its_id in await queries.holding(conn, scope, thing, ids, limit):
            held.setdefault(str(key), []).append(words)
            if is_its_id:
                named.add(str(key))
    return held, named
