"""The shapes of memories' lines, which the index keeps among their terms, and which memories are routine."""

from collections import Counter
from collections.abc import Collection, Mapping
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.search.documents import IndexChange, count_terms, integers_literal
from rumen.search.types import Document

_SQL = load_sql("insights/shapes")


async def holders(conn: Connection, shapes: Mapping[str, Collection[int]]) -> list[Document]:
    """The memories that have any of their space's shapes, and are not yet known to be routine."""
    wanted = {space: integers_literal(each) for space, each in shapes.items() if each}
    values = {"spaces": list(wanted), "shapes": list(wanted.values())}
    return await fetch_as(conn, Document, _SQL["holders"], values) if wanted else []


async def unshaped(conn: Connection, limit: int) -> list[Document]:
    """Memories that were indexed without their shapes. They stay locked until the transaction ends."""
    return await fetch_as(conn, Document, _SQL["unshaped"], {"limit": limit})


async def any_unshaped(conn: Connection) -> bool:
    return bool((await fetch_column(conn, _SQL["any_unshaped"]))[0])


async def add_shapes(
    conn: Connection,
    shapes: Mapping[UUID, Collection[int]],
    routine: Collection[UUID],
    counts: Mapping[str, Counter[int]],
) -> None:
    """Counts them too, so it comes last in its transaction."""
    values = {
        "ids": list(shapes),
        "shapes": [integers_literal(each) for each in shapes.values()],
        "routine": [key in routine for key in shapes],
    }
    await conn.execute(_SQL["add_shapes"], values)
    await count_terms(conn, IndexChange([], set(), {}, counts, {}))


async def mark_routine(conn: Connection, ids: Collection[UUID]) -> None:
    if ids:
        await conn.execute(_SQL["mark_routine"], {"ids": list(ids)})
