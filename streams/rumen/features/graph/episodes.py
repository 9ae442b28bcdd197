"""Conversations, and their turns."""

import asyncio
import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from uuid import UUID, uuid5

import orjson

from rumen.db import outcomes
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
LISTING = _SQL["list"]

FEED = "episodes"
# Past this much text, redacting it on the event loop would hold up other requests.
_THREAD_CHARACTERS = 10_000

State = Literal["open", "forgotten", "excluded"]


class EpisodeConflictError(ConflictError):
    """The id belongs to an episode with other content."""


@dataclass(frozen=True)
class Pending:
    """An episode with work outstanding. Its state is its version, and growing clears its outcomes."""

    id: UUID
    state: State
    size: int
    """As `characters`, less what was indexed before it grew."""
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
    arrivals: dict[str, str]
    """When each later send arrived, by the position of its first new message."""


@dataclass(frozen=True)
class Content:
    project: str
    fingerprint: str
    size: int
    characters: int
    messages: list[dict[str, Any]] | None
    """None once it is forgotten."""


@dataclass(frozen=True)
class Accepted:
    episode_id: UUID
    added: int
    """How many of the messages were new."""
    forgotten: bool = False
    """The episode has been forgotten, so it takes no messages."""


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
    return (await accept(conn, episode)).episode_id


async def accept(conn: Connection, episode: Episode) -> Accepted:
    """Stores the messages that are new, redacted. Other earlier ones under its id raise `EpisodeConflictError`."""
    said = episode.said()
    is_large = episode.characters > _THREAD_CHARACTERS
    given = await asyncio.to_thread(redacted, said) if is_large else redacted(said)
    async with conn.transaction():
        key = await id_for(conn, episode.stored_id()) if episode.id else episode.stored_id()
        stored = await lock_content(conn, key) if episode.id else None
        if stored and not await asyncio.to_thread(_agrees, stored, episode, given):
            raise EpisodeConflictError(
                f"That id is taken by the episode {key}, which has other content. "
                "Send its earlier messages unchanged before the new ones, or give the new ones a new id."
            )
        if stored and stored.messages is None:
            return Accepted(key, 0, forgotten=True)
        size = stored.size if stored else 0
        if new := given[size:]:
            await append(conn, key, episode.project, stored, new, sum(len(each["text"]) for each in said[size:]))
    return Accepted(key, len(new))


async def id_for(conn: Connection, chosen: UUID) -> UUID:
    """A caller in the default space chooses the id itself, and may have chosen one of another space's."""
    space = await caller_space(conn)
    key = id_in(space, chosen)
    while (await spaces_of(conn, [key])).get(key, space) != space:
        key = uuid5(key, space)
    return key


async def lock_content(conn: Connection, episode_id: UUID) -> Content | None:
    """Until commit, nothing else adds to the episode, forgets it or indexes it."""
    await lock_rows(conn, [episode_id])
    return next(iter(await fetch_as(conn, Content, _SQL["content"], {"id": episode_id})), None)


async def append(
    conn: Connection, key: UUID, project: str, stored: Content | None, new: Sequence[Mapping[str, Any]], characters: int
) -> None:
    """Adds redacted messages after what `lock_content` gave, which must not be forgotten."""
    messages = [*(stored.messages or []), *new] if stored else new
    row = stored_form(stored.project if stored else redact(project), messages)
    values = row | {"id": key, "size": len(messages), "characters": characters}
    if not await fetch_column(conn, _SQL["grow" if stored else "add"], values):
        raise EpisodeConflictError(f"The id {key} has just been taken. Send the episode again.")
    if stored:
        for stage in ("ingest", "embed"):
            await outcomes.clear(conn, [key], stage)


def _agrees(stored: Content, episode: Episode, given: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the messages are the stored ones, as far as both go."""
    if redact(stored.project) != redact(episode.project):
        return False

    def is_whole_in(messages: Sequence[Mapping[str, Any]]) -> bool:
        return stored_form(stored.project, messages[: stored.size])["fingerprint"] == stored.fingerprint

    if is_whole_in(given):
        return True
    # An episode that 0.2.0 stored has the tools' output, and no `name` or `timestamp` although its sender gave them.
    bare = redacted(map(vars, episode.messages[: stored.size]))
    if stored.messages is None:
        return len(given) < stored.size or is_whole_in(bare)
    # It may have been stored under older rules of redaction.
    return all(old in forms for old, *forms in zip(redacted(stored.messages), given, bare, strict=False))


def redacted(messages: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [
        {
            "speaker": redact(each["speaker"]),
            "text": redact(each["text"]),
            "id": each["id"] and redact(each["id"]),
            "at": each["at"].isoformat() if isinstance(each["at"], datetime) else each["at"],
        }
        for each in messages
    ]


def stored_form(project: str, messages: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The columns that hold an episode's redacted text, and their fingerprint."""
    # Postgres gives the keys back in another order.
    text = orjson.dumps([{key: each[key] for key in ("speaker", "text", "id", "at")} for each in messages])
    fingerprint = hashlib.sha256(project.encode() + text).hexdigest()
    return {"project": project, "fingerprint": fingerprint, "messages": text.decode()}


async def progress(conn: Connection, episode_id: UUID) -> Progress | None:
    return next(iter(await fetch_as(conn, Progress, _SQL["progress"], {"id": episode_id})), None)


async def forget(conn: Connection, episode_id: UUID) -> bool:
    """False if there never was such an episode. Its turns leave the index at once; a worker does the rest."""
    async with conn.transaction():
        await lock_rows(conn, [episode_id])
        known = await fetch_column(conn, _SQL["forget"], {"id": episode_id})
        await documents.count_terms(conn, await documents.replace(conn, await turn_ids(conn, known), []))
    return bool(known)


async def unfinished(conn: Connection, ids: Collection[UUID]) -> list[Pending]:
    """Those to withdraw come first, then the oldest."""
    return await fetch_as(conn, Pending, _SQL["unfinished"], {"ids": list(ids)})


async def forgotten(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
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
