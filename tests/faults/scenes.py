"""The stores that a fault run can be played on."""

import re
from dataclasses import dataclass

from rumen.source.mapping import Mapping

NOTES_TABLE = """CREATE TABLE public.notes (
    id uuid PRIMARY KEY, content text, project text, space text, archived boolean NOT NULL DEFAULT false)"""
NOTES = Mapping("notes.toml", "public.notes", ["id"], "content", "project", "space", live="NOT archived")
_MARKER = re.compile(r"\bzq([a-z]+)qz\b")


@dataclass(frozen=True)
class Scene:
    spaces: tuple[str, ...]
    mapped: bool = False

    @property
    def table(self) -> str:
        return NOTES.table if self.mapped else "public.memory_items"


SCENES = {
    "mapped": Scene(("ana", "ben", "cy"), mapped=True),
    # Only here is the day's cap reached. Several spaces each stop at a share of it.
    "plain": Scene(("default",)),
    "spaces": Scene(("default", "ana", "ben")),
}


def scene_for(seed: int) -> str:
    return list(SCENES)[seed % len(SCENES)]


def marker(space: str) -> str:
    """A word that every memory of this space holds, and no other."""
    return f"zq{space}qz"


def spaces_marked_in(text: str) -> set[str]:
    return set(_MARKER.findall(text.lower()))
