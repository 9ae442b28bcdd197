"""Keeps at most one open question for each insight, and takes the answers."""

from collections.abc import Sequence
from uuid import UUID

from rumen.db.connection import Connection, caller_space
from rumen.db.pool import lock_derived
from rumen.db.sql import load_sql
from rumen.engine import decisions
from rumen.engine.decisions import Decision
from rumen.engine.pending_memories import keep_in_step, typed_text, write_memories
from rumen.engine.plugin import Context, Deferred, Duty, Pass, Redo
from rumen.errors import BadInputError
from rumen.features.questions import queries
from rumen.features.questions.queries import Question
from rumen.features.questions.rules import question_for
from rumen.insights.routine import own_words
from rumen.logs import logger
from rumen.source import items, sessions
from rumen.text.ids import short_id
from rumen.text.noise import noise_reason

log = logger("questions")

# In each space.
MOST_OPEN = 10
_LATEST_NOTES = 6


async def listed(conn: Connection, *, answered_too: bool = False, limit: int | None = None) -> list[Question]:
    """Newest first."""
    return await queries.read(conn, answered_too=answered_too, limit=limit)


async def answer(ctx: Context, question_id: UUID, text: str) -> Question:
    """Records the answer and makes it a memory. Giving the same answer again changes nothing."""
    text = typed_text(text, "answer")
    if noise_reason(text):
        raise BadInputError("The answer is saved without the question, so write a sentence that says what now holds.")
    async with ctx.store.transaction() as conn:
        await lock_derived(conn, [await caller_space(conn)])
        asked = await _one(conn, question_id)
        if await queries.answer(conn, question_id, text):
            await decisions.add(conn, _as_memory(asked, text))
        elif asked.answer != text:
            raise BadInputError(f"Question {short_id(question_id)} has been answered. Add to it with `rumen remember`.")
    await write_memories(ctx, [question_id])
    async with ctx.store.transaction() as conn:
        return await _one(conn, question_id)


async def _one(conn: Connection, question_id: UUID) -> Question:
    for question in await queries.read(conn, only=question_id, answered_too=True):
        return question
    raise BadInputError(f"No question has the id {short_id(question_id)}. Check it against `rumen questions`.")


def _as_memory(asked: Question, text: str) -> Decision:
    """The person's words alone: the question's quotations would outlive a forget there."""
    return Decision(
        asked.id,
        text,
        project=asked.projects[0] if len(asked.projects) == 1 else "global",
        source_type="fact" if asked.kind == "open" else "decision",
        metadata={"rumen_question_id": str(asked.id), "source_memory_ids": list(map(str, asked.source_memory_ids))},
        space=asked.space,
    )


async def _ask(_: Context, conn: Connection, pattern_ids: Sequence[UUID]) -> None:
    notes = await queries.latest_notes(conn, pattern_ids, latest=_LATEST_NOTES)
    own = await own_words(conn, [note for each in notes.values() for note in each])
    raised = {pattern_id: asking for pattern_id, each in notes.items() if (asking := question_for(each, own))}
    await queries.drop_others(conn, pattern_ids, [asking.id for asking in raised.values()])
    for pattern_id, asking in raised.items():
        still_open = await queries.unanswered(conn, asking.space)
        if asking.id in still_open or len(still_open) < MOST_OPEN:
            await queries.ask(conn, pattern_id, asking)
        else:
            log.info("not asked: enough questions are open", insight=pattern_id, kind=asking.kind)


async def _withdraw(_: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    await queries.withdraw(conn, ids)
    await decisions.follow_forgets(conn, ids)


PASS = Pass(
    duties=[Duty("decisions", 5, keep_in_step)],
    deferred=[Deferred(decisions.QUEUED, write_memories)],
    on_surfaced=_ask,
    on_withdrawn=_withdraw,
    for_webhooks={"question": load_sql("features/questions/queries")["for_webhooks"]},
    shared_tables=["rumen_questions"],
    purge=load_sql("features/questions/queries")["purge"],
    redos=[Redo("questions", [items.FEED, sessions.FEED])],
)
