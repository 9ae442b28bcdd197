"""The web page on 100,000 memories and 10,000 insights. The index is by keywords, which builds in minutes."""

import time
from collections.abc import Iterator
from itertools import chain, islice

from benchmarks import corpus
from benchmarks.browser import view_times
from benchmarks.lab import Figure, Lab
from benchmarks.probes import pairs


def measure(lab: Lab) -> Iterator[Figure]:
    count = lab.size(100_000, 500)
    # A tenth as many pairs as memories, each of which is sure to make an insight.
    texts = chain(islice(corpus.texts(lab, seed=1), count * 8 // 10), chain.from_iterable(pairs(seed=1)))
    with lab.stack({"RUMEN_EMBEDDER": "none"}) as stack, stack.connect() as conn:
        started = time.perf_counter()
        stack.load(list(islice(corpus.records(texts, projects=300), count)))
        stack.rumen("wait")
        yield Figure(f"backfill of {count:,}, keywords only", count / (time.perf_counter() - started), "memories/s")
        [insights] = conn.execute("SELECT count(*) FROM rumen_insights").fetchone()
        for view, delay in view_times(stack.endpoints["RUMEN_API_URL"], stack.endpoints["RUMEN_API_TOKEN"]).items():
            yield Figure(f"page: {view}, {count:,} memories and {insights:,} insights", delay, "ms", at_most=1000)
