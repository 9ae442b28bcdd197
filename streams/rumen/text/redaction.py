"""Takes `<private>` blocks and credentials out of a text, before anything else reads it."""

import re

from rumen.text.credentials import REDACTED, hide_credentials

__all__ = ["REDACTED", "is_blank_after_redaction", "redact", "strip_private_blocks"]

_PRIVATE_TAG = re.compile(r"<(?:private(?![^\s>])|(/)\s*+private\s*+>)", re.IGNORECASE)
_MAX_ROUNDS = 4


def redact(text: str) -> str:
    """The text with `[redacted]` in place of each secret. Redacting the result changes nothing."""
    # Hiding one secret can uncover the edge of another, so go round until the text settles.
    for _ in range(_MAX_ROUNDS):
        hidden = hide_credentials(strip_private_blocks(text))
        if hidden == text:
            return text
        text = hidden
    # Only contrived text gets here, and more rounds would cost quadratic time.
    return REDACTED


def is_blank_after_redaction(redacted: str) -> bool:
    return not any(character.isalnum() for character in redacted.replace(REDACTED, ""))


def strip_private_blocks(text: str) -> str:
    """Nested blocks collapse into the outer one. A block that is never closed runs to the end."""
    kept: list[str] = []
    depth = start = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag[1]:
            if not depth:
                kept += text[start : tag.start()], REDACTED
            depth += 1
        elif depth:
            depth -= 1
            start = tag.end()
    return "".join(kept if depth else [*kept, text[start:]])
