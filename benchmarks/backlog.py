"""A first start on a table of a million memories: how long live ones wait while it is scanned and queued."""

import time
from collections.abc import Iterator
from itertools import islice

import psycopg

from benchmarks import corpus
from benchmarks.lab import Figure, Lab, Running, percentile, until
from benchmarks.probes import pairs
from benchmarks.seeding import unread_stack

_INSERT = "INSERT INTO memory_items (content, project) VALUES (%s, %s) RETURNING id"
_RELATED = "SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'relate'"
_BEGUN = "SELECT count(*) FROM rumen.documents WHERE kind = 'memory'"
_PROBES_BETWEEN_LOOKS = 20


def measure(lab: Lab) -> Iterator[Figure]:
    size = lab.size(lab.largest, 2_000)
    with (
        unread_stack(lab, islice(corpus.records(corpus.texts(lab, seed=1), corpus.PROJECTS), size)) as stack,
        stack.connect() as conn,
    ):
        stack.rumen("up", "--detach", "--workers", 1)
        started, texts = time.perf_counter(), (text for pair in pairs(seed=1) for text in pair)
        delays = [_time_one(conn, next(texts))]
        while (shown := _bulk_lag(stack)) < (left := size - conn.execute(_BEGUN).fetchone()[0]) * 0.98:
            for _ in range(_PROBES_BETWEEN_LOOKS):
                time.sleep(0.4)
                delays.append(_time_one(conn, next(texts)))
        yield Figure(f"scanning and queuing {size:,} memories", time.perf_counter() - started, "s")
        yield Figure("commit to being compared, the first live memory", delays[0], "ms", at_most=1000)
        floor = f"p95 {percentile(delays, 95):.0f} ms, of {len(delays)}"
        yield Figure("the same, the worst until all were queued", max(delays), "ms", at_most=1000, floor=floor)
        yield Figure("what `rumen lag` then counts, against the memories left", shown / left, "times")


def _bulk_lag(stack: Running) -> int:
    return next(each["events"] for each in stack.json("lag") if each["stage"] == "bulk")


def _time_one(conn: psycopg.Connection, text: str) -> float:
    [memory_id] = conn.execute(_INSERT, [text, text[:5]]).fetchone()
    started = time.perf_counter()
    until(lambda: conn.execute(_RELATED, [memory_id]).fetchone(), pause=0.01)
    return (time.perf_counter() - started) * 1000
