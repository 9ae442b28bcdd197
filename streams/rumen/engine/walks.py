"""Goes through a large table a page at a time, from a cursor that outlives the worker."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from rumen.db.connection import Connection, fetch
from rumen.db.sql import fill, load_sql
from rumen.engine.plugin import Context, Walk
from rumen.source.adding import on_written_table

_SQL = load_sql("engine/walks")

ROWS_PER_PAGE = 5_000

Step = Callable[[Any], Awaitable[tuple[Any, bool]]]
"""Does the page after a position, which is JSON. Returns the next position, and whether to go on at once.

None stands for both the start and the end.
"""


async def resume(ctx: Context, name: str, step: Step, pages: int) -> None:
    """Does so many pages, or all that are left if the cursor is marked `whole`. It stops at the table's end."""
    async with ctx.store.transaction() as conn:
        saved = await fetch(conn, _SQL["cursor"], {"name": name})
    position, whole = (saved[0]["position"], saved[0]["whole"]) if saved else (None, False)
    while whole or pages:
        following, go_on = await step(position)
        if whole or following != position:
            async with ctx.store.transaction(durable=False) as conn:
                statement = _SQL["finish" if following is None else "move"]
                await conn.execute(statement, {"name": name, "position": json.dumps(following)})
        if (position := following) is None:
            return
        pages -= not go_on


async def advance(walk: Walk, ctx: Context) -> None:
    """One page, for a duty."""
    await resume(ctx, walk.name, partial(step_of, walk, ctx), 1)


async def step_of(walk: Walk, ctx: Context, after: str | None) -> tuple[str | None, bool]:
    async with ctx.store.transaction() as conn:
        found, last = await _page(conn, walk.listing, after)
    return last, bool(found and await walk.visit(ctx, found))


async def suspects(conn: Connection, listing: str) -> AsyncIterator[dict[UUID, Decimal]]:
    """Those of every page, for a command."""
    found, last = await _page(conn, listing, None)
    yield found
    while last:
        found, last = await _page(conn, listing, last)
        yield found


async def _page(conn: Connection, listing: str, after: str | None) -> tuple[dict[UUID, Decimal], str | None]:
    if "@{written}" in listing:
        listing = await on_written_table(conn, listing)
    rows = await fetch(conn, fill(_SQL["page"], listing=listing), {"after": after, "limit": ROWS_PER_PAGE})
    last = str(rows[-1]["id"]) if rows and rows[-1]["is_last"] else None
    return {row["id"]: row["rank"] for row in rows if row["suspect"]}, last
