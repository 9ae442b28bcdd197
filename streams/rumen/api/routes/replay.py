"""The operator's redo: previewed, run and followed."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Query

from rumen.api.fields import Ids, Moment, Name
from rumen.api.inputs import WholeStore
from rumen.db.connection import plain_errors
from rumen.engine import replay_steps
from rumen.engine.plugin import Difference
from rumen.engine.redo_queries import ReplayScope
from rumen.engine.replay_steps import ReplayProgress
from rumen.errors import ConflictError
from rumen.ops.replay import command
from rumen.search import documents
from rumen.search.documents import DocumentVersion

router = APIRouter(prefix="/replay", tags=["pipeline"])

_MOST_LISTED = 200


@dataclass(frozen=True)
class Redone:
    dry_run: bool
    gaps: int
    embedder: str | None
    counts: dict[str, int]
    """Of the results that are added, changed and withdrawn."""
    calls: int
    usd: float
    differences: list[Difference]
    """The first 200, those with text first."""
    notes: list[str]
    versions: list[DocumentVersion]
    """Of what those texts came from. Stop showing a text once `/replay/versions` gives another, or none."""


@router.get("", summary="List the replays that are under way, with the rows that each has left")
async def list_replays(rumen: WholeStore) -> list[ReplayProgress]:
    async with rumen.transaction() as conn:
        return list((await replay_steps.progress(conn)).values())


@router.get("/versions", summary="Check that the sources of a preview have not been edited, forgotten or made private")
async def list_versions(rumen: WholeStore, id: Annotated[Ids, Query()]) -> list[DocumentVersion]:
    async with rumen.transaction() as conn:
        return await documents.intact_versions(conn, id)


@router.post("", summary="Derive again what other settings or rules made, or preview that with `dry_run`")
async def redo(
    rumen: WholeStore,
    dry_run: Annotated[bool, Body()],
    since: Annotated[Moment | None, Body()] = None,
    project: Annotated[Name | None, Body()] = None,
) -> Redone:
    """As `rumen replay --redo`, in all spaces. It answers when it is done. Workers finish it even if you hang up."""
    if await list_replays(rumen) and not dry_run:
        raise ConflictError("A replay is under way. Wait until it has finished.")
    request = command.ReplayRequest(ReplayScope(since, None, project or None), redo=True, dry_run=dry_run)
    with plain_errors():
        report = await command.replay(rumen.settings, request, lambda *_: None)
    counts = Counter[str](each.action for each in report.differences)
    listed = sorted(report.differences, key=lambda each: each.before == each.after)[:_MOST_LISTED]
    origins = {key for each in listed if each.before or each.after for key in (each.id, *each.sources)}
    versions = await list_versions(rumen, list(origins))
    usd = float(report.usd)
    return Redone(dry_run, report.gaps, report.embedder, counts, report.calls, usd, listed, report.notes, versions)
