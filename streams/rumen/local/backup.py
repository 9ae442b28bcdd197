"""Copies the embedded store to a file, and replaces it from one, while the stack runs."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rumen.db import migrate
from rumen.db.connection import connect
from rumen.db.sql import load_sql
from rumen.db.urls import connection_parts
from rumen.errors import BadInputError, RumenError
from rumen.local import backup_file, control
from rumen.local.files import locked
from rumen.local.logfiles import last_lines
from rumen.local.processes import end_processes
from rumen.local.programs import POSTGRES
from rumen.local.records import STOP_GRACE_SECONDS
from rumen.local.stack import API, WORKER_PREFIX
from rumen.settings import Settings
from rumen.stream.capture import provision

_SQL = load_sql("local/backup")
_LOGIN = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "password": "PGPASSWORD", "dbname": "PGDATABASE"}
# A publication belongs to the running stack, with its slot. Restoring large objects would commit half-way.
_LEFT_OUT = ("--no-publications", "--no-subscriptions", "--no-large-objects")
_LOADED = "the backup is loaded"


def back_up(settings: Settings, path: Path) -> None:
    """Of one moment. Writers do not wait for it."""

    async def migrations() -> list[str]:
        async with connect(settings) as conn:
            await migrate.require_schema(conn)
            return await migrate.applied(conn)

    require_embedded(settings)
    try:
        names = asyncio.run(migrations())
        # A dump that began during a restore would find the new tables empty.
        with locked(settings.home), backup_file.sealing(path, names) as draft:
            _run(settings, "pg_dump", "--format=custom", "--compress=zstd", *_LEFT_OUT, f"--file={draft}")
    except (OSError, _ToolError) as error:
        cause = getattr(error, "strerror", error)
        raise RumenError(f"No backup was written to {path}. Check that folder and its free space: {cause}") from None


def require_embedded(settings: Settings) -> None:
    if settings.outside_url("DATABASE_URL"):
        raise BadInputError(
            "DATABASE_URL names an outside database, which is its owner's to back up and restore. "
            "A backup of that whole database, by pg_dump or by its host, holds Rumen's tables too."
        )


def check(path: Path) -> None:
    """Refuses a file that this Rumen cannot restore."""
    if newer := migrate.unknown(backup_file.migrations_in(path)):
        raise BadInputError(f"A newer Rumen made {path} ({max(newer)}). Nothing was changed. Upgrade this one.")


def restore(settings: Settings, path: Path) -> None:
    """Takes a file that has passed `check`. All or nothing, and returns once changes flow again."""

    async def require_running() -> None:
        async with connect(settings):
            pass

    async def resume(workers: int) -> None:
        await provision.migrate_store(settings, create_store=False)
        await provision.start_capture(settings)
        await provision.await_workers(settings, workers)

    require_embedded(settings)
    asyncio.run(require_running())
    with locked(settings.home):
        try:
            with _uncommitted_load(settings, path):
                workers = _restart_clients(settings)
        except _ToolError as error:
            raise RumenError(f"The backup was not restored, and the database is as it was: {error}") from None
    try:
        asyncio.run(resume(workers))
    except RumenError as error:
        raise RumenError(f"The backup is restored, but changes do not flow yet. {error}") from None


def _restart_clients(settings: Settings) -> int:
    """They remember things of the old store. The supervisor starts them as before. Returns how many are workers."""
    children = control.children(settings)
    workers = [each for each in children if each.name.startswith(WORKER_PREFIX)]
    clients = [each.process for each in children if each.process and (each in workers or each.name == API)]
    end_processes(dict.fromkeys(clients, signal.SIGTERM), grace_seconds=STOP_GRACE_SECONDS)
    return len(workers)


@contextmanager
def _uncommitted_load(settings: Settings, path: Path) -> Iterator[None]:
    """Everyone else waits for its locks meanwhile. pg_restore's own transaction could not empty the store first."""
    options = ["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]
    # An error's detail and context can quote a row.
    options += ["--set=VERBOSITY=terse", "--set=SHOW_CONTEXT=never"]
    with _tool(settings, "psql", *options, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as psql:
        assert psql.stdin
        assert psql.stdout
        psql.stdin.write(f"{_SQL['empty']};\n".encode())
        _run(settings, "pg_restore", "--file=-", str(path.absolute()), stdout=psql.stdin)
        psql.stdin.write(f"{_SQL['settle']};\nSELECT '{_LOADED}';\n".encode())
        if f"{_LOADED}\n".encode() in psql.stdout:
            yield
            psql.stdin.write(b"COMMIT;\n")


class _ToolError(Exception):
    pass


@contextmanager
def _tool(settings: Settings, name: str, *arguments: str, **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """The password is in its environment, since anyone can read a command line."""
    login = connection_parts(settings.url("DATABASE_URL"))
    env = {variable: login[part] for part, variable in _LOGIN.items()} | {"PATH": os.defpath}
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen([POSTGRES.program(name), *arguments], env=env, stderr=errors, **streams)
        try:
            yield process
        finally:
            process.communicate()
            # Also in place of what followed from it, such as a broken pipe.
            if process.returncode:
                errors.seek(0)
                raise _ToolError(last_lines(errors.read()) or f"{name} was stopped.")


def _run(settings: Settings, name: str, *arguments: str, stdout: IO[bytes] | None = None) -> None:
    with _tool(settings, name, *arguments, stdin=subprocess.DEVNULL, stdout=stdout):
        pass
