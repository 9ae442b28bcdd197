"""A primary and its standby. At a failover the standby takes the primary's port, as it would take its address."""

import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg

from rumen.local.access import settle_access
from rumen.local.files import private_folder
from rumen.local.layout import Layout
from rumen.local.postgres import Postgres
from rumen.local.programs import POSTGRES
from tests.support.site import eventually, free_port


class Pair:
    def __init__(self, folder: Path):
        self._folder = folder
        self._access = settle_access(self._layout(0), running=())[Postgres.name]
        self._generation = 0
        self._running: list[subprocess.Popen] = []
        self.url = Postgres(self._layout(0), self._access).url

    def __enter__(self):
        self._primary = self._start(0, self._access.port)
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        for process in self._running:
            _kill(process)

    def sql(self, statement: str) -> list[tuple]:
        with psycopg.connect(self.url, autocommit=True) as conn:
            cursor = conn.execute(statement)
            return cursor.fetchall() if cursor.description is not None else []

    def add_standby(self, *, synchronous: bool):
        self._generation += 1
        data = private_folder(self._layout(self._generation).stack / Postgres.name) / "data"
        backup = ["--dbname", self.url, "--pgdata", data, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        subprocess.run([POSTGRES.program("pg_basebackup"), *backup], check=True)
        self._standby = self._start(self._generation, free_port())
        self.await_standby()
        if synchronous:
            self.sql("ALTER SYSTEM SET synchronous_standby_names = 'walreceiver'")
            self.sql("SELECT pg_reload_conf()")
            eventually(lambda: self.sql("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'"))

    def await_standby(self):
        [(written,)] = self.sql("SELECT pg_current_wal_insert_lsn()")
        self.sql("SELECT pg_switch_wal()")
        reached = f"SELECT FROM pg_stat_replication WHERE application_name = 'walreceiver' AND flush_lsn >= '{written}'"
        eventually(lambda: self.sql(reached))

    def stop_standby(self):
        self._standby.send_signal(signal.SIGINT)
        self._standby.wait()

    def fail_over(self):
        """The standby never had the slot."""
        _kill(self._primary)
        self.stop_standby()
        self._primary = self._start(self._generation, self._access.port)
        eventually(self._answers)
        # Long enough for the workers to connect, and be refused their writes.
        time.sleep(3)
        self.sql("SELECT pg_promote()")

    def _layout(self, generation: int) -> Layout:
        layout = Layout(self._folder / f"postgres-{generation}")
        private_folder(layout.stack)
        return layout

    def _answers(self) -> bool:
        return Postgres(self._layout(0), self._access).answers()

    def _start(self, generation: int, port: int) -> subprocess.Popen:
        child = Postgres(self._layout(generation), self._access).prepare()
        # Or it would follow whoever has the primary's port, which may be itself.
        alone = ["-c", "primary_conninfo="] if port == self._access.port else []
        with (self._folder / f"postgres-{generation}.log").open("a") as log:
            command = [*child.command, "-p", str(port), *alone]
            self._running.append(subprocess.Popen(command, cwd=child.folder, env=child.env, stdout=log, stderr=log))
        return self._running[-1]


def _kill(process: subprocess.Popen):
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for each in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()
