"""Memories and conversations in, search results out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field, model_validator

from rumen.api.fields import MAX_LISTED, Characters, Ids, Limit, Moment, Name, Text, Words, without_blanks
from rumen.api.inputs import SPACE_HELP, Asker, QueriedSpace, Rumen, in_space
from rumen.features.graph import episodes
from rumen.features.graph.episodes import Accepted, Progress
from rumen.ops import lookup
from rumen.ops.lookup import FetchedItem, MemoryPage
from rumen.search import graph_queries, queries
from rumen.search.graph_queries import Neighbourhood
from rumen.search.hits import Results
from rumen.source import forgetting, keys
from rumen.source.forgetting import Forgotten
from rumen.source.keys import Key
from rumen.source.memories import Remembered
from rumen.spaces import Space
from rumen.text.episodes import Episode
from rumen.text.records import SourceType

router = APIRouter(prefix="/memory", tags=["memory"])

_NO_EPISODE = "No episode has this id. `POST /memory/ingest` returns the id to use."


@dataclass(frozen=True)
class Cited:
    reinforced: int


@dataclass(frozen=True)
class Source:
    id: UUID
    kind: str
    project: str
    created_at: datetime
    text: str
    key: Key | None
    """The owner's key, for a row of a mapped table."""


class Memory(BaseModel, extra="forbid"):  # A misspelt `privacy_tags` must not be ignored.
    text: Text
    project: Name | None = Field(None, description="Default: `global`, or the superseded memory's.")
    category: Name | None = None
    source_type: SourceType = "fact"
    privacy_tags: list[Name] = Field([], max_length=MAX_LISTED)
    supersedes: Name | None = Field(None, description="The id of a memory to retire. Its privacy tags pass on.")
    space: Space | None = Field(None, description=SPACE_HELP)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, given: Any) -> Any:
        """Except for `space`, where an empty name must not put everyone in one."""
        optional = cls.model_fields.keys() - {"text", "space"}
        return without_blanks(given, optional) if isinstance(given, dict) else given


class EpisodeInSpace(Episode):
    space: Space | None = Field(None, description=SPACE_HELP)


@router.get("/search", summary="Search memories, insights, doctrine, turns, facts and vault notes")
async def search(
    rumen: Rumen,
    caller: Asker,
    q: Words,
    project: Name | None = None,
    limit: Limit = 10,
    as_of: Moment | None = None,
    since: Annotated[Moment | None, Query(description="Only what was written then or later.")] = None,
    until: Annotated[Moment | None, Query(description="Only what was written before then.")] = None,
    max_chars: Annotated[Characters | None, Query(description="Bounds the text of the reply. Default: 8,000.")] = None,
    log: Annotated[bool, Query(description="Count the hits as recalled, which reinforces them.")] = True,
) -> Results:
    """Best first, and nothing for an off-topic query. `as_of` answers as of a past date or time."""
    log = log and caller.may_write
    return await rumen.search(
        q, project=project or None, limit=limit, as_of=as_of, since=since, until=until, max_chars=max_chars, log=log
    )


@router.post("/citations", summary="Report the hits that were used, which reinforces their memories")
async def cite(rumen: Rumen, ids: Annotated[Ids, Body(embed=True)]) -> Cited:
    return Cited(await rumen.cite(ids))


@router.get("/sources", summary="Read the redacted text behind source ids")
async def sources(rumen: Rumen, id: Annotated[Ids, Query()]) -> list[Source]:
    """In the order asked. One that is forgotten, private or unknown is left out."""
    async with rumen.transaction() as conn:
        found = await queries.visible(conn, id)
        owners = await keys.of(conn, found)
    shown = (found[each] for each in dict.fromkeys(id) if each in found)
    return [Source(each.id, each.kind, each.project, each.created_at, each.text, owners.get(each.id)) for each in shown]


@router.get("/items", summary="List memories, newest first")
async def list_memories(
    rumen: Rumen,
    project: Name | None = None,
    limit: Limit = 20,
    cursor: Annotated[str | None, Query(description="The `next` of the previous page.")] = None,
    skipped: Annotated[bool, Query(description="Only those that Rumen has skipped, such as noise.")] = False,
) -> MemoryPage:
    """Each has at most 500 characters of its redacted text. Forgotten, retired and private ones are left out."""
    async with rumen.transaction() as conn:
        return await lookup.memories(conn, project=project or None, limit=limit, cursor=cursor, only_skipped=skipped)


@router.get("/projects", summary="List the projects that search knows")
async def list_searched_projects(rumen: Rumen) -> list[str]:
    async with rumen.transaction() as conn:
        return await queries.still_named(conn, await queries.project_names(conn))


@router.get("/items/{id}", summary="Get a memory, or anything else that has an id")
async def get_item(rumen: Rumen, id: Name) -> FetchedItem:
    """Takes an id, or its first 8 digits."""
    async with rumen.transaction() as conn:
        return await lookup.get(conn, id)


@router.delete("/items/{id}", summary="Forget a memory, and withdraw all that was derived from it")
async def forget_memory(rumen: Rumen, id: Name) -> Forgotten:
    """Takes an id, or its first 8 digits."""
    async with rumen.transaction() as conn:
        return await forgetting.forget(conn, id)


@router.get("/entity", summary="Get an entity with its neighbours, and each fact's period of validity")
async def entity(
    rumen: Rumen, name: Words, project: Name | None = None, as_of: Moment | None = None
) -> Neighbourhood | None:
    """`null` for a name that the graph does not know."""
    async with rumen.transaction() as conn:
        return await graph_queries.neighbourhood(conn, name, project=project or None, as_of=as_of)


@router.post(
    "/remember",
    status_code=201,
    summary="Add one memory",
    responses={200: {"model": Remembered, "description": "The project had the text already."}},
)
async def remember(request: Request, memory: Memory, response: Response, space: QueriedSpace = None) -> Remembered:
    """Its `<private>` blocks are left out. A privacy tag keeps Rumen from reading it."""
    remembered = await in_space(request, space, memory.space).remember(**memory.model_dump(exclude={"space"}))
    response.status_code = 201 if remembered.added else 200
    return remembered


@router.post("/ingest", status_code=202, summary="Add a conversation")
async def ingest(request: Request, episode: EpisodeInSpace, space: QueriedSpace = None) -> Accepted:
    """Answers once it is durable. A repeat with the same `id` adds only new messages; other earlier ones get 409."""
    async with in_space(request, space, episode.space).transaction() as conn:
        return await episodes.accept(conn, episode)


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
