"""Ids as people give them: whole, or by their first digits."""

import re
from uuid import UUID

from rumen.db.connection import Connection, fetch_column
from rumen.db.sql import load_sql
from rumen.errors import BadInputError

_SQL = load_sql("source/ids")


async def resolve_id(conn: Connection, text: str) -> UUID:
    """Accepts a citation such as `[#1a2b3c4d]` too. A whole id is not looked up."""
    digits = text.strip().strip("[#]").replace("-", "").lower()
    if not re.fullmatch(r"[0-9a-f]{8,32}", digits):
        raise BadInputError(f"{text[:60]!r} is not an id. Give a UUID, or its first 8 digits.")
    if len(digits) == 32:
        return UUID(digits)
    bounds = {"low": UUID(digits.ljust(32, "0")), "high": UUID(digits.ljust(32, "f"))}
    found: list[UUID] = await fetch_column(conn, _SQL["between"], bounds)
    if not found:
        raise BadInputError(f"No id starts with {digits}. Check it against `rumen insights` or `rumen export`.")
    if len(found) > 1:
        raise BadInputError(f"Several ids start with {digits}, such as {found[0]} and {found[1]}. Give more of it.")
    return found[0]
