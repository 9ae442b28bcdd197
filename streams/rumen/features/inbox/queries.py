"""The owner's inbox, and what has been paid for on each pending proposal."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from psycopg.types.json import Jsonb

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.pool import lock_rows
from rumen.db.sql import load_sql
from rumen.features.inbox.types import Proposal, Twin
from rumen.search.calibration import scale_of
from rumen.settings import EmbedderName
from rumen.source.adding import columns_of
from rumen.text.limits import MAX_MEMORY_BYTES

_SQL = load_sql("features/inbox/queries")
LISTINGS = [_SQL["list_stored"], _SQL["list_handled"]]

FEED = "memory_inbox"
# The hash of every row that is no longer pending, or no longer there.
SETTLED = "settled"
# Arbitrary.
_DECISIONS_LOCK = UUID(int=0x696E626F)


async def unfinished(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["unfinished"], {"ids": list(ids)})


async def read(conn: Connection, ids: Collection[UUID], embedder: EmbedderName) -> list[Proposal]:
    """Oldest first."""
    values = {"ids": list(ids), "embedder": embedder, "max_bytes": MAX_MEMORY_BYTES}
    return await fetch_as(conn, Proposal, _SQL["read"], values)


async def lock_decisions(conn: Connection) -> None:
    """One decision at a time across all workers, so that the cap and the duplicate gates are exact."""
    await lock_rows(conn, [_DECISIONS_LOCK])


async def lock(conn: Connection, proposal_id: UUID) -> None:
    await conn.execute(_SQL["lock"], {"id": proposal_id})


async def keep(conn: Connection, proposal: Proposal, embedder: EmbedderName, *, memory_id: UUID | None = None) -> None:
    """Keeps its vector and its verdict."""
    values = {
        "id": proposal.id,
        "hash": proposal.text_hash,
        "embedder": embedder if proposal.embedded else None,
        "vector": proposal.vector,
        "verdict": Jsonb(proposal.verdict) if proposal.verdict and not memory_id else None,
        "memory_id": memory_id,
    }
    await conn.execute(_SQL["keep"], values)


async def drop(conn: Connection, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["drop"], {"ids": list(ids)})


async def drop_indexed(conn: Connection) -> None:
    await conn.execute(_SQL["drop_indexed"])


async def promotions(conn: Connection, agent: str) -> list[str]:
    """The times of those in the last 24 hours, the original Rumen's included."""
    return await fetch_column(conn, _SQL["promotions"], {"agent": agent})


async def queued_ahead(conn: Connection, agent: str) -> int:
    return int((await fetch_column(conn, _SQL["queued_ahead"], {"agent": agent}))[0])


async def same_text(conn: Connection, text: str, project: str) -> Twin | None:
    hashed = "content_hash" in await columns_of(conn, "public.memory_items")
    found = await fetch_column(conn, _SQL["same_text"], {"text": text, "project": project, "hashed": hashed})
    return Twin(found[0], 1.0) if found else None


async def nearest_in_store(conn: Connection, vector: str, project: str) -> list[Twin]:
    return await fetch_as(conn, Twin, _SQL["nearest_in_store"], {"vector": vector, "project": project})


async def nearest_unindexed(conn: Connection, vector: str, project: str, embedder: EmbedderName) -> list[Twin]:
    """Among the memories that were promoted a moment ago."""
    values = {"vector": vector, "project": project, "embedder": embedder}
    found, scale = await fetch_as(conn, Twin, _SQL["nearest_unindexed"], values), await scale_of(conn, embedder)
    return [Twin(each.id, scale.of(each.similarity)) for each in found]


async def settle(
    conn: Connection,
    proposal_id: UUID,
    audit: Mapping[str, Any],
    *,
    reason: str | None = None,
    memory_id: UUID | None = None,
) -> None:
    """Promotes it to this memory, or rejects it for this reason. It must have been read under `lock`."""
    values = {"id": proposal_id, "reason": reason, "memory_id": memory_id, "audit": Jsonb(audit)}
    await conn.execute(_SQL["settle"], values | {"status": "promoted" if memory_id else "rejected"})
