"""Keeps each embedder's `Scale`, and measures it on the store's own vectors. Only numbers are kept."""

from collections.abc import Sequence
from uuid import UUID

from pgvector import HalfVector

from rumen.db.connection import Connection, fetch, fetch_column
from rumen.db.literals import Vector
from rumen.db.sql import load_sql
from rumen.search.scale import SAMPLE_SIZES, UNSCALED, Scale, stretch_among_probes, stretch_in_store
from rumen.search.vectors import on_table_of
from rumen.settings import EmbedderName

_SQL = load_sql("search/calibration")
SAMPLED_KINDS = ["memory", "session", "turn", "note"]
"""What Rumen derives is left out, so that the scale does not depend on its own effects."""
_SAMPLE = {"kinds": SAMPLED_KINDS, "limit": SAMPLE_SIZES[-1]}
# The rules were tuned with these.
AS_TUNED = ("local", "none")


async def _row(conn: Connection, embedder: EmbedderName) -> dict[str, float] | None:
    """None for one that needs no scale, or has none yet."""
    if embedder in AS_TUNED:
        return None
    return next(map(dict, await fetch(conn, on_table_of(embedder, _SQL["read"]), {"embedder": embedder})), None)


async def scale_of(conn: Connection, embedder: EmbedderName) -> Scale:
    row = await _row(conn, embedder)
    return Scale(row["stretch"]) if row else UNSCALED


async def needs_probes(conn: Connection, embedder: EmbedderName) -> bool:
    return embedder not in AS_TUNED and await _row(conn, embedder) is None


async def note_probes(conn: Connection, embedder: EmbedderName, vectors: Sequence[Vector]) -> None:
    values = {"embedder": embedder, "probed": stretch_among_probes(vectors)}
    await conn.execute(on_table_of(embedder, _SQL["note_probes"]), values)


async def sample_ids(conn: Connection) -> list[UUID]:
    """The documents whose vectors are measured."""
    return await fetch_column(conn, _SQL["sample_ids"], _SAMPLE)


async def measure(conn: Connection, embedder: EmbedderName, *, afresh: bool = False) -> None:
    """If the store has reached the next sample size. `afresh` is for a generation that has just been built."""
    row = await _row(conn, embedder)
    if row is None or (row["sampled"] >= SAMPLE_SIZES[-1] and not afresh):
        return
    values = _SAMPLE | {"embedder": embedder}
    [found] = await fetch(conn, on_table_of(embedder, _SQL["count"]), values)
    # Some texts get no vector, so a full sample of documents has to do even if it holds fewer.
    is_full = found["documents"] == SAMPLE_SIZES[-1] and found["vectors"] >= SAMPLE_SIZES[-2]
    size = max((each for each in SAMPLE_SIZES if each <= found["vectors"] or is_full), default=0)
    if size > row["sampled"] or afresh:
        packed = await fetch_column(conn, on_table_of(embedder, _SQL["sample"]), values) if size else []
        sample = [HalfVector.from_binary(each).to_numpy().astype("float32") for each in packed]
        stretch = stretch_in_store(sample, row["probed"]) if sample else row["probed"]
        await conn.execute(on_table_of(embedder, _SQL["note"]), values | {"stretch": stretch, "sampled": size})
