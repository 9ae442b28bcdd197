"""Connections. Behind a pooler nothing here outlives a transaction, so it may be a transaction pooler."""

import json
import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import DictRow, class_row, dict_row
from psycopg.sql import Literal

from rumen.db.sql import load_sql
from rumen.db.urls import libpq_url
from rumen.errors import LoginRefusedError, NotRunningError, RumenError
from rumen.settings import Settings

Connection = psycopg.AsyncConnection[DictRow]
Params = Mapping[str, Any]
Row = TypeVar("Row")

# libpq gives no error code for a connection that failed. The first words are also PgBouncer's.
_REFUSED_LOGIN = re.compile(
    r'.*(authentication failed|no password supplied|pg_hba\.conf|not permitted to log in|FATAL: .*" does not exist).*'
)


def connection_options(settings: Settings) -> dict[str, Any]:
    return {
        "autocommit": True,
        "prepare_threshold": None,
        "row_factory": dict_row,
        "application_name": "rumen",
        "client_encoding": "utf8",
        "connect_timeout": max(2, settings.db_connect_timeout_ms // 1000),
    }


def reading_options(settings: Settings) -> list[str]:
    """What readers need. Their checks of sources look expensive, and compiling them would take seconds."""
    projects = Literal(json.dumps(list(settings.exclude_projects))).as_string()
    excluding = [f"rumen.exclude_projects = {projects}"] if settings.exclude_projects else []
    return ["jit = off", space_option(settings.space), *excluding]


def space_option(space: str) -> str:
    """Gives the fragment `@space` its value."""
    return f"rumen.space = {Literal(space).as_string()}"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns the driver's errors into messages that name the fix."""
    try:
        yield
    except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
        raise NotRunningError(
            "Another session holds a lock that Rumen needs, so it gave way. Try again when that session is done."
        ) from None
    except psycopg.errors.QueryCanceled:
        raise NotRunningError(
            "A query timed out or was cancelled: another session holds a lock that it needs, or the store is slow. "
            "Try again when that session is done, or raise RUMEN_DB_QUERY_TIMEOUT_MS."
        ) from None
    except psycopg.errors.InsufficientPrivilege as error:
        raise RumenError(
            f"The store's role lacks a right ({error.diag.message_primary}). `rumen doctor` gives the fix."
        ) from None
    except psycopg.errors.ReadOnlySqlTransaction:
        raise NotRunningError(
            "The store is read-only, as a standby is. Try again after a failover, or check DATABASE_URL."
        ) from None
    except psycopg.errors.DiskFull:
        raise NotRunningError("The store's disk is full. Make room on it, and try again.") from None
    except psycopg.OperationalError as error:
        if error.sqlstate is None and (refused := _REFUSED_LOGIN.search(str(error))):
            raise LoginRefusedError(
                f"The store refused the login ({refused[0]})",
                "DATABASE_URL or, for the embedded store, the password in the home's local-stack/access.json",
            ) from None
        cause = str(error).partition("\n")[0]
        raise NotRunningError(
            f"The store does not answer ({cause}). Run `rumen up --detach`, or check DATABASE_URL."
        ) from None
    except (psycopg.errors.UndefinedTable, psycopg.errors.InvalidSchemaName) as error:
        raise RumenError(
            f"The store lacks a table ({error.diag.message_primary}). "
            "Run `rumen up`, or `rumen attach` on an outside store."
        ) from None


def store_url(settings: Settings) -> str:
    return libpq_url(settings.url("DATABASE_URL"), "DATABASE_URL")


def replication_url(settings: Settings) -> str | None:
    url = settings.replication_url
    return libpq_url(url.get_secret_value(), "RUMEN_REPLICATION_URL") if url else None


@dataclass(frozen=True)
class Server:
    path_setter: str
    """The statement that lets one transaction find pgvector, wherever it is installed."""
    needs_path: bool
    is_direct: bool
    """No pooler sits in between. One would greet its client with a process id of its own making."""


async def server_of(conn: Connection) -> Server:
    return (await fetch_as(conn, Server, load_sql("db/migrate")["server"], {"greeted_by": conn.info.backend_pid}))[0]


class _CommandConnection(Connection):
    """Makes its settings anew in each transaction where it has to, since a pooler keeps none for the session."""

    setter = ""

    @asynccontextmanager
    async def transaction(self, *args: Any, **options: Any) -> AsyncIterator[psycopg.AsyncTransaction]:
        is_outermost = self.info.transaction_status == TransactionStatus.IDLE
        async with super().transaction(*args, **options) as transaction:
            if self.setter and is_outermost:
                await self.execute(self.setter)
            yield transaction


class _CursorInTransaction(psycopg.AsyncCursor[Any]):
    async def execute(self, *args: Any, **options: Any) -> Self:
        if self.connection.info.transaction_status != TransactionStatus.IDLE:
            return await super().execute(*args, **options)
        async with self.connection.transaction():
            return await super().execute(*args, **options)


@asynccontextmanager
async def connect(settings: Settings, *, long_work: bool = False) -> AsyncIterator[Connection]:
    """One connection, for a command that runs and ends.

    With `long_work`, a statement may run for as long as it takes, and the time limit bounds only its waits for locks.
    """
    limit = f"{'lock_timeout' if long_work else 'statement_timeout'} = {settings.db_query_timeout_ms}"
    with plain_errors():
        async with await _CommandConnection.connect(store_url(settings), **connection_options(settings)) as conn:
            server = await server_of(conn)
            setters = [server.path_setter] if server.needs_path else []
            if server.is_direct:
                await conn.execute(";".join(f"SET {each}" for each in [limit, *reading_options(settings)]))
            else:
                setters += [f"SET LOCAL {each}" for each in [limit, *reading_options(settings)]]
            if setters:
                conn.setter, conn.cursor_factory = ";".join(setters), _CursorInTransaction
            yield conn


async def fetch(conn: Connection, query: str, params: Params | None = None) -> list[DictRow]:
    return await (await conn.execute(query, params)).fetchall()


async def fetch_as(conn: Connection, row: type[Row], query: str, params: Params | None = None) -> list[Row]:
    async with conn.cursor(row_factory=class_row(row)) as cursor:
        return await (await cursor.execute(query, params)).fetchall()


async def fetch_column(conn: Connection, query: str, params: Params | None = None) -> list[Any]:
    async with conn.cursor(row_factory=psycopg.rows.scalar_row) as cursor:
        return await (await cursor.execute(query, params)).fetchall()


async def caller_space(conn: Connection) -> str:
    return str((await fetch_column(conn, "SELECT current_setting('rumen.space')"))[0])


def columns(records: Sequence[Any]) -> dict[str, list[Any]]:
    """Like dataclass instances as one list per field, for `unnest`."""
    return {name: [getattr(record, name) for record in records] for name in vars(records[0])}
