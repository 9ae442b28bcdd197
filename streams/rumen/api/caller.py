"""What a token lets its holder do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caller:
    may_write: bool
    space: str | None = None
    """The only space that it reaches. None for the operator, who may name any."""
