"""The change from one embedder's vectors to another's."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from rumen.settings import EmbedderName
from rumen.store.database import Connection, fetch, fetch_as, queries
from rumen.store.vectors import on_table_of

_SQL = queries("generations")

_WITH_VECTORS: tuple[EmbedderName, ...] = ("local", "openai")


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
    through: int


async def embedders(conn: Connection) -> tuple[EmbedderName, EmbedderName | None]:
    """The one in use, and the one whose vectors are being built."""
    [row] = await fetch(conn, _SQL["embedders"])
    return row["in_use"], row["coming"]


async def build(conn: Connection) -> Build | None:
    return next(iter(await fetch_as(conn, Build, _SQL["next"])), None)


async def head_for(conn: Connection, embedder: EmbedderName) -> None:
    """Starts or keeps a build for this embedder, unless it is in use. Any other build is given up."""
    await conn.execute(_SQL["abandon"], {"embedder": embedder})
    await conn.execute(_SQL["begin"], {"embedder": embedder})


async def claim(conn: Connection, worker: UUID, limit: int) -> Batch | None:
    """None if nothing is being built, or another worker is building it."""
    for claimed in await fetch(conn, _SQL["claim"], {"worker": worker}):
        rows = await fetch(conn, _SQL["documents_after"], claimed | {"limit": limit})
        return Batch(claimed["embedder"], [row["id"] for row in rows], rows[-1]["arrival"] if rows else 0)
    return None


async def advance(conn: Connection, worker: UUID, batch: Batch, embedded: Collection[UUID], reason: str) -> None:
    values = {"embedder": batch.embedder, "through": batch.through, "embedded": list(embedded), "reason": reason}
    await conn.execute(_SQL["advance"], values | {"worker": worker})


async def block(conn: Connection, reason: str) -> None:
    await conn.execute(_SQL["block"], {"reason": reason})


async def switch(conn: Connection, worker: UUID, embedder: EmbedderName) -> None:
    await conn.execute(_SQL["switch"], {"embedder": embedder, "worker": worker})


async def empty_retired(conn: Connection) -> None:
    if await fetch(conn, _SQL["claim_retired"]):
        wanted = await embedders(conn)
        for name in _WITH_VECTORS:
            if name not in wanted:
                await conn.execute(on_table_of(name, _SQL["empty"]))
