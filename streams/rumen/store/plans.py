"""Look-ups that cost more to plan than to run, and so keep their plans on the server."""

import hashlib
import re
from functools import cache
from typing import Any

from psycopg.rows import class_row
from psycopg.sql import Literal

from rumen.store.database import Connection, Params, Row


async def fetch_planned(conn: Connection, row: type[Row], query: str, params: Params) -> list[Row]:
    """For a query whose best plan is the same for any values, in a transaction that only looks things up.

    The values travel in the statement, which Postgres may log, so none may be a person's text.
    """
    opening, names = _prepared(query)
    values = ", ".join(_literal(conn, params[name]) for name in names)
    async with conn.cursor(row_factory=class_row(row)) as cursor:
        # Left on, that mode would keep later statements from being planned for their values.
        await cursor.execute(f"{opening}({values}); SET LOCAL plan_cache_mode TO DEFAULT")
        cursor.nextset()
        return await cursor.fetchall()


def _literal(conn: Connection, value: Any) -> str:
    return "NULL" if value is None else Literal(value).as_string(conn)


@cache
def _prepared(query: str) -> tuple[str, list[str]]:
    names = list(dict.fromkeys(re.findall(r"%\((\w+)\)s", query)))
    body = query % {name: f"${number}" for number, name in enumerate(names, 1)}
    # Named by its text, since other versions of Rumen may share a pooled connection.
    title = f"rumen_{hashlib.blake2b(body.encode(), digest_size=12).hexdigest()}"
    return f"SELECT rumen.keep_plan('{title}', $body${body}$body$); EXECUTE {title}", names
