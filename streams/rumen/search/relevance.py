"""How well each candidate answers a query. `docs/architecture.md` gives the reasons."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from rumen.search.bm25 import document_weights
from rumen.search.context import in_context, is_assistant, place, substance
from rumen.search.queries import Retrieved
from rumen.search.ranking import hybrid_score
from rumen.search.vaults import SHARED_PROJECT
from rumen.text.periods import Period

# What adds to a candidate's score in its context, which is about 1.8 at best.
_PERIOD = 0.3
_WITHIN_PERIOD = 0.4
_EXACT = 1.0
_ITS_ID = 3.0
# Something is often mentioned in the week after it happened.
_TOLD_WITHIN_SECONDS = 7 * 86_400

# An insight quotes its sources, which should come first.
_KIND_WEIGHTS = {"insight": 0.9}
# A project's own word comes before the general rule.
_SHARED = 0.95
# The best of many pieces is close by luck more often than one text is.
_PIECE_LUCK = 0.05
# The scores where a query names a time and nothing else.
_FROM_PERIOD = 0.8
_NAMES_PERIOD = 0.5
_DERIVED = ("insight", "fact")
# Being from the time that a query names is some evidence in itself.
_DATED_LEEWAY = 0.08
# People ask about themselves in general words, such as "profession", for what they told in particular ones.
_OWN_AFFAIRS_LEEWAY = 0.06
_LEAST_STRENGTH = 0.38
# Once a query is known to have relevant results, a weaker match is worth listing.
_CLOSE_TO_BEST = 0.6


class SearchMatch(NamedTuple):
    id: UUID
    kind: str
    score: float
    """The best match scores its query's confidence, from 0 to 1, and the others in proportion."""
    held: Mapping[int, float]
    """The query's terms that it has, with their weights."""
    order: tuple[float, int]
    """Its time, and its place in its episode."""
    by_assistant: bool
    piece_start: int | None
    is_singled_out: bool
    """The query names its time or its id."""
    answer: UUID | None
    """For a turn that asks a question, the next one, if that was found too."""


@dataclass(frozen=True)
class Asked:
    text: str
    weights: Mapping[int, float]
    documents: int
    """How many were searched."""
    period: Period | None = None
    things: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By id, the query's versions, hashes and ids that a document has."""
    named: Collection[str] = ()
    """The ids that the query gives."""
    projects: Sequence[str] | None = None
    is_personal: bool = False

    def share(self, terms: Iterable[int]) -> float:
        """Of the query's weight. Unlike BM25, it does not fall with a text's length."""
        return sum(map(self.weights.__getitem__, terms)) / self._weight

    def share_of_subject(self, terms: Iterable[int]) -> float:
        """The same, if the words of its date are left out."""
        return self.share(set(terms) - self.date_terms) / (self.share(self.weights.keys() - self.date_terms) or 1)

    @cached_property
    def _weight(self) -> float:
        return sum(self.weights.values()) or 1

    @cached_property
    def date_terms(self) -> set[int]:
        return set(document_weights(self.period.words)) if self.period else set()

    def is_from_period(self, candidate: Retrieved, later_by: float = 0) -> bool:
        period = self.period
        return period is not None and period.start.timestamp() <= candidate.at < period.end.timestamp() + later_by


def matches(asked: Asked, found: Sequence[Retrieved], most: int = 1_000) -> list[SearchMatch]:
    """Best first, without those that are off the topic: at most so many facts, and so many others."""
    # A text from the period is as good as one that spells out its date.
    date = asked.date_terms & {term for each in found for term in each.held}
    found = [_whole(asked, each, date) if date or asked.things or each.piece_cosine else each for each in found]
    scores = _by_time(asked, asked.period, found) if asked.period and asked.period.is_all else _by_topic(asked, found)
    kept = sorted((each for each in found if each.id in scores), key=lambda each: (-scores[each.id], -each.at, each.id))
    facts = [each for each in kept if each.kind == "fact"][:most]
    kept = sorted([*[each for each in kept if each.kind != "fact"][:most], *facts], key=lambda each: -scores[each.id])
    after = {(each.session, each.position - 1): UUID(each.id) for each in found if each.position}
    return [
        SearchMatch(
            UUID(each.id),
            each.kind,
            scores[each.id],
            {term: asked.weights[term] for term in each.held},
            (each.at, each.position or 0),
            is_assistant(each),
            each.piece_start,
            asked.is_from_period(each) or each.id in asked.named,
            after.get((each.session, each.position or 0)) if each.asks else None,
        )
        for each in kept
    ]


def _whole(asked: Asked, candidate: Retrieved, date: set[int]) -> Retrieved:
    """With what its closest piece, its exact things and its time add to its two scores."""
    if candidate.piece_cosine is not None:
        candidate = candidate._replace(cosine=max(candidate.cosine or 0, candidate.piece_cosine - _PIECE_LUCK))
    implied = _exact_terms(asked, candidate) | (date if date and asked.is_from_period(candidate) else set())
    if implied and (gained := (implied & asked.weights.keys()) - set(candidate.held)):
        candidate = candidate._replace(keyword=candidate.keyword + asked.share(gained), held=[*candidate.held, *gained])
    return candidate


def _exact_terms(asked: Asked, candidate: Retrieved) -> set[int]:
    return {
        term for words in asked.things.get(candidate.id, ()) for term in document_weights(words)
    } & asked.weights.keys()


def _by_time(asked: Asked, period: Period, found: Sequence[Retrieved]) -> dict[str, float]:
    """What is from the period, and then what spells out its date."""
    scores = {}
    for each in found:
        if each.kind in _DERIVED:
            continue
        if asked.is_from_period(each):
            scores[each.id] = _FROM_PERIOD * (1 if each.position is None else 0.8 + 0.2 * substance(each))
        elif not period.is_relative and asked.date_terms <= set(each.held):
            scores[each.id] = _NAMES_PERIOD
    return scores


def _by_topic(asked: Asked, found: Sequence[Retrieved]) -> dict[str, float]:
    dated = {each.id for each in found if asked.is_from_period(each)} if asked.period else set()
    least, least_if_dated = chance_cosine(asked.documents), chance_cosine(len(dated)) - _DATED_LEEWAY
    leeway = _OWN_AFFAIRS_LEEWAY * asked.is_personal
    strengths, on_topic = [], set()
    for each in found:
        # A text from the period need not spell out its date.
        strength = hybrid_score(each.cosine, (asked.share_of_subject if each.id in dated else asked.share)(each.held))
        strengths.append(1 if each.id in asked.named else strength)
        closest = max(each.cosine or 0, each.piece_cosine or 0) + leeway * (each.kind == "turn")
        if strengths[-1] >= _LEAST_STRENGTH or closest >= (least_if_dated if each.id in dated else least):
            on_topic.add(place(each))
    if not on_topic:
        return {}
    scores = _scored(asked, found)
    best = max(scores.values()) or 1
    scale = max(strengths) / best
    return {
        each.id: scores[each.id] * scale
        for each in found
        if scores[each.id] >= best * _CLOSE_TO_BEST or any(place(each, step) in on_topic for step in (0, -1, 1))
    }


def chance_cosine(documents: int) -> float:
    """The more texts there are, the closer the closest unrelated one comes."""
    return 0.28 + 0.03 * math.log10(documents + 1)


def _scored(asked: Asked, found: Sequence[Retrieved]) -> dict[str, float]:
    contexts, scores = in_context(asked.text, asked.weights, found), {}
    for each in found:
        match, score = contexts[each.id]
        if asked.period:
            score += _PERIOD * asked.is_from_period(each, _TOLD_WITHIN_SECONDS)
            score += _WITHIN_PERIOD * match * asked.is_from_period(each)
        if each.id in asked.things:
            score += _EXACT * asked.share(_exact_terms(asked, each)) + _ITS_ID * (each.id in asked.named)
        shared = _SHARED if asked.projects and each.project == SHARED_PROJECT else 1
        scores[each.id] = max(0, score) * _KIND_WEIGHTS.get(each.kind, 1) * shared
    return scores
