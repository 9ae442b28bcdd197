"""Which stage is unwell, and why. Like lag, it asks no worker."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, field
from datetime import UTC
from typing import TypeVar

from rumen.db import publication, workers
from rumen.db.workers import Worker
from rumen.engine.paid import ledger
from rumen.engine.paid.ledger import Pause
from rumen.engine.totals import Totals
from rumen.errors import NotRunningError, RumenError, UnfitMappingError
from rumen.features.delivery import tallies
from rumen.search import vectors
from rumen.settings import Settings
from rumen.source import installing
from rumen.stream.capture.connector import Connector
from rumen.stream.kafka.offsets import Offsets, read_offsets
from rumen.stream.kafka.topics import Topic, Topics
from rumen.stream.monitor import health_queries
from rumen.stream.monitor.disk import disk_of
from rumen.stream.monitor.health_queries import STALLED_SECONDS, Backlog, Gauges
from rumen.stream.monitor.lag import Lag, answering_store, task_lags, topic_lags, unread_lag
from rumen.stream.retry import ANSWER_SECONDS

Result = TypeVar("Result")


@dataclass(frozen=True)
class Check:
    stage: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class StoreFacts:
    gauges: Gauges
    published: list[str]
    mapped: publication.MappedTable | None
    misfit: UnfitMappingError | None
    slot: publication.Slot | None
    workers: list[Worker]
    pauses: dict[str, Pause]
    backlog: list[Backlog]
    spent: Totals
    embedder: str | None
    writes: list[str]
    tallies: tallies.Tallies


@dataclass
class Health:
    """A stage that cannot be judged, because the store or the broker is away, has no check and no lag."""

    store: StoreFacts | None = None
    checks: list[Check] = field(default_factory=list)
    lags: list[Lag] = field(default_factory=list)

    @property
    def problems(self) -> list[Check]:
        return [check for check in self.checks if not check.ok]

    def waiting(self, stage: str) -> list[Backlog]:
        return [each for each in self.store.backlog if each.stage == stage] if self.store else []


async def why_not_ready(settings: Settings) -> str | None:
    """None if requests can be served. That takes only the store: what is ingested waits there for the rest."""
    try:
        async with answering_store(settings):
            return None
    except RumenError as error:
        return str(error)


async def examine(settings: Settings) -> Health:
    """A service that does not answer is a finding, not an error."""
    store, offsets, connector = await asyncio.gather(
        _or_problem(_read_store(settings)),
        _or_problem(read_offsets(settings, ANSWER_SECONDS)),
        _or_problem(_connector_problem(settings)),
    )
    topics = Topics(settings.namespace)
    wanted = topics.all(() if isinstance(store, str) else store.published)
    checks = [
        *([_disk_check(settings)] if settings.endpoints_file.exists() else []),
        _check("store", store if isinstance(store, str) else None),
        _check("broker", offsets if isinstance(offsets, str) else _missing_topics(wanted, offsets)),
        _check("connector", connector),
    ]
    if isinstance(store, str):
        return Health(checks=checks)
    lags, ticks_waited = task_lags(store.backlog), 0.0
    if not isinstance(offsets, str):
        lags[:0] = topic_lags(topics, store.published, offsets, store.gauges, store.slot)
        ticks_waited = unread_lag("gate", offsets.of([topics.budget.name]), store.gauges.now).seconds
    by_stage = {lag.stage: lag for lag in lags}
    checks += [_check("capture", _capture_problem(store, by_stage.get("capture"))), _workers_check(store.workers)]
    checks += [_source_check(store.mapped, store.misfit)] if store.mapped else []
    stalled = {
        "route": "route" in by_stage and by_stage["route"].seconds > STALLED_SECONDS,
        "live": "live" in by_stage and by_stage["live"].seconds > STALLED_SECONDS,
        # A backfill is old by nature, so it is judged by its progress.
        "bulk": "bulk" in by_stage and by_stage["bulk"].still_seconds > STALLED_SECONDS,
        "gate": ticks_waited > STALLED_SECONDS,
        "calls": store.gauges.calls_overdue,
    }
    checks += [_flow_check(lag, store, stalled=stalled[lag.stage]) for lag in lags if lag.stage in stalled]
    models = ", ".join(sorted({worker.model or "none, so insights quote their sources" for worker in store.workers}))
    checks += [_provider_check("writer", models, store), _provider_check("embedder", store.embedder, store)]
    return Health(store, checks, lags)


async def _or_problem(probe: Awaitable[Result]) -> Result | str:
    try:
        return await probe
    except RumenError as error:
        return str(error)


async def _read_store(settings: Settings) -> StoreFacts:
    name = settings.namespace
    async with answering_store(settings) as conn:
        return StoreFacts(
            published=list(await publication.published(conn, name)),
            mapped=await publication.mapped_table(conn),
            misfit=await installing.misfit(conn),
            slot=await publication.slot(conn, name),
            workers=await workers.running(conn),
            pauses=await ledger.pauses(conn),
            backlog=await health_queries.backlog(conn),
            spent=(await ledger.today(conn)).spent,
            embedder=await vectors.embedder_in_use(conn),
            writes=sorted(await workers.allowed_writes(conn)),
            tallies=await tallies.read(conn),
            gauges=await health_queries.gauges(conn, name),
        )


async def _connector_problem(settings: Settings) -> str | None:
    try:
        state = await asyncio.wait_for(Connector(settings).state(), ANSWER_SECONDS)
    except TimeoutError:
        raise NotRunningError(f"Kafka Connect did not answer in {ANSWER_SECONDS} s. See its log.") from None
    if state.name == "MISSING":
        return "There is no connector. Run `rumen up`, or `rumen migrate`."
    if state.name == "FAILED":
        return (
            f"The connector has failed ({state.cause}). A running worker restarts it. "
            "If it fails again, `rumen doctor` checks the store and gives the fix."
        )
    if state.name == "PAUSED":
        return f"The connector is paused. Resume it with PUT /connectors/{settings.namespace}/resume on Kafka Connect."
    return None if state.name == "RUNNING" else f"The connector is {state.name.lower()}. See Kafka Connect's log."


def _check(stage: str, problem: str | None) -> Check:
    return Check(stage, problem is None, problem or "")


def _disk_check(settings: Settings) -> Check:
    """It comes first, since a full disk stops the servers."""
    disk = disk_of(settings.home)
    if disk.shortage:
        fix = f"Make room on it for {settings.home}, then run `rumen up --detach`."
        return Check("disk", False, f"The disk at {disk.mount} is full, with {disk.shortage}. {fix}")
    return Check("disk", True, f"The disk at {disk.mount} has {disk.free_space}")


def _missing_topics(wanted: list[Topic], offsets: Offsets) -> str | None:
    if not (missing := {topic.name for topic in wanted} - offsets.topics):
        return None
    return f"Kafka lacks the topic {min(missing)}. A worker makes it; so does `rumen migrate`."


def _capture_problem(store: StoreFacts, lag: Lag | None) -> str | None:
    if not store.published:
        return "The store has no publication, so it is detached. Run `rumen attach`, or `rumen up`."
    if store.slot is None or store.slot.lost:
        return "The replication slot is lost. A running worker makes a new one and catches up."
    if not store.slot.streaming:
        held = f"{store.gauges.wal_bytes / 2**20:,.0f} MB"
        return f"Nothing reads the replication slot, which holds {held}. Fix the connector, or run `rumen up`."
    if lag and lag.seconds > STALLED_SECONDS:
        return f"Stalled: no change has reached Kafka for {lag.seconds:,.0f} s. See Kafka Connect's log."
    return None


def _source_check(table: publication.MappedTable, misfit: UnfitMappingError | None) -> Check:
    if misfit:
        return Check("source", False, f"{table.name}: {misfit}")
    if table.obstacle:
        return Check("source", False, f"{table.name} is not captured, since {table.obstacle}. See `rumen doctor`.")
    off = "Rumen only reads it, so sessions, the inbox and recall boosts are off"
    return Check("source", True, f"{table.name}. {off}")


def _workers_check(running: list[Worker]) -> Check:
    if not running:
        # A plain `rumen up` keeps a running stack's number of workers, even if that is none.
        return Check("workers", False, "No worker is running. Run `rumen up --detach --workers 1`, or `rumen worker`.")
    ready = sum(worker.ready for worker in running)
    advice = "" if ready else ". They are starting or rebalancing. If that lasts, see the workers' logs."
    return Check("workers", ready > 0, f"{ready} of {len(running)} ready{advice}")


def _flow_check(lag: Lag, store: StoreFacts, *, stalled: bool) -> Check:
    waiting = f"{lag.events:,} waiting, the oldest for {lag.seconds:,.1f} s" if lag.events else ""
    if lag.events and not store.workers:
        return Check(lag.stage, False, f"Stalled with no worker: {waiting}. Start one.")
    if stalled and store.misfit:
        return Check(lag.stage, False, "On hold until the mapping fits its table. See `source`.")
    if stalled:
        return Check(lag.stage, False, f"Stalled: {waiting or 'nothing is read'}. See the workers' logs.")
    return Check(lag.stage, True, waiting)


def _provider_check(role: str, in_force: str | None, store: StoreFacts) -> Check:
    """An outage passes by itself. A refusal needs a person."""
    if pause := store.pauses.get(role):
        detail = f"{'Rejected' if pause.refused else 'Backing off'}: {pause.reason}"
        if pause.active:
            detail += f" The next try is at {pause.until.astimezone(UTC):%H:%M:%S} UTC"
            detail += ", or at once after `rumen up`." if pause.refused else "."
        return Check(role, not pause.refused, detail)
    return Check(role, True, in_force or "")
