"""Chooses the sentences that are worth quoting from memories: the remedy, and what happened in each."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rumen.text.lines import explains
from rumen.text.sentences import collapsed, sentences, shorten, without_links
from rumen.text.terms import is_weak, terms

QUOTE_CHARACTERS = 300
_MOST_SENTENCES_WEIGHED = 40
_TITLE_CHARACTERS = 120

_RULE = re.compile(
    r"(?:^|[,:;] (?:so |then )?)(?:always|never|use|avoid|prefer|ensure|add|set|keep|make|store|check|validate|replace"
    r"|wrap|pin|do not|don['’]t|implement|apply|provide|pair|include|enforce|cache|move|create|treat|run)\b"
    r"|\b(?:always|should|must|from now on)\b",
    re.IGNORECASE,
)
_REMEDY = re.compile(
    r"\b(?:needs? to|have to|fix(?:ed|es)?|now|propose|instead|replac\w+|switched|added|implemented)\b", re.IGNORECASE
)
_LEANS_ON_ANOTHER = re.compile(r"(?:This|That|These|Those|It|They|Then|Also|Additionally|However|Instead|Otherwise)\b")
_TRAILS_OFF = re.compile(r"(?:[…:,]|\b(?:a|an|and|as|at|for|in|is|of|the|to|with))$")
_CITATION_SHAPED = re.compile(r"\[(?=\s*#)([^\[\]]*)\]?")
_WORD = re.compile(r"\w+")
_ENDINGS = tuple(".!?:…。！？।؟")


@dataclass(frozen=True)
class Sentence:
    text: str
    terms: frozenset[str]
    source: int
    is_title: bool
    in_last_line: bool
    """Of several, which is where a note in a template gives its remedy."""


def candidates(sources: Sequence[tuple[str, str]]) -> list[list[Sentence]]:
    """Takes each memory's whole text and its own words. Every sentence stands in the whole text as it is given here."""
    found = []
    for place, (whole, own) in enumerate(sources):
        verbatim = collapsed(whole)
        body, _, last_line = own.rpartition("\n")
        title = collapsed(own.partition("\n")[0]) if body else ""
        parts = map(_unbracketed, sentences(own) or [collapsed(own.partition("\n")[0])])
        said = [each for each in parts if each and each in verbatim]
        found.append(
            [
                Sentence(
                    each,
                    frozenset(term for term in terms(each) if not is_weak(term)),
                    place,
                    is_title=each in title and len(title) <= _TITLE_CHARACTERS and not title.endswith(_ENDINGS),
                    in_last_line=bool(body) and each in collapsed(last_line),
                )
                for each in said[:_MOST_SENTENCES_WEIGHED]
            ]
        )
    return found


def _unbracketed(sentence: str) -> str:
    """People fill in a template's `[blank]` and keep its brackets."""
    inner = sentence.removeprefix("[").removesuffix("]")
    depths = list(accumulate(({"[": 1, "]": -1}.get(each, 0) for each in inner), initial=0))
    return inner if min(depths) == depths[-1] == 0 else sentence


def best_remedy(sources: Sequence[Sequence[Sentence]]) -> Sentence | None:
    """The sentence that best says what to do about the thing that the sources share."""

    def merit(sentence: Sentence) -> float:
        advice = 3 if _RULE.search(sentence.text) else 1.6 if _is_lesson(sentence.text) else 1
        place = 1.4 if sentence.in_last_line else 0.5 if sentence.is_title else 1
        return _relevance(sentence, sources) * advice * place

    return max((each for source in sources for each in source), key=merit, default=None)


def what_happened(place: int, sources: Sequence[Sequence[Sentence]], told: Sequence[Sentence]) -> Sentence | None:
    """The sentence that identifies one source to its author. None if it has nothing that is not yet told."""
    fresh = [each for each in sources[place] if not any(_same(each, earlier) for earlier in told)]
    if not fresh:
        return None
    opening = fresh[0]
    if opening is sources[place][0] and (opening.is_title or (_shared(opening, sources) and _reads_well(opening.text))):
        return opening
    return max(fresh, key=lambda each: _relevance(each, sources))


def _relevance(sentence: Sentence, sources: Sequence[Sequence[Sentence]]) -> float:
    """High for a whole sentence that carries what the sources share."""
    # Ten terms make a full sentence. Shorter ones earn nothing for being dense.
    relevance = (_shared(sentence, sources) + 0.5) / math.sqrt(max(len(sentence.terms), 10))
    if not _reads_well(sentence.text):
        relevance *= 0.25
    if _LEANS_ON_ANOTHER.match(sentence.text) or len(sentence.text) > QUOTE_CHARACTERS:
        relevance *= 0.5
    return relevance


def _shared(sentence: Sentence, sources: Sequence[Sequence[Sentence]]) -> float:
    """How many of its terms another source has, on average."""
    others = [source for place, source in enumerate(sources) if place != sentence.source]
    found = sum(len(set().union(*(sentence.terms & each.terms for each in source))) for source in others)
    return found / max(len(others), 1)


def _same(one: Sentence, other: Sentence) -> bool:
    # Not by terms, which leave out the "not" that makes one sentence the opposite of another.
    return _WORD.findall(one.text.casefold()) == _WORD.findall(other.text.casefold())


def _is_lesson(sentence: str) -> bool:
    return explains(sentence) or bool(_RULE.search(sentence) or _REMEDY.search(sentence))


def _reads_well(sentence: str) -> bool:
    """False for a scrap, or a sentence that is cut, leads into something else or is thick with symbols."""
    symbols = sum(character in "{}[]<>=/\\|_$@" for character in sentence)
    is_scrap = sentence.isascii() and sentence.count(" ") < 2
    return not is_scrap and not _TRAILS_OFF.search(sentence) and symbols <= len(sentence) / 10


def quotation(sentence: str, limit: int = QUOTE_CHARACTERS) -> str:
    """Between the marks stands one unbroken stretch of the sentence. It ends before anything like a citation."""
    head = shorten(sentence, limit).removesuffix("…") if len(sentence) > limit else sentence
    head = _CITATION_SHAPED.split(head, maxsplit=1)[0].rstrip()
    return f"“{head.rstrip('.。:')}”{'…' if head != sentence else ''}"


def excerpt(text: str, limit: int) -> str:
    """The substance of a memory in at most `limit` characters: its opening, then its reasons and remedies."""
    found = [_ended(without_links(each)) for each in sentences(text)]
    if not found:
        return shorten(uncited(collapsed(text)), limit)
    kept: dict[int, str] = {}
    room = limit
    for place in sorted(range(len(found)), key=lambda place: place > 0 and not _is_lesson(found[place])):
        sentence = uncited(found[place])
        if len(sentence) > room:
            if room >= limit / 4:
                kept[place] = shorten(sentence, room)
            break
        kept[place] = sentence
        room -= len(sentence) + 1
    return " ".join(kept[place] for place in sorted(kept))


def _ended(sentence: str) -> str:
    return sentence if sentence.endswith(_ENDINGS) else f"{sentence}."


def uncited(text: str) -> str:
    while _CITATION_SHAPED.search(text):
        text = _CITATION_SHAPED.sub(r"(\1)", text)
    return text
