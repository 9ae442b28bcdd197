"""Writes an insight without a model, by quoting the telling sentence of each source."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from uuid import UUID

from rumen.text.lines import explains
from rumen.text.sentences import plain, sentences, shorten, title_of
from rumen.text.subject import shared_subject
from rumen.text.terms import is_weak, terms

_QUOTE_CHARACTERS = 220
_SUBJECT_CHARACTERS = 1_000
_PROJECT_CHARACTERS = 40
_MOST_PROJECTS_NAMED = 4
_MOST_SENTENCES_WEIGHED = 40
_SHORT_NOTE_SENTENCES = 4
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
"""`strftime` would follow the locale, and the same sources must give the same text everywhere."""
_CITATION_SHAPED = re.compile(r"\[(?=\s*#)([^\[\]]*)\]?")
_REMEDY = re.compile(r"\b(?:should|must|needs? to|have to|fix(?:ed|es)?|now|propose)\b", re.IGNORECASE)
_TRAILS_OFF = re.compile(r"(?:[…:,]|\b(?:a|an|and|as|at|for|in|is|of|the|to|with))$")
_WORD = re.compile(r"\w+")
_ENDINGS = tuple(".!?:…。！？।؟")


@dataclass(frozen=True)
class Quoted:
    id: UUID
    project: str
    created_at: datetime
    text: str
    """Already redacted."""
    is_session: bool = False
    """A session is quoted but not cited: readers take every citation for a memory."""


@dataclass(frozen=True)
class _Sentence:
    text: str
    terms: frozenset[str]
    place: int
    is_title: bool


def extractive_text(
    shown: Sequence[Quoted], *, total: int, projects: Sequence[str], first: datetime, last: datetime
) -> str:
    """One paragraph that quotes each of `shown`, some of the `total` members of an insight, oldest first."""
    quotes = _quotes(shown)
    subject = shared_subject(quotes[0], [source.text[:_SUBJECT_CHARACTERS] for source in shown])
    topic = f"“{_uncited(subject)}”" if subject else "This"
    parts = [f"{topic} came up {_times(total)}{_where(projects)}, {_when(first, last)}."]
    for place, (source, quote) in enumerate(zip(shown, quotes, strict=True)):
        origin = [f"in {_project(source.project)}"] if len(projects) > 1 else []
        if _day(first) != _day(last):
            origin.append(f"on {_day(source.created_at, with_year=_utc(first).year != _utc(last).year)}")
        if source.is_session:
            origin.insert(0, "in a session")
        label = " ".join(origin) or ("then" if place else "first")
        said = f": “{_uncited(quote)}”" if quote else (", more of the same" if place else "")
        citation = "" if source.is_session else f" [#{source.id.hex[:8]}]"
        parts.append(f"{label[0].upper()}{label[1:]}{said}{citation}.")
    return " ".join(parts)


def excerpt(text: str, limit: int) -> str:
    """The substance of a memory in at most `limit` characters: its opening, then its reasons and remedies."""
    found = [_ended(each) for each in sentences(text)]
    if not found:
        return shorten(_uncited(plain(text)), limit)
    kept: dict[int, str] = {}
    room = limit
    for place in sorted(range(len(found)), key=lambda place: place > 0 and not _is_lesson(found[place])):
        sentence = _uncited(found[place])
        if len(sentence) > room:
            if room >= limit / 4:
                kept[place] = shorten(sentence, room)
            break
        kept[place] = sentence
        room -= len(sentence) + 1
    return " ".join(kept[place] for place in sorted(kept))


def _quotes(shown: Sequence[Quoted]) -> list[str]:
    """What to quote of each source; nothing for one that only repeats what is already quoted."""
    sources = [_candidates(source.text) for source in shown]
    vocabularies = [frozenset[str]().union(*(each.terms for each in source)) for source in sources]
    quotes = []
    told: list[_Sentence] = []
    for place, source in enumerate(sources):
        chosen = _choose(source, vocabularies[:place] + vocabularies[place + 1 :], told)
        told += chosen
        quotes.append(_joined(chosen))
    return quotes


def _candidates(text: str) -> list[_Sentence]:
    title = plain(title_of(text))
    return [
        _Sentence(
            text=shorten(each, _QUOTE_CHARACTERS),
            terms=frozenset(term for term in terms(each) if not is_weak(term)),
            place=place,
            is_title=each == title,
        )
        for place, each in enumerate(sentences(text)[:_MOST_SENTENCES_WEIGHED])
    ]


def _choose(
    source: Sequence[_Sentence], others: Sequence[frozenset[str]], told: Sequence[_Sentence]
) -> list[_Sentence]:
    """The sentence that says what happened here, and one more if it adds a lesson not yet told."""
    fresh = [each for each in source if not any(_same(each, earlier) for earlier in told)]
    if not fresh:
        return []
    main = fresh[0]
    opens_the_subject = main.place == 0 and _shared(main, others) > 0 and _reads_well(main.text)
    if not (main.is_title or opens_the_subject):
        main = max(fresh, key=lambda each: _merit(each, others, told))
    additions = [each for each in fresh if each is not main and _reads_well(each.text)]
    if len(source) > _SHORT_NOTE_SENTENCES or source[0].is_title:
        # All of a short note is on its subject. A longer text wanders, and restates its title.
        additions = [
            each
            for each in additions
            if _is_lesson(each.text) and _shared(each, others) >= 2 and _novelty(each, [main]) > 0.5
        ]
    additions = [each for each in additions if _shared(each, others) > 0 and _novelty(each, told) > 0.5]
    if not additions:
        return [main]
    addition = max(additions, key=lambda each: _merit(each, others, [main, *told]))
    return sorted([main, addition], key=lambda each: each.place)


def _merit(sentence: _Sentence, others: Sequence[frozenset[str]], told: Sequence[_Sentence]) -> float:
    """High for a whole sentence that carries what the sources share, yet tells the reader something new."""
    # Ten terms make a full sentence. Shorter ones earn nothing for being dense.
    merit = (_shared(sentence, others) + 0.5) / math.sqrt(max(len(sentence.terms), 10))
    if _is_lesson(sentence.text):
        merit *= 1.5
    if not _reads_well(sentence.text):
        merit *= 0.25
    return merit * (0.5 + _novelty(sentence, told))


def _shared(sentence: _Sentence, others: Sequence[frozenset[str]]) -> float:
    """How many of its terms another source has, on average."""
    return sum(len(sentence.terms & other) for other in others) / max(len(others), 1)


def _novelty(sentence: _Sentence, told: Sequence[_Sentence]) -> float:
    """The share of its terms that the closest sentence already told does not have."""
    unheard = min((len(sentence.terms - each.terms) for each in told), default=len(sentence.terms))
    return unheard / max(len(sentence.terms), 1)


def _joined(chosen: Sequence[_Sentence]) -> str:
    text = chosen[0].text if chosen else ""
    for before, after in pairwise(chosen):
        if before.is_title or after.place == before.place + 1:
            text = f"{_ended(text)} {after.text}"
        else:
            text = f"{text.rstrip('.…')} … {after.text}"
    return text.rstrip(".。:")


def _ended(sentence: str) -> str:
    return sentence if sentence.endswith(_ENDINGS) else f"{sentence}."


def _same(one: _Sentence, other: _Sentence) -> bool:
    # Not by terms, which leave out the "not" that makes one sentence the opposite of another.
    return _WORD.findall(one.text.casefold()) == _WORD.findall(other.text.casefold())


def _is_lesson(sentence: str) -> bool:
    return explains(sentence) or _REMEDY.search(sentence) is not None


def _reads_well(sentence: str) -> bool:
    """False for a scrap, or a sentence that is cut, leads into something else or is thick with symbols."""
    symbols = sum(character in "{}[]<>=/\\|_$@" for character in sentence)
    is_scrap = sentence.isascii() and sentence.count(" ") < 3
    return not is_scrap and not _TRAILS_OFF.search(sentence) and symbols <= len(sentence) / 20


def _uncited(text: str) -> str:
    while _CITATION_SHAPED.search(text):
        text = _CITATION_SHAPED.sub(r"(\1)", text)
    return text


def _times(total: int) -> str:
    return {1: "once", 2: "twice"}.get(total, f"{total:,} times")


def _where(projects: Sequence[str]) -> str:
    names = [_project(name) for name in projects[:_MOST_PROJECTS_NAMED]]
    if len(projects) > _MOST_PROJECTS_NAMED:
        names[-1] = f"{len(projects) - len(names) + 1} other projects"
    if len(names) > 1:
        return f" across {', '.join(names[:-1])} and {names[-1]}"
    return f" in {names[0]}" if names else ""


def _project(name: str) -> str:
    return _uncited(shorten(plain(name), _PROJECT_CHARACTERS)) or "an unnamed project"


def _when(first: datetime, last: datetime) -> str:
    if _day(first) == _day(last):
        return f"on {_day(last)}"
    return f"between {_day(first, with_year=_utc(first).year != _utc(last).year)} and {_day(last)}"


def _day(moment: datetime, *, with_year: bool = True) -> str:
    moment = _utc(moment)
    day = f"{moment.day} {_MONTHS[moment.month - 1]}"
    return f"{day} {moment.year}" if with_year else day


def _utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC)
