"""Has the model judge patterns and write their insights, several to a call."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.sql import load_sql
from rumen.engine import sweep
from rumen.engine.paid import replies
from rumen.engine.paid.calls import reply_key
from rumen.engine.plugin import Call, Context, Duty, Input, PaidWork, Pass, Redo, Walk
from rumen.insights import patterns, publish, queries, redo, redo_texts, shapes
from rumen.insights import prompt as insight_prompt
from rumen.insights.prompt import InsightVerdict
from rumen.insights.publish import Subject
from rumen.insights.rules import judging
from rumen.insights.rules.thresholds import THRESHOLDS
from rumen.insights.withdraw import dissolve, take_out, withdraw
from rumen.source import items, sessions
from rumen.text.ids import short_id

# Outside readers take Rumen for dead when no job has finished for half an hour.
_IDLE_JOB_SECONDS = 600


async def _load(call: Call, conn: Connection) -> dict[UUID, Input[Subject]]:
    found = await publish.subjects(call.ctx, conn, call.keys)
    if dismissed := [each for each in found if each.pattern.dismissed]:
        await publish.write(call.ctx, conn, await publish.unchanged(conn, dismissed), {})
    return {each.pattern.id: Input(each, each.shown) for each in found if not each.pattern.dismissed}


async def _ask(call: Call, asked: Mapping[UUID, Subject]) -> dict[UUID, InsightVerdict]:
    [prompt] = await publish.prompts_for(call.ctx, list(asked.values()), live=call.live)
    answers = {list(asked)[int(each.key)]: each for each in await call.ask(prompt, insight_prompt.InsightReply)}
    verdicts = {key: insight_prompt.checked(each, asked[key].shown) for key, each in answers.items()}
    return {key: each for key, each in verdicts.items() if each}


async def _commit(
    call: Call, conn: Connection, asked: Mapping[UUID, Subject], verdicts: Mapping[UUID, InsightVerdict]
) -> list[UUID]:
    # Members may have joined or left meanwhile, and the pattern may even have been dissolved and formed anew.
    now = {each.id: each for each in await patterns.read(conn, verdicts)}
    judged = [
        replace(each, pattern=now[key])
        for key, each in asked.items()
        if key in now and all(source.id in now[key].members for source in each.shown)
    ]
    # A few that do not belong together say little about the many that were not shown, which are asked about again.
    for each in [each for each in judged if _is_partial(each, verdicts[each.pattern.id])]:
        judged.remove(each)
        shown = [source.id for source in each.shown]
        await take_out(call.ctx, conn, shown)
        await _refuse(conn, shown, each.pattern.members, "the model found it unrelated; that is final")
    written = [kept for each in judged if (kept := await _follow(call.ctx, conn, each, verdicts[each.pattern.id]))]
    await publish.write(call.ctx, conn, written, {key: each.written for key, each in verdicts.items() if each.written})
    return [each.pattern.id for each in judged]


def _is_partial(subject: Subject, verdict: InsightVerdict) -> bool:
    return verdict.finding == "unrelated" and len(subject.pattern.members) > 2 * len(subject.shown)


async def _follow(ctx: Context, conn: Connection, subject: Subject, verdict: InsightVerdict) -> Subject | None:
    """Acts on a verdict. Returns what is left to write an insight for."""
    pattern = subject.pattern
    if verdict.written is None:
        await dissolve(ctx, conn, [pattern.id])
        if verdict.finding == "routine":
            await shapes.mark_routine(conn, pattern.members)
            # Its copies have no outcome now.
            await sweep.send_later(conn, await withdraw(ctx, conn, pattern.members, [subject.shown[0].space]))
        await _refuse(conn, pattern.members, [], f"the model found it {verdict.finding}; that is final")
        return None
    if verdict.outliers:
        await patterns.leave(conn, verdict.outliers)
        [pattern] = await patterns.read(conn, [pattern.id])
        reason = f"the model found that it does not belong in insight {short_id(pattern.id)}; that is final"
        await _refuse(conn, verdict.outliers, pattern.members, reason)
        shown = [each for each in subject.shown if each.id not in verdict.outliers]
        subject = Subject(pattern, shown, reply_key(ctx, insight_prompt.VERSION, shown))
    await replies.keep(conn, subject.reply_key, [each.id for each in subject.shown], publish.as_cached(verdict.written))
    return subject


async def _refuse(conn: Connection, loners: Collection[UUID], rest: Collection[UUID], reason: str) -> None:
    await patterns.keep_apart(conn, loners, rest)
    await outcomes.skip_after(conn, loners, publish.PAID_PASS, reason)


async def _quote_instead(ctx: Context, conn: Connection, pattern_ids: Sequence[UUID]) -> None:
    unwritten = await publish.subjects_of(
        ctx, conn, [p for p in await patterns.read(conn, pattern_ids) if not p.method]
    )
    await publish.write(ctx, conn, await publish.unchanged(conn, unwritten), {})


async def _note_inherited(ctx: Context, ids: Collection[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        await queries.note_inherited(conn, ids)


async def _record_idle_job(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        await queries.record_idle_job(conn)


PASS = Pass(
    version=f"{insight_prompt.VERSION} {judging.VERSION} {THRESHOLDS}",
    walks=[Walk(name, listing, _note_inherited) for name, listing in queries.INHERITED.items()],
    paid=[
        PaidWork(
            publish.PAID_PASS, publish.PER_CALL, _load, _ask, _commit, on_parked=_quote_instead, stops_at_soft_cap=True
        )
    ],
    duties=[Duty("idle job", _IDLE_JOB_SECONDS, _record_idle_job)],
    on_expired=queries.forget_marks,
    shared_tables=["rumen_jobs", "rumen_insights"],
    purge=load_sql("insights/queries")["purge"],
    retention=load_sql("insights/retention"),
    redos=[
        Redo("relate", [items.FEED, sessions.FEED], redo.plan, sequential=True),
        Redo(publish.PAID_PASS, [items.FEED, sessions.FEED], redo_texts.plan, redo_texts.select),
    ],
)
