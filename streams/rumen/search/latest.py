"""Puts the later of two close statements first. It needs no model, so it goes by the words that they share."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rumen.search.bm25 import term_number
from rumen.search.hits import Hit
from rumen.search.relevance import SearchMatch
from rumen.text.disagreement import disagreement, is_note
from rumen.text.terms import is_weak, terms

# The later one's least score, and its least share of the query's words, both against the earlier one's.
_AS_GOOD = (0.8, 0.9)
# People return to a subject without changing what they said of it.
_AS_GOOD_A_TURN = (0.93, 0.95)
_IF_IT_TELLS_OF_CHANGE = (0.6, 0.5)
_COMPARED = 10
_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|these days|instead|as of|from now on|recently|took over|taken over"
    r"|(?:chang|updat|mov|switch|migrat|replac|renam|reschedul|postpon|extend|increas|rais|reduc|decreas|lower"
    r"|adjust|revis|upgrad|downgrad|bump|improv|shorten|dropp|ditch|swapp)ed)\b"
)
_ASKS_OF_THE_PAST = re.compile(
    r"\b(?:originally|initially|previously|formerly|at first|used to|earlier|earliest|when did|the (?:old|original))\b"
)
_ONLY_A_QUESTION = re.compile(r"[^.,;!]*\?")


def latest_first(hits: Sequence[Hit], query: str, found: Sequence[SearchMatch]) -> list[Hit]:
    """The hits change places and the scores stay, so these still fall from first to last."""
    if _ASKS_OF_THE_PAST.search(query.lower()) or any(each.is_singled_out for each in found):
        return list(hits)
    matches = {each.id: each for each in found}
    waiting, placed = list(hits[:_COMPARED]), list[Hit]()
    statements = {hit.id: matches[hit.id] for hit in waiting if hit.id in matches and _is_statement(hit)}
    changes = {hit.id for hit in waiting if hit.id in statements and _CHANGE.search(hit.text.lower())}
    asked = _phrases(query)

    def follows(later: Hit, earlier: Hit) -> bool:
        new, old = statements.get(later.id), statements.get(earlier.id)
        if not (new and old and new.order > old.order and later.project == earlier.project):
            return False
        if new.by_assistant != old.by_assistant:
            return False
        plainly = _AS_GOOD_A_TURN if later.kind == "turn" else _AS_GOOD
        score, words = _IF_IT_TELLS_OF_CHANGE if later.id in changes else plainly
        if later.score < score * earlier.score:
            return False
        lacking = {term: weight for term, weight in old.held.items() if term not in new.held}
        if sum(lacking.values()) > (1 - words) * sum(old.held.values()):
            return False
        return not any(
            term_number(kind) in lacking and _names_another(kind, thing, earlier.text, later.text)
            for kind, thing in asked
        )

    while waiting:
        first = waiting[0]
        later = [hit for hit in waiting if follows(hit, first)]
        latest = max(later, key=lambda hit: (hit.id in changes, statements[hit.id].order), default=first)
        waiting.remove(latest)
        denied = _is_a_note(latest) and any(
            _is_a_note(hit) and follows(hit, latest) and disagreement(hit.text, latest.text) for hit in placed
        )
        placed.append(replace(latest, outdated=True) if denied else latest)
    ordered = [*placed, *hits[_COMPARED:]]
    return [replace(hit, score=former.score) for hit, former in zip(ordered, hits, strict=True)]


def _is_statement(hit: Hit) -> bool:
    return hit.kind in ("memory", "doctrine", "turn") and not hit.outdated and not _ONLY_A_QUESTION.fullmatch(hit.text)


def _names_another(kind: str, thing: str, earlier: str, later: str) -> bool:
    """As "the production database" does, where the query and the earlier text say "the staging database"."""
    if not (is_note(earlier) and is_note(later) and thing in terms(later)):
        return False
    others = {other for other, noun in _phrases(later) if noun == thing}
    return bool(others) and not others <= set(terms(earlier)) and (kind, thing) in _phrases(earlier)


def _phrases(text: str) -> set[tuple[str, str]]:
    """Each two telling words that stand side by side."""
    words = [next((term for term in terms(word) if not is_weak(term)), "") for word in _CHANGE.sub(",", text).split()]
    return {pair for pair in pairwise(words) if all(pair)}


def _is_a_note(hit: Hit) -> bool:
    """Only these can deny each other: in a conversation, two people may simply differ."""
    return hit.kind != "turn" and is_note(hit.text)
