"""The cache of validated model replies."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from psycopg.types.json import Jsonb

from rumen.db.connection import Connection, fetch
from rumen.db.sql import load_sql

_SQL = load_sql("engine/paid/replies")


async def read(conn: Connection, keys: Collection[str]) -> dict[str, Any]:
    return {row["key"]: row["reply"] for row in await fetch(conn, _SQL["read"], {"keys": list(keys)})}


async def keep(conn: Connection, key: str, sources: Collection[UUID], reply: Any) -> None:
    await conn.execute(_SQL["keep"], {"key": key, "sources": list(sources), "reply": Jsonb(reply)})


async def drop_derived_from(conn: Connection, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["drop"], {"ids": list(ids)})
