"""The routine round every model call: check the sources, ask, check again, cache, commit, and retry the rest."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import UUID

from rumen.db.connection import Connection
from rumen.db.pool import TRANSIENT_ERRORS
from rumen.engine.paid import ledger, replies, tasks
from rumen.engine.paid.spending import LedgerMeter, pause_provider
from rumen.engine.plugin import MAX_ATTEMPTS, Call, Context, Input, NoKeyError, PaidWork
from rumen.errors import OverBudgetError, UnfitMappingError
from rumen.logs import describe, logger
from rumen.models.failures import BadReplyError, DeclinedError, ModelError, ModelTimeoutError
from rumen.search import documents
from rumen.search.types import Document

log = logger("synthesize")

_LEASE_MARGIN_SECONDS = 30
_RETRY_SECONDS = 1
_LONG_WAIT_SECONDS = 30


class SourceInAnotherSpaceError(Exception):
    """A feature has loaded a source from outside its task's space. Nothing is sent."""


def reply_key(ctx: Context, version: str, shown: Sequence[Document]) -> str:
    """Names a cached reply by all that it depends on."""
    parts = [version, ctx.settings.synth_model, *(f"{each.id}:{each.hash}" for each in shown)]
    return hashlib.sha256("|".join(parts).encode()).hexdigest()


async def run_call(ctx: Context, call_id: UUID) -> None:
    lease = ctx.settings.llm_timeout_ms / 1000 + _LEASE_MARGIN_SECONDS
    async with ctx.store.transaction(durable=False, live=True) as conn:
        claimed = await tasks.claim(conn, call_id, ctx.worker_id, lease)
    if not claimed:
        return
    [work] = (each for one in ctx.passes for each in one.paid if each.name == claimed[0].pass_name)
    meter = LedgerMeter(ctx, work.name, claimed[0].live, work.stops_at_soft_cap, space=claimed[0].space)
    call = Call(ctx, call_id, work, [task.key for task in claimed], meter.space, meter.live, meter)
    reason, seconds, limit = await _attempt(call)

    async with ctx.store.transaction_in_turn(live=call.live) as conn:
        if call.answered:
            await ledger.end_pause(conn, "writer")
        if await tasks.any_left(conn, call_id):
            await work.lock(conn, [call.space])
            left = await tasks.put_back(conn, call_id, reason, seconds=seconds, max_attempts=limit)
            if left and work.on_parked:
                await work.on_parked(ctx, conn, left)
            if work.on_failed:
                for task in await tasks.read(conn, left):
                    if task.state == "failed":
                        await work.on_failed(ctx, conn, task.key, reason)
            log.warning("put back", work=work.name, tasks=len(left), reason=reason)
        more = await tasks.any_due(conn, parked_too=False)
    if more:
        await ctx.notifier.wake_gate()


async def _attempt(call: Call) -> tuple[str, float, int | None]:
    """For the tasks left over: why, how long they wait, and if it cost them an attempt, how many they have in all."""
    attempts = call.work.max_attempts(call.ctx.settings)
    try:
        await _run(call)
    except BadReplyError as error:
        # Of several tasks, any may be the one that was declined. They go alone after two attempts.
        is_final = isinstance(error, DeclinedError) and len(call.keys) == 1
        return str(error), _RETRY_SECONDS, 1 if is_final else attempts
    except ModelError as error:
        is_own_fault = isinstance(error, ModelTimeoutError) and await _give_way(call)
        await pause_provider(call.ctx, "writer", error)
        return str(error), 0, MAX_ATTEMPTS if is_own_fault else None
    except (OverBudgetError, UnfitMappingError) as error:
        return str(error), _LONG_WAIT_SECONDS, None
    except NoKeyError as error:
        return str(error), _RETRY_SECONDS, None
    except TRANSIENT_ERRORS as error:
        return describe(error), _RETRY_SECONDS, None
    except Exception as error:
        # A fault of ours must end as a failed task, not as a worker that crashes on every start.
        return describe(error), _RETRY_SECONDS, attempts
    return "the model's reply had no valid, rightly cited answer for it", _RETRY_SECONDS, attempts


async def _give_way(call: Call) -> bool:
    """After a timeout, lets other tasks find out whether the provider is back. True if it costs these an attempt.

    That splits a call of several. One task alone pays only while the provider answers others, so an outage fails none.
    """
    async with call.ctx.store.transaction_in_turn(live=call.live) as conn:
        await call.work.lock(conn, [call.space])
        await tasks.send_to_back(conn, call.id)
        return len(call.keys) > 1 or "writer" not in await ledger.pauses(conn)


async def _run(call: Call) -> None:
    work, store = call.work, call.ctx.store
    async with store.transaction_in_turn(live=call.live) as conn:
        await work.lock(conn, [call.space])
        loaded = await work.load(call, conn)
        inputs = await unchanged(conn, {key: each for key, each in loaded.items() if each})
        if any(source.space != call.space for each in inputs.values() for source in each.sources):
            raise SourceInAnotherSpaceError
        # The withdrawal of a changed source ends its task too.
        await _defer(call, conn, loaded.keys() - inputs.keys())
        if (needless := set(call.keys) - loaded.keys()) and not work.follow_up:
            await tasks.finish(conn, call.id, needless)
        answers = await _cached(work, conn, inputs)
    await _follow_up(call, needless)
    if unanswered := {key: each.subject for key, each in inputs.items() if key not in answers}:
        answers |= await work.ask(call, unanswered)
    if not answers:
        return

    async with store.transaction_in_turn(live=call.live) as conn:
        await work.lock(conn, [call.space])
        intact = await unchanged(conn, {key: inputs[key] for key in answers})
        for key, each in intact.items():
            if work.cached_as:
                reply = work.cached_as.dump_python(answers[key], mode="json")
                await replies.keep(conn, each.reply_key, [source.id for source in each.sources], reply)
        subjects = {key: each.subject for key, each in intact.items()}
        done = await work.commit(call, conn, subjects, {key: answers[key] for key in intact})
        await _defer(call, conn, answers.keys() - done)
        if done and not work.follow_up:
            await tasks.cancel(conn, work.name, done)
    await _follow_up(call, done)


async def unchanged(conn: Connection, inputs: Mapping[UUID, Input[Any]]) -> dict[UUID, Input[Any]]:
    """Leaves out those with a source that the store has changed since. They are about to be withdrawn."""
    sources = [source for each in inputs.values() for source in each.sources]
    current = set(await documents.current(conn, sources) if sources else ())
    return {key: each for key, each in inputs.items() if current.issuperset(each.sources)}


async def _cached(work: PaidWork, conn: Connection, inputs: Mapping[UUID, Input[Any]]) -> dict[UUID, Any]:
    if not work.cached_as:
        return {}
    keys = {each.reply_key: key for key, each in inputs.items()}
    return {keys[name]: work.cached_as.validate_python(each) for name, each in (await replies.read(conn, keys)).items()}


async def _defer(call: Call, conn: Connection, keys: Collection[UUID]) -> None:
    """Costs no attempt."""
    if keys:
        await tasks.put_back(conn, call.id, "a source has just changed", seconds=_RETRY_SECONDS, keys=keys)


async def _follow_up(call: Call, keys: Collection[UUID]) -> None:
    """The tasks end only afterwards, so that a crash brings them back and `rumen wait` covers the follow-up."""
    if keys and call.work.follow_up:
        await call.work.follow_up(call, keys)
        async with call.ctx.store.transaction() as conn:
            await tasks.finish(conn, call.id, keys)
