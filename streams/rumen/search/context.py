"""Scores a candidate by its own match and by what surrounds it. `docs/architecture.md` gives the reasons."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from rumen.search.queries import Retrieved
from rumen.search.ranking import hybrid_score
from rumen.text.names import folded

# What adds to a candidate's own match, which is 1 at best.
_EPISODE = 0.8
_SPEAKER = 0.45
# Between people.
_NEXT_TURN = 0.1
_QUESTION_BEFORE = 0.3
_TURN_AFTER_NEXT = 0.2
_WORDS_AROUND = 0.4
_SUBSTANCE = 0.3
_OPENING = 0.15
_SUBSTANTIAL_TERMS = 25
# With an assistant, which repeats at length what it was told.
_OTHER_HALF = 0.25
_ASSISTANT = -0.4
_ECHO = 0.35
_STANDING_WISH = 0.25
# Such a conversation says one thing many times, so each better turn of it takes off this share.
_REPEAT = 0.02
_MOST_REPEATS = 10
_ASSISTANTS = ("assistant", "ai", "bot", "model", "tool")
_ASKS_ASSISTANT = re.compile(r" (?:did you|you (?:said|told|gave|wrote|\w{4,}ed)|your (?:advice|answer|suggestion)s?) ")
# What a best match of each sort typically scores. Turns are scaled to a memory, which is its own context.
_ALONE = 1.8
_BETWEEN_PEOPLE = 2.6
_WITH_ASSISTANT = 2.0

# Of the keyword arm. BM25 has the rest.
_WORDS_HELD = 0.5
# Scaling by the best would blow up a faint one.
_LEAST_BEST_COSINE = 0.5
_LEAST_BEST = 0.1

Place = tuple[str | None, int]


def place(candidate: Retrieved, step: int = 0) -> Place:
    return (candidate.id, step) if candidate.position is None else (candidate.session, candidate.position + step)


def is_assistant(candidate: Retrieved) -> bool:
    return (candidate.speaker or "").lower() in _ASSISTANTS


def substance(turn: Retrieved) -> float:
    return min(1, turn.size / _SUBSTANTIAL_TERMS)


def in_context(query: str, weights: Mapping[int, float], found: Sequence[Retrieved]) -> dict[str, tuple[float, float]]:
    """By id, each one's own match, and its score with its context."""
    at = {place(each): each for each in found}
    own = dict(zip(at, _own_matches(weights, found), strict=True))
    episodes: dict[str | None, float] = {}
    for (episode, _), match in own.items():
        episodes[episode] = max(match, episodes.get(episode, 0))
    words = f" {folded(query)} "
    named = {speaker for speaker in {each.speaker for each in found} if speaker and f" {folded(speaker)} " in words}
    assisted = {each.session for each in found if is_assistant(each)}
    handicap = 0 if _ASKS_ASSISTANT.search(words) else _ASSISTANT
    nearby: defaultdict[Place, set[int]] = defaultdict(set)
    for each in found:
        if each.held and each.position is not None and each.session not in assisted:
            for step in (-1, 0, 1):
                nearby[each.session, each.position + step].update(each.held)
    around = {here: sum(map(weights.__getitem__, held)) for here, held in nearby.items() if here in at}
    most_around = max(around.values(), default=0) or 1

    def score(here: Place, each: Retrieved) -> float:
        episode, position = here
        if each.position is None:
            return own[here] * _ALONE
        two_back, back, on, two_on = [own.get((episode, position + step), 0) for step in (-2, -1, 1, 2)]
        total = own[here] + _EPISODE * episodes[episode]
        if episode in assisted:
            if is_assistant(each):
                # Where it matches much better than what it answers, it is the source itself.
                total += _OTHER_HALF * back + handicap * (1 - min(1, max(0, own[here] - back - _ECHO) / _ECHO))
            else:
                total += _OTHER_HALF * on + _STANDING_WISH * each.is_standing
            return total * _ALONE / _WITH_ASSISTANT
        before = at.get((episode, position - 1))
        total += _NEXT_TURN * (back + on) + _QUESTION_BEFORE * back * bool(before and before.asks)
        total += _TURN_AFTER_NEXT * max(two_back, two_on) + _WORDS_AROUND * around.get(here, 0) / most_around
        total += _SUBSTANCE * substance(each) + _OPENING * (position < 2) + _SPEAKER * (each.speaker in named)
        return total * _ALONE / _BETWEEN_PEOPLE

    scores = {here: score(here, each) for here, each in at.items()}
    better = Counter[str | None]()
    for here in sorted((here for here in at if here[0] in assisted), key=lambda here: (-scores[here], here)):
        scores[here] *= 1 - _REPEAT * min(better[here[0]], _MOST_REPEATS)
        better[here[0]] += 1
    return {each.id: (own[here], scores[here]) for here, each in at.items()}


def _own_matches(weights: Mapping[int, float], found: Sequence[Retrieved]) -> list[float]:
    """Relate's ranking, with each arm scaled by its best: a short query scores low against any text."""
    # A word that is rare in the store tells little if all the candidates have it.
    holders = Counter(term for each in found for term in each.held)
    telling = {term: math.log(1 + len(found) / count) * math.sqrt(weights[term]) for term, count in holders.items()}
    held = [sum(map(telling.__getitem__, each.held)) for each in found]
    best_cosine = max(_LEAST_BEST_COSINE, *(each.cosine or 0 for each in found))
    best_keyword, most_held = max(each.keyword for each in found), max(held) or 1
    scale = max(_LEAST_BEST, best_keyword)
    scores = [
        hybrid_score(
            each.cosine and each.cosine / best_cosine,
            (each.keyword + _WORDS_HELD * (best_keyword * words / most_held - each.keyword)) / scale,
        )
        for each, words in zip(found, held, strict=True)
    ]
    best = max(_LEAST_BEST, *scores)
    return [score / best for score in scores]
