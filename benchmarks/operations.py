"""Running it: idle notices, recovery from `kill -9`, the truth of the lag figure, and upgrades with a slow model."""

import os
import signal
import statistics
import time
from collections.abc import Iterator
from itertools import islice

import psycopg

from benchmarks.lab import CAPS_LIFTED, Figure, Lab, Running, milliseconds, until
from benchmarks.probes import pairs

_ROWS = 1000
_KILLS = 3
_MODEL_SECONDS = 1.0
_INSERT = "INSERT INTO memory_items (content) SELECT unnest(%s::text[]) RETURNING id"


def measure(lab: Lab) -> Iterator[Figure]:
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack, stack.connect() as conn:
        history = lab.size(100_000, 2000)
        yield _idle_notices(stack, conn, history, rows=lab.size(_ROWS, 100))
        yield Figure(
            "rumen status", statistics.median(milliseconds(lambda: stack.rumen("status")) for _ in range(5)), "ms", 700
        )
        for workers in (1, 2):
            stack.rumen("up", "--detach", "--workers", workers)
            seconds = max(_recovery(stack, conn, seed=10 * workers + each) for each in range(lab.size(_KILLS, 1)))
            name = f"kill -9 of 1 of {workers} workers to flow, {history:,} events of history, worst"
            yield Figure(name, seconds, "s", at_most=10, floor="the group's session timeout is 6 s")
        yield _lag_error(stack, conn)
    for workers in (1, 2):
        yield _upgrades(lab, workers)


def _texts(count: int, seed: int) -> list[str]:
    return [text for pair in islice(pairs(seed), count // 2) for text in pair]


def _idle_notices(stack: Running, conn: psycopg.Connection, count: int, *, rows: int) -> Figure:
    """Updates that change nothing Rumen reads, as recalls do. A new memory after them marks the end of the queue."""
    conn.execute(_INSERT, [_texts(rows, seed=1)])
    stack.rumen("wait")
    started = time.perf_counter()
    for _ in range(count // rows):
        conn.execute("UPDATE memory_items SET updated_at = clock_timestamp()")
    # In one transaction, so that they are bulk too, and enough to follow the rest through every partition.
    _until_handled(conn, [row[0] for row in conn.execute(_INSERT, [["ok" + " " * spaces for spaces in range(64 * 8)]])])
    return Figure("notices that need no work", count / (time.perf_counter() - started), "notices/s", at_least=4000)


def _until_handled(conn: psycopg.Connection, ids: list) -> None:
    seen = "SELECT count(DISTINCT id) FROM rumen.outcomes WHERE id = ANY (%s)"
    until(lambda: conn.execute(seen, [ids]).fetchone() == (len(ids),), timeout=600, pause=0.05)


def _recovery(stack: Running, conn: psycopg.Connection, seed: int) -> float:
    """Until changes made after the kill have been handled, whichever partitions they took."""

    def settled_worker() -> int | None:
        status = stack.json("status")[0]
        pids = [each["pid"] for each in status["processes"] if each["name"].startswith("worker")]
        ready = {each["pid"] for each in status["workers"] if each["ready"]}
        return pids[0] if ready == set(pids) else None

    # The supervisor is slower to restart a worker that has only just started.
    time.sleep(11)
    os.kill(until(settled_worker, pause=1), signal.SIGKILL)
    started = time.perf_counter()
    ids = []
    for text in _texts(16, seed):
        ids += conn.execute(_INSERT, [[text]]).fetchone()
        time.sleep(0.05)
    _until_handled(conn, ids)
    return time.perf_counter() - started


def _lag_error(stack: Running, conn: psycopg.Connection) -> Figure:
    stack.rumen("wait")
    stack.rumen("up", "--detach", "--workers", 0)
    conn.execute(_INSERT, [_texts(2, seed=2)[:1]])
    committed = time.perf_counter()
    time.sleep(5)
    [shown] = (row["seconds"] for row in stack.json("lag") if row["stage"] == "route")
    error = abs(time.perf_counter() - committed - shown)
    return Figure("rumen lag against a waiting memory's age when it returns", error, "s", at_most=2)


def _upgrades(lab: Lab, workers: int) -> Figure:
    """From the first request to the last insight, so that the workers' restart does not count."""
    with lab.stack(workers=workers) as stack, stack.connect() as conn:
        conn.execute(_INSERT, [_texts(lab.size(3000, 100), seed=3)])
        stack.rumen("wait")
        extractive = "SELECT count(*) FROM rumen.patterns WHERE method = 'extractive'"
        [count] = conn.execute(extractive).fetchone()
        lab.model.set_latency(_MODEL_SECONDS)
        with lab.model.holding():
            stack.rumen("up", "--detach", env=lab.model.env | CAPS_LIFTED)
            lab.model.wait_until(lambda counts: counts.held)
        started = time.perf_counter()
        until(lambda: conn.execute(extractive).fetchone() == (0,), timeout=600, pause=0.1)
        rate = count / (time.perf_counter() - started)
    name = f"upgrades with a 1 s model, {workers} worker{'s' * (workers > 1)}"
    return Figure(name, rate, "insights/s", at_least=25, floor=f"8 calls of 8 for each worker allow {64 * workers}/s")
