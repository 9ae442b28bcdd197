"""Takes `<private>` blocks and credentials out of a text, before anything else reads it."""

import re

from rumen.text.credentials import credential_spans

REDACTED = "[redacted]"
_NAME_CHARACTERS = 200
RULES_VERSION = 2
"""Raise it when the rules come to hide more. Workers then mask again what is already indexed."""

_PRIVATE_TAG = re.compile(r"<(?:private(?![^\s>])|(/)\s*+private\s*+>)", re.IGNORECASE)
_MAX_ROUNDS = 4


def redact(text: str) -> str:
    """The text with `[redacted]` in place of each secret. Redacting the result changes nothing."""
    # Hiding one secret can uncover the edge of another, so go round until the text settles.
    for _ in range(_MAX_ROUNDS):
        hidden = _hide_credentials(strip_private_blocks(text))
        if hidden == text:
            return text
        text = hidden
    # Only contrived text gets here, and more rounds would cost quadratic time.
    return REDACTED


def is_blank_after_redaction(redacted: str) -> bool:
    return not any(character.isalnum() for character in redacted.replace(REDACTED, ""))


def strip_private_blocks(text: str, *, keep_unclosed: bool = False) -> str:
    """Nested blocks collapse into the outer one. A block that is never closed runs to the end."""
    kept: list[str] = []
    depth = start = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag[1]:
            if not depth:
                kept.append(text[start : tag.start()])
                start = tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                kept.append(REDACTED)
                start = tag.end()
    return "".join([*kept, REDACTED if depth and not keep_unclosed else text[start:]])


def _hide_credentials(text: str) -> str:
    kept: list[str] = []
    done = 0
    for start, end in sorted(credential_spans(text)):
        if start >= done:
            kept += text[done:start], REDACTED
        done = max(done, end)
    return "".join([*kept, text[done:]])


def safe_name(name: str) -> str:
    """Of a project or a category. Names are free text in the store, and keys in the index."""
    return redact(name)[:_NAME_CHARACTERS]
