"""The day, month or year that a query names, in English or as an ISO date."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + ")"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS = [
    re.compile(rf"\b{spelling}\b", re.IGNORECASE | re.ASCII)
    for spelling in (
        rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?",
        rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}",
        rf"{_MONTH} {_DAY}, ?{_YEAR}",
        rf"{_MONTH},? (?:{_DAY} |of )?{_YEAR}",
        # On its own, such a number is as likely a port or a size.
        rf"(?:in|of|during) {_YEAR}",
    )
]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime


def named_period(text: str) -> Period | None:
    found = next((match.groupdict() for spelling in _SPELLINGS if (match := spelling.search(text))), None)
    if found is None:
        return None
    month, day = found.get("month") or "", found.get("day")
    number = (
        int(month)
        if month.isdigit()
        else next(n for n, name in enumerate(_MONTHS, 1) if name.startswith(month.lower()))
    )
    try:
        start = datetime(int(found["year"]), number, int(day or 1), tzinfo=UTC)
    except ValueError:
        return None
    if day:
        return Period(start, start + timedelta(days=1))
    return Period(start, (start + timedelta(days=31 if month else 366)).replace(day=1))
