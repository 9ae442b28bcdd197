"""The index's vectors. Each embedder has its own table, and one embedder is in use."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, TypeAlias
from uuid import UUID

import orjson

from rumen.settings import EmbedderName
from rumen.store.database import Connection, fetch_column, queries
from rumen.store.documents import Document

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vector: TypeAlias = "NDArray[np.float32]"

_SQL = queries("vectors")


def on_table_of(embedder: EmbedderName, query: str) -> str:
    """Points `rumen.vectors` at an embedder's table. Keyword-only queries join an arbitrary one, unread."""
    return query.replace("rumen.vectors ", f"rumen.vectors_{'local' if embedder == 'none' else embedder} ")


def literal(vector: Vector) -> str:
    return orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY).decode()


async def embedder_in_use(conn: Connection) -> EmbedderName | None:
    name: EmbedderName | None = (await fetch_column(conn, _SQL["in_use"]))[0]
    return name


async def start_with(conn: Connection, embedder: EmbedderName) -> None:
    """Chooses the embedder, unless the index has been built with one."""
    await conn.execute(_SQL["start_with"], {"embedder": embedder})


async def add(conn: Connection, embedder: EmbedderName, vectors: Mapping[Document, Vector]) -> None:
    """Skips a document that has changed since it was embedded."""
    if vectors:
        values = {
            "ids": [document.id for document in vectors],
            "hashes": [document.hash for document in vectors],
            "vectors": [literal(vector) for vector in vectors.values()],
        }
        await conn.execute(on_table_of(embedder, _SQL["add"]), values)


async def present(conn: Connection, embedder: EmbedderName, ids: Collection[UUID]) -> set[UUID]:
    return set(await fetch_column(conn, on_table_of(embedder, _SQL["present"]), {"ids": list(ids)}))


async def reuse_stored(conn: Connection, ids: Collection[UUID], space: str) -> None:
    """Copies the store's own OpenAI vectors, unless a row says that its vector is from another space."""
    await conn.execute(_SQL["reuse_stored"], {"ids": list(ids), "space": space})
