"""One worker process: starts the Faust app, and exits when anything in it fails."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, cast
from uuid import uuid4

from faust.types import AppT
from mode import Service

from rumen.db import migrate, queue, workers
from rumen.db.connection import connect
from rumen.db.pool import open_store
from rumen.engine import sweep
from rumen.engine.paid import ledger, tasks
from rumen.engine.plugin import Context
from rumen.errors import RumenError
from rumen.logs import describe, logger
from rumen.models.embedders import open_embedder, pinned
from rumen.models.gateway import Gateway, open_gateway
from rumen.models.local_model import ModelFilesError
from rumen.models.providers import new_index_embedder
from rumen.registry import CAPTURED_TABLES, DUTIES, PASSES
from rumen.search import vectors
from rumen.settings import Settings
from rumen.stream import scheduler, watchdog
from rumen.stream.agents import add_agents, create_app, create_notifier
from rumen.stream.backfill import SEND_SWEPT
from rumen.stream.capture.repair import HEAL
from rumen.stream.dispatcher import Dispatcher
from rumen.stream.kafka.admin import create_topics
from rumen.stream.kafka.producer import KafkaNotifier
from rumen.stream.kafka.topics import Topics
from rumen.stream.monitor.lag_history import RECORD_LAG
from rumen.stream.retry import retry_for
from rumen.stream.urgent_forgets import TRUNCATION

log = logger()

# `rumen up` starts workers while it migrates.
_SCHEMA_SECONDS = 5
_FLUSH_SECONDS = 1
_DRAIN_SECONDS = 3
_STOP_SECONDS = 4


async def run_worker(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT. Raises if it cannot go on, so that it is started afresh."""
    # It logs each attempt to reach a broker that is away, ten a second. What it cannot get past, it raises.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    # The SDK takes about as long to import as Faust takes to join its group.
    writer = asyncio.create_task(asyncio.to_thread(open_gateway, settings))
    await retry_for(lambda: _check_schema(settings))
    app = create_app(settings)
    notifier = create_notifier(app, Topics(settings.namespace, settings.partitions))

    async with open_store(settings) as store:
        ctx = Context(
            settings,
            store.deriving(),
            notifier,
            PASSES,
            None,
            cache(partial(open_embedder, settings=settings)),
            uuid4(),
        )
        prepared = asyncio.create_task(_prepared(ctx, writer))
        dispatchers = add_agents(app, settings, store, notifier, prepared)
        try:
            await _serve(app, ctx, notifier, dispatchers, prepared)
        finally:
            with suppress(Exception):
                await asyncio.wait_for(_leave(ctx), 1)


async def _check_schema(settings: Settings) -> None:
    async with connect(settings) as conn:
        await retry_for(partial(migrate.require_schema, conn), _SCHEMA_SECONDS, on=migrate.NotMigratedError)


async def _prepared(ctx: Context, writer: Awaitable[Gateway | None]) -> Context:
    """The context that handlers and duties get. Faust and the watchdog start without it."""
    ctx = replace(ctx, writer=await writer)
    await prepare(ctx)
    return ctx


async def prepare(ctx: Context) -> None:
    settings = ctx.settings
    await scheduler.report(ctx, ready=False)
    async with ctx.store.transaction() as conn:
        is_built, in_use = await vectors.is_built(conn), await vectors.embedder_in_use(conn) or "none"
    # Outside any transaction, since it may download a model.
    chosen = in_use if is_built else await pinned(new_index_embedder(settings), settings, in_use)
    async with ctx.store.transaction() as conn:
        await vectors.start_with(conn, chosen)
        in_use = await vectors.embedder_in_use(conn) or "none"
        # This worker may have the key or the cap that parked work was waiting for.
        await ledger.end_refusals(conn)
        await queue.wake_parked(conn)
        if ctx.writer:
            await tasks.unpark_all(conn)
        # Its predecessor may have died between a commit and the notices that should have followed.
        await workers.make_due(conn, sweep.NAME)
    try:
        if embedder := ctx.embedders(in_use):
            await embedder.warm()
    except ModelFilesError as error:
        # The worker has to run, also for the redo that mends this.
        log.warning("indexing by keywords only", error=str(error))
    log.info("starting", writer=ctx.writer.model if ctx.writer else "none", embedder=in_use)


async def _serve(
    app: AppT,
    ctx: Context,
    notifier: KafkaNotifier,
    dispatchers: Sequence[Dispatcher[Any]],
    prepared: Awaitable[Context],
) -> None:
    asked_to_stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, asked_to_stop.set)

    async def on_rebalance(*_: Any, **__: Any) -> None:
        for dispatcher in dispatchers:
            dispatcher.forget_partitions()

    app.on_partitions_revoked.connect(on_rebalance)
    app.on_partitions_assigned.connect(on_rebalance)
    started = asyncio.Event()
    parts = [
        asyncio.create_task(_run_app(app, ctx, dispatchers, started)),
        asyncio.create_task(_run_handlers(app, prepared, dispatchers, started)),
    ]
    ended, _ = await asyncio.wait(
        [*parts, asyncio.create_task(asked_to_stop.wait())], return_when=asyncio.FIRST_COMPLETED
    )
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*(each.drain() for each in dispatchers)), _DRAIN_SECONDS)
    with suppress(TimeoutError):
        await asyncio.wait_for(notifier.flush(), _FLUSH_SECONDS)
    failures = [error for task in ended if (error := task.exception())]
    for part in parts:
        part.cancel()
    await asyncio.wait([asyncio.create_task(app.stop())], timeout=_STOP_SECONDS)
    if failures:
        raise _explained(failures[0])
    log.info("stopped")


async def _run_app(app: AppT, ctx: Context, dispatchers: Sequence[Dispatcher[Any]], started: asyncio.Event) -> None:
    """Ends only by raising."""
    service = cast(Service, app)
    await retry_for(lambda: create_topics(ctx.settings, CAPTURED_TABLES))
    app.finalize()
    async with asyncio.TaskGroup() as group:
        group.create_task(watchdog.watch(app, ctx, dispatchers))
        await app.start()
        if not service.crashed:
            started.set()
            await service.wait_until_stopped()
        raise service.crash_reason or RumenError("Faust stopped by itself. Start the worker again.")


async def _run_handlers(
    app: AppT, prepared: Awaitable[Context], dispatchers: Sequence[Dispatcher[Any]], app_started: asyncio.Event
) -> None:
    """Ends only by raising. Until it is ready, the agents only queue what they are given."""
    ctx = await prepared
    await app_started.wait()
    log.info("ready")
    async with asyncio.TaskGroup() as group:
        group.create_task(watchdog.watch_event_loop())
        duties = [*DUTIES, HEAL, TRUNCATION, SEND_SWEPT, RECORD_LAG]
        group.create_task(scheduler.keep_up(ctx, duties, lambda: not app.rebalancing))
        for dispatcher in dispatchers:
            group.create_task(dispatcher.run())


def _explained(error: BaseException) -> RumenError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, RumenError):
        return error
    return RumenError(f"The worker stopped on {describe(error)}. Nothing is lost: start it again.")


async def _leave(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        await workers.leave(conn, ctx.worker_id)
        # It may have been stopped between a commit and the notices that should have followed.
        await workers.make_due(conn, sweep.NAME)
