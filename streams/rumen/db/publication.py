"""The Postgres side of change capture: the publication, the slot, and when a commit is visible."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import fill, load_sql, quoted
from rumen.errors import RumenError

_SQL = load_sql("db/publication")

HEARTBEAT_TABLE = "rumen.pulse"


@dataclass(frozen=True)
class Slot:
    streaming: bool
    lost: bool
    bytes_behind: int


async def existing_tables(conn: Connection, tables: Collection[str]) -> list[str]:
    """Those of these schema-qualified tables that the store has."""
    return await fetch_column(conn, _SQL["existing"], {"tables": list(tables)})


async def publish(conn: Connection, name: str, keys: Mapping[str, Sequence[str]]) -> None:
    """Makes the publication carry exactly these columns of these tables, and no text.

    Only `rumen attach` may create an attached store's publication, so that a detached store stays detached.
    """
    exists = await is_published(conn, name)
    if (attached := await attached_as(conn)) and not (attached == name and exists):
        state = f"attached as {attached}, not as {name}" if await is_published(conn, attached) else "detached"
        raise RumenError(f"This store is {state}. Run `rumen attach`.")
    if await published(conn, name) == {table: sorted(columns) for table, columns in keys.items()}:
        return
    if unsafe := await unsafe_to_publish(conn, keys):
        raise RumenError(f"Publishing {unsafe[0]} would make its updates fail. `rumen doctor` gives the fix.")
    async with conn.transaction():
        await conn.execute(_SQL["give_way"])
        await conn.execute(fill(_SQL["set_tables" if exists else "create"], name=quoted(name), tables=_listed(keys)))


async def add_table(conn: Connection, name: str, table: str, columns: Sequence[str]) -> None:
    """Inside a transaction. It gives up rather than queue behind the owner's upgrade."""
    await conn.execute(fill(_SQL["add_table"], name=quoted(name), tables=_listed({table: columns})))


def _listed(tables: Mapping[str, Sequence[str]]) -> str:
    return ", ".join(f"{quoted(table)} ({', '.join(map(quoted, columns))})" for table, columns in tables.items())


async def published(conn: Connection, name: str) -> dict[str, list[str]]:
    """The publication's tables, each with its columns in order of name."""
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
