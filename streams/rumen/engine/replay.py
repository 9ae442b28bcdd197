"""The workers' side of a replay: sends each stage when the one before is done, and carries out the plans."""

from collections.abc import Sequence
from uuid import UUID

from rumen.db import queue
from rumen.db.pool import lock_derived
from rumen.engine import replay_steps
from rumen.engine.plugin import Context, Deferred, Pass, Plan, ReplayStep
from rumen.engine.replay_steps import StepResult
from rumen.search import generations
from rumen.settings import EmbedderName

QUEUED = "replay"
_REASON = "a replay is under way"
_STEPS_PER_SEND = 256
_SECONDS_BETWEEN = 0.5


async def begin(ctx: Context, run: UUID, steps: Sequence[ReplayStep]) -> None:
    """Once the steps are recorded, the run no longer needs the process that began it."""
    async with ctx.store.transaction() as conn:
        await replay_steps.add(conn, steps)
        await queue.put(conn, QUEUED, [run], _REASON, _SECONDS_BETWEEN)
    await _send_due(ctx, run)


async def _send_due(ctx: Context, run: UUID) -> None:
    while True:
        # The steps stay locked until the broker has them, so that if this process dies another sends them.
        async with ctx.store.transaction() as conn:
            if not (steps := await replay_steps.due(conn, run, _STEPS_PER_SEND, shared=True)):
                return
            await ctx.notifier.send_steps(steps)
            await replay_steps.start(conn, steps)


async def redo(ctx: Context, name: str, ids: Sequence[UUID]) -> StepResult:
    """Makes the plan that a dry run would, and carries it out."""
    planner = {each.name: each.plan for one in ctx.passes for each in one.redos}[name]
    plan = await planner(ctx, ids) if planner else Plan()
    if plan.commit:
        async with ctx.store.transaction() as conn:
            await lock_derived(conn, None)
            await plan.commit(conn)
    if plan.follow_up:
        await plan.follow_up()
    return StepResult.of(plan)


async def finish(ctx: Context, step: ReplayStep, result: StepResult) -> None:
    async with ctx.store.transaction() as conn:
        await replay_steps.finish(conn, step, result)
    await _send_due(ctx, step.run)


async def _index_is_built(ctx: Context, step: ReplayStep, embedder: EmbedderName) -> bool:
    async with ctx.store.transaction() as conn:
        if not step.started:
            await generations.head_for(conn, embedder)
            await replay_steps.start(conn, [step])
        return await generations.build(conn) is None


async def _advance(ctx: Context, runs: Sequence[UUID]) -> None:
    """Does the steps that workers cannot share, and sends those that a dead process left unsent."""
    [run] = runs
    await _send_due(ctx, run)
    async with ctx.store.transaction() as conn:
        steps = await replay_steps.due(conn, run, 1, shared=False)
    for step in steps:
        if not step.embedder or await _index_is_built(ctx, step, step.embedder):
            await finish(ctx, step, await redo(ctx, step.name, step.ids))
    async with ctx.store.transaction() as conn:
        if run in await replay_steps.progress(conn):
            await queue.put(conn, QUEUED, runs, _REASON, _SECONDS_BETWEEN)


PASS = Pass(deferred=[Deferred(QUEUED, _advance, batch=1)], on_sweep=lambda _, conn: replay_steps.send_again(conn))
