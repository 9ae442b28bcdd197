"""Walks the redacted texts that Rumen holds, so that stricter rules can be applied to them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.features.graph.episodes import stored_form

_SQL = load_sql("features/remasking/queries")


@dataclass(frozen=True)
class HeldText:
    id: UUID
    text: str


@dataclass(frozen=True)
class Held:
    """An episode that has not been forgotten."""

    id: UUID
    project: str
    fingerprint: str
    messages: list[dict[str, Any]]


async def texts_after(conn: Connection, after: UUID | None, limit: int) -> list[HeldText]:
    """Of memories, sessions and notes, in order of id. Every other document comes from these or from an episode."""
    return await fetch_as(conn, HeldText, _SQL["texts"], {"after": after, "limit": limit})


async def unstamp_notes(conn: Connection, sections: Collection[UUID]) -> set[UUID]:
    """Makes the notes with these sections look changed. Returns their vaults."""
    return set(await fetch_column(conn, _SQL["unstamp_notes"], {"ids": list(sections)}))


async def episodes_after(conn: Connection, after: UUID | None, limit: int) -> list[Held]:
    return await fetch_as(conn, Held, _SQL["episodes"], {"after": after, "limit": limit})


def masked(episode: Held) -> dict[str, str] | None:
    """How it would be stored today, if that differs."""
    row = stored_form(episode.project, episode.messages)
    return None if row["fingerprint"] == episode.fingerprint else row


async def rewrite_episode(conn: Connection, episode_id: UUID, row: dict[str, str]) -> None:
    await conn.execute(_SQL["rewrite_episode"], {"id": episode_id, **row})


async def finish(conn: Connection, duty: str) -> None:
    await conn.execute(_SQL["finish"], {"name": duty})
