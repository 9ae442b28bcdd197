"""Turns the inbox's proposals into memories, or rejects them. Vectors and verdicts are paid for once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from rumen.db import outcomes, queue
from rumen.db.connection import Connection
from rumen.db.literals import literal
from rumen.db.outcomes import Outcome
from rumen.engine.add_memory import HasToWaitError, openai_vectors
from rumen.engine.embed import probe
from rumen.engine.paid import tasks
from rumen.engine.paid.spending import LedgerMeter, NoVectorsError, embed_texts
from rumen.engine.plugin import Ability, Call, Context, Deferred, Duty, Feed, Input, PaidWork, Pass, Redo
from rumen.features.inbox import queries
from rumen.features.inbox import rules as gates
from rumen.features.inbox.decide import STAGE, ProposalRun, Rules, free_gates, timestamp
from rumen.features.inbox.queries import FEED, SETTLED
from rumen.features.inbox.rules import Rejection, Submission
from rumen.features.inbox.types import Proposal
from rumen.spaces import DEFAULT_SPACE
from rumen.text import reasons

_CLOSED = {
    "excluded": reasons.EXCLUDED,
    "early": reasons.EARLY,
    "promoted": "already promoted",
    "rejected": "already rejected",
}
_Asked = Mapping[UUID, tuple[Proposal, Submission]]


async def handle(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    async with ctx.store.transaction() as conn:
        due = set(await queries.unfinished(conn, ids))
    if due:
        await _advance(ctx, [each for each in ids if each in due], live=live)


async def _advance(ctx: Context, ids: Sequence[UUID], *, live: bool) -> None:
    async with ctx.store.transaction() as conn:
        await queries.lock_decisions(conn)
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
        await ctx.notifier.wake_gate()


async def _begin(ctx: Context, conn: Connection, proposal_id: UUID) -> ProposalRun | None:
    await queries.lock_decisions(conn)
    rules = await Rules.read(conn)
    if rules.allowed:
        await queries.lock(conn, proposal_id)
    return next((ProposalRun(ctx, conn, rules, each) for each in await _still_open(conn, [proposal_id], rules)), None)


async def _still_open(conn: Connection, ids: Collection[UUID], rules: Rules) -> list[Proposal]:
    """Ends Rumen's work on the others. Runs under `lock_decisions`."""
    proposals = await queries.read(conn, ids, rules.embedder)
    closed = dict.fromkeys(ids, (SETTLED, "deleted"))
    for each in proposals:
        if each.state == "open":
            del closed[each.id]
        else:
            closed[each.id] = each.hash, _CLOSED[each.state]
    if closed:
        await queries.drop(conn, closed)
        await queue.drop(conn, STAGE, closed)
        await tasks.cancel(conn, STAGE, closed)
        await outcomes.record(
            conn, [Outcome(each, STAGE, FEED, version, "skipped", reason) for each, (version, reason) in closed.items()]
        )
    return [each for each in proposals if each.state == "open"]


async def _candidates(ctx: Context, conn: Connection, proposals: Sequence[Proposal]) -> dict[UUID, Submission]:
    results = {each.id: await free_gates(ctx, conn, each) for each in proposals}
    return {key: result for key, result in results.items() if isinstance(result, Submission)}


async def _embed(
    ctx: Context, rules: Rules, candidates: Mapping[UUID, Submission], *, live: bool
) -> dict[UUID, str | None]:
    texts, meter = [each.text for each in candidates.values()], LedgerMeter(ctx, STAGE, live, space=DEFAULT_SPACE)
    if rules.embedder == "openai":
        found = await openai_vectors(texts, meter)
    elif rules.embedder != "none":
        try:
            await probe(rules.embedder, meter)
            found = await embed_texts(rules.embedder, texts, meter)
        except NoVectorsError as error:
            raise HasToWaitError(str(error)) from error
    else:
        return dict.fromkeys(candidates)
    return {key: None if each is None else literal(each) for key, each in zip(candidates, found, strict=True)}


async def _load(call: Call, conn: Connection) -> dict[UUID, Input[tuple[Proposal, Submission]]]:
    # One that lacks its vector has been edited since it was queued.
    still_open = await _still_open(conn, call.keys, await Rules.read(conn))
    unjudged = {each.id: each for each in still_open if each.embedded and not each.verdict}
    candidates = await _candidates(call.ctx, conn, list(unjudged.values()))
    return {key: Input((unjudged[key], candidate)) for key, candidate in candidates.items()}


async def _ask(call: Call, asked: _Asked) -> dict[UUID, dict[str, Any]]:
    replies = await call.ask(gates.prompt_for([candidate for _, candidate in asked.values()]), gates.InboxVerdict)
    return {list(asked)[int(each.key)]: gates.kept_of(each) for each in replies}


async def _commit(call: Call, conn: Connection, asked: _Asked, verdicts: Mapping[UUID, dict[str, Any]]) -> list[UUID]:
    rules = await Rules.read(conn)
    for each in await _still_open(conn, verdicts, rules):
        if each.text_hash == asked[each.id][0].text_hash:
            await queries.keep(conn, replace(each, verdict=verdicts[each.id]), rules.embedder)
    return list(verdicts)


async def _reject_unjudged(ctx: Context, conn: Connection, proposal_id: UUID, failure: str) -> None:
    if decision := await _begin(ctx, conn, proposal_id):
        error = failure[: gates.NOTE_CHARACTERS]
        audit = {"attempts": ctx.settings.promote_max_attempts, "last_error": error, "last_failed_at": timestamp()}
        await decision.reject(Rejection("attempts-exhausted", audit))


_JUDGE = PaidWork(
    STAGE,
    5,
    _load,
    _ask,
    _commit,
    follow_up=lambda call, keys: _advance(call.ctx, [key for key in call.keys if key in keys], live=call.live),
    lock=lambda conn, _: queries.lock_decisions(conn),
    on_failed=_reject_unjudged,
    max_attempts=lambda settings: settings.promote_max_attempts,
)


async def _drop_indexed(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        await queries.drop_indexed(conn)


PASS = Pass(
    feeds=[Feed(FEED, handle, queries.unfinished, listings=queries.LISTINGS)],
    paid=[_JUDGE],
    deferred=[Deferred(STAGE, lambda ctx, ids: _advance(ctx, ids, live=False))],
    duties=[Duty("drop indexed proposals", 5, _drop_indexed)],
    abilities=[Ability("promote", {"memory_inbox": "026"}, "promote and reject inbox proposals")],
    redos=[Redo("promote", [FEED])],
)
