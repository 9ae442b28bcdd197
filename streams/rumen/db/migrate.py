"""Forward-only migrations, and the check that a store has exactly this version's."""

from collections.abc import Iterable
from pathlib import Path

import psycopg

from rumen.db.connection import Connection, fetch, fetch_column, server_of
from rumen.db.sql import load_sql
from rumen.errors import RumenError
from rumen.resources import shipped

_SQL = load_sql("db/migrate")


class NotMigratedError(RumenError):
    """The store lacks some or all of this version's tables."""


def _shipped(*, owns_store: bool) -> dict[str, Path]:
    folders = ("store", "rumen") if owns_store else ("rumen",)
    return {
        f"{folder}/{path.name}": path
        for folder in folders
        for path in sorted((shipped("migrations") / folder).glob("*.sql"))
    }


async def is_installed(conn: Connection) -> bool:
    return bool((await fetch_column(conn, _SQL["installed"]))[0])


async def owns_store(conn: Connection) -> bool:
    """True for a store that Rumen made, False for an attached one."""
    return bool((await fetch_column(conn, _SQL["owns_store"]))[0])


async def needs_vectors(conn: Connection) -> bool:
    """An attached Mnestra store's clients find a memory only by its OpenAI vector."""
    return not await owns_store(conn) and not await is_mapped(conn)


async def is_mapped(conn: Connection) -> bool:
    """Whether a mapping describes the store. It then has none of Mnestra's tables, whatever its own are called."""
    return bool((await fetch_column(conn, _SQL["has_source"]))[0] and await fetch_column(conn, _SQL["is_mapped"]))


async def applied(conn: Connection) -> list[str]:
    return await fetch_column(conn, _SQL["applied"])


def unknown(names: Iterable[str]) -> set[str]:
    return set(names) - _shipped(owns_store=True).keys()


async def _missing(conn: Connection, *, owned: bool) -> dict[str, Path]:
    known, names = _shipped(owns_store=owned), await applied(conn)
    if newer := set(names) - known.keys():
        raise RumenError(f"A newer Rumen has migrated this store ({max(newer)}). Upgrade this one.")
    return {name: path for name, path in known.items() if name not in names}


async def require_schema(conn: Connection) -> None:
    if not await is_installed(conn):
        raise NotMigratedError(
            "Rumen is not set up in this database. Run `rumen attach` for an outside store, or `rumen up`."
        )
    if missing := await _missing(conn, owned=await owns_store(conn)):
        raise NotMigratedError(f"The store lacks the migration {next(iter(missing))}. Run `rumen migrate`.")


async def migrate(conn: Connection, *, create_store: bool, mapped: bool = False) -> list[str]:
    """Applies what is missing, all or nothing. A first run with `create_store` makes the memory tables too.

    `mapped` says that a mapping is about to be installed, so that no migration looks into Mnestra's tables.
    """
    async with conn.transaction():
        await conn.execute(_SQL["begin_migration"])
        await conn.execute(_SQL["say_mapped"], {"mapped": mapped or await is_mapped(conn)})
        await conn.execute((await server_of(conn)).path_setter)
        before = [row["name"] for row in await fetch(conn, _SQL["public_objects"])]
        installed = await is_installed(conn)
        if not installed:
            if create_store and (await fetch(conn, _SQL["has_memories"]))[0]["found"]:
                raise RumenError("This database already holds a memory store. Use `rumen attach`.")
            await conn.execute(_SQL["create_history"])
        owned = await owns_store(conn) if installed else create_store
        missing = await _missing(conn, owned=owned)
        for name, path in missing.items():
            try:
                await conn.execute(path.read_text("utf-8"))
            except (psycopg.errors.UndefinedColumn, psycopg.errors.DatatypeMismatch) as error:
                raise RumenError(
                    f"A rumen_ or doctrine_ table here has a shape that Rumen does not expect "
                    f"({error.diag.message_primary}, in {name}). Nothing was changed. Rename that table, and try again."
                ) from None
            await conn.execute(_SQL["record"], {"name": name})
        if missing:
            await conn.execute(_SQL["set_owned"], {"owned": owned})
            await conn.execute(_SQL["record_added"], {"before": before})
        await close_to_web_roles(conn)
    return list(missing)


async def close_to_web_roles(conn: Connection) -> None:
    await conn.execute(_SQL["close"])
