"""Writes the entities and facts that follow from the observations. Everything here runs under `lock_derived`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.features.graph.observations import Graph, as_json
from rumen.search.graph_queries import Statement

_SQL = load_sql("features/graph/facts")


@dataclass(frozen=True)
class Entity:
    id: UUID
    space: str
    project: str
    name: str
    type: str


@dataclass(frozen=True)
class Fact(Statement):
    closed_by: UUID | None
    space: str


async def entities(conn: Connection, graph: Graph, keys: Collection[str]) -> dict[str, Entity]:
    rows = await fetch(conn, _SQL["entities"], graph._asdict() | {"keys": list(keys)})
    return {row["key"]: Entity(row["id"], *graph, row["name"], row["type"]) for row in rows}


async def replace_entities(conn: Connection, old: Collection[UUID], new: Mapping[str, Entity]) -> None:
    await conn.execute(_SQL["remove_entities"], {"ids": list(old)})
    names = [vars(entity) | {"key": key, "entity_id": entity.id} for key, entity in new.items()]
    await conn.execute(_SQL["add_entities"], {"entities": as_json(list(set(new.values()))), "names": as_json(names)})


async def about(conn: Connection, subjects: Collection[UUID]) -> list[Fact]:
    return await fetch_as(conn, Fact, _SQL["about"], {"ids": list(subjects)})


async def replace(conn: Connection, ids: Collection[UUID], facts: Sequence[Fact]) -> None:
    await conn.execute(_SQL["remove"], {"ids": list(ids)})
    await conn.execute(_SQL["add"], {"rows": as_json(facts)})


async def unembedded(conn: Connection, source_ids: Collection[UUID]) -> list[UUID]:
    """The facts from these sources that still wait for a vector."""
    return await fetch_column(conn, _SQL["unembedded"], {"ids": list(source_ids)})
