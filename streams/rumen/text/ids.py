"""Ids as people and models see them."""

from uuid import UUID


def short_id(key: UUID | str) -> str:
    return str(key)[:8]
