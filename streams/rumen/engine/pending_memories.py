"""Turns what a person has decided into a memory: at once, or when the store can have its vector."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from rumen.db import queue
from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.db.savepoints import rehearsed, tentatively
from rumen.engine import decisions
from rumen.engine.add_memory import HasToWaitError, add_memory, store_vector
from rumen.engine.decisions import Decision
from rumen.engine.plugin import Context
from rumen.errors import BadInputError
from rumen.text.records import storable
from rumen.text.redaction import is_blank_after_redaction, redact

if TYPE_CHECKING:
    from rumen.db.literals import Vector

MAX_CHARACTERS = 4_000


def typed_text(text: str, what: str) -> str:
    """A person's words, fit to be stored."""
    if len(text) > MAX_CHARACTERS:
        raise BadInputError(f"The {what} has {len(text):,} characters. Keep it to {MAX_CHARACTERS:,}.")
    redacted = redact(storable(text)).strip()
    if is_blank_after_redaction(redacted):
        raise BadInputError(f"The {what} is blank, or wholly private. Write it out in a sentence.")
    return redacted


async def write_memories(ctx: Context, ids: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        waiting = await decisions.waiting(conn, ids)
    for decision in waiting:
        try:
            refusal = await _write(ctx, decision)
        except HasToWaitError as error:
            refusal = str(error)
        if refusal:
            async with ctx.store.transaction() as conn:
                await queue.park(conn, decisions.QUEUED, [decision.id], refusal)


async def _write(ctx: Context, decision: Decision) -> str | None:
    async with ctx.store.transaction() as conn:
        # No vector is paid for while the store still refuses the row.
        refused = await decisions.was_refused(conn, decision.id)
        if refused and (refusal := await rehearsed(conn, partial(_add, conn, decision, None))):
            return refusal
    vector = await store_vector(ctx, decision.content, space=decision.space, pass_name="review")
    async with ctx.store.transaction() as conn:
        await lock_derived(conn, [decision.space])
        if await decisions.waiting(conn, [decision.id]) != [decision]:
            return None
        return await tentatively(conn, partial(_add, conn, decision, vector))


async def _add(conn: Connection, decision: Decision, vector: "Vector | None") -> None:
    # A new id each time: a forgotten memory keeps its own, and the same words may be ratified again.
    fields: dict[str, Any] = vars(decision) | {"id": uuid4(), "vector": vector}
    if decision.source_type == "doctrine" and await decisions.bars_doctrine(conn):
        # Its metadata still marks it as doctrine, and so as no signal.
        fields["source_type"] = "decision"
    await decisions.written(conn, decision.id, await add_memory(conn, **fields, insist=True))


async def keep_in_step(ctx: Context) -> None:
    """A ratified doctrine's memory is never indexed, so forgetting it causes no withdrawal."""
    async with ctx.store.transaction() as conn:
        await decisions.follow_forgets(conn)
