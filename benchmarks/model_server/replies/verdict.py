"""Calls a proposal a recipe if it names a file and line or a version, and a lasting principle otherwise."""

import re
from typing import Any

_OF_THE_MOMENT = re.compile(r"\w\.\w+:\d+|\bline \d+|\bv?\d+\.\d+\.\d+\b")


def reply(item: dict[str, Any]) -> dict[str, Any]:
    if _OF_THE_MOMENT.search(item["text"]):
        return {"key": item["key"], "verdict": "recipe", "rationale": "It names a line or a version."}
    rationale = "It would hold in another project."
    return {"key": item["key"], "verdict": "kitchen", "rationale": rationale, "suggested_source_type": "decision"}
