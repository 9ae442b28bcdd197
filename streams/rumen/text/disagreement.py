"""Reads, from English wording alone, whether notes disagree, recur or leave something open.

Each rule would rather miss a case than raise a false one.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from rumen.text.records import QUOTED, UNTYPED
from rumen.text.sentences import sentences, title_of
from rumen.text.terms import is_weak, terms

# The kinds of memory that say how things are or should be, as opposed to what went wrong.
STANCE_TYPES = ("decision", "preference", "architecture", "fact", UNTYPED, QUOTED)
# A position is stated up front. A longer text is a report, in which any word may turn up.
NOTE_CHARACTERS = 700
_STATING_SENTENCES = 2

_REFUSAL = re.compile(
    r"(?:\b(?:not|never|no|cannot|stop(?:ped)?|avoid|against|instead of|rather than)\b|n['’]t\b)"
    r"(?P<scope>.*?)(?=[,;:.]\s|\b(?:but|because|since|so|unless|for)\b|$)",
    re.IGNORECASE,
)
_RETURNED = re.compile(
    r"\b(?:(?<!try )(?<!trying )again|once more|recurr\w+|keeps? \w+ing|(?:is|came|come) back|(?:second|third) time)\b",
    re.IGNORECASE,
)
_CURED = re.compile(r"\b(?:now|fixed|solved|resolved|cured|for good|root cause|from here on)\b", re.IGNORECASE)
_OPEN = re.compile(
    r"\b(?:todo|tbd|to do:|still (?:to do|open|pending|undecided|unresolved|needs? to|ha(?:ve|s) to)"
    r"|still not (?:done|decided|configured|set up|tested)|(?:have|has)(?: not|n['’]t) (?:yet|decided)"
    r"|not yet (?:done|decided|tested)|yet to|open question|follow up|really should)(?!\w)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Stance:
    sentence: str
    held: frozenset[str]
    refused: frozenset[str]
    is_plain: bool
    """It has no word of refusal at all."""


def disagreement(one: str, other: str) -> tuple[str, str] | None:
    """A sentence of each, where one refuses what the other holds."""
    if _REFUSAL.search(one) or _REFUSAL.search(other):
        for first, second in product(_stances(one[:NOTE_CHARACTERS]), _stances(other[:NOTE_CHARACTERS])):
            if _opposed(first, second):
                return first.sentence, second.sentence
    return None


# A memory is compared with each of its neighbours in turn.
@lru_cache(maxsize=1024)
def _stances(text: str) -> list[_Stance]:
    found = []
    for sentence in sentences(text)[:_STATING_SENTENCES]:
        held = _subject(_REFUSAL.sub(" ", sentence))
        refused = _subject(" ".join(match["scope"] for match in _REFUSAL.finditer(sentence)))
        found.append(_Stance(sentence, held, refused - held, not _REFUSAL.search(sentence)))
    return found


def _subject(text: str) -> frozenset[str]:
    return frozenset(term for term in terms(text) if not is_weak(term))


def _opposed(first: _Stance, second: _Stance) -> bool:
    ours, theirs = first.held | first.refused, second.held | second.refused
    shared = ours & theirs
    if len(shared) < 2 or 2 * len(shared) < max(len(ours), len(theirs)):
        return False
    if first.refused & second.held and second.refused & first.held:
        return True
    # All that one refuses is what the other holds, bar a word that nothing stands in for, and it is no side remark.
    return any(
        len(refused - other.held) <= (len(refused) > 2 and other.held <= shared)
        and 2 * len(refused & other.held) >= len(shared)
        for refused, other in ((first.refused, second), (second.refused, first))
        if other.is_plain
    )


def is_note(text: str) -> bool:
    return len(text) <= NOTE_CHARACTERS


def says_it_returned(text: str) -> bool:
    return bool(_RETURNED.search(title_of(text) or text))


def says_it_is_cured(text: str) -> bool:
    return bool(_CURED.search(text)) and not _OPEN.search(text)


def open_end(text: str) -> str | None:
    """The sentence that leaves something undone."""
    return next(filter(_OPEN.search, sentences(text)), None) if _OPEN.search(text) else None
