"""An insight that quotes the openings of its first two memories, and cites them all."""

import re
from typing import Any

_QUOTED_CHARS = 70


def _opening(text: str) -> str:
    # A memory's own brackets could read as a citation.
    return " ".join(re.sub(r"[\[\]]", " ", text).split())[:_QUOTED_CHARS].rstrip(" .,;:")


def reply(item: dict[str, Any]) -> dict[str, Any]:
    memories = item["memories"]
    quotes = [f"{memory['project']} noted {_opening(memory['text'])} [#{memory['id']}]" for memory in memories[:2]]
    text = f"The same thing came up more than once: {', and '.join(quotes)}."
    if others := " ".join(f"[#{memory['id']}]" for memory in memories[2:]):
        text += f" It also shows in {others}."
    return {"key": item["key"], "verdict": "connected", "outliers": [], "change": False, "text": text}
