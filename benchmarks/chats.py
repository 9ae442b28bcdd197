"""Search through HTTP with no key, on BEAM's long chats with an assistant. A hit counts by the text that it gives."""

import gzip
import json
import time
from collections.abc import Iterator
from statistics import fmean

from benchmarks.lab import Figure, Lab, percentile
from benchmarks.recall import messages_shown, round_trip, search

_OFF_TOPIC = (
    "who won the football cup",
    "quantum chromodynamics",
    "how do volcanoes erupt",
    "capital of Mongolia",
    "symptoms of feline diabetes",
)


def measure(lab: Lab) -> Iterator[Figure]:
    with gzip.open(lab.data / "beam" / "chats.json.gz", "rt", encoding="utf-8") as file:
        chats = {f"chat-{each['chat']}": each for each in json.load(file)[: lab.size(10, 1)]}
    shares, sizes, delays, updated, strays = [], [], [], [], []
    with lab.stack() as stack, stack.http() as http:
        started = time.perf_counter()
        for project, chat in chats.items():
            for session in chat["sessions"][: lab.size(100, 1)]:
                messages = [message | {"at": session["at"]} for message in session["messages"]]
                http.post("/memory/ingest", json={"project": project, "messages": messages}).raise_for_status()
        stack.rumen("wait")
        yield Figure("long chats made searchable, with their pieces", time.perf_counter() - started, "s")

        for project, chat in chats.items():
            said = {each["id"]: each["content"] for session in chat["sessions"] for each in session["messages"]}
            strays += [bool(search(http, q, project=project)) for q in _OFF_TOPIC]
            for asked in chat["questions"]:
                started = time.perf_counter()
                hits = search(http, asked["question"], project=project)
                delays.append((time.perf_counter() - started) * 1000)
                shown = [each for each in messages_shown(hits, said) if each in asked["evidence"]]
                shares.append(len(shown) / len(set(asked["evidence"])))
                sizes.append(sum(len(hit["text"]) for hit in hits))
                if "current" in asked:
                    updated.append(bool(shown) and shown[0] in asked["current"])
        yield Figure(f"evidence recall@10, {len(shares)} questions", fmean(shares), "", at_least=0.65)
        yield Figure(
            "characters in ten hits, at most", max(sizes), "", at_most=8_000, floor=f"mean {fmean(sizes):,.0f}"
        )
        yield Figure(f"updated statement first, {len(updated)} questions", fmean(updated), "", at_least=0.75)
        yield Figure("questions answered with nothing", sizes.count(0), "", at_most=0)
        yield Figure(f"off-topic queries answered, of {len(strays)}", sum(strays), "", at_most=0)
        yield Figure("search, p95", percentile(delays, 95), "ms", floor=round_trip(http))
