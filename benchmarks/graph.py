"""The graph, through HTTP: model use per short episode, and look-ups by name."""

import random
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx2

from benchmarks.lab import CAPS_LIFTED, Figure, Lab, milliseconds, percentile

_PROJECT = "graph"
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def measure(lab: Lab) -> Iterator[Figure]:
    chance = random.Random(0)
    count = lab.size(500, 10)
    names = [
        "".join(_SYLLABLES[number // len(_SYLLABLES) ** place % len(_SYLLABLES)] for place in range(3)).title()
        for number in chance.sample(range(len(_SYLLABLES) ** 3), 4 * count)
    ]
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack, stack.http() as http:
        started = time.perf_counter()
        for number in range(count):
            http.post("/memory/ingest", json=_episode(number, *names[number::count])).raise_for_status()
        stack.rumen("wait")
        yield Figure("short episodes read into the graph", count / (time.perf_counter() - started), "episodes/s")
        used = lab.model.counts()
        yield Figure("model calls per short episode", used.calls / count, "calls", at_most=2)
        yield Figure("prompt per short episode", used.prompt_chars / count, "characters", at_most=10_000)

        chance.shuffle(names)
        bare = [milliseconds(partial(http.get, "/healthz")) for _ in range(count)]
        # Each name is asked for once, so that no cache answers.
        delays = [milliseconds(partial(_look_up, http, name)) for name in names]
        floor = f"GET /healthz {percentile(bare, 95):.1f} ms"
        yield Figure(f"tier 1, {len(names):,} names, p95", percentile(delays, 95), "ms", at_most=5, floor=floor)


def _episode(number: int, person: str, firm: str, old: str, new: str) -> dict[str, Any]:
    texts = (
        f"I work at {firm}. We use {old}, and it has been slow ever since the spring release.",
        "That sounds tiring. Have you looked at anything else, or is it too soon to say?",
        f"Yes, we moved from {old} to {new}. It took the better part of a week.",
        "Good to know. I will keep that in mind the next time that the subject comes up.",
    )
    speakers = (person, "assistant") * 2
    at = 1_700_000_000 + 3_600 * number
    messages = [
        {"speaker": speaker, "text": text, "at": at + 60 * position}
        for position, (speaker, text) in enumerate(zip(speakers, texts, strict=True))
    ]
    return {"project": _PROJECT, "messages": messages}


def _look_up(http: httpx2.Client, name: str) -> None:
    results = http.get("/memory/search", params={"q": name, "project": _PROJECT}).raise_for_status().json()["results"]
    if not results or results[0]["tier"] != 1:
        raise RuntimeError(f"The name {name} was not answered by tier 1.")
