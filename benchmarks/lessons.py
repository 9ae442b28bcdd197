"""The main job on coding agents' notes: which recurring lessons are found, and what else is said."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.lab import Figure, Lab, Running, until

_AGREEMENT = 0.6
_TARGETS = {
    "sound": {"at_least": 0.75},
    "routine": {"at_most": 0.02},
    "found": {"at_least": 0.5},
    "first ten": {"at_least": 8},
}
_ORDER_MARGINS = {"sound": 0.05, "routine": 0.05, "found": 0.05, "first ten": 2}


def measure(lab: Lab) -> Iterator[Figure]:
    memories, labels = (read_lines(lab.data / "lessons" / name) for name in ("memories.jsonl", "labels.jsonl"))
    memories = sorted(memories, key=lambda each: each["created_at"])[: lab.size(len(memories), 150)]
    labelled = {each["id"]: each for each in labels}

    def scored(records: Sequence[dict], load=Running.load) -> dict[str, float]:
        with lab.stack() as stack:
            load(stack, records)
            stack.rumen("wait")
            return scores(stack.json("insights"), records, labelled)

    whole = scored(memories)
    yield from (Figure(f"{name}, all projects", value, "", **_TARGETS.get(name, {})) for name, value in whole.items())
    projects = sorted({each["project"] for each in memories})
    for half, names in (("tuned on", projects[::2]), ("held back", projects[1::2])):
        found = scored([each for each in memories if each["project"] in names])
        yield from (Figure(f"{name}, the {len(names)} projects {half}", value, "") for name, value in found.items())
    shuffled = random.Random(1).sample(memories, len(memories))
    for order, found in (("one by one", scored(memories, _one_by_one)), ("shuffled", scored(shuffled))):
        for name, margin in _ORDER_MARGINS.items():
            difference = round(abs(found[name] - whole[name]), 3)
            yield Figure(f"{name}, {order}: difference", difference, "", at_most=margin, floor=f"{found[name]:.3g}")


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def _one_by_one(stack: Running, records: Sequence[dict]) -> None:
    """Each is handled before the next is written."""
    insert = (
        "INSERT INTO memory_items (id, content, project, created_at) "
        "VALUES (%(id)s, %(content)s, %(project)s, %(created_at)s) ON CONFLICT DO NOTHING"
    )
    handled = "SELECT FROM rumen.outcomes WHERE id = %(id)s AND (stage = 'relate' OR outcome = 'skipped')"
    with stack.connect() as conn:
        for record in records:
            if conn.execute(insert, record).rowcount:
                until(lambda record=record: conn.execute(handled, record).rowcount, pause=0.01)


def scores(insights: Sequence[dict], memories: Sequence[dict], labels: Mapping[str, dict]) -> dict[str, float]:
    """An insight is sound if at least two of its sources, and 60% of them, are labelled with one lesson."""
    project = {each["id"]: each["project"] for each in memories}
    taught_in = defaultdict(set)
    for key, name in project.items():
        taught_in[labels[key]["lesson"]].add(name)
    spanning = sum(len(names) > 1 for lesson, names in taught_in.items() if lesson)
    sound = routine = 0
    across: list[str | None] = []
    for insight in sorted(insights, key=lambda each: -each["confidence"]):
        sources = insight["source_memory_ids"]
        votes = Counter(lesson for key in sources if (lesson := labels[key]["lesson"]))
        lesson, count = max(votes.items(), key=lambda vote: vote[1], default=(None, 0))
        is_sound = count >= max(2, _AGREEMENT * len(sources))
        sound += is_sound
        routine += 2 * sum(labels[key]["routine"] for key in sources) >= len(sources)
        spans = len({project[key] for key in sources if labels[key]["lesson"] == lesson}) > 1
        across.append(lesson if is_sound and spans else None)
    told = Counter(filter(None, across))
    return {
        "insights": len(insights),
        "sound": sound / max(len(insights), 1),
        "routine": routine / max(len(insights), 1),
        "found": len(told) / max(spanning, 1),
        "first ten": len(set(across[:10]) - {None}),
        "most insights for one lesson": max(told.values(), default=0),
    }
