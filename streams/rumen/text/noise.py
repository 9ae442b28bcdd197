"""Which memories are not worth relating. In doubt a text is kept: a skipped lesson is the worse error."""

from collections import Counter

from rumen.text.filler import is_filler
from rumen.text.lines import PROSE, Kind, classified_lines
from rumen.text.redaction import REDACTED

_WRITTEN = (*PROSE, Kind.HEADING, Kind.CODE)
_REASONS = {
    Kind.TRACE: "noise: a bare stack trace",
    Kind.OUTPUT: "noise: terminal chatter",
    Kind.PATHS: "noise: only file paths",
    Kind.IDS: "noise: only links or ids",
}


def noise_reason(redacted_text: str) -> str | None:
    """Why the text should be skipped, or None to keep it."""
    printed: Counter[Kind] = Counter()
    doubtful = filler = 0
    # A placeholder stands for some value, so it counts as one figure and no word.
    for kind, line in classified_lines(redacted_text.replace(REDACTED, "_")):
        if kind not in _WRITTEN:
            printed[kind] += kind is not Kind.SCRAP
        elif is_filler(line):
            filler += 1
        elif kind is Kind.SENTENCE or not printed.total():
            # One sentence anywhere, or a few words as a title, make a note of whatever is pasted with them.
            return None
        else:
            doubtful += 1
    if doubtful >= printed.total() > 0:
        return None
    otherwise = "noise: conversational filler" if filler else "noise: a fragment"
    return next((reason for kind, reason in _REASONS.items() if printed[kind]), otherwise)


def prose_lines(text: str) -> list[str]:
    """The lines that read as prose, without their list markers."""
    return [line for kind, line in classified_lines(text) if kind in PROSE]
