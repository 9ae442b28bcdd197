"""The Postgres side of change capture: the publication, the slot, and when a commit is visible."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import fill, load_sql, quoted
from rumen.errors import RumenError

_SQL = load_sql("db/publication")

HEARTBEAT_TABLE = "rumen.pulse"
OWN_MEMORIES = "rumen.own_memories"


@dataclass(frozen=True)
class Slot:
    streaming: bool
    lost: bool
    bytes_behind: int


@dataclass(frozen=True)
class MappedTable:
    name: str
    obstacle: str | None
    """Why it cannot be in the publication now."""


async def mapped_table(conn: Connection) -> MappedTable | None:
    return next(iter(await fetch_as(conn, MappedTable, _SQL["mapped"])), None)


async def existing_tables(conn: Connection, tables: Collection[str]) -> list[str]:
    """Those of these schema-qualified tables that the store has."""
    return await fetch_column(conn, _SQL["existing"], {"tables": list(tables)})


async def publish(conn: Connection, name: str, keys: Mapping[str, Sequence[str]]) -> None:
    """Makes the publication carry exactly these columns of these tables, and no text.

    A mapped table has no column list, since Postgres would refuse its owner any change to those columns or to the
    replica identity. Debezium drops all but its key. The table is left out for as long as something is in the way.

    Only `rumen attach` may create an attached store's publication, so that a detached store stays detached.
    """
    exists = await is_published(conn, name)
    if (attached := await attached_as(conn)) and not (attached == name and exists):
        state = f"attached as {attached}, not as {name}" if await is_published(conn, attached) else "detached"
        raise RumenError(f"This store is {state}. Run `rumen attach`.")
    mapped = await mapped_table(conn)
    listed = {table: sorted(columns) for table, columns in keys.items() if not mapped or table != mapped.name}
    wanted = {**listed, mapped.name: []} if mapped and not mapped.obstacle else listed
    if await published(conn, name) == wanted:
        return
    if unsafe := await unsafe_to_publish(conn, listed):
        raise RumenError(f"Publishing {unsafe[0]} would make its updates fail. `rumen doctor` gives the fix.")
    async with conn.transaction():
        await conn.execute(_SQL["give_way"])
        await conn.execute(fill(_SQL["set_tables" if exists else "create"], name=quoted(name), tables=_listed(wanted)))


async def add_table(conn: Connection, name: str, table: str, columns: Sequence[str]) -> None:
    """Inside a transaction. It gives up rather than queue behind the owner's upgrade."""
    await conn.execute(fill(_SQL["add_table"], name=quoted(name), tables=_listed({table: columns})))


async def drop_table(conn: Connection, name: str, table: str) -> None:
    """As `add_table`."""
    await conn.execute(fill(_SQL["drop_table"], name=quoted(name), table=quoted(table)))


def _listed(tables: Mapping[str, Sequence[str]]) -> str:
    # Without ONLY, tables that inherit from these would be published too, whatever their keys.
    return ", ".join(
        f"ONLY {quoted(table)}" + (f" ({', '.join(map(quoted, columns))})" if columns else "")
        for table, columns in tables.items()
    )


async def published(conn: Connection, name: str) -> dict[str, list[str]]:
    """The publication's tables, each with the columns that it lists, in order of name."""
    return {row["name"]: row["columns"] for row in await fetch(conn, _SQL["published"], {"name": name})}


async def is_published(conn: Connection, name: str) -> bool:
    return bool((await fetch_column(conn, _SQL["publication_exists"], {"name": name}))[0])


async def attached_as(conn: Connection) -> str | None:
    """The namespace that `rumen attach` last gave this store."""
    name: str | None = (await fetch_column(conn, _SQL["attached_as"]))[0]
    return name


async def unsafe_to_publish(conn: Connection, tables: Collection[str]) -> list[str]:
    """Postgres refuses UPDATE and DELETE on a published table unless its replica identity is among the columns."""
    return await fetch_column(conn, _SQL["unsafe"], {"tables": list(tables)})


async def slot(conn: Connection, name: str) -> Slot | None:
    return next(iter(await fetch_as(conn, Slot, _SQL["slot"], {"name": name})), None)


async def drop_slot(conn: Connection, name: str) -> None:
    """Drops it if it exists. Its reader must have stopped."""
    await conn.execute(_SQL["drop_slot"], {"name": name})


async def files_changed(conn: Connection, tables: Collection[str]) -> bool:
    """Whether any of them has been truncated or rewritten since this was last asked."""
    return bool(await fetch_column(conn, _SQL["files_changed"], {"tables": list(tables)}))


async def heartbeat(conn: Connection) -> None:
    await conn.execute(_SQL["heartbeat"])


async def all_visible(conn: Connection, transactions: Collection[int]) -> bool:
    return bool((await fetch_column(conn, _SQL["all_visible"], {"transactions": list(transactions)}))[0])
