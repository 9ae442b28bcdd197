"""`python -m tests.other_postgres MAJOR PYTEST-ARGUMENTS` runs tests on that version of Postgres, from conda-forge."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from rumen.local import control, downloads
from rumen.local.programs import Packages
from rumen.local.unprivileged import postgres_account
from rumen.settings import isolated_environment
from tests.support.site import eventually, free_port, settings_from

# For earlier ones, conda-forge's pgvector is older than Rumen needs.
_FIRST_WITH_PGVECTOR = 17
_SETTINGS = ["wal_level=logical", "max_slot_wal_keep_size=2GB", "max_connections=200", "fsync=off"]
_SETTINGS += [
    "max_replication_slots=20",
    "max_wal_senders=20",
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
]


def _installed(major: int, folder: Path) -> Packages:
    specs = (f"postgresql {major}.*", *(["pgvector >=0.8"] if major >= _FIRST_WITH_PGVECTOR else []))
    postgres = Packages(f"postgres-{major}", f"PostgreSQL {major}", specs)
    if not postgres.is_complete():
        downloads.fetch([postgres])
    if not any(postgres.folder.glob("share/**/vector.control")):
        if not (source := os.environ.get("PGVECTOR_SOURCE")):
            sys.exit(f"pgvector has to be compiled for Postgres {major}, once. Set PGVECTOR_SOURCE to a clone of it.")
        build = shutil.copytree(source, folder / "pgvector")
        # Its own flags name the compiler that conda-forge built it with.
        options = [f"PG_CONFIG={postgres.program('pg_config')}", "CC=cc", "with_llvm=no"]
        subprocess.run(["make", "--silent", "install", *options], cwd=build, check=True)
    return postgres


@contextmanager
def _running(postgres: Packages, folder: Path):
    """Yields its URL."""
    account, data, password = postgres_account(postgres.program("postgres")), folder / "data", secrets.token_hex(24)
    data.mkdir(0o700)
    account.take_over(data)
    (folder / "password").write_text(password)
    initdb = [postgres.program("initdb"), "--username=rumen", "--pwfile=password", "--auth=scram-sha-256"]
    options = ["--encoding=UTF8", "--locale=C", "--no-sync", data]
    subprocess.run([*account.wrapper, *initdb, *options], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    port = free_port()
    url = f"postgresql://rumen:{password}@127.0.0.1:{port}/postgres"
    command = [postgres.program("postgres"), "-D", data, f"--port={port}", *(f"--{each}" for each in _SETTINGS)]
    with (folder / "log").open("w") as log, subprocess.Popen([*account.wrapper, *command], stderr=log) as server:
        try:
            eventually(lambda: subprocess.call([postgres.program("pg_isready"), "--quiet", "--dbname", url]) == 0)
            yield url
        finally:
            server.send_signal(signal.SIGINT)


def main(major: str, *arguments: str) -> int:
    with tempfile.TemporaryDirectory() as name, _running(_installed(int(major), Path(name)), Path(name)) as url:
        env = {**isolated_environment(Path(name) / "home"), "DATABASE_URL": url, "RUMEN_EMBEDDER": "none"}
        settings = settings_from(env)
        control.start(settings, 0, env, migrate=False, stop_with_parent=True)
        try:
            with settings.endpoints_file.open("a") as endpoints:
                endpoints.write(f"DATABASE_URL={url}\n")
            return subprocess.call([sys.executable, "-m", "pytest", "--servers", settings.home, *arguments])
        finally:
            control.stop(settings, purge=True)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
