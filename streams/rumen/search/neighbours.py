"""Finds the documents nearest to a query, by vector and by keywords, with both scores exact."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import orjson
from pgvector import HalfVector

from rumen.db.connection import Connection, columns, fetch, fetch_column
from rumen.db.literals import Vector
from rumen.db.sql import load_sql
from rumen.search.calibration import scale_of
from rumen.search.documents import integers_literal, sparse_literal, weights_from
from rumen.search.types import Weights
from rumen.search.vectors import on_table_of
from rumen.settings import EmbedderName

_SQL = load_sql("search/neighbours")


@dataclass(frozen=True, order=True)
class Place:
    """A document's position in time."""

    created_at: datetime
    arrival: int


@dataclass(frozen=True)
class IndexedQuery:
    """An indexed document, as a query."""

    id: UUID
    hash: str
    kind: str
    space: str
    project: str
    routine: bool
    place: Place
    weights: Weights
    vector: str | None


@dataclass(frozen=True)
class Query:
    space: str
    weights: Weights
    entry_terms: Sequence[int]
    """A keyword candidate has to hold one of these."""
    vector: str | None
    home: str
    """Its own project. The others get as many candidates again."""
    before: Place | None = None
    after: Place | None = None


@dataclass(frozen=True)
class NeighbourScope:
    """What a batch of queries may find, and how hard they look."""

    kinds: Sequence[str]
    per_arm: int
    exact_below: int
    """With fewer documents than this in a query's reach, all are scored. A very large index raises it."""
    project: str | None = None
    without: Collection[UUID] = ()
    thorough: bool = True
    """Whether the graph is walked until enough in scope are found, or only the nearest of all are looked at."""


class Neighbour(NamedTuple):
    id: UUID
    hash: str
    project: str
    citable: bool
    """It is a memory, and not routine."""
    cosine: float | None
    """On the default embedder's scale."""
    keyword: float


@dataclass(frozen=True)
class Comparable:
    """What a closer comparison needs of a document."""

    id: UUID
    hash: str
    space: str
    project: str
    place: Place
    text: str
    source_type: str | None
    vector: "Vector | None"
    sides: dict[UUID, int]
    """In each verdict of the model that has parted it from others."""


async def probes(conn: Connection, embedder: EmbedderName, ids: Collection[UUID]) -> list[IndexedQuery]:
    """Oldest first."""
    return [
        IndexedQuery(
            row["id"],
            row["hash"],
            row["kind"],
            row["space"],
            row["project"],
            row["routine"],
            Place(row["created_at"], row["arrival"]),
            weights_from(row["weights"]),
            row["vector"],
        )
        for row in await _with_vectors(conn, "probes", embedder, ids)
    ]


async def _with_vectors(conn: Connection, name: str, embedder: EmbedderName, ids: Collection[UUID]) -> list[Any]:
    values = {"ids": list(ids), "vectors": embedder != "none"}
    return await (await conn.execute(on_table_of(embedder, _SQL[name]), values, binary=True)).fetchall()


async def find(
    conn: Connection, embedder: EmbedderName, asked: Sequence[Query], scope: NeighbourScope
) -> list[list[Neighbour]]:
    """One list for each query, in no order."""
    values: dict[str, Any] = {
        "weights": [sparse_literal(query.weights) for query in asked],
        "terms": [integers_literal(query.entry_terms) for query in asked],
        "vectors": [query.vector for query in asked],
        "spaces": [query.space for query in asked],
        "homes": [query.home for query in asked],
        "kinds": list(scope.kinds),
        "project": scope.project,
        "without": list(scope.without),
        "per_arm": scope.per_arm,
        "exact_below": scope.exact_below,
        "thorough": scope.thorough,
    }
    for side in ("before", "after"):
        places: list[Place | None] = [getattr(query, side) for query in asked]
        values[f"{side}_at"] = [place and place.created_at for place in places]
        values[f"{side}_arrival"] = [place and place.arrival for place in places]
    await conn.execute(_SQL["prefer_indexes"], {"walk": "relaxed_order" if scope.thorough else "off"})
    rows = await fetch(conn, on_table_of(embedder, _SQL["find"]), values)
    scale = await scale_of(conn, embedder)
    # In JSON a cosine of exactly 1 is an integer, and the driver refuses a list of those mixed with floats.
    return [
        [
            Neighbour(
                UUID(key), version, project, citable, None if cosine is None else scale.of(float(cosine)), keyword
            )
            for key, version, project, citable, cosine, keyword in orjson.loads(row["found"])
        ]
        for row in rows
    ]


async def notes(conn: Connection, embedder: EmbedderName, ids: Collection[UUID]) -> list[Comparable]:
    """Leaves out those that are routine."""
    return [
        Comparable(
            row["id"],
            row["hash"],
            row["space"],
            row["project"],
            Place(row["created_at"], row["arrival"]),
            row["text"],
            row["source_type"],
            HalfVector.from_binary(row["vector"]).to_numpy().astype("float32") if row["vector"] else None,
            dict(zip(row["verdicts"], row["sides"], strict=True)),
        )
        for row in await _with_vectors(conn, "notes", embedder, ids)
    ]


async def maybe_overtaken(conn: Connection, oldest: Mapping[str, Place], batch: Collection[UUID]) -> set[str]:
    """The spaces in which a later memory may have been indexed ahead of this batch. Usually there is none."""
    values = columns(list(oldest.values())) | {"spaces": list(oldest), "batch": list(batch)}
    return set(await fetch_column(conn, _SQL["maybe_overtaken"], values))


async def overtook(conn: Connection, later: Collection[UUID], batch: Collection[UUID]) -> set[UUID]:
    """Those that were indexed ahead of the batch, and so may have been related without seeing it."""
    return set(await fetch_column(conn, _SQL["overtook"], {"later": list(later), "batch": list(batch)}))
