"""A space is a wall: each memory, episode and vault is in one, and nothing that Rumen derives mixes two."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar
from uuid import UUID, uuid5

from more_itertools import chunked, map_reduce
from pydantic import AfterValidator

DEFAULT_SPACE = "default"
MAX_SPACE_CHARACTERS = 200

Item = TypeVar("Item")


def checked_space(name: str) -> str:
    """A name is never trimmed, folded or masked, since that could make two spaces one."""
    if not name.strip() or len(name) > MAX_SPACE_CHARACTERS:
        raise ValueError(f"must have 1 to {MAX_SPACE_CHARACTERS} characters; leave it out for `{DEFAULT_SPACE}`")
    if any(each == "\x00" or "\ud800" <= each <= "\udfff" for each in name):
        raise ValueError("holds a character that Postgres cannot store")
    return name


Space = Annotated[str, AfterValidator(checked_space)]


def id_in(space: str, key: UUID) -> UUID:
    """Makes an id that follows from a name or a text differ from one space to the next."""
    return key if space == DEFAULT_SPACE else uuid5(key, space)


def batches_apart(items: Iterable[Item], space_of: Callable[[Item], str], size: int | None = None) -> list[list[Item]]:
    """Batches of one space each, as every request to a provider must be."""
    return [batch for group in map_reduce(items, space_of).values() for batch in chunked(group, size)]
