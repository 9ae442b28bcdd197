"""100,000 memories in 5,000 spaces beside 10,000 in one. Both stacks run at once, and are timed in turns."""

import asyncio
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice

from benchmarks import corpus, hook
from benchmarks.lab import Figure, Lab, Running, percentile
from benchmarks.probes import Prober
from benchmarks.scale import exact_top
from benchmarks.seeding import seeded_stack, until_swept

_PROJECTS = 5
_MOST_RATIO = 1.2
_ONE = "one space"

Groups = Mapping[str, tuple[Running, Sequence[str]]]
"""For each name, a stack and the spaces to time in it."""


def measure(lab: Lab) -> Iterator[Figure]:
    size, rng = lab.size(100_000, 600), random.Random(1)
    names = [f"user {number}" for number in range(size // 20)]
    # The largest space holds about a ninth of the memories, and most hold a handful.
    homes = names + rng.choices(names, [1 / (rank + 1) for rank in range(len(names))], k=size - len(names))
    rng.shuffle(homes)
    with (
        seeded_stack(lab, f"one-space-{size // 10}", ["default"] * (size // 10), _PROJECTS) as one,
        seeded_stack(lab, f"spaces-{size}", homes, _PROJECTS) as many,
    ):
        for stack in (one, many):
            stack.rumen("up", "--detach", "--workers", 1)
            until_swept(stack)
        count = lab.size(200, 4)
        groups = {
            _ONE: (one, ["default"] * count),
            "any space": (many, rng.choices(names, k=count)),
            "spaces as they are written to": (many, rng.choices(homes, k=count)),
        }
        yield from _insights(groups, count // 2)
        yield from _searches(groups, list(islice(corpus.queries(lab, seed=2), count)))
        yield from hook.timing(many, names[0])


def _insights(groups: Groups, count: int) -> Iterator[Figure]:
    with ExitStack() as exits:
        probers = {}
        for name, (stack, spaces) in groups.items():
            probers[name] = Prober(exits.enter_context(stack.connect()), count, time.time_ns(), spaces)
        rounds = [{name: prober.time_one() for name, prober in probers.items()} for _ in range(count)]
    # Only a new insight needs a call.
    yield from _against_one("commit to insight", {name: [r[name][0] for r in rounds if r[name][1]] for name in groups})


def _searches(groups: Groups, queries: Sequence[str]) -> Iterator[Figure]:
    asked = {
        name: [{"q": query, "space": space} for query, space in zip(queries, spaces, strict=True)]
        for name, (_, spaces) in groups.items()
    }
    delays: dict[str, list[float]] = {name: [] for name in groups}
    found: dict[str, list[set[str]]] = {name: [] for name in groups}
    with ExitStack() as exits:
        clients = {name: exits.enter_context(stack.http()) for name, (stack, _) in groups.items()}
        for http in clients.values():
            http.get("/memory/search", params={"q": "loads the embedder"}).raise_for_status()
        for number in range(len(queries)):
            for name, http in clients.items():
                started = time.perf_counter()
                response = http.get("/memory/search", params=asked[name][number] | {"log": False})
                delays[name].append((time.perf_counter() - started) * 1000)
                found[name].append({hit["id"] for hit in response.raise_for_status().json()["results"]})
    yield from _against_one("HTTP search", delays)
    for name, (stack, _) in groups.items():
        exact = asyncio.run(exact_top(stack, asked[name]))
        wanted = sum(map(len, exact))
        share = sum(len(got & each) for got, each in zip(found[name], exact, strict=True)) / max(1, wanted)
        least = 1 if name == "any space" else 0.95
        yield Figure(f"share of exact search's top 10, {name}", share, "", at_least=least, floor=f"of {wanted} hits")


def _against_one(what: str, delays: Mapping[str, Sequence[float]]) -> Iterator[Figure]:
    base = percentile(delays[_ONE], 95)
    for name, each in delays.items():
        yield Figure(f"{what}, {name}, p95", percentile(each, 95), "ms", floor=f"p50 {percentile(each, 50):.1f} ms")
        if name != _ONE:
            yield Figure(f"{what}, {name}, against {_ONE}", percentile(each, 95) / base, "", at_most=_MOST_RATIO)
