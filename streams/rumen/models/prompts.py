"""What a pass asks a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson


@dataclass(frozen=True)
class Prompt:
    task: str
    instructions: str
    """The system message. Users' text never goes here."""
    items: Sequence[Mapping[str, Any]]
    """Each has a `key`, which the reply repeats: `{"items": [{"key": ..., ...}]}`."""
    max_output_tokens: int
    """For the whole reply."""

    def document(self) -> str:
        """The user message. As JSON, users' text cannot close its quotes and pose as another item."""
        return orjson.dumps({"task": self.task, "items": list(self.items)}, default=dict).decode()
