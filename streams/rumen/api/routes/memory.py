"""Conversations in, search results out."""

from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, HTTPException, Query, Request

from rumen.api.inputs import Moment, Name, Rumen, Words
from rumen.search.hits import Hit
from rumen.store import episodes
from rumen.store.episodes import Progress
from rumen.text.episodes import Episode
from rumen.text.limits import MAX_SEARCH_HITS

router = APIRouter(prefix="/memory", tags=["memory"])

_NO_EPISODE = "No episode has this id. `POST /memory/ingest` returns the id to use."


@dataclass(frozen=True)
class Results:
    results: list[Hit]


@dataclass(frozen=True)
class Accepted:
    episode_id: UUID


@router.get("/search", summary="Search memories, insights, doctrine, turns, facts and vault notes")
async def search(
    rumen: Rumen,
    request: Request,
    q: Words,
    project: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_SEARCH_HITS)] = 10,
    as_of: Moment | None = None,
) -> Results:
    """Best first, and nothing for an off-topic query. `as_of` answers as of a past date or time."""
    async with rumen.recall() as recall:
        hits = await recall.search(q, project=project or None, limit=limit, as_of=as_of, log=request.state.may_write)
    return Results(hits)


@router.post("/ingest", status_code=202, summary="Add a conversation")
async def ingest(rumen: Rumen, episode: Episode) -> Accepted:
    """Answers once it is durable. A repeat with the same `id` adds nothing; other content under that id gets 409."""
    async with rumen.transaction() as conn:
        return Accepted(await episodes.add(conn, episode))


@router.get("/episodes/{id}", summary="Show how far a conversation has been processed")
async def episode_progress(rumen: Rumen, id: UUID) -> Progress:
    async with rumen.transaction() as conn:
        if progress := await episodes.progress(conn, id):
            return progress
    raise HTTPException(404, _NO_EPISODE)


@router.delete("/episodes/{id}", status_code=204, summary="Forget a conversation, and the facts that only it supports")
async def forget_episode(rumen: Rumen, id: UUID) -> None:
    async with rumen.transaction() as conn:
        if not await episodes.forget(conn, id):
            raise HTTPException(404, _NO_EPISODE)
