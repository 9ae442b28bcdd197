"""Masks what was indexed under earlier redaction rules. It runs once for each version of the rules."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any
from uuid import UUID

from rumen.db import outcomes
from rumen.db.connection import fetch
from rumen.db.pool import lock_rows
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context, Duty, Pass
from rumen.logs import logger
from rumen.text.redaction import RULES_VERSION, redact

log = logger("extract")

NAME = f"mask by rules {RULES_VERSION}"
# Until a run finishes, as when its worker dies.
_SECONDS_BETWEEN = 600
_DOCUMENTS_AT_ONCE = 200
_SQL = load_sql("engine/remask")


async def pages(ctx: Context, statement: str, size: int) -> AsyncIterator[Sequence[Mapping[str, Any]]]:
    """The statement takes `after` and `limit`, and orders by id. No transaction is open between pages."""
    after = None
    while True:
        async with ctx.store.transaction() as conn:
            page = await fetch(conn, statement, {"after": after, "limit": size})
        if not page:
            return
        after = page[-1]["id"]
        yield page


async def never_again(ctx: Context, duty: str) -> None:
    async with ctx.store.transaction() as conn:
        await conn.execute(_SQL["finish"], {"name": duty})


def _exposed(texts: Sequence[Mapping[str, Any]]) -> list[UUID]:
    return [each["id"] for each in texts if redact(each["text"]) != each["text"]]


async def _remask(ctx: Context) -> None:
    """Has each exposed row read again, which withdraws what was derived from it, as an edit does."""
    exposed: list[UUID] = []
    async for texts in pages(ctx, _SQL["texts"], _DOCUMENTS_AT_ONCE):
        if ids := await asyncio.to_thread(_exposed, texts):
            exposed += ids
            async with ctx.store.transaction() as conn:
                await lock_rows(conn, ids)
                again = await outcomes.clear(conn, ids)
            await ctx.notifier.notify(again, live=False)
    count = len(exposed) + sum([await each.on_remask(ctx, exposed) for each in ctx.passes if each.on_remask])
    await never_again(ctx, NAME)
    if count:
        log.info("masked again", texts=count)


PASS = Pass(duties=[Duty(NAME, _SECONDS_BETWEEN, _remask)])
