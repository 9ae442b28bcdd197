"""What a store's server, catalog and rows say about it. Everything here only reads."""

import os
import re
import socket
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import psycopg

from rumen.db import migrate
from rumen.db.connection import Connection, connection_options, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.db.urls import connection_parts
from rumen.settings import Settings
from rumen.source.adding import STORE_SPACE

_SQL = load_sql("ops/attach/catalog")

_PROBE_SECONDS = 10
_REFUSED_BY_POSTGRES = re.compile(r"wal.?sender", re.IGNORECASE)


@dataclass(frozen=True)
class ServerFacts:
    """Names are quoted as SQL needs them."""

    version: int
    database: str
    database_oid: int
    role: str
    is_standby: bool
    wal_level: str
    slot_limit: str
    """`max_slot_wal_keep_size`, which is -1 for no limit."""
    free_slots: int
    may_replicate: bool
    may_create: bool
    may_create_in_public: bool
    vector_version: list[int] | None
    vector_is_available: bool
    may_use_vector: bool
    vector_schema: str | None
    schema_taken: bool
    """A schema `rumen` holds things that are not Rumen's."""
    schema_owner: str | None
    """The owner of the schema `rumen`, if this role may not act as that."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    owner: str
    is_owned: bool
    is_forced: bool
    hides_rows: bool


@dataclass(frozen=True)
class Route:
    """What came of connecting to one URL."""

    host: str
    error: str | None = None
    is_ipv6_only: bool = False
    is_pooler: bool = False
    identity: str = ""
    """Equal for two routes to one database."""
    role: str = ""
    replication_error: str | None = None
    needs_libpq: bool = False
    """It works by a Unix socket or a password file."""


@dataclass(frozen=True)
class Memories:
    """The live, untagged ones that Rumen has yet to read."""

    count: int
    characters: int
    reusable: int
    characters_to_embed: int


@dataclass(frozen=True)
class CronJob:
    name: str | None
    id: int
    command: str


async def server(conn: Connection) -> ServerFacts:
    return (await fetch_as(conn, ServerFacts, _SQL["server"]))[0]


async def tables(conn: Connection, names: Collection[str], mapped: int | None = None) -> dict[str, Table]:
    """Those of these tables that are in `public`, and the one whose oid is `mapped`, named with its schema."""
    found = await fetch_as(conn, Table, _SQL["tables"], {"names": list(names), "mapped": mapped})
    return {table.name: table for table in found}


async def cron_jobs(conn: Connection) -> list[CronJob] | None:
    """The active ones that this role can see. None without pg_cron, or without the right to look."""
    if not await fetch_column(conn, _SQL["has_cron"]):
        return None
    return await fetch_as(conn, CronJob, _SQL["cron_jobs"])


async def memories(conn: Connection, settings: Settings, since: datetime | None) -> Memories:
    unread = _SQL["unread"] if await migrate.is_installed(conn) else ""
    values = {"since": since, "excluded": list(settings.exclude_projects), "space": STORE_SPACE}
    return (await fetch_as(conn, Memories, _SQL["memories"] + unread, values))[0]


async def route(url: str, settings: Settings, *, for_replication: bool) -> Route:
    parts = connection_parts(url)
    host = parts.get("host", "localhost")
    options = connection_options(settings)
    options["connect_timeout"] = min(options["connect_timeout"], _PROBE_SECONDS)
    try:
        async with await Connection.connect(url, **options) as conn:
            found = await (await conn.execute(_SQL["route"])).fetchall()
            # A pooler hands out a process id of its own making, by which it routes cancel requests.
            is_pooler = found[0]["pid"] != conn.info.backend_pid
            has_password = "password" in parts or "PGPASSWORD" in os.environ
            needs_libpq = not conn.info.hostaddr or (conn.pgconn.used_password and not has_password)
    except psycopg.OperationalError as error:
        return Route(host, _cause(error), is_ipv6_only=_is_ipv6_only(host))
    refusal = None
    if for_replication:
        try:
            async with await Connection.connect(url, replication="database", **options) as conn:
                # A pooler may drop the parameter, and open an ordinary session.
                await conn.execute("IDENTIFY_SYSTEM")
        except psycopg.Error as error:
            refusal = _cause(error)
        # A proxy such as Neon's has its own process ids too, but passes replication on to Postgres.
        is_pooler = is_pooler and refusal is not None and not _REFUSED_BY_POSTGRES.search(refusal)
    return Route(host, None, False, is_pooler, found[0]["identity"], found[0]["role"], refusal, needs_libpq)


def _cause(error: psycopg.Error) -> str:
    return " ".join(str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").split())


def _is_ipv6_only(host: str) -> bool:
    try:
        return {family for family, *_ in socket.getaddrinfo(host, None)} == {socket.AF_INET6}
    except (OSError, UnicodeError):
        return False
