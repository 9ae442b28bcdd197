"""Insights: listed, followed and marked."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Header, HTTPException, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from rumen.api.fields import Ids, Limit, Name
from rumen.api.inputs import Follower, Rumen
from rumen.insights import listing, marking
from rumen.insights import queries as insights
from rumen.insights.listing import InsightCount, Mark, Occurrence
from rumen.insights.queries import Insight
from rumen.insights.types import Kind
from rumen.source.ids import resolve_id
from rumen.text.cursors import cursor_at, place_of

router = APIRouter(prefix="/insights", tags=["insights"])

_MOST_PROJECTS = 500


@dataclass(frozen=True)
class Page:
    insights: list[Insight]
    next: str | None
    revision: int
    occurrences: list[Occurrence]
    """Where and when these insights came up."""


@router.get("", summary="List insights, newest first")
async def list_insights(
    rumen: Rumen,
    project: Name | None = None,
    kind: Kind | None = None,
    mark: Annotated[Mark | None, Query(description="Default: all but the dismissed.")] = None,
    limit: Limit = 20,
    cursor: Annotated[str | None, Query(description="The `next` of the previous page.")] = None,
    id: Annotated[Ids | None, Query(description="Just these, with no other filter: those not withdrawn.")] = None,
) -> Page:
    """Send `revision` to the stream as `Last-Event-ID`, and no change in between is missed."""
    marks = [mark] if mark else listing.NOT_DISMISSED
    async with rumen.transaction() as conn:
        revision = await insights.latest_revision(conn)
        if id:
            found = await insights.newest(conn, ids=id)
            return Page(found, None, revision, await listing.occurrences(conn, found))
        after = place_of(cursor)
        found = await listing.page(conn, limit=limit + 1, project=project or None, kind=kind, marks=marks, after=after)
        occurrences = await listing.occurrences(conn, found[:limit])
    last = found[limit - 1] if len(found) > limit else None
    return Page(found[:limit], cursor_at(last.created_at, last.id) if last else None, revision, occurrences)


async def _start(rumen: Rumen, last_event_id: Annotated[int | None, Header(ge=0, lt=2**53)] = None) -> int:
    """Runs before the stream begins, so that a store that is away gets a 503."""
    async with rumen.transaction() as conn:
        latest = await insights.latest_revision(conn)
    return latest if last_event_id is None else last_event_id


@router.get("/stream", response_class=EventSourceResponse, summary="Follow insights as server-sent events")
async def follow_insights(
    rumen: Rumen,
    request: Request,
    following: Follower,
    revision: Annotated[int, Depends(_start)],
    project: Name | None = None,
) -> AsyncIterator[ServerSentEvent]:
    """An `insight` event for each that is written or changed, and a `withdrawn` event for each that goes.

    It ends after 5 minutes: resume with `Last-Event-ID`.
    """
    yield ServerSentEvent(id=str(revision), retry=1000)
    authorization = dict(request.scope["headers"])[b"authorization"]
    async for insight in following.after(revision, rumen, project or None, authorization):
        name = "insight" if isinstance(insight, Insight) else "withdrawn"
        yield ServerSentEvent(event=name, id=str(insight.revision), data=insight)


@router.get("/projects", summary="List the projects that have insights, the busiest first")
async def list_projects(rumen: Rumen) -> list[str]:
    async with rumen.transaction() as conn:
        return await listing.projects(conn, _MOST_PROJECTS)


@router.get("/counts", summary="Count the insights by kind and mark")
async def count_insights(rumen: Rumen, project: Name | None = None) -> list[InsightCount]:
    async with rumen.transaction() as conn:
        return await listing.counts(conn, project or None)


@router.put("/{id}/mark", status_code=204, summary="Mark an insight seen, dismissed or unseen")
async def mark_insight(
    rumen: Rumen,
    id: Name,
    mark: Annotated[Mark, Body()],
    was: Annotated[
        Mark | None, Body(description="The mark that you saw. If it has changed since, you get 409.")
    ] = None,
) -> None:
    """The mark stays when the insight is derived again. A dismissal also covers the insights that are like it."""
    async with rumen.transaction() as conn:
        if await marking.mark(conn, await resolve_id(conn, id), mark, was) is None:
            raise HTTPException(404, "No insight has this id. It may have been withdrawn.")
