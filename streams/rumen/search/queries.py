"""What a search reads from the index, all within the caller's space."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import orjson

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import fill, load_sql
from rumen.search.bm25 import document_weights
from rumen.search.calibration import scale_of
from rumen.search.documents import integers_literal, sparse_literal
from rumen.search.graph_queries import name_hash
from rumen.search.scale import UNSCALED
from rumen.search.types import Weights
from rumen.search.vectors import on_table_of
from rumen.settings import EmbedderName
from rumen.text.excerpts import LONG_CHARACTERS
from rumen.text.periods import Period

_SQL = load_sql("search/queries")
# How many digits of a hash `rumen.exact_keys` keeps.
_HASH_KEY = 7
_STANDING_TERMS = integers_literal(document_weights("always never prefer"))
_VISIBLE = fill(_SQL["visible"], ids="%(ids)s")
_MENTIONS = fill(
    _SQL["mentions"],
    visible=fill(_SQL["visible"], ids="ARRAY(SELECT unnest(ids) FROM best UNION SELECT unnest(%(also)s::uuid[]))"),
    outdated=fill(load_sql("search/graph_queries")["outdated"], ids="(SELECT ids FROM best)"),
    homes=fill(load_sql("search/vaults")["homes"], ids="ARRAY(SELECT id FROM shown WHERE kind = 'note')"),
)


@dataclass(frozen=True)
class Survey:
    embedder: EmbedderName | None
    version: int
    """Rises with every commit that changes the index."""
    excluded: bool
    """Whether the project asked about is private."""
    is_name: bool
    """Whether the query is the name of an entity in any project."""
    has_graph: bool
    has_vault: bool
    is_small: bool
    """Whether the space is so small a part of the index that all its vectors are scored."""
    spellings: list[str]
    """The projects whose names differ at most in case from the one asked about."""


@dataclass(frozen=True)
class Scope:
    kinds: list[str]
    projects: list[str] | None
    as_of: datetime | None
    since: datetime | None
    until: datetime | None


@dataclass(frozen=True)
class QueryPlan:
    """How to look for candidates."""

    weights: Weights
    exact: bool
    """Score every vector in scope, instead of walking the graph."""
    per_arm: int
    most_pieces: int
    """That are scored one by one."""
    period: Period | None
    """Its best documents are candidates too."""
    also: Sequence[str] = ()
    """The ids of candidates that are known already."""
    vector: str | None = None
    in_pieces: bool = False
    """Whether long texts have vectors for their pieces that compare with `vector`."""


class Retrieved(NamedTuple):
    id: str
    kind: str
    at: float
    """Unix time."""
    session: str | None
    size: int
    """How many different terms it has."""
    cosine: float | None
    keyword: float
    held: Sequence[int]
    """The query's terms that it has."""
    position: int | None = None
    """A turn's place in its episode."""
    speaker: str | None = None
    piece_start: int | None = None
    """Where the piece of a long text begins that is closest in meaning."""
    piece_cosine: float | None = None
    project: str = ""
    asks: bool = False
    """It is a short turn with a question in it."""
    is_standing: bool = False
    """It has a word with which people state a habit or a wish."""


@dataclass(frozen=True)
class VisibleDocument:
    """A document that may be shown."""

    id: UUID
    kind: str
    project: str
    created_at: datetime
    text: str
    sources: list[UUID] | None
    projects: list[str]
    """Those of its sources."""
    message_id: str | None
    boost: float | None
    metadata: str | None
    """As JSON, and not redacted."""


@dataclass(frozen=True)
class MentionRow(VisibleDocument):
    place: int | None
    """None for a document that was only asked for by its id."""
    outdated: bool
    note: UUID | None
    path: str | None


async def survey(conn: Connection, project: str | None, query: str) -> Survey:
    return (await fetch_as(conn, Survey, _SQL["survey"], {"project": project, "hash": name_hash(query)}))[0]


async def excluded(conn: Connection, projects: Collection[str]) -> list[str]:
    """Those of these that are private."""
    return await fetch_column(conn, _SQL["excluded"], {"projects": list(projects)})


async def project_names(conn: Connection) -> list[str]:
    """Those that have something in the index and are not private, in one spelling each."""
    return await fetch_column(conn, _SQL["project_names"])


async def still_named(conn: Connection, projects: Sequence[str]) -> list[str]:
    """Without those whose memories are all forgotten, though no worker has caught up."""
    return await fetch_column(conn, _SQL["still_named"], {"projects": list(projects)})


async def holding(
    conn: Connection, scope: Scope, thing: str, ids: tuple[UUID, UUID] | None, limit: int
) -> list[tuple[UUID, bool]]:
    """The documents with an id in this range, marked true, and the newest that hold this version or hash."""
    low, high = ids or (None, None)
    values = {"thing": thing, "key": thing if "." in thing else thing[:_HASH_KEY], "low": low, "high": high}
    rows = await fetch(conn, _SQL["holding"], vars(scope) | values | {"limit": limit})
    return [(row["id"], row["is_its_id"]) for row in rows]


async def prefer_indexes(conn: Connection, breadth: int) -> None:
    """For the rest of the transaction. A walk of the graph keeps `breadth` candidates in view."""
    await conn.execute(fill(_SQL["prefer_indexes"], breadth=str(breadth)))


async def reach(conn: Connection, scope: Scope, most: int) -> int:
    """How many documents are in scope, counting no further than `most`."""
    return int((await fetch_column(conn, _SQL["reach"], vars(scope) | {"most": most}))[0])


async def by_keywords(
    conn: Connection,
    scope: Scope,
    plan: QueryPlan,
    entry_terms: Sequence[int],
    entry_pairs: Sequence[tuple[int, int]],
    most_postings: int,
) -> list[str]:
    """The best by BM25 of those that hold one of the entry terms, or both terms of an entry pair."""
    literals = {
        "weights": sparse_literal(plan.weights),
        "entry_terms": integers_literal(entry_terms),
        "entry_pairs": list(map(integers_literal, entry_pairs)),
    }
    values = vars(scope) | vars(plan) | literals | {"most_postings": most_postings}
    return await fetch_column(conn, _SQL["by_keywords"], values)


async def candidates(conn: Connection, embedder: EmbedderName, scope: Scope, plan: QueryPlan) -> list[Retrieved]:
    """The best by vector, those that are known, and what lies next to them, with both scores exact."""
    literals = {
        "weights": sparse_literal(plan.weights),
        "terms": integers_literal(plan.weights),
        "also": list(plan.also),
        "long": LONG_CHARACTERS,
        "standing_terms": _STANDING_TERMS,
        "period_start": plan.period and plan.period.start,
        "period_end": plan.period and plan.period.end,
        "by_time_alone": bool(plan.period and plan.period.is_all),
    }
    [found] = await fetch_column(conn, on_table_of(embedder, _SQL["candidates"]), vars(scope) | vars(plan) | literals)
    retrieved = [Retrieved(*row) for row in orjson.loads(found)]
    if (scale := await scale_of(conn, embedder)) == UNSCALED:
        return retrieved
    return [each._replace(cosine=scale.maybe(each.cosine)) for each in retrieved]


async def mentions(
    conn: Connection, scope: Scope, weights: Weights, *, limit: int, also: Collection[UUID]
) -> dict[UUID, MentionRow]:
    """The documents that hold all of these terms, best first, and then `also`: those whose sources are intact."""
    values = {"weights": sparse_literal(weights), "terms": integers_literal(weights), "also": list(also)}
    rows = await fetch_as(conn, MentionRow, _MENTIONS, vars(scope) | values | {"limit": limit})
    return {row.id: row for row in rows}


async def visible(conn: Connection, ids: Collection[UUID]) -> dict[UUID, VisibleDocument]:
    """Those whose origins the store still holds as they were, whether or not a worker has caught up."""
    rows = await fetch_as(conn, VisibleDocument, _VISIBLE, {"ids": list(ids)}) if ids else []
    return {row.id: row for row in rows}
