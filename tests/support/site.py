"""One test's own database and namespace on the shared servers, used as a person would use them."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row

from rumen.local.throwaway import settings_from
from rumen.settings import Settings
from tests.support.forked import ForkedCommand

_COMMAND_SECONDS = 240


def eventually(look, timeout=90, pause=0.05):
    """The first true result. The limit only stops a hang."""
    deadline = time.monotonic() + timeout
    while not (found := look()):
        assert time.monotonic() < deadline, f"still {found!r} after {timeout} s"
        time.sleep(pause)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Site:
    """It may keep its connections and fork its commands, since starting those is most of a short test."""

    def __init__(self, env: dict[str, str], folder: Path, python=sys.executable, *, keeps=False, forks=False):
        self.env = env
        self.folder = folder
        self.python = python
        self.processes: list[subprocess.Popen] = []
        self.forks = forks
        self._keeps = keeps
        self._idle: list[psycopg.Connection] = []

    @property
    def settings(self) -> Settings:
        return settings_from(self.env)

    def connect(self, **options):
        return psycopg.connect(self.env["DATABASE_URL"], row_factory=dict_row, **{"autocommit": True} | options)

    @contextmanager
    def _session(self):
        """A kept connection is reset first."""
        try:
            conn = self._idle.pop()
            conn.execute("DISCARD ALL")
        except (IndexError, psycopg.OperationalError):
            conn = self.connect(prepare_threshold=None)
        try:
            yield conn
        finally:
            if self._keeps and conn.info.transaction_status == TransactionStatus.IDLE:
                self._idle.append(conn)
            else:
                conn.close()

    def sql(self, statement, params=None) -> list[dict]:
        with self._session() as conn:
            cursor = conn.execute(statement, params)
            return cursor.fetchall() if cursor.description is not None else []

    def value(self, statement, params=None):
        [row] = self.sql(statement, params)
        [value] = row.values()
        return value

    def insert(self, content, **columns):
        columns["content"] = content
        names, marks = ", ".join(columns), ", ".join(f"%({name})s" for name in columns)
        return self.value(f"INSERT INTO memory_items ({names}) VALUES ({marks}) RETURNING id", columns)

    def insert_many(self, contents):
        """In one transaction."""
        rows = self.sql("INSERT INTO memory_items (content) SELECT unnest(%s::text[]) RETURNING id", [list(contents)])
        return [row["id"] for row in rows]

    def run(self, *arguments, stdin: str | bytes = "", env=None) -> subprocess.CompletedProcess[str]:
        """The real command. Whatever its exit code, it must not end in a traceback."""
        arguments, env = list(map(str, arguments)), self.env | (env or {})
        if self.forks and not stdin:
            done = self._run_forked(arguments, env)
        else:
            given = stdin.encode() if isinstance(stdin, str) else stdin
            command = [self.python, "-m", "rumen", *arguments]
            done = subprocess.run(command, input=given, capture_output=True, env=env, timeout=_COMMAND_SECONDS)
        out, err = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in err, err[-3000:]
        return subprocess.CompletedProcess(done.args, done.returncode, out, err)

    def _run_forked(self, arguments, env) -> subprocess.CompletedProcess[bytes]:
        with NamedTemporaryFile() as out, NamedTemporaryFile() as err:
            command = ForkedCommand(arguments, env, out.name, err.name)
            try:
                return subprocess.CompletedProcess(arguments, command.wait(_COMMAND_SECONDS), out.read(), err.read())
            finally:
                command.kill()

    def ok(self, *arguments, **options) -> str:
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments, **options) -> list[dict]:
        return [json.loads(line) for line in self.ok(*arguments, "--json", **options).splitlines()]

    def wait(self):
        self.ok("wait", "--timeout", "120")

    def spawn(self, *command, env=None) -> subprocess.Popen:
        """Runs Python with these arguments until the test ends. Its output goes to `logs()`."""
        with (self.folder / f"process-{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [self.python, *command], env=self.env | (env or {}), stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )
        self.processes.append(process)
        return process

    def start(self, *arguments, env=None):
        """As `spawn`, for the command."""
        if not self.forks:
            return self.spawn("-m", "rumen", *arguments, env=env)
        log = self.folder / f"process-{len(self.processes)}.log"
        log.write_text("")
        self.processes.append(ForkedCommand(arguments, self.env | (env or {}), log, log))
        return self.processes[-1]

    def start_worker(self, env=None, *, wait=True) -> subprocess.Popen:
        worker = self.start("worker", env=env)
        if wait:
            self.await_worker(worker)
        return worker

    def await_worker(self, worker):
        def is_ready():
            assert worker.poll() is None, self.logs()[-3000:]
            return self.sql("SELECT 1 FROM rumen.workers WHERE pid = %s AND ready", [worker.pid])

        eventually(is_ready)

    def stop(self, process):
        process.terminate()
        assert process.wait(30) == 0, self.logs()[-3000:]

    def logs(self) -> str:
        return "".join(path.read_text() for path in sorted(self.folder.glob("process-*.log")))

    def dump_of_rumen(self) -> str:
        """Every row of every table that Rumen added, as text."""
        tables = self.sql(
            "SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables "
            "WHERE schemaname = 'rumen' OR tablename ~ '^(rumen|doctrine)_'"
        )
        rows = self.sql(" UNION ALL ".join(f"SELECT t::text FROM {table['name']} t" for table in tables))
        return "\n".join(row["t"] for row in rows)

    def close(self):
        for conn in self._idle:
            conn.close()
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
