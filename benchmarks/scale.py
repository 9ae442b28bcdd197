"""One store that grows to 1,000, 10,000 and 100,000 memories, timed through every interface at each size."""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from unittest import mock

from mcp import Client, StdioServerParameters

from benchmarks import corpus, hook, resources
from benchmarks.browser import view_times
from benchmarks.insights import IsBusy, backfill, lone_memories, while_busy
from benchmarks.lab import CAPS_LIFTED, Figure, Lab, Running, milliseconds, percentile
from benchmarks.probes import pairs
from rumen.db.pool import open_store
from rumen.ops.search import open_recall
from rumen.search import matching

_SIZES = (1_000, 10_000, 100_000)
_PROJECTS = 300
# The backfill rate at a size is that of the last so many memories before it.
_TIMED = 2_000
_LONE_TARGETS = {10_000: (80, 150), 100_000: (None, 250)}


def measure(lab: Lab) -> Iterator[Figure]:
    records = corpus.records(corpus.texts(lab, seed=1), _PROJECTS)
    queries = corpus.queries(lab, seed=2)
    stored, rates = 0, {}
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack:
        yield _first_search(stack)
        for size in (200, 400) if lab.quick else [each for each in _SIZES if each <= lab.largest]:
            label = f"{size:,} stored"
            with resources.sampling_memory(stack) as memory:
                if untimed := list(islice(records, max(0, size - stored - _TIMED))):
                    yield while_busy(
                        stack, f"a backfill up to {size:,}", 500, partial(_load, stack, untimed), seed=size
                    )
                    stack.rumen("wait")
                rate, share = backfill(stack, list(islice(records, size - stored - len(untimed))), label, share=0.7)
            stored, rates[size] = size, rate.value
            yield from (rate, share)
            yield Figure(f"memory of the whole stack under load, {label}", max(memory), "MiB", at_most=1229)
            p50, p95 = _LONE_TARGETS.get(size, (None, None))
            yield from lone_memories(stack, lab.size(40, 4), label, p50=p50, p95=p95, seed=size + 1)
            yield from _search(stack, list(islice(queries, lab.size(200, 5))), label, is_largest=size == 100_000)
            yield from _commands(stack, queries, label)
            yield from _agent_calls(stack, queries, label)
        yield from hook.timing(stack)
        smaller, larger = list(rates)[-2:]
        yield Figure(f"backfill at {larger:,} against {smaller:,}", rates[larger] / rates[smaller], "", at_least=0.5)
        yield while_busy(stack, "a replay", 500, partial(stack.busy_with, "replay"), seed=3)
        yield from _page(stack, stored)


def _load(stack: Running, records: Sequence[dict]) -> IsBusy:
    stack.load(records)
    return stack.busy_with("wait")


def _first_search(stack: Running) -> Figure:
    with stack.http() as http:
        delay = milliseconds(lambda: http.get("/memory/search", params={"q": "a first query"}).raise_for_status())
    return Figure("the API's first search, which loads the embedder", delay, "ms")


def _search(stack: Running, queries: Sequence[str], label: str, *, is_largest: bool) -> Iterator[Figure]:
    half = len(queries) // 2
    # Half of the filtered queries ask the largest project, and the others ever smaller ones.
    projects = [f"p{number % 2 * number}" for number in range(half)]
    for name, asked in (
        ("", [(query, None) for query in queries[half:]]),
        (" in one project", list(zip(queries, projects, strict=False))),
    ):
        exact = asyncio.run(exact_top(stack, [{"q": query, "project": project} for query, project in asked]))
        found, delays = [], []
        with stack.http() as http:
            bare = percentile([milliseconds(lambda: http.get("/healthz")) for _ in range(50)], 95)
            for query, project in asked:
                started = time.perf_counter()
                response = http.get("/memory/search", params={"q": query} | ({"project": project} if project else {}))
                delays.append((time.perf_counter() - started) * 1000)
                found.append({hit["id"] for hit in response.raise_for_status().json()["results"]})
        share = sum(len(got & wanted) for got, wanted in zip(found, exact, strict=True)) / max(1, sum(map(len, exact)))
        floor = f"bare round trip {bare:.1f} ms"
        most = 50 if is_largest else None
        yield Figure(f"HTTP search{name}, {label}, p95", percentile(delays, 95), "ms", at_most=most, floor=floor)
        yield Figure(f"share of exact search's top 10{name}, {label}", share, "", at_least=0.95)


async def exact_top(stack: Running, asked: Sequence[dict]) -> list[set[str]]:
    """The same ranking with no approximation: every vector scored, and every document with any of the terms."""
    unlimited = dict.fromkeys(("_EXACT_BELOW", "_EXACT_BELOW_FILTERED", "_POSTINGS", "_MOST_POSTINGS"), 10**9)
    with mock.patch.multiple(matching, **unlimited):
        async with open_store(stack.settings) as store, open_recall(stack.settings, store) as recall:
            return [{str(hit.id) for hit in await recall.search(**each, log=False)} for each in asked]


def _page(stack: Running, stored: int) -> Iterator[Figure]:
    """With at least a tenth as many insights as memories."""
    texts = chain.from_iterable(pairs(seed=4))
    with stack.connect() as conn:
        while (insights := conn.execute("SELECT count(*) FROM rumen_insights").fetchone()[0]) < stored // 10:
            stack.load([{"content": text} for text in islice(texts, 2 * (stored // 10 - insights))])
            stack.rumen("wait")
    for view, delay in view_times(stack.endpoints["RUMEN_API_URL"], stack.endpoints["RUMEN_API_TOKEN"]).items():
        yield Figure(f"page: {view}, {stored:,} stored", delay, "ms", at_most=1000, floor=f"{insights:,} insights")


def _commands(stack: Running, queries: Iterator[str], label: str) -> Iterator[Figure]:
    bare = statistics.median(milliseconds(lambda: subprocess.run([sys.executable, "-c", ""])) for _ in range(5))
    for name, takes_text, most in (
        ("--help", False, 0.25),
        ("remember", True, 0.7),
        ("insights", False, 0.7),
        ("search", True, 0.7),
        ("status", False, 0.7),
    ):
        runs = [[name, *(["--", next(queries)] if takes_text else [])] for _ in range(5)]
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
