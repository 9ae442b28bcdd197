"""The change from one embedder's vectors to another's."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from rumen.db import queue
from rumen.db.connection import Connection, fetch, fetch_as
from rumen.db.sql import fill, load_sql
from rumen.search.vectors import make_table, on_table_of, with_tables
from rumen.settings import EmbedderName

_SQL = load_sql("search/generations")

BUILD, RETIRE = "generation", "old vectors"
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Build:
    embedder: EmbedderName
    blocked: str | None
    left: int


@dataclass(frozen=True)
class Batch:
    embedder: EmbedderName
    ids: list[UUID]
    """Empty when the generation is complete."""
    after: int
    through: int


async def embedders(conn: Connection) -> tuple[EmbedderName, EmbedderName | None]:
    """The one in use, and the one whose vectors are being built."""
    [row] = await fetch(conn, _SQL["embedders"])
    return row["in_use"], row["coming"]


async def build(conn: Connection) -> Build | None:
    return next(iter(await fetch_as(conn, Build, _SQL["next"])), None)


async def head_for(conn: Connection, embedder: EmbedderName) -> None:
    """Starts or keeps a build for this embedder, unless it is in use. Any other build is given up."""
    await make_table(conn, embedder)
    if await fetch(conn, _SQL["abandon"], {"embedder": embedder}):
        await _retire(conn)
    await conn.execute(_SQL["begin"], {"embedder": embedder})
    if await fetch(conn, _SQL["position"]):
        await _go_on(conn)


async def next_batch(conn: Connection, limit: int) -> Batch | None:
    """None if nothing is being built."""
    for at in await fetch(conn, _SQL["position"]):
        rows = await fetch(conn, _SQL["documents_after"], at | {"limit": limit})
        return Batch(at["embedder"], [row["id"] for row in rows], at["through"], rows[-1]["arrival"] if rows else 0)
    return None


async def advance(conn: Connection, batch: Batch, embedded: Collection[UUID], reason: str) -> None:
    await conn.execute(_SQL["advance"], vars(batch) | {"embedded": list(embedded), "reason": reason})
    await _go_on(conn)


async def switch(conn: Connection, batch: Batch) -> None:
    await conn.execute(_SQL["switch"], vars(batch))
    await _retire(conn)


async def _go_on(conn: Connection) -> None:
    await queue.put(conn, BUILD, queue.ONCE, "building the new vectors")


async def _retire(conn: Connection) -> None:
    await queue.put(conn, RETIRE, queue.ONCE, "waiting for queries on them to end", _GRACE_SECONDS)


async def empty_retired(conn: Connection) -> None:
    wanted = await embedders(conn)
    for name in await with_tables(conn):
        if name not in wanted:
            await conn.execute(on_table_of(name, _SQL["empty"]))
    if "local" not in wanted:
        await conn.execute(fill(_SQL["empty"], vectors="rumen.piece_vectors"))
