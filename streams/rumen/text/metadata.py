"""A memory's metadata as a reader may see it."""

import json
from collections.abc import Sequence
from typing import Any

from rumen.text.redaction import REDACTED, redact

MOST_CHARACTERS = 1_000
_MOST_LEVELS = 8
# Postgres holds numbers of any size, and JSON writers do not.
_LARGEST_NUMBER = 2**63 - 1
_ADDED_BY_RUMEN = ("embedding_model", "had_private_content", "source_memory_ids", "kitchen_rationale", "rumen")


def shown_metadata(stored: str | None) -> dict[str, Any]:
    """Takes JSON. Gives the caller's own keys, redacted, without those that would make it too long."""
    try:
        given = json.loads(stored or "{}")
    except (ValueError, RecursionError):
        return {}
    shown, room = {}, MOST_CHARACTERS
    for key, value in given.items() if isinstance(given, dict) else ():
        if key in _ADDED_BY_RUMEN or key.startswith("rumen_"):
            continue
        if (size := len(json.dumps({key: value}, ensure_ascii=False))) <= room:
            shown[redact(key)], room = _redacted([key], value, _MOST_LEVELS), room - size
    return shown


def _redacted(keys: Sequence[str], value: Any, levels: int) -> Any:
    if isinstance(value, dict | list) and not levels:
        return REDACTED
    if isinstance(value, dict):
        return {redact(key): _redacted([*keys, *_names(key, value)], item, levels - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(keys, item, levels - 1) for item in value]
    if value is None or isinstance(value, bool):
        return value
    text = redact(str(value))
    # Only one of the keys above it may show that a value is a secret.
    if any(redact(pair) != pair for pair in (f'"{redact(key)}": "{text}"' for key in keys)):
        return REDACTED
    return value if not isinstance(value, str) and text == str(value) and abs(value) <= _LARGEST_NUMBER else text


def _names(key: str, record: dict[str, Any]) -> list[str]:
    """A field called `value` is named by the fields beside it."""
    beside = [each for other, each in record.items() if other != key and isinstance(each, str)]
    return [key, *beside] if key.lower() == "value" else [key]
