"""The day, week, month or year that a query names, in English or as an ISO date. Days are those of UTC."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from rumen.text.terms import is_weak, terms

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_NUMBERS = "a one two three four five six seven eight nine ten".split()  # noqa: SIM905
_MONTH = "(?P<month>sept|" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + r")\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = "(?P<unit>day|week|month|year)"
_DAY_LONG = timedelta(days=1)
# With these alone, a query asks for whatever there is from its period.
_ASKING_WORDS = """
    activity anything discuss done event everything give go going happen list memory news said save say show store
    summarise summarize summary talk tell thing told up went write wrote
"""
_ASKING_TERMS = frozenset(terms(_ASKING_WORDS))
# "The day after" is one day, and no open stretch.
_BOUND = re.compile(r"\b(?<!day )(?<!week )(?<!month )(?<!year )(since|after|before|until) (?:the )?\Z", re.I | re.A)
_RANGE = re.compile(r"\b(?:between|from) .+? (and|to|until) ", re.IGNORECASE)
_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)

_Span = tuple[datetime, datetime]
_Parts = dict[str, str]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    words: str
    """That name it in the query."""
    is_relative: bool
    """Its words mean another time in a text of another day."""
    is_all: bool
    """The query has no subject besides."""


def _day_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def _on_the_calendar(parts: _Parts, now: datetime) -> _Span:
    month, day = parts.get("month", ""), parts.get("day")
    number = int(month) if month.isdigit() else next(n for n, name in enumerate(_MONTHS, 1) if name.startswith(month))
    start = datetime(int(parts.get("year", now.year)), number, int(day or 1), tzinfo=UTC)
    if "year" not in parts and start > now:
        start -= relativedelta(years=1)
    return start, start + _length("day" if day else "month" if month else "year")


def _whole_unit(parts: _Parts, now: datetime) -> _Span:
    today, unit = _day_of(now), parts.get("unit", "day")
    firsts = {
        "day": today,
        "week": today - today.weekday() * _DAY_LONG,
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }
    start = firsts[unit] - _length(unit) * (
        _count(parts) if "count" in parts else ("last" in parts) + ("before" in parts)
    )
    return start, start + _length(unit)


def _up_to_now(parts: _Parts, now: datetime) -> _Span:
    return _day_of(now) - _length(parts["unit"]) * _count(parts), _day_of(now) + _DAY_LONG


def _last_hours(parts: _Parts, now: datetime) -> _Span:
    # To the hour, so that the same query can be answered from the cache.
    hour = now.replace(minute=0, second=0, microsecond=0)
    return hour - timedelta(hours=_count(parts)), hour + timedelta(hours=1)


def _weekday(parts: _Parts, now: datetime) -> _Span:
    today = _day_of(now)
    start = today - ((today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7 or 7 * ("last" in parts)) * _DAY_LONG
    return start, start + _DAY_LONG


def _count(parts: _Parts) -> int:
    count = parts.get("count", "1")
    return int(count) if count.isdigit() else max(1, _NUMBERS.index(count))


def _length(unit: str) -> relativedelta:
    return relativedelta(years=unit == "year", months=unit == "month", weeks=unit == "week", days=unit == "day")


_SPELLINGS: list[tuple[re.Pattern[str], Callable[[_Parts, datetime], _Span]]] = [
    (re.compile(rf"\b(?:{spelling})\b", re.IGNORECASE | re.ASCII), read)
    for spelling, read in (
        (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?:T\d\d)?", _on_the_calendar),
        (rf"{_YEAR}[-/](?P<month>\d\d)", _on_the_calendar),
        (rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _on_the_calendar),
        (rf"{_MONTH} {_DAY}, ?{_YEAR}", _on_the_calendar),
        (rf"{_MONTH},? (?:{_DAY} |of )?{_YEAR}", _on_the_calendar),
        # On its own, such a number is as likely a port or a size, and such a month a name or a verb.
        (rf"(?:in|of|during) {_YEAR}", _on_the_calendar),
        (rf"on (?:the )?{_DAY} (?:of )?{_MONTH}", _on_the_calendar),
        (rf"(?:in|on(?= \w+ \d)|during|last) {_MONTH}(?: {_DAY})?", _on_the_calendar),
        (rf"(?:past|last) (?:{_COUNT} )?hours?", _last_hours),
        (rf"(?:past|the last|last(?= \w+ \w+s\b)) (?:{_COUNT} )?{_UNIT}s?(?! of)", _up_to_now),
        (rf"{_COUNT} {_UNIT}s? ago", _whole_unit),
        (rf"(?:this|(?P<last>last)) {_UNIT}(?! of)", _whole_unit),
        (r"(?P<before>day before )?(?P<last>yesterday|last night)", _whole_unit),
        (r"today|tonight|this (?:morning|afternoon|evening)", _whole_unit),
        (rf"(?:on|(?P<last>last)) (?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
    )
]  # fmt: skip


def named_period(text: str, now: datetime) -> Period | None:
    """A date without a year is the latest such one by `now`."""
    if joined := _RANGE.search(text):
        first, last = _one_period(text[: joined.start(1)], now), _one_period(text[joined.end() :], now)
        if first and last and first.is_all and last.is_all and first.start < last.end:
            return replace(first, end=last.end)
    return _one_period(text, now)


def _one_period(text: str, now: datetime) -> Period | None:
    for spelling, read in _SPELLINGS:
        if found := spelling.search(text):
            parts = {name: part.lower() for name, part in found.groupdict().items() if part}
            try:
                start, end = read(parts, now.astimezone(UTC))
                tomorrow = _day_of(now) + _DAY_LONG
            except (ValueError, OverflowError):
                return None
            rest = terms(f"{text[: found.start()]} {text[found.end() :]}")
            is_all = all(term in _ASKING_TERMS or is_weak(term) for term in rest)
            # "The deadlock before 17 September" is most likely told of on that day.
            if (bound := _BOUND.search(text[: found.start()])) and (is_all or bound[1].lower() == "since"):
                stretches = {"since": (start, tomorrow), "after": (end, tomorrow)}
                start, end = stretches.get(bound[1].lower(), (_EARLIEST, start))
            return Period(start, end, found[0], read is not _on_the_calendar, is_all)
    return None
