"""A conversation of any length, as episodes with stable ids. Needs only the standard library."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypedDict
from uuid import UUID, uuid5

from rumen.text.limits import MAX_EPISODE_CHARACTERS, MAX_MESSAGE_CHARACTERS, MAX_MESSAGES

_DERIVED_IDS = UUID("4a7e0f6b-93c2-4d1a-8b55-c1e2d7f30a68")


class Said(TypedDict):
    speaker: str
    text: str
    id: Any
    at: Any


class Conversation(NamedTuple):
    name: str
    """The same in every export, and unlike that of any other conversation."""
    project: str
    messages: Iterable[Said]

    def episodes(self) -> Iterator[dict[str, Any]]:
        """Bodies for `POST /memory/ingest`. More messages change none but the last."""
        for part, messages in enumerate(_parts(self.messages)):
            yield {"id": str(episode_id(self.name, part)), "project": self.project, "messages": messages}


def episode_id(name: str, part: int) -> UUID:
    return uuid5(_DERIVED_IDS, f"{name!a} {part}")


def fits(size: int, characters: int) -> bool:
    return size <= MAX_MESSAGES and characters <= MAX_EPISODE_CHARACTERS


def _parts(messages: Iterable[Said]) -> Iterator[list[Said]]:
    part: list[Said] = []
    characters = 0
    for message in messages:
        for text in _pieces(message["text"]):
            if not fits(len(part) + 1, characters + len(text)):
                yield part
                part, characters = [], 0
            part.append({**message, "text": text})
            characters += len(text)
    if part:
        yield part


def _pieces(text: str) -> Iterator[str]:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        from rumen.text.redaction import redact

        # First, since the second half of a private block or a key would not be recognised.
        text = redact(text)
    start = 0
    while len(text) - start > MAX_MESSAGE_CHARACTERS:
        limit = start + MAX_MESSAGE_CHARACTERS
        end = max(text.rfind(gap, limit - 1_000, limit) for gap in " \n") + 1 or limit
        yield text[start:end]
        start = end
    if text.strip():
        yield text[start:]


def texts_in(content: Any, kinds: tuple[str, ...] = ("text",), kind_key: str = "type") -> list[str]:
    """The words of a string, or of a list of strings and blocks."""
    blocks = content if isinstance(content, list) else [content]
    found = (each.get("text") if isinstance(each, dict) and each.get(kind_key) in kinds else each for each in blocks)
    return [each for each in found if isinstance(each, str) and each.strip()]
