"""Stores of any size, made of real sentences from the three data sets. No two memories are the same."""

import gzip
import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from benchmarks.lab import Lab
from rumen.text.sentences import sentences

_FOREIGN = Path(__file__).parents[1] / "tests" / "models" / "unrelated_texts.json"
_START = datetime(2020, 1, 1, tzinfo=UTC)


@cache
def _pools(data: Path) -> list[list[str]]:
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
    """Each joins sentences drawn from one data set."""
    rng, pools, seen = random.Random(seed), _pools(lab.data), set()
    while True:
        [pool] = rng.choices(pools, [len(each) for each in pools])
        chosen = rng.sample(pool, sentence_count)
        if (key := hash(frozenset(chosen))) not in seen:
            seen.add(key)
            yield " ".join(chosen)


def foreign_texts(seed: int) -> Iterator[str]:
    """Words of the tests' model-written texts in other languages, shuffled: the data sets are all English."""
    rng = random.Random(seed)
    languages = [" ".join(each) for name, each in json.loads(_FOREIGN.read_text("utf-8")).items() if name != "English"]
    while True:
        text = rng.choice(languages)
        starts = [rng.randrange(len(text) - 20) for _ in range(8)]
        yield " ".join(text[start : start + 20] for start in starts)


def records(contents: Iterator[str], projects: int) -> Iterator[dict]:
    """A minute apart. Project 0 is the largest, and the others ever smaller."""
    rng = random.Random(projects)
    weights = [1 / (rank + 1) for rank in range(projects)]
    for number, content in enumerate(contents):
        [project] = rng.choices(range(projects), weights)
        yield {"content": content, "project": f"p{project}", "created_at": str(_START + timedelta(minutes=number))}


def queries(lab: Lab, seed: int) -> Iterator[str]:
    """Four to nine words in a row from a real sentence."""
    rng = random.Random(seed)
    for sentence in texts(lab, seed, 1):
        words, length = sentence.split(), rng.randint(4, 9)
        start = rng.randrange(max(1, len(words) - length))
        yield " ".join(words[start : start + length])
