"""Ingest and search through HTTP, on LoCoMo's conversations and on a copy of an Obsidian vault."""

import gzip
import json
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

import httpx2

from benchmarks.lab import CAPS_LIFTED, Figure, Lab, Running, milliseconds, percentile, until
from rumen.text.names import folded


def load_conversations(lab: Lab) -> list[dict]:
    with gzip.open(lab.data / "locomo" / "conversations.json.gz", "rt", encoding="utf-8") as file:
        return json.load(file)[: lab.size(5, 1)]


def measure(lab: Lab) -> Iterator[Figure]:
    conversations = load_conversations(lab)
    with lab.stack() as stack, stack.http() as http:
        yield from ingest(stack, http, conversations)
        yield from answers(http, conversations)
        runs = [milliseconds(lambda n=n: stack.rumen("search", f"a trip of {n} days")) / 1000 for n in range(5)]
        yield Figure("`rumen search`, median", statistics.median(runs), "s", at_most=0.7)
        yield from _vault(stack, http, lab.data / "vault" / "tasks-docs")
        stack.rumen("up", "--detach", env=lab.model.env | CAPS_LIFTED)
        yield _known_names(stack, http, lab.size(200, 10))


def search(http: httpx2.Client, q: str, **options: str) -> list[dict]:
    return http.get("/memory/search", params={"q": q, **options}).raise_for_status().json()["results"]


def _post(http: httpx2.Client, episode: dict) -> float:
    return milliseconds(lambda: http.post("/memory/ingest", json=episode).raise_for_status())


def round_trip(http: httpx2.Client) -> str:
    return f"bare round trip {percentile([milliseconds(lambda: http.get('/healthz')) for _ in range(100)], 95):.1f} ms"


def messages_shown(hits: Sequence[dict], said: Mapping[str, str]) -> list[str]:
    """The ids of the messages whose own words the hits give, in order. A fact that only cites one does not count."""

    def shows_it(hit: dict) -> bool:
        words = folded(hit["text"].partition(": ")[2]).split()
        own = set(folded(said[hit["message_id"]]).split())
        return 2 * sum(word in own for word in words) >= len(words)

    return [hit["message_id"] for hit in hits if hit["kind"] == "turn" and shows_it(hit)]


def episodes(conversation: dict) -> Iterator[dict]:
    sessions = conversation["conversation"]
    for name in filter(re.compile(r"session_\d+").fullmatch, sessions):
        at = datetime.strptime(sessions[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).isoformat()
        messages = [
            {"id": each["dia_id"], "speaker": each["speaker"], "text": each["text"], "at": at}
            for each in sessions[name]
        ]
        yield {"project": conversation["sample_id"], "messages": messages}


def questions(conversation: dict) -> Iterator[tuple[str, set[str]]]:
    """Each with the turns that are its evidence. Category 5 has no answer in the conversation."""
    turns = {message["id"] for episode in episodes(conversation) for message in episode["messages"]}
    for each in conversation["qa"]:
        cited = re.findall(r"D(\d+):(\d+)", " ".join(each["evidence"]))
        if each["category"] <= 4 and (evidence := turns & {f"D{int(day)}:{int(turn)}" for day, turn in cited}):
            yield each["question"], evidence


def ingest(stack: Running, http: httpx2.Client, conversations: Sequence[dict]) -> Iterator[Figure]:
    sent = [episode for each in conversations for episode in episodes(each)]
    floor, started = round_trip(http), time.perf_counter()
    delays = [_post(http, episode) for episode in sent]
    stack.rumen("wait")
    rate = sum(len(episode["messages"]) for episode in sent) / (time.perf_counter() - started)
    yield Figure("ingest request, p95", percentile(delays, 95), "ms", at_most=15, floor=floor)
    yield Figure("turns made searchable, no key", rate, "turns/s", at_least=200)


def answers(http: httpx2.Client, conversations: Sequence[dict]) -> Iterator[Figure]:
    search(http, "loads the embedder")
    asked = {(question, each["sample_id"]): None for each in conversations for question, _ in questions(each)}
    said = {
        each["sample_id"]: {message["id"]: message["text"] for sent in episodes(each) for message in sent["messages"]}
        for each in conversations
    }
    delays = []
    # Each question once, so that no answer comes from the cache.
    for question, project in asked:
        started = time.perf_counter()
        hits = search(http, question, project=project)
        delays.append((time.perf_counter() - started) * 1000)
        asked[question, project] = set(messages_shown(hits, said[project]))
    shares = [
        len(evidence & asked[question, each["sample_id"]]) / len(evidence)
        for each in conversations
        for question, evidence in questions(each)
    ]
    yield Figure(f"evidence recall@10, {len(shares)} questions, no key", statistics.fmean(shares), "", at_least=0.8)
    yield Figure("search, p95", percentile(delays, 95), "ms", at_most=25, floor=round_trip(http))


def _vault(stack: Running, http: httpx2.Client, original: Path) -> Iterator[Figure]:
    def shown(change: Callable[[], object], expected: list[str]) -> float:
        def is_shown() -> bool:
            return [hit["path"] for hit in search(http, "quokkas") if "quokkas" in hit["text"]] == expected

        return milliseconds(lambda: (change(), until(is_shown, timeout=60, pause=0.02))) / 1000

    with tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(original, Path(folder) / "vault", copy_function=shutil.copyfile))
        root.chmod(0o700)
        stack.rumen("vault", "add", root)
        note, renamed = min(root.glob("*.md")), root / "Renamed.md"
        changes = {
            "an edit": (lambda: note.write_bytes(note.read_bytes() + b"\n\nAbout quokkas.\n"), [note.name]),
            "a rename": (lambda: note.rename(renamed), [renamed.name]),
            "a delete": (renamed.unlink, []),
        }
        for name, (change, expected) in changes.items():
            yield Figure(f"vault: {name} shows after", shown(change, expected), "s", at_most=2)
        stack.rumen("vault", "remove", root)


def _known_names(stack: Running, http: httpx2.Client, count: int) -> Figure:
    names = [f"Tool{number}" for number in range(count)]
    for number in range(0, count, 5):
        messages = [{"speaker": f"Person{number}", "text": f"I use {name}."} for name in names[number : number + 5]]
        _post(http, {"project": "tools", "messages": messages})
    stack.rumen("wait")
    tiers: set[int] = set()
    delays = [milliseconds(lambda name=name: tiers.add(search(http, name)[0]["tier"])) for name in names]
    if tiers != {1}:
        raise RuntimeError("A known name was not answered by tier 1.")
    return Figure("tier 1, p95", percentile(delays, 95), "ms", at_most=5, floor=round_trip(http))
