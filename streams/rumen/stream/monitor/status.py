"""The status document, which `rumen status --json` and `GET /status` both give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from rumen.db.workers import Worker
from rumen.engine.paid.ledger import Pause
from rumen.stream.monitor.health import Check, Health
from rumen.stream.monitor.lag import Lag, pace


@dataclass(frozen=True)
class StageLag:
    stage: str
    events: int | None
    seconds: float
    events_per_second: float | None
    seconds_to_catch_up: float | None


class Waiting(BaseModel):
    stage: str
    pass_name: str = Field(serialization_alias="pass", description="The same as `stage`.")
    count: int
    reason: str


class Process(BaseModel, from_attributes=True):
    name: str
    pid: int | None
    state: str
    restarts: int


class Status(BaseModel):
    healthy: bool
    stages: list[Check]
    lag: list[StageLag]
    waiting: list[Waiting]
    parked: list[Waiting]
    failed: list[Waiting]
    pauses: list[Pause]
    workers: list[Worker]
    writer: str | None
    embedder: str | None
    writes: list[str]
    excluded_projects: list[str] | None
    retained_wal_bytes: int | None
    processes: list[Process]


def status_of(health: Health, children: Sequence[Any], earlier: Sequence[Lag] = (), seconds_ago: float = 0) -> Status:
    """`children` are the local stack's processes. Rates need an `earlier` measurement."""
    store, before = health.store, {lag.stage: lag for lag in earlier}

    def backlog(state: str) -> list[Waiting]:
        return [Waiting(stage=w.name, pass_name=w.name, count=w.events, reason=w.reason) for w in health.waiting(state)]

    return Status(
        healthy=not health.problems,
        stages=health.checks,
        lag=[
            StageLag(lag.stage, lag.events, round(lag.seconds, 3), *pace(before.get(lag.stage, lag), lag, seconds_ago))
            for lag in health.lags
        ],
        waiting=[*backlog("gate"), *backlog("calls"), *backlog("scheduled"), *backlog("delivery")],
        parked=backlog("parked"),
        failed=backlog("failed"),
        pauses=list(store.pauses.values()) if store else [],
        workers=store.workers if store else [],
        writer=next((each.model for each in store.workers if each.model), None) if store else None,
        embedder=store.embedder if store else None,
        writes=store.writes if store else [],
        excluded_projects=store.gauges.excluded_projects if store else None,
        retained_wal_bytes=store.gauges.wal_bytes if store else None,
        processes=[Process.model_validate(each) for each in children if each.state != "done"],
    )
