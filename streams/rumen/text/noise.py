"""Which memories are not worth relating. In doubt a text is kept: a skipped lesson is the worse error."""

import re
from collections import Counter

from rumen.text.lines import Kind, classified_lines, explains
from rumen.text.redaction import REDACTED

_FILLER = re.compile(
    r"""(?:(?:ok(?:ay)?|alright|great|perfect|good|sure|now|next|first|then|so|yes|no|hmm+|done|thanks)\b[\s,]*)*+
    (?:\Z | (?:let\ me|let's|i'll|i\ will|i'm\ going\ to|i\ need\ to)\ 
    | (?:checking|looking|reading|running|searching)\ | all\ (?:the\ )?tests\ pass)""",
    re.IGNORECASE | re.VERBOSE,
)
_REASONS = {
    Kind.PATHS: "noise: only file paths",
    Kind.IDS: "noise: only links or ids",
    Kind.TRACE: "noise: a bare stack trace",
    Kind.OUTPUT: "noise: terminal chatter",
    Kind.CODE: "noise: only code or data",
}


def noise_reason(redacted_text: str) -> str | None:
    """Why the text should be skipped, or None to keep it."""
    seen: Counter[Kind] = Counter()
    for kind, line in classified_lines(redacted_text.replace(REDACTED, "")):
        if kind is Kind.PROSE and (explains(line) or len(line) > 120 or not _FILLER.match(line)):
            return None
        seen[kind] += 1
    return next((reason for kind, reason in _REASONS.items() if seen[kind]), "noise: a fragment")


def prose_lines(text: str) -> list[str]:
    """The lines that read as prose, without their list markers."""
    return [line for kind, line in classified_lines(text) if kind is Kind.PROSE]
