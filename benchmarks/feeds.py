"""The inbox, the recall log, and a backfill from the vectors that a Mnestra store already holds."""

import itertools
import json
import random
import time
from collections.abc import Iterator, Sequence

import numpy as np
import psycopg
from psycopg.types.json import Jsonb

from benchmarks.lab import CAPS_LIFTED, Figure, Lab, Running, percentile, until
from benchmarks.model_server.embeddings import embedding
from benchmarks.probes import Prober, pairs

_PAUSE_SECONDS = 0.15
_HITS_PER_RECALL = 10
_BOOST = "SELECT recall_boost FROM memory_items WHERE id = %s"


def measure(lab: Lab) -> Iterator[Figure]:
    count = lab.size(60, 4)
    env = lab.model.env | CAPS_LIFTED | {"RUMEN_PROMOTE_RATE_CAP_24H": str(count)}
    with lab.stack(env) as stack, stack.connect() as conn:
        stack.load(lab.reports[: lab.size(1000, 40)])
        stack.rumen("wait")
        ids = [str(row[0]) for row in conn.execute("SELECT id FROM memory_items WHERE is_active")]
        yield from _delays("proposal to verdict", _verdicts(conn, count))
        yield from _delays("citation to new boost", [_citation(conn, memory_id) for memory_id in ids[:count]])
        yield from _burst(stack, conn, ids, lab.size(20_000, 1000))
    yield _backfill(lab, lab.size(7000, 100))


def _delays(name: str, seconds: Sequence[float]) -> Iterator[Figure]:
    yield Figure(f"{name}, p50", percentile(seconds, 50) * 1000, "ms")
    yield Figure(f"{name}, p95", percentile(seconds, 95) * 1000, "ms", at_most=500)


def _verdicts(conn: psycopg.Connection, count: int) -> list[float]:
    """Each goes to a project of its own, so that it passes every gate and needs the model."""
    delays = []
    for number, (text, _) in enumerate(itertools.islice(pairs(seed=2), count)):
        time.sleep(_PAUSE_SECONDS)
        proposal = conn.execute("SELECT memory_propose('claude-web', %s, %s)", [text, f"inbox-{number}"]).fetchone()
        started = time.perf_counter()
        settled = "SELECT status FROM memory_inbox WHERE id = %s AND status <> 'pending'"
        [status] = until(lambda asked=(settled, proposal): conn.execute(*asked).fetchone(), timeout=30)
        delays.append(time.perf_counter() - started)
        if status != "promoted":
            raise RuntimeError("A timed proposal was rejected.")
    return delays


def _citation(conn: psycopg.Connection, memory_id: str) -> float:
    def seconds_to_rise(statement: str, argument: object) -> float:
        before = conn.execute(_BOOST, [memory_id]).fetchone()
        conn.execute(statement, [Jsonb([argument])])
        started = time.perf_counter()
        until(lambda: conn.execute(_BOOST, [memory_id]).fetchone() > before, timeout=30)
        return time.perf_counter() - started

    seconds_to_rise("SELECT log_recall_hits(%s)", {"memory_id": memory_id})
    time.sleep(_PAUSE_SECONDS)
    return seconds_to_rise("SELECT mark_recall_feedback(%s)", memory_id)


def _burst(stack: Running, conn: psycopg.Connection, ids: Sequence[str], rows: int) -> Iterator[Figure]:
    """Recalls of ten hits, each its own transaction, as fast as one client can log them."""
    rng = random.Random(3)
    prober = Prober(conn, 5, seed=3)
    started = time.perf_counter()
    for _ in range(rows // _HITS_PER_RECALL):
        hits = [{"memory_id": memory_id} for memory_id in rng.sample(ids, _HITS_PER_RECALL)]
        conn.execute("SELECT log_recall_hits(%s)", [Jsonb(hits)])
    logged = time.perf_counter() - started
    live = [prober.time_one()[0] for _ in range(prober.left)]
    stack.rumen("wait")
    until(lambda: not any(stage["events"] for stage in stack.json("lag")), pause=0.2)
    name = f"{rows:,} recall-log rows"
    seconds = time.perf_counter() - started
    yield Figure(f"{name}, from the first to no lag", seconds, "s", at_most=20, floor=f"logging them {logged:.1f} s")
    yield Figure(f"commit to insight behind {name}, worst of 5", max(live), "ms", at_most=1000)


def _backfill(lab: Lab, count: int) -> Figure:
    texts = _texts([report["content"] for report in lab.reports], count)
    # The stand-in's vectors are mostly zeros. A projection makes them dense, as real ones are, and keeps their angles.
    projection = np.random.default_rng(4).standard_normal((1536, 1536), np.float32) / 1536**0.5
    vectors = np.stack([embedding(text) for text in texts]) @ projection
    with lab.stack(lab.model.env | lab.model.openai_env | CAPS_LIFTED, workers=0) as stack:
        statement = "COPY memory_items (content, embedding) FROM STDIN"
        with stack.connect() as conn, conn.cursor().copy(statement) as copy:
            for text, vector in zip(texts, vectors, strict=True):
                copy.write_row((text, json.dumps(vector.tolist())))
        started = time.perf_counter()
        stack.rumen("up", "--detach", "--workers", 1)
        stack.rumen("wait")
        seconds = time.perf_counter() - started
        # New insights are embedded too, and the store holds no vector for those.
        embedded = {text for request in lab.model.requests() for text in request["body"].get("input", ())}
        if embedded.intersection(texts):
            raise RuntimeError("The backfill paid for vectors that the store already held.")
    name = f"backfill from stored vectors, {count:,} memories, worker's start included"
    return Figure(name, count / seconds, "memories/s", at_least=150)


def _texts(reports: Sequence[str], count: int) -> list[str]:
    """The reports; then, as there are too few, the opening of one joined to the end of another."""
    rng = random.Random(5)
    texts = dict.fromkeys(reports[:count])
    while len(texts) < count:
        first, second = rng.sample(reports, 2)
        texts[f"{first[: len(first) // 2]} {second[len(second) // 2 :]}"] = None
    return list(texts)
