"""The real Postgres, Kafka and Connect that all tests share."""

import asyncio
import itertools
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from rumen.local import control, downloads
from rumen.local.access import settle_access
from rumen.local.files import private_folder
from rumen.local.layout import Layout
from rumen.local.postgres import Postgres
from rumen.settings import isolated_environment
from rumen.stream.capture.connector import Connector
from rumen.stream.capture.provision import migrate_store
from rumen.stream.retry import retry_for
from tests.support.containers import engine_answers, running_containers
from tests.support.site import Site, eventually, settings_from

# Several test runs may share the servers.
_RUN = f"t{secrets.token_hex(4)}"
_TEMPLATE = f"{_RUN}_migrated"


class Servers:
    def __init__(self, endpoints: dict[str, str]):
        self.endpoints = endpoints
        self._numbers = itertools.count()
        self.sql(f"CREATE DATABASE {_TEMPLATE}")
        # Copying files takes less than half the work, but needs two checkpoints, which are slow if they reach the disk.
        self._strategy = "FILE_COPY" if self.sql("SHOW fsync") == [("off",)] else "WAL_LOG"

    def url(self, database: str) -> str:
        return urlsplit(self.endpoints["DATABASE_URL"])._replace(path=f"/{database}").geturl()

    def sql(self, statement, params=None):
        with psycopg.connect(self.endpoints["DATABASE_URL"], autocommit=True) as conn:
            cursor = conn.execute(statement, params)
            return cursor.fetchall() if cursor.description else []

    def migrate_template(self, folder: Path):
        env = dict(isolated_environment(folder)) | {"DATABASE_URL": self.url(_TEMPLATE)}
        asyncio.run(migrate_store(settings_from(env), create_store=True))

    @contextmanager
    def site(self, folder: Path, *, migrated: bool = True, kafka: bool = True):
        """A new database, with a namespace of the same name. Changes flow only after `start_capture`."""
        name = f"{_RUN}_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {_TEMPLATE if migrated else 'template0'} STRATEGY {self._strategy}")
        env = dict(isolated_environment(folder / "home")) | {"DATABASE_URL": self.url(name), "RUMEN_NAMESPACE": name}
        if kafka:
            env |= {key: url for key, url in self.endpoints.items() if key in ("RUMEN_KAFKA_URL", "RUMEN_CONNECT_URL")}
        # The other tests change logins and the database's settings.
        site = Site(env, folder, keeps=migrated and not kafka, forks=True)
        settings = site.settings
        try:
            yield site
        finally:
            site.close()
            active = "SELECT active FROM pg_replication_slots WHERE database = %s"
            if self.sql(active, [name]):
                asyncio.run(retry_for(Connector(settings).delete))
                eventually(lambda: (True,) not in self.sql(active, [name]))
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")


def _cut_corners(url: str):
    """The data is thrown away, so it need not reach the disk. And hashing the password is much of each login."""
    with psycopg.connect(url, autocommit=True) as conn:
        for setting in ("fsync = off", "full_page_writes = off", "checkpoint_flush_after = 0"):
            conn.execute(f"ALTER SYSTEM SET {setting}")
        conn.execute("SELECT pg_reload_conf()")
        conn.execute(f"SET scram_iterations = 1; ALTER ROLE CURRENT_USER PASSWORD '{urlsplit(url).password}'")
        eventually(lambda: conn.execute("SHOW fsync").fetchone() == ("off",))


@contextmanager
def _running_postgres(folder: Path):
    """The local stack's Postgres alone."""
    if missing := [download for download in Postgres.downloads if not download.is_complete()]:
        downloads.fetch(missing)
    layout = Layout(folder)
    private_folder(layout.stack)
    access = settle_access(layout, running=())[Postgres.name]
    postgres = Postgres(layout, access)
    child = postgres.prepare()
    with (
        (folder / "postgres.log").open("w") as log,
        subprocess.Popen(child.command, cwd=child.folder, env=child.env, stdout=log, stderr=log) as process,
    ):
        try:
            eventually(postgres.answers)
            _cut_corners(postgres.url)
            yield {"DATABASE_URL": postgres.url}
        finally:
            process.send_signal(child.stop_signal)


@contextmanager
def running_servers(folder: Path, started_home: Path | None, *, kafka: bool = True):
    """Starts them in containers or else in `folder`, unless it is told of a home where they are running already."""
    env = isolated_environment(started_home or folder)
    settings = settings_from(env)
    with ExitStack() as cleanup:
        endpoints = None
        if started_home is None and not kafka:
            endpoints = cleanup.enter_context(_running_postgres(folder))
        elif started_home is None and engine_answers():
            endpoints = cleanup.enter_context(running_containers(folder))
        elif started_home is None:
            control.start(settings, 0, env, migrate=False, stop_with_parent=True)
            cleanup.callback(control.stop, settings, purge=True)
            _cut_corners(settings.local_endpoints()["DATABASE_URL"])
        servers = Servers(endpoints or settings.local_endpoints())
        cleanup.callback(servers.sql, f"DROP DATABASE {_TEMPLATE}")
        servers.migrate_template(folder)
        yield servers
