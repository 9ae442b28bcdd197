"""Vaults and their notes. A note's text is in the index, as one document for each section."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import orjson

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import fill, load_sql

_SQL = load_sql("search/vaults")
_HOMES = fill(_SQL["homes"], ids="%(ids)s")

SHARED_PROJECT = "global"
"""What is in this project answers searches in every project."""


@dataclass(frozen=True)
class Vault:
    id: UUID
    path: str
    space: str
    project: str
    inode: str
    excluded: bool = False


@dataclass(frozen=True)
class StoredNote:
    id: UUID
    vault_id: UUID
    path: str
    stamp: str
    names: list[str]
    addresses: list[str]
    links: list[str]
    sections: list[UUID]


@dataclass(frozen=True)
class Stamp:
    id: UUID
    path: str
    stamp: str


@dataclass(frozen=True)
class Home:
    section: UUID
    note: UUID
    path: str


async def add(conn: Connection, vault: Vault) -> None:
    await conn.execute(_SQL["add"], vars(vault))


async def remove(conn: Connection, vault_id: UUID) -> None:
    await conn.execute(_SQL["remove"], {"id": vault_id})


async def read(conn: Connection) -> list[Vault]:
    """Of every space."""
    return await fetch_as(conn, Vault, _SQL["all"])


async def sizes(conn: Connection) -> list[dict[str, Any]]:
    return await fetch(conn, _SQL["sizes"])


async def stamps(conn: Connection, vault_id: UUID) -> list[Stamp]:
    return await fetch_as(conn, Stamp, _SQL["stamps"], {"id": vault_id})


async def replace_notes(conn: Connection, ids: Collection[UUID], notes: Sequence[StoredNote]) -> set[UUID]:
    """Removes the notes with these ids, then adds the new ones. Returns the sections that the old ones had."""
    former = await fetch_column(conn, _SQL["take_notes"], {"ids": list(ids)})
    await conn.execute(_SQL["add_notes"], {"notes": orjson.dumps(notes).decode()})
    return {section for sections in former for section in sections}


async def named(conn: Connection, key: str, projects: list[str] | None, limit: int) -> list[UUID]:
    """The first section of each note with this title or alias."""
    return await fetch_column(conn, _SQL["named"], {"key": key, "projects": projects, "limit": limit})


async def homes(conn: Connection, sections: Collection[UUID]) -> dict[UUID, Home]:
    found = await fetch_as(conn, Home, _HOMES, {"ids": list(sections)}) if sections else []
    return {each.section: each for each in found}


async def linked(conn: Connection, note: UUID, limit: int) -> dict[UUID, UUID]:
    """The notes that this one links to or is linked from, each with its first section."""
    return {row["note"]: row["section"] for row in await fetch(conn, _SQL["linked"], {"id": note, "limit": limit})}


async def unstamp_notes(conn: Connection, sections: Collection[UUID]) -> set[UUID]:
    """Makes the notes with these sections look changed. Returns their vaults."""
    return set(await fetch_column(conn, _SQL["unstamp_notes"], {"ids": list(sections)}))
