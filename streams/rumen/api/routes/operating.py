"""Probes, metrics, and how the pipeline is doing."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from rumen.api.inputs import Rumen
from rumen.errors import NotRunningError
from rumen.pipeline import metrics
from rumen.pipeline.health import why_not_ready

router = APIRouter(tags=["pipeline"])

_NO_TOKEN: dict[str, list[str]] = {"security": []}


@dataclass(frozen=True)
class Probe:
    status: str = "ok"


@router.get("/healthz", summary="Probe: the process answers", openapi_extra=_NO_TOKEN)
async def healthz() -> Probe:
    return Probe()


@router.get("/readyz", summary="Probe: the store answers and is migrated", openapi_extra=_NO_TOKEN)
async def readyz(rumen: Rumen) -> Probe:
    # Anyone may ask, and the cause names the store's address.
    if await why_not_ready(rumen.settings):
        raise NotRunningError("The store is away or not migrated. `rumen status` says which.")
    return Probe()


@router.get("/metrics", summary="Health, lag and spend for Prometheus", response_class=Response)
async def prometheus(rumen: Rumen) -> Response:
    return Response(await metrics.exposition(rumen.settings), media_type=metrics.CONTENT_TYPE)
