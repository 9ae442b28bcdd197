"""What the faults are done to: a local stack of its own, two workers, the stand-in model and a writer."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
from psycopg.rows import dict_row

from benchmarks.model_server.client import StandIn
from rumen.local import control
from rumen.local.layout import Layout
from rumen.local.throwaway import settings_from
from rumen.settings import Settings, isolated_environment
from tests.faults import checker
from tests.faults.scenes import NOTES, NOTES_TABLE, Scene
from tests.faults.writer import EXCUSED_TABLE, Writer
from tests.support.mapped import map_table
from tests.support.receiver import Receiver
from tests.support.site import Site

REPOSITORY = Path(__file__).parents[2]
RECOVERY_SECONDS = 120


class NoRecoveryError(Exception):
    pass


class Workers(threading.Thread):
    """Starts a worker again when it exits, as any supervisor would."""

    def __init__(self, env, options: Sequence[str], log: Path):
        super().__init__(daemon=True)
        self.wanted = 2
        self.processes: list[subprocess.Popen] = []
        self._command = [sys.executable, "-m", "tests.faults.worker", *options]
        self._env = env
        self._log = log
        self._ending = threading.Event()

    def run(self):
        while not self._ending.wait(0.1):
            self.processes = [each for each in self.processes if each.poll() is None]
            if len(self.processes) < self.wanted:
                with self._log.open("a") as log:
                    started = subprocess.Popen(self._command, env=self._env, cwd=REPOSITORY, stdout=log, stderr=log)
                self.processes = [*self.processes, started]

    def finish(self):
        self._ending.set()
        self.join()
        for process in self.processes:
            process.kill()
            process.wait()


class Rig:
    def __init__(self, env, model: StandIn, seed: int, scene: Scene, options: Sequence[str], log: Path):
        self.settings = settings_from(env)
        self.env = env
        self.model = model
        self.workers = Workers(env, options, log)
        self.writer = Writer(self.settings.url("DATABASE_URL"), seed, scene)
        self.receivers = {space: Receiver() for space in scene.spaces}
        self.kafka_whole_since = datetime.min.replace(tzinfo=UTC)

    def rumen(self, *arguments: str) -> subprocess.Popen:
        command = [sys.executable, "-m", "rumen", *arguments]
        return subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def sql(self, statement, params=None) -> list[dict]:
        """Waits for a Postgres that is restarting."""

        def attempt():
            with (
                suppress(psycopg.OperationalError),
                psycopg.connect(self.settings.url("DATABASE_URL"), autocommit=True, row_factory=dict_row) as conn,
            ):
                cursor = conn.execute(statement, params)
                return [cursor.fetchall() if cursor.description else []]

        return self.until(attempt, "Postgres did not come back")[0]

    def server(self, name: str) -> list[psutil.Process]:
        """Its process and that one's children."""

        def running():
            with suppress(psutil.NoSuchProcess):
                for child in control.children(self.settings):
                    if child.name == name and child.pid:
                        process = psutil.Process(child.pid)
                        return [process, *process.children(recursive=True)]
            return None

        return self.until(running, f"{name} was not started again")

    def ready_workers(self) -> list[subprocess.Popen]:
        def all_ready():
            rows = self.sql("SELECT pid FROM rumen.workers WHERE ready AND seen_at > now() - interval '2 seconds'")
            pids = {row["pid"] for row in rows}
            ready = [each for each in self.workers.processes if each.pid in pids and each.poll() is None]
            return len(ready) >= self.workers.wanted and ready

        return self.until(all_ready, "the workers did not become ready")

    def catch_up(self, upto: int | None = None, *, every_stage=False):
        """Until each change made so far, or each of the first `upto`, has its outcome."""
        upto = len(self.writer.record) if upto is None else upto

        def left():
            return checker.unhandled(self.sql, list(self.writer.record), upto, every_stage=every_stage)

        try:
            self.until(lambda: not left(), "")
        except NoRecoveryError:
            lost = left()
            raise NoRecoveryError(f"{len(lost)} changes have no outcome, such as {lost[:1]}") from None

    @staticmethod
    def until(look, failure: str):
        deadline = time.monotonic() + RECOVERY_SECONDS
        while not (found := look()):
            if time.monotonic() > deadline:
                raise NoRecoveryError(f"{failure} in {RECOVERY_SECONDS} s")
            time.sleep(0.2)
        return found


@contextmanager
def open_rig(seed: int, scene: Scene, cap: int, options: Sequence[str], log: Path, outside: Mapping[str, str]):
    """`outside` may name servers to use in place of the stack's own."""
    with ExitStack() as cleanup:
        model = cleanup.enter_context(StandIn(latency=0.2))
        limits = dict.fromkeys(("RUMEN_MAX_LLM_CALLS_SOFT", "RUMEN_MAX_LLM_CALLS_HARD"), str(cap))
        limits |= {"RUMEN_MAX_USD_PER_DAY": "1000", "RUMEN_LLM_TIMEOUT_MS": "3000"}
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rumen-")))
        env = {**isolated_environment(home), **model.env, **limits, **outside}
        cleanup.callback(_stop, settings_from(env), log.parent)
        if scene.mapped:
            env["DATABASE_URL"] = _mapped_database(env)
        control.start(settings_from(env), 0, env, stop_with_parent=True)
        rig = Rig(env, model, seed, scene, options, log)
        rig.sql(EXCUSED_TABLE)
        for space, receiver in rig.receivers.items():
            cleanup.callback(receiver.close)
            with rig.rumen("webhook", "add", receiver.url, "--space", space) as adding:
                assert adding.wait() == 0, adding.stderr.read()
        for thread in (rig.workers, rig.writer):
            thread.start()
            cleanup.callback(thread.finish)
        yield rig


def _mapped_database(env) -> str:
    """Another database on the stack's own Postgres."""
    control.start(settings_from(env), 0, env, migrate=False, stop_with_parent=True)
    own = settings_from(env).url("DATABASE_URL")
    with psycopg.connect(own, autocommit=True) as conn:
        conn.execute("CREATE DATABASE app")
    url = urlsplit(own)._replace(path="/app").geturl()
    map_table(Site(env | {"DATABASE_URL": url}, Path()), NOTES_TABLE, NOTES)
    return url


def _stop(settings: Settings, logs: Path):
    with suppress(control.SlotKeptError):
        control.stop(settings)
    shutil.copytree(Layout(settings.home).logs, logs, dirs_exist_ok=True)
