"""Links between memories, Rumen's and the owner's, and the marks on clusters that await a scan.

Whatever marks memories returns them, for `Context.announce_links`.
"""

from collections.abc import Collection, Sequence
from operator import itemgetter
from uuid import UUID

from more_itertools import map_reduce

from rumen.db.connection import Connection, columns, fetch, fetch_as, fetch_column
from rumen.db.sql import fill, load_sql
from rumen.features.doctrine.types import Link
from rumen.source.adding import mnestra_columns
from rumen.text.records import QUOTED, UNTYPED

_SQL = load_sql("features/doctrine/links")

# The kinds of memory that doctrine is drawn from.
POOL = ["decision", "architecture", "preference", "bug_fix", UNTYPED, QUOTED]
LISTINGS = {"edges": _SQL["list_edges"], "mirrored edges": _SQL["list_mirrored"]}
_PROVENANCE = {"weight": "round(weight::numeric, 4)", "inferred_at": "now()", "inferred_by": "'rumen'"}


async def add(conn: Connection, links: Sequence[Link]) -> tuple[list[UUID], list[UUID]]:
    """Records them and marks their clusters. Also returns the ids to `offer`."""
    [row] = await fetch(conn, _SQL["add"], columns(links) | {"pool": POOL})
    return row["marked"], row["to_offer"]


async def drop(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    """Removes Rumen's links to these memories, and marks what is left of their clusters."""
    marked = await fetch_column(conn, _SQL["drop"], {"ids": list(ids), "pool": POOL})
    await conn.execute(_SQL["condemn_edges"], {"ids": list(ids)})
    return marked


async def any_condemned(conn: Connection) -> bool:
    return bool((await fetch_column(conn, _SQL["any_condemned"]))[0])


async def delete_edges(conn: Connection) -> None:
    """Those that Rumen wrote to memories that have been forgotten, edited, moved or made private since."""
    await conn.execute(_SQL["delete_edges"])


async def offer(conn: Connection, ids: Collection[UUID]) -> None:
    """Inserts the links whose smaller id is one of these into `memory_relationships`, each pair at most once ever."""
    present = await mnestra_columns(conn, "public.memory_relationships")
    known = {name: value for name, value in _PROVENANCE.items() if name in present}
    statement = fill(
        _SQL["offer"],
        columns="".join(f", {name}" for name in known),
        values="".join(f", {value}" for value in known.values()),
    )
    await conn.execute(statement, {"ids": list(ids)})


async def has_owners(conn: Connection) -> bool:
    return bool(await mnestra_columns(conn, "public.memory_relationships"))


async def mirror_owners(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    """Notes and marks changes to the owner's edges of these memories. That table is not captured."""
    return await fetch_column(conn, _SQL["mirror"], {"ids": list(ids), "pool": POOL}) if await has_owners(conn) else []


async def around(conn: Connection, ids: Collection[UUID]) -> list[Link]:
    """The links that count for doctrine and touch these memories."""
    return await fetch_as(conn, Link, _SQL["around"], {"ids": list(ids), "pool": POOL})


async def fates(conn: Connection, ids: Collection[UUID]) -> dict[tuple[UUID, str], list[UUID]]:
    """For each memory and each thing that became of its links: their other ends, closest first."""
    rows = await fetch(conn, _SQL["fates"], {"ids": list(ids)})
    return map_reduce(rows, itemgetter("id", "fate"), itemgetter("other"))


async def openings(conn: Connection, ids: Collection[UUID], types: Collection[str], characters: int) -> dict[UUID, str]:
    rows = await fetch(conn, _SQL["texts"], {"ids": list(ids), "types": list(types), "characters": characters})
    return {row["id"]: row["text"] for row in rows}


async def mark(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["mark"], {"ids": list(ids)})


async def marks(conn: Connection, ids: Collection[UUID]) -> list[int]:
    return await fetch_column(conn, _SQL["marks"], {"ids": list(ids)})


async def marked(conn: Connection) -> list[UUID]:
    return await fetch_column(conn, _SQL["marked"])


async def clear_marks(conn: Connection, numbers: Collection[int]) -> bool:
    """False if none of them was left."""
    return bool(await fetch_column(conn, _SQL["clear_marks"], {"marks": list(numbers)}))


async def forget_removed(conn: Connection, deleted: Sequence[UUID]) -> None:
    await conn.execute(_SQL["forget_removed"], {"ids": list(deleted)})


async def links_back(conn: Connection, ids: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """The earlier memories that each of these is linked to."""
    rows = await fetch(conn, _SQL["links_back"], {"ids": list(ids)})
    return map_reduce(rows, itemgetter("id"), itemgetter("other"), set)


async def unlink(conn: Connection, memory_id: UUID, others: Collection[UUID]) -> None:
    await conn.execute(_SQL["unlink"], {"id": memory_id, "others": list(others)})
