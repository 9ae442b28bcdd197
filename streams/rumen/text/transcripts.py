"""The substance of a session's summary, which is usually its last messages, each after a `[role]`."""

import re

from rumen.text.noise import noise_reason

_ROLE = re.compile(r"^\[(?:user|assistant|human|system|tool|model|developer)\][ \t]*", re.MULTILINE | re.IGNORECASE)
_MESSAGE_COUNT = re.compile(r"\A.{0,80}?\d messages?\b.{0,80}(?:\n|\Z)", re.IGNORECASE)


def substance(redacted_summary: str) -> str:
    """Without the message count, the roles, and messages that are noise or repeats. A prose summary is kept whole."""
    opening, *messages = _ROLE.split(redacted_summary)
    if messages:
        opening = _MESSAGE_COUNT.sub("", opening.strip())
    parts = dict.fromkeys(part.strip() for part in (opening, *messages))
    return "\n\n".join(part for part in parts if part and not noise_reason(part))
