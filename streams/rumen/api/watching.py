"""Looks at the pipeline when somebody asks, and remembers the recent looks for rates and plots."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from rumen.pipeline.health import Check, Health, examine
from rumen.pipeline.lag import Lag, pace
from rumen.settings import Settings
from rumen.store.workers import Worker

HISTORY_SECONDS = 600

# Those who ask within this long of a look share it.
_FRESH_SECONDS = 1
_RATE_SECONDS = 10


@dataclass(frozen=True)
class StageLag:
    stage: str
    events: int | None
    seconds: float
    events_per_second: float | None
    seconds_to_catch_up: float | None


@dataclass(frozen=True)
class Waiting:
    stage: str
    count: int
    reason: str


@dataclass(frozen=True)
class Status:
    healthy: bool
    stages: list[Check]
    lag: list[StageLag]
    parked: list[Waiting]
    failed: list[Waiting]
    workers: list[Worker]
    writer: str | None
    embedder: str | None
    writes: list[str]
    excluded_projects: list[str] | None


@dataclass(frozen=True)
class Sample:
    at: float
    seconds: dict[str, float]


class Watch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._looking = asyncio.Lock()
        self._looks: deque[tuple[float, list[Lag]]] = deque(maxlen=HISTORY_SECONDS // _FRESH_SECONDS)
        self._health = Health()

    async def status(self) -> Status:
        async with self._looking:
            if not (self._looks and 0 <= time.time() - self._looks[-1][0] < _FRESH_SECONDS):
                self._health = await examine(self._settings)
                self._looks.append((time.time(), self._health.lags))
        health, store = self._health, self._health.store
        parked, failed = (
            [Waiting(each.name, each.events, each.reason) for each in health.waiting(stage)]
            for stage in ("parked", "failed")
        )
        return Status(
            healthy=not health.problems,
            stages=health.checks,
            lag=self._with_rates(),
            parked=parked,
            failed=failed,
            workers=store.workers if store else [],
            writer=health.writer,
            embedder=store.embedder if store else None,
            writes=store.writes if store else [],
            excluded_projects=store.excluded_projects if store else None,
        )

    def history(self) -> list[Sample]:
        since = time.time() - HISTORY_SECONDS
        return [
            Sample(at, {lag.stage: round(lag.seconds, 3) for lag in lags}) for at, lags in self._looks if at > since
        ]

    def _with_rates(self) -> list[StageLag]:
        now, lags = self._looks[-1]
        then, earlier = next(look for look in self._looks if now - look[0] <= _RATE_SECONDS)
        before = {lag.stage: lag for lag in earlier}
        return [
            StageLag(lag.stage, lag.events, round(lag.seconds, 3), *pace(before.get(lag.stage, lag), lag, now - then))
            for lag in lags
        ]
