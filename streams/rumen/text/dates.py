"""Dates as people and programs spell them. One that could mean two days is refused, never guessed."""

import re
from datetime import UTC, datetime

_EXAMPLE = "write it like 2024-01-31 or 2024-01-31T09:30:00Z"
# In seconds, or in thousandths, millionths or billionths of one.
_UNIX_TIME = re.compile(r"\d{9,10}(?P<finer>(?:\d{3}){0,3})(?:\.\d+)?")
# JavaScript prints `GMT+0100 (Central European Time)`, and dateutil would read that offset backwards.
_OFFSET_DRESSING = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\s\([^()]*\)\Z|\[[\w/]+\]\Z")
_LONGEST_DATE = 100


def parse_date(value: object) -> datetime:
    """The instant in UTC, which a time with no zone is taken to be in. Raises ValueError with the fix."""
    text = str(value).strip()
    try:
        moment = _read(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except _UnclearDateError:
        raise
    except (ValueError, ArithmeticError):
        # The parser's message repeats the value, which may be memory text in the wrong field.
        raise ValueError(f"is not a date: {_EXAMPLE}") from None


class _UnclearDateError(ValueError):
    pass


def _read(text: str) -> datetime:
    if len(text) > _LONGEST_DATE:
        raise ValueError
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(float(text) / 10 ** len(unix["finer"]), UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _read_free_form(text)


def _read_free_form(text: str) -> datetime:
    from dateutil.parser import parse

    plain = _OFFSET_DRESSING.sub("", text)

    def reading(default: str = "2000-01-01", *, dayfirst: bool = False) -> datetime:
        return parse(plain, default=datetime.fromisoformat(default), dayfirst=dayfirst, tzinfos=_zone_offset)

    moment = reading()
    # Whatever the text leaves out comes from the default, so a second default shows the gap.
    if moment != reading("2004-03-03"):
        raise _UnclearDateError(f"lacks a day, a month or a year: {_EXAMPLE}")
    if not re.match(r"\d{4}", plain) and moment != reading(dayfirst=True):
        raise _UnclearDateError(f"is ambiguous ({text} could be day first or month first): {_EXAMPLE}")
    return moment


def _zone_offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise _UnclearDateError(f"names a time zone ({name}) that has no one meaning: use an offset like -05:00")
    return seconds
