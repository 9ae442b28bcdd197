"""Nested JSON: how deep it goes, found before a parser spends memory or stack on it, and a walk through it."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple, Self

from rumen.text.limits import MAX_NESTING

TOO_DEEP = f"nested too deeply: at most {MAX_NESTING} levels are read"

# As signed bytes, a bracket becomes the step that it makes.
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHERS = bytes(set(range(256)) - set(b'[{]}"'))


class Nesting(NamedTuple):
    """The state of a JSON text so far. It may come in pieces, cut anywhere."""

    depth: int = 0
    deepest: int = 0
    in_string: bool = False
    in_escape: bool = False

    @property
    def too_deep(self) -> bool:
        return self.deepest > MAX_NESTING

    def after(self, piece: bytes) -> Self:
        # No step loops in Python, since every request body passes through here.
        plain = (b"\\" * self.in_escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        parts = plain.translate(_STEPS, _OTHERS).split(b'"')
        steps = array("b", b"".join(parts[self.in_string :: 2]))
        return type(self)(
            depth=self.depth + sum(steps),
            deepest=max(self.deepest, max(accumulate(steps, initial=self.depth))),
            in_string=self.in_string != (len(parts) % 2 == 0),
            in_escape=plain.endswith(b"\\"),
        )

    def shallow_part(self, piece: bytes) -> bytes:
        """The piece, up to the bracket that goes too deep."""
        return piece[: bisect_left(range(len(piece)), True, key=lambda end: self.after(piece[: end + 1]).too_deep)]


def map_strings(value: Any, change: Callable[[str], str], levels: float = math.inf) -> Any:
    """The JSON value with each string changed, keys included. Raises ValueError if it nests deeper than `levels`."""
    if levels < 0:
        raise ValueError("nested too deeply")
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change, levels - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change, levels - 1) for item in value]
    return change(value) if isinstance(value, str) else value
