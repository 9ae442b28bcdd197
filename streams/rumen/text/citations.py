"""Inline citations such as `[#1a2b3c4d]`."""

import re
from collections.abc import Collection
from uuid import UUID

from rumen.text.ids import short_id
from rumen.text.redaction import redact

MAX_CHARACTERS = 1_200
# Models also write whole ids, capitals, and several ids in one pair of brackets.
_BRACKETED = re.compile(r"\[\s*#([^\[\]]*)\]")
_CITATION = re.compile(r"\[#([0-9a-f]{8})\]")
_BARE_ID = re.compile(r"#([0-9a-f]{8})\b")


def cited(text: str) -> list[str]:
    """The short ids that a text cites, each once, in order."""
    return list(dict.fromkeys(_CITATION.findall(text)))


def parse_id(given: str) -> str:
    """The short form of an id as a model writes it."""
    return short_id(given.strip("[#] ").lower())


def checked(text: str, shown: Collection[UUID]) -> str | None:
    """A model's text, tidied and redacted; None unless it says something and cites only what it was shown."""
    short_ids = {short_id(source) for source in shown}
    named: list[str] = []

    def normalise(marker: re.Match[str]) -> str:
        ids = [parse_id(part) for part in re.split(r"[,;\s]+", marker[1].strip())]
        named.extend(ids)
        return "".join(f"[#{each}]" for each in ids)

    tidy = redact(_BRACKETED.sub(normalise, " ".join(text.replace("\0", "").split())))
    says_something = any(character.isalpha() for character in _CITATION.sub("", tidy))
    only_shown = short_ids.issuperset([*named, *_BARE_ID.findall(tidy)])
    return tidy if cited(tidy) and only_shown and says_something and len(tidy) <= MAX_CHARACTERS else None
