"""The index's vectors. Each embedder has its own table, and one embedder is in use."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

from rumen.db import queue
from rumen.db.connection import Connection, fetch_column
from rumen.db.literals import Vector, literal
from rumen.db.sql import fill, load_sql
from rumen.embedder_names import BUILT_IN, parts_of
from rumen.search.types import Document
from rumen.settings import EmbedderName
from rumen.text.excerpts import LONG_CHARACTERS

_SQL = load_sql("search/vectors")

PIECES = "pieces"
"""The queue's kind for a long document whose pieces have no vectors yet."""
# A note is indexed by section already, and an insight is found through its sources.
_READ_IN_PIECES = ("memory", "summary", "doctrine", "turn")

_on_trial: ContextVar[EmbedderName | None] = ContextVar("on_trial", default=None)


def on_table_of(embedder: EmbedderName, query: str) -> str:
    """Fills the slot `vectors` with an embedder's table. Keyword-only queries join an arbitrary one, unread."""
    if _on_trial.get():
        # A dry run locks no row.
        return fill(query, vectors="pg_temp.trial_vectors", embedders="pg_temp.trial_embedders", row_lock="")
    return fill(query, vectors=_table_of(embedder), embedders="rumen.embedders", row_lock="FOR KEY SHARE OF d")


def _table_of(embedder: EmbedderName) -> str:
    if embedder in BUILT_IN:
        return f"rumen.vectors_{'local' if embedder == 'none' else embedder}"
    return f"rumen.vectors_{hashlib.sha256(embedder.encode()).hexdigest()[:16]}"


async def make_table(conn: Connection, embedder: EmbedderName) -> None:
    """Unless it has one."""
    if embedder not in BUILT_IN and await fetch_column(conn, _SQL["register"], {"embedder": embedder}):
        await _create(conn, embedder, _table_of(embedder))
        await conn.execute(on_table_of(embedder, _SQL["join_index"]))


async def _create(conn: Connection, embedder: EmbedderName, table: str) -> None:
    await conn.execute(fill(_SQL["make_table"], table=table, width=str(parts_of(embedder).width)))


async def with_tables(conn: Connection) -> list[EmbedderName]:
    return ["local", *await fetch_column(conn, _SQL["registered"])]


async def make_trial(conn: Connection, embedder: EmbedderName) -> None:
    """A table of vectors that lasts as long as this connection, and a copy of the embedders' scales."""
    await conn.execute(_SQL["copy_embedders"])
    if embedder in BUILT_IN:
        await conn.execute(on_table_of(embedder, _SQL["make_trial"]))
    else:
        await _create(conn, embedder, "pg_temp.trial_vectors")


@contextmanager
def on_trial(embedder: EmbedderName) -> Iterator[None]:
    """Within it, this task takes that embedder for the one in use, and the trial's table for its vectors."""
    token = _on_trial.set(embedder)
    try:
        yield
    finally:
        _on_trial.reset(token)


async def embedder_in_use(conn: Connection) -> EmbedderName | None:
    name: EmbedderName | None = _on_trial.get() or (await fetch_column(conn, _SQL["in_use"]))[0]
    return name


async def start_with(conn: Connection, embedder: EmbedderName) -> None:
    """Chooses the embedder, unless the index has been built with one."""
    if await fetch_column(conn, _SQL["start_with"], {"embedder": embedder}):
        await make_table(conn, embedder)


async def is_built(conn: Connection) -> bool:
    return bool((await fetch_column(conn, _SQL["is_built"]))[0])


async def add(conn: Connection, embedder: EmbedderName, vectors: Mapping[Document, Vector]) -> None:
    """Skips a document that has changed since it was embedded."""
    if vectors:
        values = {
            "ids": [document.id for document in vectors],
            "hashes": [document.hash for document in vectors],
            "vectors": [literal(vector) for vector in vectors.values()],
        }
        await conn.execute(on_table_of(embedder, _SQL["add"]), values)
    if embedder == "local" and not _on_trial.get():
        long = [each.id for each in vectors if each.kind in _READ_IN_PIECES and len(each.text) > LONG_CHARACTERS]
        await queue.put(conn, PIECES, long, "waiting for the vectors of its pieces")


async def add_pieces(conn: Connection, document: Document, vectors: Mapping[int, Vector]) -> None:
    """Takes them by their offsets in the text. Skips a document that has changed since it was embedded."""
    values = {"starts": list(vectors), "vectors": [literal(vector) for vector in vectors.values()]}
    await conn.execute(_SQL["add_pieces"], values | {"id": document.id, "hash": document.hash})


async def present(conn: Connection, embedder: EmbedderName, ids: Collection[UUID]) -> set[UUID]:
    return set(await fetch_column(conn, on_table_of(embedder, _SQL["present"]), {"ids": list(ids)}))


async def reuse_stored(conn: Connection, ids: Collection[UUID], space: str) -> None:
    """Copies the store's own OpenAI vectors, unless a row says that its vector is from another space."""
    await conn.execute(on_table_of("openai", _SQL["reuse_stored"]), {"ids": list(ids), "space": space})


async def reusable(conn: Connection, ids: Collection[UUID], space: str) -> set[UUID]:
    """Those for which `reuse_stored` would find a vector."""
    return set(await fetch_column(conn, _SQL["reusable_ids"], {"ids": list(ids), "space": space}))
