"""Makes insights and doctrine searchable, and embeds the documents that no feed does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

import orjson

from rumen.db import queue
from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.pool import lock_derived
from rumen.db.sql import load_sql
from rumen.engine.embed import embed
from rumen.engine.paid.spending import NoVectorsError
from rumen.engine.plugin import Context, Deferred, Duty, Pass
from rumen.insights.rules.extractive import quotations
from rumen.search import calibration, documents, vectors
from rumen.search.entries import copy_key, entry_for
from rumen.search.types import Document, Entry
from rumen.text.redaction import redact

_SQL = load_sql("insights/searchable")
_BATCH = 32


@dataclass(frozen=True)
class Derived:
    id: UUID
    kind: str
    text: str | None
    """None for one that should leave the index."""
    sources: list[UUID]
    space: str
    project: str
    created_at: datetime
    hash: str
    reworded: bool
    """Whether the index holds other text for it, or none."""


def substance(document: Document) -> Document:
    """What it is found by. Of an extractive insight only the quotations, since all have the same words around them."""
    quoted = quotations(document.text) if document.kind == "insight" else []
    return replace(document, text=". ".join(quoted)) if quoted else document


def entry_by_substance(document: Document) -> Entry:
    return replace(entry_for(substance(document)), document=document, copy_key=copy_key(document.text))


async def _index(conn: Connection, found: Sequence[Derived]) -> None:
    """By keywords only: a vector would delay the commit. Their terms are not counted, so nothing else is locked."""
    if reworded := [each for each in found if each.reworded]:
        entries = [
            entry_by_substance(
                Document(
                    each.id, each.kind, each.hash, each.project, each.created_at, redact(each.text), space=each.space
                )
            )
            for each in reworded
            if each.text is not None
        ]
        await documents.replace(conn, [each.id for each in reworded], entries)
        await documents.await_vectors(conn, [entry.document.id for entry in entries])
    sources = orjson.dumps([{"id": each.id, "sources": each.sources} for each in found]).decode()
    await conn.execute(_SQL["set_sources"], {"sources": sources, "ids": [each.id for each in found]})


async def _on_surfaced(ctx: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    await _index(conn, await fetch_as(conn, Derived, _SQL["insights"], {"ids": list(ids)}))


async def _on_withdrawn(ctx: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    """Removes from the index the derived documents that are these, or came from them."""
    await conn.execute(_SQL["withdraw"], {"ids": list(ids)})


async def _changed_doctrine(conn: Connection) -> list[Derived]:
    """Where the registry and the index differ."""
    has_registry = (await fetch_column(conn, _SQL["has_registry"]))[0]
    return await fetch_as(conn, Derived, _SQL["changed_doctrine"]) if has_registry else []


async def index_doctrine(ctx: Context) -> None:
    """The registry is compared, not followed: people and other tools change it too."""
    async with ctx.store.transaction() as conn:
        if await _changed_doctrine(conn):
            await lock_derived(conn, None)
            await _index(conn, await _changed_doctrine(conn))


async def _embed(ctx: Context, ids: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        name = await vectors.embedder_in_use(conn) or "none"
        wanted = [substance(each) for each in await documents.read(conn, ids)]
    try:
        await embed(ctx, name, wanted, live=False)
    except NoVectorsError as error:
        async with ctx.store.transaction() as conn:
            await queue.park(conn, "embed", [each.id for each in wanted], str(error))
    if any(each.kind in calibration.SAMPLED_KINDS for each in wanted):
        async with ctx.store.transaction() as conn:
            await calibration.measure(conn, name)


PASS = Pass(
    duties=[Duty("index doctrine", 2, index_doctrine)],
    # A new insight does not wait for a whole vault.
    deferred=[Deferred("embed", _embed, _BATCH, newest_first=True)],
    on_surfaced=_on_surfaced,
    on_withdrawn=_on_withdrawn,
)
