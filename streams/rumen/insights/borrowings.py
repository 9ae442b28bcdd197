"""Words taken from a source go with it, also from ratified doctrine and from copies that a client has changed."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.db.savepoints import tentatively
from rumen.engine.plugin import Context, Duty, Pass
from rumen.insights import borrowing_queries, copies
from rumen.logs import logger
from rumen.text.borrowing import without
from rumen.text.ids import short_id

log = logger("borrowings")


async def keep_only_used(conn: Connection, holder: UUID, text: str) -> None:
    """A person's own wording then depends on no source."""
    found = await borrowing_queries.of(conn, holder)
    unused = [each for each in found if without(text, written=[each.written], sources=[each.source_text]) == text]
    await borrowing_queries.drop(conn, holder, unused)


async def take_back(conn: Connection, holder: UUID) -> None:
    """Under `lock_derived`. What the store refuses stays hidden, and is tried again."""
    found = await borrowing_queries.of(conn, holder)
    if not (gone := [each for each in found if not each.is_intact]):
        return
    intact = [each for each in found if each.is_intact]
    cut = partial(
        without,
        written=[part for each in gone for part in (each.written, f"[#{short_id(each.source)}]")],
        sources=[each.source_text for each in gone],
        intact=[each.source_text for each in intact],
    )
    is_doctrine = gone[0].is_doctrine
    text = await borrowing_queries.final_text(conn, holder) if is_doctrine else None
    done: list[bool] = []

    async def reword() -> None:
        if not is_doctrine:
            await copies.take_back(conn, [holder])
        for memory in await borrowing_queries.memories(conn, holder, is_doctrine=is_doctrine):
            if (left := cut(memory.content)) != memory.content:
                # The registry keeps what is left of a ratified text, for the review.
                done.append(
                    await borrowing_queries.reword(conn, memory, "" if memory.is_as_ratified and text else left)
                )

    refusal = await tentatively(conn, reword)
    if text is not None and (done or cut(text) != text):
        await borrowing_queries.return_doctrine(conn, holder, cut(text))
    for each in intact:
        await borrowing_queries.set_written(conn, holder, each.source, cut(each.written))
    if refusal:
        log.warning("words wait to be taken back", id=holder, reason=refusal)
    elif all(done):
        await borrowing_queries.drop(conn, holder, gone)


async def _on_withdrawn(_: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    await borrowing_queries.note_doctrine(conn, ids)
    if suspects := await borrowing_queries.suspect(conn, ids):
        for holder in await borrowing_queries.holders(conn, suspects):
            await take_back(conn, holder)


async def _catch_up(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        if not await borrowing_queries.any_to_check(conn):
            return
        await lock_derived(conn, None)
        await borrowing_queries.note_doctrine(conn)
        holders = await borrowing_queries.holders(conn)
    for holder in holders:
        async with ctx.store.transaction() as conn:
            await lock_derived(conn, None)
            await take_back(conn, holder)


PASS = Pass(duties=[Duty("borrowed words", 5, _catch_up)], on_withdrawn=_on_withdrawn)
