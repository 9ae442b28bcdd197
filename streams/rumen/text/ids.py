"""Ids as people and models see them."""

from uuid import UUID


def short_id(key: UUID | str) -> str:
    return str(key)[:8]


def is_named(key: UUID, given: str) -> bool:
    """By the whole id, or by at least its first 8 digits."""
    digits = given.strip().replace("-", "").lower()
    return digits.startswith(short_id(key)) and key.hex.startswith(digits)
