"""Inputs that nothing was tuned to: long memories, a single project, and text that is not English."""

from collections.abc import Iterator
from itertools import islice

from benchmarks import corpus
from benchmarks.insights import backfill, lone_memories
from benchmarks.lab import CAPS_LIFTED, Figure, Lab, milliseconds, percentile


def measure(lab: Lab) -> Iterator[Figure]:
    shapes = {
        "200 memories of 10,000 characters": (corpus.texts(lab, 3, sentence_count=120), 200),
        "1,000 memories in one project": (corpus.texts(lab, 4), 1_000),
        "1,000 memories not in English": (corpus.foreign_texts(5), 1_000),
    }
    for label, (texts, count) in shapes.items():
        with lab.stack(lab.model.env | CAPS_LIFTED) as stack, stack.http() as http:
            records = list(islice(corpus.records(texts, projects=1), lab.size(count, 20)))
            yield next(backfill(stack, records, label))
            yield from lone_memories(stack, lab.size(20, 3), label, p50=None, p95=None)
            asked = [{"q": text[:60]} for text in islice(texts, lab.size(50, 3))]
            delays = [milliseconds(lambda q=q: http.get("/memory/search", params=q).raise_for_status()) for q in asked]
            yield Figure(f"HTTP search, {label}, p95", percentile(delays[1:], 95), "ms")
