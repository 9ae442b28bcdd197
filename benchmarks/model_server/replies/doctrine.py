"""A principle named after the words that a cluster's memories share, with a gist for each."""

import re
from collections import Counter
from typing import Any

_NAMED_WORDS = 3
_GIST_WORDS = 6


def _words(text: str) -> list[str]:
    return re.findall(r"\w{4,}", text.lower())


def reply(item: dict[str, Any]) -> dict[str, Any]:
    memories = item["memories"]
    counts = Counter(word for memory in memories for word in dict.fromkeys(_words(memory["text"])))
    shared = [word for word, _ in counts.most_common(_NAMED_WORDS)]
    return {
        "key": item["key"],
        "verdict": "kitchen",
        "title": f"On {', '.join(shared)}",
        "doctrine_text": f"The same lesson about {' and '.join(shared)} keeps applying. Plan for it from the start.",
        "evidence": [
            {"id": memory["id"], "gist": f"A note on {', '.join(_words(memory['text'])[:_GIST_WORDS])}"}
            for memory in memories
        ],
        "trigger_hints": shared,
    }
