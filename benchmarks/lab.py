"""What every benchmark works with: throw-away stacks, the stand-in model, the data, and figures."""

import gzip
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx2
import psycopg

from benchmarks.model_server.client import StandIn
from rumen.local.throwaway import throwaway_stack
from rumen.settings import Settings

CAPS_LIFTED = {
    "RUMEN_MAX_LLM_CALLS_SOFT": "10000000",
    "RUMEN_MAX_LLM_CALLS_HARD": "10000000",
    "RUMEN_MAX_USD_PER_DAY": "1000000",
}
_BUSY = """
    SELECT EXISTS (SELECT FROM unnest(%s::uuid[]) asked (id) WHERE NOT EXISTS (
               SELECT FROM rumen.outcomes WHERE id = asked.id AND (stage = 'relate' OR outcome = 'skipped') OFFSET 0))
        OR EXISTS (SELECT FROM rumen.tasks WHERE state IN ('queued', 'admitted', 'running'))
        OR EXISTS (SELECT FROM rumen.queue WHERE kind = 'pieces')"""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    floor: str = ""
    """What the bare machinery beneath it takes, measured in the same run."""

    @property
    def target(self) -> str:
        if self.at_most is not None:
            return f"≤ {self.at_most:g} {'met' if self.value <= self.at_most else 'MISSED'}"
        if self.at_least is not None:
            return f"≥ {self.at_least:g} {'met' if self.value >= self.at_least else 'MISSED'}"
        return ""


def percentile(values: Sequence[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1] if len(values) > 1 else values[0]


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def until(look: Callable[[], Any], *, timeout: float = 120, pause: float = 0.002) -> Any:
    """The first true result."""
    deadline = time.monotonic() + timeout
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Nothing came in {timeout:g} s.")
        time.sleep(pause)
    return found


def is_busy_with(conn: psycopg.Connection, ids: Sequence[object]) -> bool:
    """Whether these memories, or any model call, are still on their way. `rumen wait` would read the whole store."""
    return conn.execute(_BUSY, ["{" + ",".join(map(str, reversed(ids))) + "}"]).fetchone()[0]


def until_handled(conn: psycopg.Connection, ids: Sequence[object]) -> None:
    until(lambda: not is_busy_with(conn, ids), timeout=3600, pause=0.1)


@dataclass
class Running:
    """A stack of its own, reached only as its users reach it."""

    settings: Settings
    env: dict[str, str]

    def rumen(self, *arguments: object, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        """Runs the command. `rumen("up", "--detach", env=...)` applies changed settings."""
        command = [sys.executable, "-m", "rumen", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.env | dict(env or {}))
        if done.returncode:
            raise RuntimeError(f"rumen {arguments[0]} exited with {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout

    def start(self, *arguments: object) -> subprocess.Popen:
        """Runs the command in the background, unseen."""
        command = [sys.executable, "-m", "rumen", *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def busy_with(self, *arguments: object) -> Callable[[], bool]:
        """Starts the command. The function tells whether it is still running."""
        process = self.start(*arguments)
        return lambda: process.poll() is None

    def json(self, *arguments: object, stdin: str = "") -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.rumen(*arguments, "--json", stdin=stdin).splitlines()]

    def load(self, records: Sequence[Mapping[str, Any]]) -> list[str]:
        """Returns their ids."""
        records = [{"id": str(uuid4()), **record} for record in records]
        self.rumen("import", "-", "--yes", stdin="".join(json.dumps(record) + "\n" for record in records))
        return [record["id"] for record in records]

    @cached_property
    def endpoints(self) -> dict[str, str]:
        return self.json("env")[0]

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(self.endpoints["DATABASE_URL"], autocommit=True)

    def http(self) -> httpx2.Client:
        headers = {"Authorization": f"Bearer {self.endpoints['RUMEN_API_TOKEN']}"}
        return httpx2.Client(base_url=self.endpoints["RUMEN_API_URL"], headers=headers, trust_env=False, timeout=60)


@dataclass(frozen=True)
class Lab:
    data: Path
    """Holds lessons/, relate/, locomo/ and vault/."""
    model: StandIn
    quick: bool = False
    """A small trial of the benchmark itself. Its figures mean nothing."""
    largest: int = 1_000_000
    """The size of the largest store of `scale`."""
    keep: Path | None = None
    """Where seeded stores are kept for the next run."""

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    @contextmanager
    def stack(self, env: Mapping[str, str] | None = None, *, workers: int = 1) -> Iterator[Running]:
        """With default settings and no key, unless given as in `lab.model.env | CAPS_LIFTED`."""
        self.model.reset()
        with throwaway_stack(env or {}, workers=workers) as stack:
            yield Running(stack.settings, dict(stack.env))

    @cached_property
    def reports(self) -> list[dict[str, Any]]:
        """The bug reports of relate/, oldest first."""
        with gzip.open(self.data / "relate" / "memories.jsonl.gz", "rt", encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]
