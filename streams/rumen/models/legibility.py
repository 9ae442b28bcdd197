"""Whether a model that was trained on English can read a text.

It does not fail on another language. It puts all texts in that language close together, whatever they say.
"""

from collections.abc import Collection, Container

import regex

# About as much as the model reads.
_SAMPLE_CHARS = 1000
_LATIN_LETTERS = regex.compile(r"\p{Latin}+")
_OTHER_LETTERS = regex.compile(r"(?V1)[\p{L}--\p{Latin}]+")
# Lower-case and between spaces, which leaves out names, paths and most code.
_PROSE_WORD = regex.compile(r"(?<!\S)\p{Ll}{3,}(?=[.,;:!?]?(?!\S))")
# Fewer may just be jargon.
_WORDS_TO_JUDGE_BY = 6


def is_english_only(vocabulary: Collection[str]) -> bool:
    """A small vocabulary that has room for rare English words has none for another language."""
    return len(vocabulary) < 40_000 and all(word in vocabulary for word in ("surprisingly", "reluctant", "whispered"))


def is_legible(text: str, vocabulary: Container[str]) -> bool:
    """Most of its letters are Latin, and the model knows most of its prose words whole."""
    sample = text[:_SAMPLE_CHARS]
    # By bytes, so that a Chinese character weighs as much as the few letters that it stands for.
    if _bytes_matching(_LATIN_LETTERS, sample) <= _bytes_matching(_OTHER_LETTERS, sample):
        return False
    words = set(_PROSE_WORD.findall(sample))
    known = sum(word in vocabulary for word in words)
    return len(words) < _WORDS_TO_JUDGE_BY or known > len(words) / 2


def _bytes_matching(pattern: regex.Pattern[str], text: str) -> int:
    return len("".join(pattern.findall(text)).encode())
