"""The main job on the bug reports: backfill, quality, model use, and the delay from a commit to its insight."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks import floors
from benchmarks.lab import CAPS_LIFTED, Figure, Lab, Running, percentile, until_handled
from benchmarks.probes import Prober

IsBusy = Callable[[], bool]

_PROBES_WHILE_BUSY = 80


def measure(lab: Lab) -> Iterator[Figure]:
    reports = lab.reports[: lab.size(len(lab.reports), 200)]
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack:
        yield from backfill(stack, reports, "3,579 reports")
        stack.rumen("wait")
        yield from _model_use(lab, len(reports))
        yield from _quality(lab, stack, reports)
        yield from lone_memories(stack, lab.size(60, 5), "3,500 stored", p50=150, p95=280)
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack:
        insert = partial(_insert_by_sql, stack, [report["content"] for report in reports[:3500]])
        yield while_busy(stack, "a bulk insert of 3,500", 1000, insert, seed=1)


def backfill(stack: Running, records: Sequence[dict], label: str, share: float = 0.5) -> Iterator[Figure]:
    alone = floors.embedder_rate(stack, [record["content"] for record in records[:: max(1, len(records) // 400)]])
    rate = backfill_rate(stack, records)
    yield Figure(f"backfill, {label}", rate, "memories/s", floor=f"embedder alone {alone:.0f}/s")
    yield Figure(f"backfill, {label}, share of the embedder's rate", rate / alone, "", at_least=share)


def backfill_rate(stack: Running, records: Sequence[dict]) -> float:
    with stack.connect() as conn:
        started = time.perf_counter()
        until_handled(conn, stack.load(records))
        return len(records) / (time.perf_counter() - started)


def lone_memories(
    stack: Running, count: int, label: str, *, p50: float | None, p95: float | None, seed: int = 0
) -> Iterator[Figure]:
    with stack.connect() as conn:
        prober = Prober(conn, count, seed)
        timed = [prober.time_one() for _ in range(count)]
    bare = floors.commit_to_consumer(stack, min(count, 40))
    delays = _model_written(stack, timed)
    for percent, target in ((50, p50), (95, p95)):
        floor = f"commit to consumer {percentile(bare, percent):.0f} ms"
        name = f"commit to model-written insight, {label}, p{percent}"
        yield Figure(name, percentile(delays, percent), "ms", at_most=target, floor=floor)


def _model_written(stack: Running, timed: Sequence[tuple[float, bool]]) -> list[float]:
    """Only new insights count, since strengthening one needs no call."""
    if any(insight["method"] != "model" for insight in stack.json("insights", "--project", "later")):
        raise RuntimeError("A timed insight was not written by the model.")
    delays = [delay for delay, is_new in timed if is_new]
    if len(delays) < len(timed) / 2:
        raise RuntimeError(f"Only {len(delays)} of {len(timed)} timed memories made a new insight.")
    return delays


def while_busy(stack: Running, what: str, most: float, begin: Callable[[], IsBusy], seed: int) -> Figure:
    """Times lone memories from when `begin` returns until the work that it began is done, or the probes run out."""
    with stack.connect() as conn:
        prober = Prober(conn, _PROBES_WHILE_BUSY, seed)
        is_busy = begin()
        timed = [prober.time_one()]
        while prober.left and is_busy():
            timed.append(prober.time_one())
    name = f"commit to model-written insight during {what}, p95"
    return Figure(name, percentile(_model_written(stack, timed), 95), "ms", at_most=most, floor=f"{len(timed)} timed")


def _insert_by_sql(stack: Running, texts: Sequence[str]) -> IsBusy:
    with stack.connect() as conn:
        conn.execute("INSERT INTO memory_items (content) SELECT unnest(%s::text[]) ON CONFLICT DO NOTHING", [texts])
    return stack.busy_with("wait")


def _model_use(lab: Lab, memories: int) -> Iterator[Figure]:
    asked = [request["body"] for request in lab.model.requests() if request["task"] == "insight"]
    characters = sum(len(body["system"]) + sum(len(each["content"]) for each in body["messages"]) for body in asked)
    yield Figure("insight calls per imported memory", len(asked) / memories, "calls", at_most=0.06)
    yield Figure("insight prompt per imported memory", characters / memories, "characters", at_most=700)


def _quality(lab: Lab, stack: Running, reports: Sequence[dict]) -> Iterator[Figure]:
    ids = {report["id"] for report in reports}
    lines = (lab.data / "relate" / "labels.jsonl").read_text().splitlines()
    labels = {each["id"]: set(each["earlier_duplicates"]) for each in map(json.loads, lines) if each["id"] in ids}
    related = stack.json("related", "-", stdin="\n".join(labels))
    found = sum(any(hit["id"] in labels[row["id"]] for hit in row["related"]) for row in related)
    yield Figure("recall@5 of `rumen related`", found / len(labels), "", at_least=0.87)

    groups = [set(insight["source_memory_ids"]) for insight in stack.json("insights")]
    # Every member but one of each insight counts, whether it was the signal or was brought in by one.
    speaking = sum(len(group) - 1 for group in groups)
    sharing = sum(any(key in group and group & twins for group in groups) for key, twins in labels.items())
    yield Figure("memories that create or join an insight", speaking / len(reports), "", at_most=0.14)
    yield Figure("labelled memories that share an insight with a duplicate", sharing / len(labels), "", at_least=0.36)
