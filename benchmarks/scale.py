"""Seeded stores of 10,000, 100,000 and 1,000,000 memories, timed through every interface."""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, repeat
from unittest import mock

from mcp import Client, StdioServerParameters

from benchmarks import corpus, hook, resources
from benchmarks.browser import view_times
from benchmarks.insights import IsBusy, backfill, backfill_rate, lone_memories, while_busy
from benchmarks.lab import Figure, Lab, Running, is_busy_with, milliseconds, percentile, until, until_handled
from benchmarks.seeding import seeded_stack, until_swept
from rumen.db.pool import open_store
from rumen.local.layout import Layout
from rumen.ops.search import open_recall
from rumen.search import matching

_SIZES = (10_000, 100_000, 1_000_000)
_LONE_TARGETS = {10_000: (80, 150), 100_000: (None, 250)}
# Exact search reads the whole store for each.
_CHECKED_QUERIES = 25
# For the largest store against the smallest: the most, and the least.
_RATIOS = {
    "commit to model-written insight, {} stored, p95": (1.5, None),
    "HTTP search, {} stored, p95": (1.5, None),
    "backfill with no embedder, {} stored": (None, 0.7),
}


def measure(lab: Lab) -> Iterator[Figure]:
    sizes, values = (200, 400) if lab.quick else [each for each in _SIZES if each <= lab.largest], {}
    for size in sizes:
        for figure in at_size(lab, size, is_largest=size == sizes[-1]):
            values[figure.name] = figure.value
            yield figure
    smallest, largest = f"{sizes[0]:,}", f"{sizes[-1]:,}"
    for name, (most, least) in _RATIOS.items():
        ratio = values[name.format(largest)] / values[name.format(smallest)]
        yield Figure(f"{name.format(largest)}, against {smallest}", ratio, "times", at_most=most, at_least=least)


def at_size(lab: Lab, size: int, *, is_largest: bool) -> Iterator[Figure]:
    label = f"{size:,} stored"
    with seeded_stack(lab, f"scale-{size}", repeat("default", size), corpus.PROJECTS) as stack:
        stack.rumen("up", "--detach", "--workers", 1)
        yield Figure(f"the scan at a worker's start, {label}", milliseconds(partial(until_swept, stack)) / 1000, "s")
        with stack.connect() as conn:
            # A store that was kept has had other texts, and must not get them again.
            [stored] = conn.execute("SELECT count(*) FROM memory_items").fetchone()
        queries = corpus.queries(lab, seed=stored)
        if is_largest:
            yield from _idle(lab, stack, label)
        with resources.sampling_memory(stack, 10) as memory:
            _read_files(stack)
            p50, p95 = _LONE_TARGETS.get(size, (None, None))
            yield from lone_memories(stack, lab.size(60, 4), label, p50=p50, p95=p95, seed=stored)
            yield from _search(stack, list(islice(queries, lab.size(300, 6))), label, 50 if size == 100_000 else None)
            yield from _commands(stack, queries, label)
            yield from _agent_calls(stack, queries, label)
            yield from _page(stack, label)
            yield from hook.timing(stack) if is_largest else ()
            records = corpus.records(corpus.texts(lab, seed=stored), corpus.PROJECTS, first=stored)
            yield from _backfills(stack, records, lab.size(1_000, 100), label, seed=stored + 1)
        yield Figure(f"memory of the whole stack under load, {label}", max(memory), "MiB", at_most=1229)


def _read_files(stack: Running) -> None:
    """Into the kernel's cache, where a store that is in use and fits in memory would have them."""
    for path in (Layout(stack.settings.home).stack / "postgres" / "data" / "base").glob("*/*"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            while file.read(2**24):
                pass


def _idle(lab: Lab, stack: Running, label: str) -> Iterator[Figure]:
    with lab.stack(lab.model.env) as empty:
        # The JVMs go on compiling for a while.
        time.sleep(lab.size(30, 1))
        own, floor = resources.percent_of_a_core([stack, empty], lab.size(30, 2))
    yield Figure(f"the idle stack, {label}", own, "% of a core", floor=f"{floor:.1f}% with an empty store")
    yield Figure(f"the idle stack, {label}, against an empty one", own / floor, "times", at_most=1.2)


def _backfills(stack: Running, records: Iterator[dict], count: int, label: str, seed: int) -> Iterator[Figure]:
    with stack.connect() as conn:

        def begin() -> IsBusy:
            loaded.extend(stack.load(list(islice(records, count // 2))))
            return partial(is_busy_with, conn, loaded)

        def until_embedded() -> None:
            """Insights get their vectors behind the rest."""
            until(lambda: not conn.execute("SELECT 1 FROM rumen.queue WHERE kind = 'embed'").fetchone(), pause=0.2)

        loaded: list[str] = []
        yield while_busy(stack, f"a backfill, {label}", 1000, begin, seed)
        until_handled(conn, loaded)
        until_embedded()
        yield from backfill(stack, list(islice(records, count)), label, share=0.6)
        until_embedded()
        # A redo would relate the whole store again. Workers read this column for each batch.
        conn.execute("UPDATE rumen.installation SET embedder = 'none'")
        try:
            rate = backfill_rate(stack, list(islice(records, count)))
        finally:
            conn.execute("UPDATE rumen.installation SET embedder = 'local'")
    yield Figure(f"backfill with no embedder, {label}", rate, "memories/s")


def _search(stack: Running, queries: Sequence[str], label: str, most: float | None) -> Iterator[Figure]:
    half = len(queries) // 2
    # Half of the filtered queries ask the largest project, and the others ever smaller ones.
    projects = [f"p{number % 2 * number}" for number in range(half)]
    for name, asked in (
        ("", [(query, None) for query in queries[half:]]),
        (" in one project", list(zip(queries, projects, strict=False))),
    ):
        found, delays = [], []
        with stack.http() as http:
            bare = percentile([milliseconds(lambda: http.get("/healthz")) for _ in range(50)], 95)
            for query, project in asked:
                started = time.perf_counter()
                response = http.get("/memory/search", params={"q": query} | ({"project": project} if project else {}))
                delays.append((time.perf_counter() - started) * 1000)
                found.append({hit["id"] for hit in response.raise_for_status().json()["results"]})
        exact = asyncio.run(exact_top(stack, [{"q": q, "project": p} for q, p in asked[:_CHECKED_QUERIES]]))
        share = sum(len(got & wanted) for got, wanted in zip(found, exact, strict=False)) / max(1, sum(map(len, exact)))
        floor = f"p50 {percentile(delays, 50):.1f} ms; bare round trip {bare:.1f} ms"
        yield Figure(f"HTTP search{name}, {label}, p95", percentile(delays, 95), "ms", at_most=most, floor=floor)
        yield Figure(f"share of exact search's top 10{name}, {label}", share, "", at_least=0.95)


async def exact_top(stack: Running, asked: Sequence[dict]) -> list[set[str]]:
    """The same ranking with no approximation: every vector scored, and every document with any of the terms."""
    unlimited = dict.fromkeys(("_EXACT_BELOW", "_EXACT_BELOW_FILTERED", "_POSTINGS", "_MOST_POSTINGS"), 10**9)
    with mock.patch.multiple(matching, **unlimited):
        async with open_store(stack.settings) as store, open_recall(stack.settings, store) as recall:
            return [{str(hit.id) for hit in await recall.search(**each, log=False)} for each in asked]


def _page(stack: Running, label: str) -> Iterator[Figure]:
    for view, delay in view_times(stack.endpoints["RUMEN_API_URL"], stack.endpoints["RUMEN_API_TOKEN"]).items():
        yield Figure(f"page: {view}, {label}", delay, "ms", at_most=1000)


def _commands(stack: Running, queries: Iterator[str], label: str) -> Iterator[Figure]:
    bare = statistics.median(milliseconds(lambda: subprocess.run([sys.executable, "-c", ""])) for _ in range(5))
    for name, takes_text, most in (
        ("--help", False, 0.25),
        ("remember", True, 0.7),
        ("insights", False, 0.7),
        ("search", True, 0.7),
        ("status", False, 0.7),
    ):
        runs = [[name, *(["--", next(queries)] if takes_text else [])] for _ in range(3)]
        seconds = statistics.median(milliseconds(lambda run=run: stack.rumen(*run)) for run in runs) / 1000
        yield Figure(f"`rumen {name}`, {label}", seconds, "s", at_most=most, floor=f"bare Python {bare / 1000:.2f} s")


def _agent_calls(stack: Running, queries: Iterator[str], label: str) -> Iterator[Figure]:
    async def over_mcp() -> dict[str, list[float]]:
        server = StdioServerParameters(command=sys.executable, args=["-m", "rumen", "mcp"], env=stack.env)
        delays: dict[str, list[float]] = {"search": [], "remember": [], "insights": []}
        async with Client(server) as client:
            await client.call_tool("search", {"query": "loads the embedder"})
            for tool, argument in (("search", "query"), ("remember", "text"), ("insights", None)) * 20:
                started = time.perf_counter()
                if (await client.call_tool(tool, {argument: next(queries)} if argument else {})).is_error:
                    raise RuntimeError(f"The MCP tool {tool} failed.")
                delays[tool].append((time.perf_counter() - started) * 1000)
        return delays

    for tool, delays in asyncio.run(over_mcp()).items():
        yield Figure(f"MCP {tool}, {label}, p95", percentile(delays, 95), "ms")
