"""An embedder's name says all that its vectors depend on, so vectors compare only under one name.

It is `local`, `openai` or `none`, or either of the first two with a model, as `KIND:MODEL@WIDTH#REVISION`.
"""

import os
import re
from typing import NamedTuple

BUILT_IN = ("local", "openai", "none")
OPENAI_MODEL, OPENAI_WIDTH = "text-embedding-3-large", 1536

# pgvector indexes no wider vector.
MOST_WIDTH = 4000
_NAME = re.compile(r"(local|openai):(.+?)(?:@(\d{1,9}))?(?:#([0-9a-f]{16,40}))?")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+", re.ASCII)


class Named(NamedTuple):
    kind: str
    model: str
    width: int | None = None
    revision: str | None = None
    """Of a local model: its commit on the hub, or a digest of its folder."""

    def __str__(self) -> str:
        return (
            f"{self.kind}:{self.model}"
            + f"@{self.width}" * bool(self.width)
            + f"#{self.revision}" * bool(self.revision)
        )

    @property
    def is_folder(self) -> bool:
        return self.kind == "local" and os.path.isabs(self.model)  # noqa: PTH117


def parts_of(name: str) -> Named:
    """Not for `local` or `none`."""
    if name == "openai":
        return Named("openai", OPENAI_MODEL, OPENAI_WIDTH)
    if not (name.isprintable() and (found := _NAME.fullmatch(name))):
        raise ValueError("give local, openai, none, local:OWNER/MODEL, local:/FOLDER or openai:MODEL@WIDTH")
    return Named(found[1], found[2], int(found[3]) if found[3] else None, found[4])


def is_hosted(name: str | None) -> bool:
    """It may cost money, and text leaves the machine for it."""
    return (name or "").startswith("openai")


def checked(name: str) -> str:
    """As a user wrote it, in the one spelling that every process gives it."""
    if name in BUILT_IN:
        return name
    named = parts_of(name)
    if named.width is not None and not 0 < named.width <= MOST_WIDTH:
        raise ValueError(f"the width has to be from 1 to {MOST_WIDTH}")
    if named.kind == "openai" and not named.width:
        raise ValueError("give the width of the model's vectors too, as openai:MODEL@WIDTH")
    if named.kind == "local" and named.model.startswith(("/", ".", "~")):
        named = named._replace(model=os.path.abspath(os.path.expanduser(named.model)))  # noqa: PTH100, PTH111
    elif named.kind == "local" and not _HUB_NAME.fullmatch(named.model):
        raise ValueError("give a hub name as local:OWNER/MODEL, or a folder that starts with /, ./ or ~")
    return "openai" if named == parts_of("openai") else str(named)


def fits(wanted: str, name: str | None) -> bool:
    """Whether `name` is the one wanted, which may leave a local model's width and revision open."""
    if name is None or name in BUILT_IN or wanted in BUILT_IN:
        return wanted == name
    return all(part in (None, other) for part, other in zip(parts_of(wanted), parts_of(name), strict=True))
