"""Reads the temporal graph. `as_of` is a moment, or None for now."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.text.names import name_key

_SQL = load_sql("search/graph_queries")

_MOST_DRAWN = 100


@dataclass(frozen=True)
class Statement:
    """What is both stored and shown of a fact."""

    id: UUID
    project: str
    subject: UUID
    predicate: str
    object: UUID
    text: str
    t_valid: datetime
    t_invalid: datetime | None
    sources: list[UUID]


@dataclass(frozen=True)
class FactInfo(Statement):
    valid: bool
    """Whether it held at the moment asked about."""


@dataclass(frozen=True)
class Node:
    id: UUID
    project: str
    name: str
    type: str
    summary: str
    aliases: list[str]


@dataclass(frozen=True)
class Neighbourhood:
    entity: Node
    neighbours: list[Node]
    facts: list[FactInfo]
    """Those that had begun by then, closed ones too. The valid ones come first, then the newest."""


@dataclass(frozen=True)
class Known:
    """An entity, or one of its facts."""

    id: UUID
    is_entity: bool
    project: str
    text: str
    at: datetime
    sources: list[UUID]
    t_invalid: datetime | None


@dataclass(frozen=True)
class Stated:
    """A turn or a memory gave a fact."""

    source: UUID
    fact: UUID
    text: str
    """Only to compare with the query. Its names may rest on a source that has gone."""
    closed: bool
    """By the moment asked about."""
    closed_by: UUID | None


def name_hash(name: str) -> UUID:
    """As `rumen.names` holds it."""
    return UUID(bytes=hashlib.md5(name_key(name).encode(), usedforsecurity=False).digest())


async def known(
    conn: Connection, name: str, *, projects: list[str] | None, as_of: datetime | None, limit: int
) -> list[Known]:
    """The entities of that name, then their valid facts, newest first."""
    values = {"hash": name_hash(name), "projects": projects, "as_of": as_of, "limit": limit}
    return await fetch_as(conn, Known, _SQL["known"], values)


async def neighbourhood(
    conn: Connection, name: str, *, project: str | None = None, as_of: datetime | None = None
) -> Neighbourhood | None:
    """None for a name that was unknown then. Of several projects' entities, the one last mentioned."""
    found = await known(conn, name, projects=[project] if project else None, as_of=as_of, limit=1)
    if not found:
        return None
    centre = found[0].id
    facts = await fetch_as(conn, FactInfo, _SQL["around"], {"id": centre, "as_of": as_of, "limit": _MOST_DRAWN})
    ids = [centre, *(end for fact in facts for end in (fact.subject, fact.object))]
    nodes = {node.id: node for node in await fetch_as(conn, Node, _SQL["nodes"], {"ids": ids, "as_of": as_of})}
    entity = nodes.pop(centre, None)
    return Neighbourhood(entity, list(nodes.values()), facts) if entity else None


async def valid_facts(conn: Connection, ids: Collection[UUID], as_of: datetime | None) -> list[FactInfo]:
    return await fetch_as(conn, FactInfo, _SQL["valid_facts"], {"ids": list(ids), "as_of": as_of})


async def stated_in(conn: Connection, ids: Collection[UUID], as_of: datetime | None) -> list[Stated]:
    """The facts of these sources that had begun by then, newest first."""
    return await fetch_as(conn, Stated, _SQL["stated_in"], {"ids": list(ids), "as_of": as_of})


async def entities_in(conn: Connection, document_ids: Collection[UUID], projects: list[str] | None) -> list[UUID]:
    """The entities that these turns, memories and facts name, in the documents' order."""
    values = {"ids": list(document_ids), "projects": projects}
    return await fetch_column(conn, _SQL["entities_in"], values)


async def edges(
    conn: Connection, entity_ids: Collection[UUID], as_of: datetime | None, *, fan_out: int, hub: int
) -> list[FactInfo]:
    """Each entity's newest valid facts, in the entities' order. None for one that has more than `hub`."""
    values = {"ids": list(entity_ids), "as_of": as_of, "fan_out": fan_out, "hub": hub}
    return await fetch_as(conn, FactInfo, _SQL["edges"], values)
