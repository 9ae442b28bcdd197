"""Writes an insight without a model: the lesson in a source's own words, then where and when it came up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from rumen.insights.rules.quotes import Sentence, best_remedy, candidates, quotation, uncited, what_happened
from rumen.search.types import Document
from rumen.text.ids import short_id
from rumen.text.sentences import collapsed, shorten

_INCIDENT_CHARACTERS = 160
_PROJECT_CHARACTERS = 40
_MOST_PROJECTS_NAMED = 4
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
"""`strftime` would follow the locale, and the same sources must give the same text everywhere."""
_FRAME = re.compile(r"(?:^|\. )(?:(?:Seen|Noted) (?:once|twice|[\d,]+ times)|That reverses an earlier note)\b")
# A quotation may hold quotation marks of its own. It ends where the next part of the frame begins.
_QUOTATION = re.compile(r"(?:^|: )“(.+?)”…?(?: \[#[0-9a-f]{8}\])?\.(?= (?:In|On|Then|First|Seen|Noted|That)\b|$)")


@dataclass(frozen=True)
class Quoted:
    id: UUID
    project: str
    created_at: datetime
    text: str
    """Already redacted."""
    own: str
    """The text without its template."""
    is_session: bool = False
    """A session is quoted but not cited: readers take every citation for a memory."""

    @classmethod
    def of(cls, source: Document, own: str) -> "Quoted":
        return cls(source.id, source.project, source.created_at, source.text, own, source.is_session)

    @property
    def citation(self) -> str:
        return "" if self.is_session else f" [#{short_id(self.id)}]"


@dataclass(frozen=True)
class Span:
    """Of all of an insight's members, of which only some are quoted."""

    total: int
    projects: Sequence[str]
    first: datetime
    last: datetime
    is_one_event: bool = False


def lesson_text(shown: Sequence[Quoted], span: Span) -> str:
    """One paragraph that cites each of `shown`, which are oldest first."""
    sources = candidates([(each.text, each.own) for each in shown])
    remedy = best_remedy(sources)
    opening = [f"{quotation(remedy.text)}{shown[remedy.source].citation}."] if remedy else []
    extent = f"{'Noted' if span.is_one_event else 'Seen'} {_times(span.total)}{_where(span.projects)}, {_when(span)}."
    told: list[Sentence] = [remedy] if remedy else []
    incidents = []
    for place, source in enumerate(shown):
        happened = what_happened(place, sources, told)
        told += [happened] if happened else []
        if happened:
            said = f": {quotation(happened.text, _INCIDENT_CHARACTERS)}"
        else:
            said = ", as above" if sources[place] else ""
        incidents.append(f"{_origin(source, place, span)}{said}{source.citation}.")
    return " ".join([*opening, extent, *incidents])


def change_text(shown: Sequence[Quoted], span: Span, now: tuple[Quoted, str], before: tuple[Quoted, str]) -> str:
    """Opens with what holds now. Each of the two is a source with the sentence that states its position."""
    (later, stated), (earlier, reversed_) = now, before
    others = "".join(each.citation for each in shown if each not in (later, earlier))
    return (
        f"{quotation(stated)}{later.citation}. That reverses an earlier note, as of {_day(later.created_at)} in "
        f"{_project(later.project)}. {_origin(earlier, 0, span)}: {quotation(reversed_)}{earlier.citation}."
        + (f" On the same subject{others}." if others else "")
    )


def principle(members: Sequence[Quoted]) -> tuple[Quoted, str] | None:
    """The best remedy among these, as an insight would open with it, and its source."""
    remedy = best_remedy(candidates([(each.text, each.own) for each in members]))
    return (members[remedy.source], remedy.text) if remedy else None


def quotations(text: str) -> list[str]:
    """Those of an extractive insight; none for any other text."""
    return _QUOTATION.findall(text) if _FRAME.search(text) else []


def _origin(source: Quoted, place: int, span: Span) -> str:
    parts = ["in a session"] * source.is_session + [f"in {_project(source.project)}"] * (len(span.projects) > 1)
    if _day(span.first) != _day(span.last):
        parts.append(f"on {_day(source.created_at, with_year=_spans_years(span))}")
    origin = " ".join(parts) or ("then" if place else "first")
    return origin[0].upper() + origin[1:]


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
    return uncited(shorten(collapsed(name), _PROJECT_CHARACTERS)) or "an unnamed project"


def _when(span: Span) -> str:
    if _day(span.first) == _day(span.last):
        return f"on {_day(span.last)}"
    return f"between {_day(span.first, with_year=_spans_years(span))} and {_day(span.last)}"


def _spans_years(span: Span) -> bool:
    return span.first.astimezone(UTC).year != span.last.astimezone(UTC).year


def _day(moment: datetime, *, with_year: bool = True) -> str:
    moment = moment.astimezone(UTC)
    day = f"{moment.day} {_MONTHS[moment.month - 1]}"
    return f"{day} {moment.year}" if with_year else day
