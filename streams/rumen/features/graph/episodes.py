"""Conversations, and their turns."""

import asyncio
import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from uuid import UUID, uuid5

import orjson

from rumen.db.connection import Connection, caller_space, columns, fetch_as, fetch_column
from rumen.db.pool import lock_rows
from rumen.db.sql import load_sql
from rumen.errors import ConflictError
from rumen.search import documents
from rumen.source.ids import spaces_of
from rumen.spaces import id_in
from rumen.text.episodes import Episode
from rumen.text.redaction import redact

_SQL = load_sql("features/graph/episodes")

FEED = "episodes"
# Past this much text, redacting it on the event loop would hold up other requests.
_THREAD_CHARACTERS = 10_000

State = Literal["open", "forgotten", "excluded"]


class EpisodeConflictError(ConflictError):
    """The id belongs to an episode with other content."""


@dataclass(frozen=True)
class Pending:
    """An episode with work outstanding. Its content never changes, so its state is its version."""

    id: UUID
    state: State
    size: int
    characters: int
    ingested: bool


@dataclass(frozen=True)
class Stored:
    id: UUID
    state: State
    space: str
    project: str
    received_at: datetime
    messages: list[dict[str, Any]] | None
    """None unless it is open."""


@dataclass(frozen=True)
class Turn:
    id: UUID
    episode_id: UUID
    position: int
    message_id: str | None
    speaker: str
    at: datetime


@dataclass(frozen=True)
class Progress:
    episode_id: UUID
    project: str
    received_at: datetime
    state: Literal["queued", "extracting", "parked", "failed", "done", "forgotten", "excluded"]
    reason: str
    """Why it is parked or has failed."""
    messages: int
    turns: int
    """How many are searchable."""
    passages: int
    passages_read: int
    entities: int
    facts: int


async def add(conn: Connection, episode: Episode) -> UUID:
    """Stores it redacted. A repeat adds nothing; other content under its id raises `EpisodeConflictError`."""
    is_large = episode.characters > _THREAD_CHARACTERS
    row = await asyncio.to_thread(_row, episode) if is_large else _row(episode)
    episode_id = row["id"] = await _id_for(conn, episode) if episode.id else episode.stored_id()
    if await fetch_column(conn, _SQL["add"], row) or await fetch_column(conn, _SQL["same"], row):
        return episode_id
    # An episode that 0.2.0 stored has no `name` or `timestamp`, although its sender gave them.
    bare = await asyncio.to_thread(stored_form, episode.project, map(vars, episode.messages))
    if not await fetch_column(conn, _SQL["same"], row | bare):
        raise EpisodeConflictError(
            f"That id is taken by the episode {episode_id}, which has other content. Give new messages a new id."
        )
    return episode_id


async def _id_for(conn: Connection, episode: Episode) -> UUID:
    """A caller in the default space chooses the id itself, and may have chosen one of another space's."""
    space = await caller_space(conn)
    key = id_in(space, episode.stored_id())
    while (await spaces_of(conn, [key])).get(key, space) != space:
        key = uuid5(key, space)
    return key


def _row(episode: Episode) -> dict[str, Any]:
    sizes = {"size": len(episode.messages), "characters": episode.characters}
    return sizes | stored_form(episode.project, episode.said())


def stored_form(project: str, messages: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The columns that hold an episode's text, redacted, and their fingerprint."""
    project = redact(project)
    redacted = orjson.dumps(
        [
            {
                "speaker": redact(each["speaker"]),
                "text": redact(each["text"]),
                "id": each["id"] and redact(each["id"]),
                "at": each["at"],
            }
            for each in messages
        ]
    )
    fingerprint = hashlib.sha256(project.encode() + redacted).hexdigest()
    return {"project": project, "fingerprint": fingerprint, "messages": redacted.decode()}


async def progress(conn: Connection, episode_id: UUID) -> Progress | None:
    return next(iter(await fetch_as(conn, Progress, _SQL["progress"], {"id": episode_id})), None)


async def forget(conn: Connection, episode_id: UUID) -> bool:
    """False if there never was such an episode. Its turns leave the index at once; a worker does the rest."""
    async with conn.transaction():
        await lock_rows(conn, [episode_id])
        known = await fetch_column(conn, _SQL["forget"], {"id": episode_id})
        await documents.count_terms(conn, await documents.replace(conn, await turn_ids(conn, known), []))
    return bool(known)


async def unfinished(conn: Connection, ids: Collection[UUID] | None) -> list[Pending]:
    """Of these, or of all. Those to withdraw come first, then the oldest."""
    return await fetch_as(conn, Pending, _SQL["unfinished"], {"ids": None if ids is None else list(ids)})


async def forgotten(conn: Connection, ids: Collection[UUID] | None) -> list[UUID]:
    return [each.id for each in await unfinished(conn, ids) if each.state != "open"]


async def read(conn: Connection, ids: Collection[UUID]) -> list[Stored]:
    return await fetch_as(conn, Stored, _SQL["read"], {"ids": list(ids)})


async def add_turns(conn: Connection, turns: Sequence[Turn]) -> set[UUID]:
    """Returns those that are new."""
    return set(await fetch_column(conn, _SQL["add_turns"], columns(turns))) if turns else set()


async def turn_ids(conn: Connection, episode_ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["turn_ids"], {"ids": list(episode_ids)})


async def read_turns(conn: Connection, ids: Collection[UUID]) -> list[Turn]:
    return await fetch_as(conn, Turn, _SQL["read_turns"], {"ids": list(ids)})


async def remove_turns(conn: Connection, episode_ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["remove_turns"], {"ids": list(episode_ids)})


async def unembedded(conn: Connection, episode_ids: Collection[UUID], limit: int) -> list[UUID]:
    """Turns that the index stage has yet to see."""
    return await fetch_column(conn, _SQL["unembedded"], {"ids": list(episode_ids), "limit": limit})


async def fully_embedded(conn: Connection, episode_ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["fully_embedded"], {"ids": list(episode_ids)})
