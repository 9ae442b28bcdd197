"""What the temporal graph gives to search. `as_of` is a moment, or None for now."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from rumen.db.connection import Connection
from rumen.search import graph_queries
from rumen.search.graph_queries import FactInfo, Stated
from rumen.search.hits import Hit
from rumen.text.names import MAX_NAME_CHARACTERS

_DEPTH = 2
_ENTITIES_PER_STEP = 16
_FAN_OUT = 8
_SOURCES_PER_FACT = 3
_MOST_REACHED = 50
_MOST_CHANGES = 4
# An entity with more valid facts than this connects everything, so reaching it says nothing.
_HUB_FACTS = 24


async def known_entity(
    conn: Connection, q: str, *, projects: list[str] | None, as_of: datetime | None, limit: int
) -> list[Hit]:
    """Tier 1: if the query is an entity's name or alias, the entity and its valid facts, newest first."""
    if len(q) > 2 * MAX_NAME_CHARACTERS:
        return []
    return [
        Hit(
            id=each.id,
            kind="entity" if each.is_entity else "fact",
            tier=1,
            text=each.text,
            score=1.0,
            sources=each.sources,
            project=each.project,
            created_at=each.at,
            t_valid=None if each.is_entity else each.at,
            t_invalid=each.t_invalid,
        )
        for each in await graph_queries.known(conn, q, projects=projects, as_of=as_of, limit=limit)
    ]


async def facts_at(conn: Connection, fact_ids: Collection[UUID], as_of: datetime | None) -> dict[UUID, FactInfo]:
    """Those that were valid then."""
    return {fact.id: fact for fact in await graph_queries.valid_facts(conn, fact_ids, as_of)} if fact_ids else {}


async def facts_of(conn: Connection, ids: Collection[UUID], as_of: datetime | None) -> dict[UUID, list[Stated]]:
    """What these turns and memories stated, and likewise those that have closed their facts."""
    found: dict[UUID, list[Stated]] = {}
    asked, wanted = set[UUID](), set(ids)
    for _ in range(_MOST_CHANGES):
        if not wanted:
            break
        asked |= wanted
        stated = await graph_queries.stated_in(conn, wanted, as_of)
        for each in stated:
            found.setdefault(each.source, []).append(each)
        wanted = {each.closed_by for each in stated if each.closed and each.closed_by} - asked
    return found


async def walk(
    conn: Connection, seed_ids: Collection[UUID], *, projects: list[str] | None, as_of: datetime | None
) -> dict[UUID, int]:
    """The valid facts near the seeds, and their sources, each with its depth from 1. Seeds are left out."""
    reached: dict[UUID, int] = {}
    frontier = await graph_queries.entities_in(conn, seed_ids, projects) if seed_ids else []
    visited = set(frontier)
    for depth in range(1, _DEPTH + 1):
        if not frontier or len(reached) >= _MOST_REACHED:
            break
        facts = await graph_queries.edges(conn, frontier[:_ENTITIES_PER_STEP], as_of, fan_out=_FAN_OUT, hub=_HUB_FACTS)
        for document in (each for fact in facts for each in (fact.id, *fact.sources[:_SOURCES_PER_FACT])):
            if document not in seed_ids and len(reached) < _MOST_REACHED:
                reached.setdefault(document, depth)
        ends = dict.fromkeys(end for fact in facts for end in (fact.subject, fact.object))
        frontier = [end for end in ends if end not in visited]
        visited.update(frontier)
    return reached
