"""Half an hour of steady writes, edits and searches, watching the stack's memory."""

import statistics
import time
from collections import deque
from collections.abc import Iterator

from benchmarks import corpus, resources
from benchmarks.lab import CAPS_LIFTED, Figure, Lab


def measure(lab: Lab) -> Iterator[Figure]:
    texts, queries = corpus.texts(lab, seed=7), corpus.queries(lab, seed=8)
    # The store stays at this size, so that growth in memory is a leak and not Postgres caching more of it.
    kept: deque[object] = deque()
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack, stack.connect() as conn, stack.http() as http:
        end = time.monotonic() + lab.size(1800, 20)
        with resources.sampling_memory(stack, lab.size(10, 1)) as memory:
            while time.monotonic() < end:
                kept += conn.execute(
                    "INSERT INTO memory_items (content) VALUES (%s) RETURNING id", [next(texts)]
                ).fetchone()
                if len(kept) > 1_000:
                    conn.execute("DELETE FROM memory_items WHERE id = %s", [kept.popleft()])
                http.get("/memory/search", params={"q": next(queries)}).raise_for_status()
                time.sleep(0.4)
    third = len(memory) // 3
    middle, last = statistics.median(memory[third : 2 * third]), statistics.median(memory[2 * third :])
    yield Figure("memory over a 30-minute soak, peak", max(memory), "MiB", at_most=1229)
    yield Figure("its growth from the middle third to the last", (last / middle - 1) * 100, "%", at_most=5)
