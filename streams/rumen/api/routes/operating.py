"""The operator's routes: probes, metrics, the spaces, and how the pipeline is doing."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field

from rumen.api.fields import Ids, Limit
from rumen.api.inputs import Watcher, WholeStore
from rumen.db import dead_letters
from rumen.db.dead_letters import Letter
from rumen.engine.paid import ledger
from rumen.errors import NotRunningError
from rumen.ops import space_sizes
from rumen.ops.space_sizes import SpaceSize
from rumen.spaces import Space
from rumen.stream.monitor import lag_history, metrics
from rumen.stream.monitor.health import why_not_ready
from rumen.stream.monitor.lag_history import KEPT_MINUTES, Sample
from rumen.stream.monitor.status import StageLag, Status

router = APIRouter(tags=["pipeline"])

_NO_TOKEN: dict[str, list[str]] = {"security": []}


@dataclass(frozen=True)
class Probe:
    status: str = "ok"


class Spent(BaseModel):
    day: date
    pass_name: str = Field(alias="pass")
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float


class SpentInSpace(Spent):
    space: str | None = Field(description="Null for the spaces that have been forgotten.")


@dataclass(frozen=True)
class Caps:
    calls_soft: int
    calls_hard: int
    usd: float


@dataclass(frozen=True)
class Spend:
    today: date
    caps: Caps
    spend: list[SpentInSpace | Spent]


@dataclass(frozen=True)
class Retried:
    retried: int


@router.get("/healthz", summary="Probe: the process answers", openapi_extra=_NO_TOKEN)
async def healthz() -> Probe:
    return Probe()


@router.get("/readyz", summary="Probe: the store answers and is migrated", openapi_extra=_NO_TOKEN)
async def readyz(rumen: WholeStore) -> Probe:
    # Anyone may ask, and the cause names the store's address.
    if await why_not_ready(rumen.settings):
        raise NotRunningError("The store is away or not migrated. `rumen status` says which.")
    return Probe()


@router.get("/metrics", summary="Health, lag and spend for Prometheus", response_class=Response)
async def prometheus(rumen: WholeStore) -> Response:
    return Response(await metrics.exposition(rumen.settings), media_type=metrics.CONTENT_TYPE)


@router.get("/status", summary="Check every stage, with its lag and the work that is on hold or has failed")
async def status(watch: Watcher) -> Status:
    """A stage that is stalled or away is a finding: `healthy` is false, and the status is still 200."""
    return await watch.status()


@router.get("/lag", summary="Show the events that wait at each stage, and the age of the oldest")
async def lag(watch: Watcher) -> list[StageLag]:
    """A rate takes two requests within 10 seconds."""
    found = await watch.status()
    if not any(each.stage == "capture" for each in found.lag):  # The store or the broker is away.
        raise NotRunningError(next(check.detail for check in found.stages if not check.ok))
    return found.lag


@router.get("/lag/history", summary="Show the stream's and the model's lag over the last minutes", name="lag_history")
async def past_lag(rumen: WholeStore, minutes: Annotated[int, Query(ge=1, le=KEPT_MINUTES)] = 10) -> list[Sample]:
    """A worker takes a sample every 10 seconds, so there is none for a time with no worker. `at` is Unix time."""
    async with rumen.transaction() as conn:
        return await lag_history.read(conn, minutes)


@router.get("/spend", summary="Show model calls, tokens and dollars by UTC day and kind of work, with the caps")
async def spend(
    rumen: WholeStore,
    days: Annotated[int, Query(ge=1, le=366)] = 30,
    by_space: Annotated[bool, Query(description="Give each space its own rows.")] = False,
    space: Annotated[Space | None, Query(description="Only this space. Default: the whole store.")] = None,
) -> Spend:
    settings = rumen.settings
    caps = Caps(settings.max_llm_calls_soft, settings.max_llm_calls_hard, float(settings.max_usd_per_day))
    async with rumen.transaction() as conn:
        today = (await ledger.today(conn)).day
        rows = await ledger.by_day_and_pass(conn, days, space, by_space=by_space)
    return Spend(today, caps, [(SpentInSpace if by_space else Spent)(**row) for row in rows])


@router.get("/spaces", summary="List the spaces, with what Rumen holds for each")
async def list_spaces(rumen: WholeStore) -> list[SpaceSize]:
    async with rumen.transaction() as conn:
        return await space_sizes.sizes(conn)


@router.get("/spaces/names", summary="List only the names of the spaces, which is quick in a large store")
async def list_space_names(rumen: WholeStore) -> list[str]:
    async with rumen.transaction() as conn:
        return await space_sizes.names(conn)


@router.get("/failed", summary="List the work that Rumen has given up on")
async def failed(rumen: WholeStore, limit: Limit = 20, offset: Annotated[int, Query(ge=0)] = 0) -> list[Letter]:
    """Oldest first. `/status` counts them all."""
    async with rumen.transaction() as conn:
        return (await dead_letters.failures(conn))[offset : offset + limit]


@router.post("/failed/retry", summary="Have the workers try failed work again")
async def retry(rumen: WholeStore, ids: Annotated[Ids | None, Body(embed=True)] = None) -> Retried:
    """All of it, or only `ids`."""
    async with rumen.transaction() as conn:
        return Retried(len(await dead_letters.retry(conn, ids)))
