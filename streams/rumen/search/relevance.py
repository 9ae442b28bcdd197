"""How well each candidate answers a query. `docs/search.md` gives the reasons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from rumen.search.queries import Retrieved
from rumen.search.ranking import hybrid_score
from rumen.text.names import folded
from rumen.text.periods import Period, named_period

# What adds to a candidate's own match, which is 1 at best.
_NEXT_TURN = 0.3
_TURN_AFTER_NEXT = 0.1
_EPISODE = 0.3
_SPEAKER = 0.2
_PERIOD = 0.3
_SUBSTANCE = 0.1
_SUBSTANTIAL_TERMS = 25
# Something is often mentioned in the week after it happened.
_TOLD_WITHIN_SECONDS = 7 * 86_400

# An insight quotes its sources, which should come first.
_KIND_WEIGHTS = {"insight": 0.9}
_LEAST_STRENGTH = 0.38
# Once a query is known to have relevant results, a weaker match is worth listing.
_CLOSE_TO_BEST = 0.6
# Scaling by the best would blow up a faint one.
_LEAST_BEST_COSINE = 0.5
_LEAST_BEST = 0.1


class SearchMatch(NamedTuple):
    id: UUID
    kind: str
    score: float
    """The best match scores its query's confidence, from 0 to 1, and the others in proportion."""


@dataclass(frozen=True)
class Asked:
    text: str
    weights: Mapping[int, float]
    documents: int
    """How many were searched."""


def matches(asked: Asked, found: Sequence[Retrieved]) -> list[SearchMatch]:
    """Best first, without those that are off the topic."""
    whole = sum(asked.weights.values()) or 1
    # Unlike BM25, the share of the query that a text holds does not fall with its length.
    strengths = [hybrid_score(each.cosine, sum(asked.weights[term] for term in each.held) / whole) for each in found]
    least_cosine = chance_cosine(asked.documents)
    on_topic = {
        _place(each)
        for each, strength in zip(found, strengths, strict=True)
        if strength >= _LEAST_STRENGTH or (each.cosine or 0) >= least_cosine
    }
    if not on_topic:
        return []
    scores = _in_context(asked.text, found)
    close = max(scores.values()) * _CLOSE_TO_BEST
    kept = [
        each for each in found if scores[each.id] >= close or any(_place(each, step) in on_topic for step in (0, -1, 1))
    ]
    kept.sort(key=lambda each: (-scores[each.id], -each.at, each.id))
    scale = max(strengths) / scores[kept[0].id]
    return [SearchMatch(UUID(each.id), each.kind, scores[each.id] * scale) for each in kept]


def chance_cosine(documents: int) -> float:
    """The more texts there are, the closer the closest unrelated one comes."""
    return 0.28 + 0.03 * math.log10(documents + 1)


def _place(candidate: Retrieved, step: int = 0) -> tuple[str | None, int]:
    return (candidate.id, step) if candidate.position is None else (candidate.session, candidate.position + step)


def _in_context(query: str, found: Sequence[Retrieved]) -> dict[str, float]:
    own = dict(zip(map(_place, found), _own_matches(found), strict=True))
    episodes: dict[str | None, float] = {}
    for (episode, _), match in own.items():
        episodes[episode] = max(match, episodes.get(episode, 0))
    words, period = f" {folded(query)} ", named_period(query)
    named = {speaker for speaker in {each.speaker for each in found} if speaker and f" {folded(speaker)} " in words}
    scores = {}
    for each in found:
        episode, position = _place(each)
        match = own[episode, position]
        if each.position is None:
            # It stands alone, so it gets the context that a turn with its match typically has.
            context = match * (_NEXT_TURN + _TURN_AFTER_NEXT + _SUBSTANCE)
        else:
            two_back, back, on, two_on = (own.get((episode, position + step), 0) for step in (-2, -1, 1, 2))
            context = _NEXT_TURN * (back + on) + _TURN_AFTER_NEXT * max(two_back, two_on)
            context += _SUBSTANCE * min(1, each.size / _SUBSTANTIAL_TERMS) + _SPEAKER * (each.speaker in named)
        context += _EPISODE * episodes[episode] + _PERIOD * _told_in(period, each.at)
        scores[each.id] = (match + context) * _KIND_WEIGHTS.get(each.kind, 1)
    return scores


def _own_matches(found: Sequence[Retrieved]) -> list[float]:
    """Relate's ranking, with each arm scaled by its best: a short query scores low against any text."""
    best_cosine = max(_LEAST_BEST_COSINE, *(each.cosine or 0 for each in found))
    best_keyword = max(_LEAST_BEST, *(each.keyword for each in found))
    scores = [hybrid_score(each.cosine and each.cosine / best_cosine, each.keyword / best_keyword) for each in found]
    best = max(_LEAST_BEST, *scores)
    return [score / best for score in scores]


def _told_in(period: Period | None, at: float) -> bool:
    return period is not None and period.start.timestamp() <= at < period.end.timestamp() + _TOLD_WITHIN_SECONDS
