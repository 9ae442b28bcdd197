"""Lag over time. Workers record it, so a time with no sample is one in which none of them could."""

from contextlib import suppress
from dataclasses import dataclass

import orjson

from rumen.db.connection import Connection, fetch_as
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context, Duty
from rumen.errors import RumenError
from rumen.stream.kafka.offsets import read_offsets
from rumen.stream.monitor import health_queries
from rumen.stream.monitor.lag import stream_lags
from rumen.stream.retry import ANSWER_SECONDS

_SQL = load_sql("stream/monitor/lag_history")

KEPT_MINUTES = 24 * 60
_SECONDS_BETWEEN = 10


@dataclass(frozen=True)
class Sample:
    at: float
    seconds: dict[str, float]


async def read(conn: Connection, minutes: int) -> list[Sample]:
    """Oldest first."""
    return await fetch_as(conn, Sample, _SQL["read"], {"minutes": minutes})


async def _record(ctx: Context) -> None:
    with suppress(RumenError):  # A broker that is away leaves a gap.
        offsets = await read_offsets(ctx.settings, ANSWER_SECONDS)
        async with ctx.store.transaction(durable=False) as conn:
            ages = {lag.stage: lag.seconds for lag in await stream_lags(conn, ctx.settings, offsets)}
            seconds = {name: round(age, 3) for name, age in (ages | await health_queries.model_work_ages(conn)).items()}
            await conn.execute(_SQL["record"], {"seconds": orjson.dumps(seconds).decode(), "kept": KEPT_MINUTES})


RECORD_LAG = Duty("lag history", _SECONDS_BETWEEN, _record)
