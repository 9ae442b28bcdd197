"""Turns the inbox's proposals into memories, or rejects them. Vectors and verdicts are paid for once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from rumen.models.failures import BadReplyError
from rumen.passes import screening
from rumen.passes.adding import HasToWaitError, openai_vectors
from rumen.passes.calls import Call
from rumen.passes.context import Context, Deferred, Duty, Feed, PaidWork, Pass
from rumen.passes.deciding import STAGE, Decision, Rules, free_gates, timestamp
from rumen.passes.screening import Candidate, Rejection
from rumen.passes.spending import LedgerMeter
from rumen.store import inbox, outcomes, queue, tasks, vectors
from rumen.store.database import Connection
from rumen.store.inbox import FEED, SETTLED, Proposal
from rumen.store.outcomes import Outcome
from rumen.text import reasons

_CLOSED = {
    "excluded": reasons.EXCLUDED,
    "early": reasons.EARLY,
    "promoted": "already promoted",
    "rejected": "already rejected",
}
_RETRY_SECONDS = 1


async def handle(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    async with ctx.store.transaction() as conn:
        due = set(await inbox.unfinished(conn, ids))
    if due:
        await _advance(ctx, [each for each in ids if each in due], live=live)


async def _advance(ctx: Context, ids: Sequence[UUID], *, live: bool) -> None:
    async with ctx.store.transaction() as conn:
        await inbox.lock_decisions(conn)
        rules = await Rules.read(conn)
        proposals = await _still_open(conn, ids, rules)
        unembedded = await _candidates(ctx, conn, [each for each in proposals if not each.embedded])
    found: dict[UUID, str | None] = {}
    no_vector = "waiting for its vector"
    try:
        found = await _embed(ctx, rules, unembedded, live=live) if unembedded else {}
    except HasToWaitError as error:
        no_vector = str(error)

    asked = False
    for before in proposals:
        async with ctx.store.transaction() as conn:
            if decision := await _begin(ctx, conn, before.id):
                proposal = decision.proposal
                if proposal.id in found and proposal.text_hash == before.text_hash and decision.rules == rules:
                    decision = replace(decision, proposal=replace(proposal, embedded=True, vector=found[proposal.id]))
                asked |= await decision.make(live=live, no_vector=no_vector)
    if asked and ctx.writer:
        await ctx.outbox.wake_gate()


async def _begin(ctx: Context, conn: Connection, proposal_id: UUID) -> Decision | None:
    await inbox.lock_decisions(conn)
    rules = await Rules.read(conn)
    if rules.allowed:
        await inbox.lock(conn, proposal_id)
    return next((Decision(ctx, conn, rules, each) for each in await _still_open(conn, [proposal_id], rules)), None)


async def _still_open(conn: Connection, ids: Collection[UUID], rules: Rules) -> list[Proposal]:
    """Ends Rumen's work on the others. Runs under `lock_decisions`."""
    proposals = await inbox.read(conn, ids, rules.embedder)
    closed = dict.fromkeys(ids, (SETTLED, "deleted"))
    for each in proposals:
        if each.state == "open":
            del closed[each.id]
        else:
            closed[each.id] = each.hash, _CLOSED[each.state]
    if closed:
        await inbox.drop(conn, closed)
        await queue.drop(conn, STAGE, closed)
        await tasks.cancel(conn, STAGE, closed)
        await outcomes.record(
            conn, [Outcome(each, STAGE, FEED, version, "skipped", reason) for each, (version, reason) in closed.items()]
        )
    return [each for each in proposals if each.state == "open"]


async def _candidates(ctx: Context, conn: Connection, proposals: Sequence[Proposal]) -> dict[UUID, Candidate]:
    results = {each.id: await free_gates(ctx, conn, each) for each in proposals}
    return {key: result for key, result in results.items() if isinstance(result, Candidate)}


async def _embed(
    ctx: Context, rules: Rules, candidates: Mapping[UUID, Candidate], *, live: bool
) -> dict[UUID, str | None]:
    texts, meter = [each.text for each in candidates.values()], LedgerMeter(ctx, STAGE, live)
    if rules.embedder == "openai":
        found = await openai_vectors(ctx, texts, meter)
    elif embedder := ctx.embedders(rules.embedder):
        found = await embedder.embed(texts, meter, urgent=live)
    else:
        return dict.fromkeys(candidates)
    return {key: None if each is None else vectors.literal(each) for key, each in zip(candidates, found, strict=True)}


async def _judge(ctx: Context, call: Call) -> None:
    async with ctx.store.transaction() as conn:
        await inbox.lock_decisions(conn)
        rules = await Rules.read(conn)
        # One that lacks its vector has been edited since it was queued.
        shown = {each.id: each for each in await _still_open(conn, call.keys, rules)}
        asked = await _candidates(ctx, conn, [each for each in shown.values() if each.embedded and not each.verdict])
    verdicts, failure = await _ask(call, asked) if asked else ({}, "")
    unanswered = asked.keys() - verdicts.keys()

    async with ctx.store.transaction() as conn:
        await inbox.lock_decisions(conn)
        for each in await _still_open(conn, verdicts, rules):
            if each.text_hash == shown[each.id].text_hash:
                await inbox.keep(conn, replace(each, verdict=verdicts[each.id]), rules.embedder)
        if unanswered:
            await _count_attempt(call, conn, unanswered, failure)
    # A decision ends its task. Until then a crash brings the task back, and the verdict is not paid for again.
    await _advance(ctx, [key for key in shown if key not in unanswered], live=call.live)
    async with ctx.store.transaction() as conn:
        await call.finish(conn, shown.keys() - unanswered)


async def _ask(call: Call, asked: Mapping[UUID, Candidate]) -> tuple[dict[UUID, dict[str, Any]], str]:
    """The verdicts, and why any are missing. An outage passes through, and so costs no attempt."""
    try:
        replies = await call.ask(screening.prompt_for(list(asked.values())), screening.Verdict)
    except BadReplyError as error:
        return {}, str(error)
    keys = list(asked)
    return {keys[int(each.key)]: screening.kept_of(each) for each in replies}, "the reply had no valid verdict for it"


async def _count_attempt(call: Call, conn: Connection, keys: Collection[UUID], failure: str) -> None:
    most = call.ctx.settings.promote_max_attempts
    await tasks.put_back(conn, call.id, failure, seconds=_RETRY_SECONDS, max_attempts=most, keys=keys)
    for task in await tasks.read(conn, keys):
        if task.state == "failed" and (decision := await _begin(call.ctx, conn, task.key)):
            error = failure[: screening.NOTE_CHARACTERS]
            audit = {"attempts": most, "last_error": error, "last_failed_at": timestamp()}
            await decision.reject(Rejection("attempts-exhausted", audit))


async def _drop_indexed(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        await inbox.drop_indexed(conn)


PASS = Pass(
    feeds=[Feed(FEED, handle, inbox.unfinished)],
    paid=[PaidWork(STAGE, per_call=5, run=_judge)],
    deferred=[Deferred(STAGE, lambda ctx, ids: _advance(ctx, ids, live=False))],
    duties=[Duty("drop indexed proposals", 5, _drop_indexed)],
)
