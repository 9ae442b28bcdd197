"""Stores of any size, made of real sentences from the three data sets. No two memories are the same."""

import gzip
import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate
from pathlib import Path

from benchmarks.lab import Lab
from rumen.text.sentences import sentences

PROJECTS = 300
"""In a large store."""

_FOREIGN = Path(__file__).parents[1] / "tests" / "models" / "unrelated_texts.json"
_START = datetime(2020, 1, 1, tzinfo=UTC)


@cache
def pools(data: Path) -> list[list[str]]:
    with gzip.open(data / "relate" / "memories.jsonl.gz", "rt", encoding="utf-8") as lines:
        reports = [json.loads(line)["content"] for line in lines]
    with gzip.open(data / "locomo" / "conversations.json.gz", "rt", encoding="utf-8") as file:
        sessions = [value for each in json.load(file) for value in each["conversation"].values()]
    turns = [turn["text"] for session in sessions if isinstance(session, list) for turn in session]
    notes = [path.read_text("utf-8") for path in sorted((data / "vault").rglob("*.md"))]
    return [
        sorted({each for text in texts for each in sentences(text) if 35 <= len(each) <= 160})
        for texts in (reports, turns, notes)
    ]


def texts(lab: Lab, seed: int, sentence_count: int = 2) -> Iterator[str]:
    return map(" ".join, sentence_groups(lab, seed, sentence_count))


def sentence_groups(lab: Lab, seed: int, sentence_count: int = 2) -> Iterator[list[str]]:
    """Each is drawn from one data set."""
    rng, choices, seen = random.Random(seed), pools(lab.data), set()
    while True:
        [pool] = rng.choices(choices, [len(each) for each in choices])
        chosen = rng.sample(pool, sentence_count)
        if (key := hash(frozenset(chosen))) not in seen:
            seen.add(key)
            yield chosen


def foreign_texts(seed: int) -> Iterator[str]:
    """Words of the tests' model-written texts in other languages, shuffled: the data sets are all English."""
    rng = random.Random(seed)
    languages = [" ".join(each) for name, each in json.loads(_FOREIGN.read_text("utf-8")).items() if name != "English"]
    while True:
        text = rng.choice(languages)
        starts = [rng.randrange(len(text) - 20) for _ in range(8)]
        yield " ".join(text[start : start + 20] for start in starts)


def projects_of(count: int) -> Iterator[str]:
    """One for each memory. Project 0 is the largest, and the others ever smaller."""
    rng, weights = random.Random(count), list(accumulate(1 / (rank + 1) for rank in range(count)))
    while True:
        yield f"p{rng.choices(range(count), cum_weights=weights)[0]}"


def date_of(number: int) -> datetime:
    return _START + timedelta(minutes=number)


def records(contents: Iterator[str], projects: int, first: int = 0) -> Iterator[dict]:
    for number, (content, project) in enumerate(zip(contents, projects_of(projects), strict=False), first):
        yield {"content": content, "project": project, "created_at": str(date_of(number))}


def queries(lab: Lab, seed: int) -> Iterator[str]:
    """Four to nine words in a row from a real sentence."""
    rng = random.Random(seed)
    for sentence in texts(lab, seed, 1):
        words, length = sentence.split(), rng.randint(4, 9)
        start = rng.randrange(max(1, len(words) - length))
        yield " ".join(words[start : start + length])
