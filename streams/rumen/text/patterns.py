"""Long patterns and word lists, written so that they can be read."""

import re


def any_of(*alternatives: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), flags)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
