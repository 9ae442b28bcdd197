"""What the faults are done to: a local stack of its own, two workers, the stand-in model and a writer."""

import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
from psycopg.rows import dict_row

from benchmarks.model_server.client import StandIn
from rumen.local import control
from rumen.local.layout import Layout
from rumen.local.throwaway import Throwaway, throwaway_stack
from tests.faults import checker
from tests.faults.writer import EXCUSED_TABLE, Writer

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
    def __init__(self, stack: Throwaway, model: StandIn, seed: int, options: Sequence[str], log: Path):
        self.settings = stack.settings
        self.env = stack.env
        self.model = model
        self.workers = Workers(stack.env, options, log)
        self.writer = Writer(self.settings.url("DATABASE_URL"), seed)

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
def open_rig(seed: int, cap: int, options: Sequence[str], log: Path):
    with ExitStack() as cleanup:
        model = cleanup.enter_context(StandIn(latency=0.2))
        limits = dict.fromkeys(("RUMEN_MAX_LLM_CALLS_SOFT", "RUMEN_MAX_LLM_CALLS_HARD"), str(cap))
        limits |= {"RUMEN_MAX_USD_PER_DAY": "1000", "RUMEN_LLM_TIMEOUT_MS": "3000"}
        rig = Rig(cleanup.enter_context(throwaway_stack(model.env | limits, workers=0)), model, seed, options, log)
        cleanup.callback(shutil.copytree, Layout(rig.settings.home).logs, log.parent, dirs_exist_ok=True)
        rig.sql(EXCUSED_TABLE)
        for thread in (rig.workers, rig.writer):
            thread.start()
            cleanup.callback(thread.finish)
        yield rig
