"""A memory's metadata as a reader may see it."""

import json
from typing import Any

from rumen.text.redaction import REDACTED, redact

MOST_CHARACTERS = 1_000
_MOST_LEVELS = 8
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
            shown[redact(key)], room = _redacted(key, value, _MOST_LEVELS), room - size
    return shown


def _redacted(key: str, value: Any, levels: int) -> Any:
    if isinstance(value, dict | list) and not levels:
        return REDACTED
    if isinstance(value, dict):
        return {redact(name): _redacted(name, item, levels - 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(key, item, levels - 1) for item in value]
    if value is None or isinstance(value, bool):
        return value
    # Only its key may show that a value is a secret.
    label = f'"{redact(key)}": '
    pair = f'{label}"{redact(str(value))}"'
    if redact(pair) != pair:
        return REDACTED
    return value if pair == f'{label}"{value}"' else redact(str(value))
