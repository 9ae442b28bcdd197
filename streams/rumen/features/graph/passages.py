"""Cuts an episode or a memory into what the model reads in one call."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid5

from rumen.features.graph.observations import Passage

PASSAGE_CHARACTERS = 4_000
# What a line's number and quotes add to the prompt.
_FRAME_CHARACTERS = 35
_BREAKS = (re.compile(r".*(?:[.!?]\s|[\n。！？])", re.DOTALL), re.compile(r".*\s", re.DOTALL))


@dataclass(frozen=True)
class Line:
    """A turn or a memory, or a stretch of one."""

    source: UUID
    at: datetime
    speaker: str
    """Empty for a memory."""
    text: str
    position: int = 0
    """Of the turn in its episode."""
    start: int = 0
    """Of the stretch in the whole text."""


def split(owner: UUID, feed: str, version: str, lines: Sequence[Line]) -> list[Passage]:
    """More lines at the end change no passage but the last."""
    passages: list[Passage] = []
    room = 0
    for line in lines:
        for start, end in _stretches(line.text):
            size = end - start + len(line.speaker) + _FRAME_CHARACTERS
            if size > room:
                passage_id = uuid5(owner, f"passage {len(passages)}") if passages else owner
                passages.append(Passage(passage_id, owner, feed, version, [], [], []))
                room = PASSAGE_CHARACTERS
            room -= size
            passages[-1].sources.append(line.source)
            passages[-1].starts.append(start)
            passages[-1].ends.append(end)
    return passages


def _stretches(text: str) -> Iterator[tuple[int, int]]:
    """Cut between sentences where possible, or else between words."""
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        limit = start + PASSAGE_CHARACTERS
        found = (pattern.match(text, limit - PASSAGE_CHARACTERS // 2, limit) for pattern in _BREAKS)
        end = next((each.end() for each in found if each), limit)
        yield start, end
        start = end
    yield start, len(text)
