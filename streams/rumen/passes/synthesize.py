"""Has the model write insights, several to a call."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from rumen.passes import insight_prompt, surface
from rumen.passes.calls import Call, Input
from rumen.passes.context import Context, Duty, PaidWork, Pass
from rumen.passes.surface import Subject
from rumen.store import insights, patterns, replies, sessions
from rumen.store.database import Connection
from rumen.text import citations

# Outside readers take Rumen for dead when no job has finished for half an hour.
_IDLE_JOB_SECONDS = 600


async def _load(call: Call, conn: Connection) -> dict[UUID, Input[Subject]]:
    return {each.pattern.id: Input(each, each.shown) for each in await surface.subjects(call.ctx, conn, call.keys)}


async def _ask(call: Call, asked: Mapping[UUID, Subject]) -> dict[UUID, str]:
    prompt = insight_prompt.prompt_for([subject.shown for subject in asked.values()])
    answers = {reply.key: reply.text for reply in await call.ask(prompt, insight_prompt.Reply)}
    return {
        key: text
        for position, (key, subject) in enumerate(asked.items())
        if (text := citations.checked(answers.get(str(position), ""), _citable(subject)))
    }


async def _commit(call: Call, conn: Connection, asked: Mapping[UUID, Subject], texts: Mapping[UUID, str]) -> list[UUID]:
    # Members may have joined meanwhile, and the pattern may even have been dissolved and formed anew.
    now = {each.id: each for each in await patterns.read(conn, texts)}
    written = [
        Subject(now[key], each.shown, each.reply_key)
        for key, each in asked.items()
        if key in now and all(source.id in now[key].members for source in each.shown)
    ]
    for each in written:
        await replies.keep(conn, each.reply_key, [s.id for s in each.shown], {"text": texts[each.pattern.id]})
    await surface.write(call.ctx, conn, written, texts)
    return [each.pattern.id for each in written]


def _citable(subject: Subject) -> list[UUID]:
    return [each.id for each in subject.shown if each.kind != sessions.KIND]


async def _quote_instead(ctx: Context, conn: Connection, pattern_ids: Sequence[UUID]) -> None:
    unwritten = await surface.subjects_of(
        ctx, conn, [p for p in await patterns.read(conn, pattern_ids) if not p.method]
    )
    await surface.write(ctx, conn, await surface.unchanged(conn, unwritten), {})


async def _record_idle_job(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        await insights.record_idle_job(conn)


PASS = Pass(
    paid=[PaidWork(surface.PAID_PASS, 8, _load, _ask, _commit, on_parked=_quote_instead, stops_at_soft_cap=True)],
    duties=[Duty("idle job", _IDLE_JOB_SECONDS, _record_idle_job)],
)
