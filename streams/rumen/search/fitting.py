"""Keeps a reply within its bound. Short texts stay whole, and long ones share what is left."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.search.hits import Hit
from rumen.text.excerpts import excerpt
from rumen.text.limits import DEFAULT_REPLY_CHARACTERS
from rumen.text.terms import terms

_DEFAULT_PER_HIT = 2_000
# With less than this for each, it is better to list fewer.
_LEAST_PER_HIT = 80
_DEFAULT_LEAST_PER_HIT = 300
_SHARE_FOR_FACTS = 0.25


def fitted(hits: Sequence[Hit], query: str, max_chars: int | None, closest: Mapping[UUID, int | None]) -> list[Hit]:
    """`closest` says where the piece of a text starts that is closest to the query in meaning."""
    room = max_chars or max(DEFAULT_REPLY_CHARACTERS, _DEFAULT_LEAST_PER_HIT * len(hits))
    kept, left, for_facts = list[Hit](), room, room * _SHARE_FOR_FACTS
    for hit in hits:
        facts = sum(len(fact.text) for fact in hit.facts)
        for_facts -= facts
        left -= min(len(hit.text), _LEAST_PER_HIT) + (facts if for_facts >= 0 else 0)
        if kept and left < 0:
            break
        kept.append(hit if for_facts >= 0 else replace(hit, facts=[]))
    room -= sum(len(fact.text) for hit in kept for fact in hit.facts)
    most = min(_equal_share([len(hit.text) for hit in kept], room), max_chars or _DEFAULT_PER_HIT)
    return [hit if len(hit.text) <= most else _cut(hit, most, query, closest.get(hit.id)) for hit in kept]


def _equal_share(lengths: Sequence[int], room: int) -> int:
    """The length to cut texts to, so that together they fit."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return share
        room -= length
    return max(lengths, default=0)


def _cut(hit: Hit, most: int, query: str, closest: int | None) -> Hit:
    speaker = hit.text[: hit.text.find(": ") + 2] if hit.kind == "turn" else ""
    speaker = speaker if len(speaker) < most // 4 else ""
    text = excerpt(hit.text, most - len(speaker), terms(query), closest)
    return replace(hit, text=text if text.startswith(speaker) else speaker + text, truncated=True)
