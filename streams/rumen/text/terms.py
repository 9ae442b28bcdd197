"""Splits text in any script into the terms that the keyword index holds."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from rumen.text.redaction import REDACTED
from rumen.text.vocabulary import COMMON_WORDS, STOP_WORDS

RULES_VERSION = 2
"""Raise it with any change to the terms, stems or weights of a text. Workers then weigh the index again."""

_LONGEST_WORD = 100
"""Characters. What follows is cut, which bounds the cache of words."""

# Korean has spaces, but glues its particles onto words.
_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&\w]"
_UNSPACED_RUN = regex.compile(rf"{_UNSPACED}+", regex.V1)
_CHARACTER = regex.compile(r".\p{M}*")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*(?:(?<=\d)\.\d+)*")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]\w*(?:(?<=\d)\.\d+)*", re.ASCII)  # The same, several times faster.
_PART_BOUNDARY = regex.compile(r"_+|(?<=\p{Ll})(?=\p{Lu})|(?<=[\p{Lu}\d])(?=\p{Lu}\p{Ll}{2})")
# Accents, optional Hebrew and Arabic vowels, soft hyphens and variation selectors. Other marks spell words.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u00ad\ufe00-\ufe0f]")
_STROKED_LETTERS = str.maketrans("øłđı", "oldi")
_HIRAGANA = regex.compile(r"\p{Hiragana}+")


def terms(text: str) -> list[str]:
    """Every occurrence of every term: stems, identifiers whole and by part, and pairs of characters."""
    text = text.replace(REDACTED, " ")
    if text.isascii():
        words, runs = _ASCII_WORD.findall(text), []
    else:
        text = _unaccented(text)
        words, runs = _WORD.findall(_UNSPACED_RUN.sub(" ", text)), _UNSPACED_RUN.findall(text)
    found = [term for word in words for term in _word_terms(word[:_LONGEST_WORD])]
    for run in runs:
        characters = _CHARACTER.findall(run)
        found += characters
        found += map("".join, pairwise(characters))
    return found


def spelt_as_terms(text: str) -> str:
    """Without case or accents, so that a term can be looked for in it."""
    return text.lower() if text.isascii() else _unaccented(text).casefold().translate(_STROKED_LETTERS)


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", _IGNORED.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=20_000)
def is_weak(term: str) -> bool:
    """Whether sharing this term is, in any store, little evidence that two texts are related."""
    if term in _COMMON_TERMS or _HIRAGANA.fullmatch(term):  # Hiragana mostly spells grammar.
        return True
    return bool(_UNSPACED_RUN.match(term) and _CHARACTER.fullmatch(term))


@lru_cache(maxsize=20_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [part.casefold().translate(_STROKED_LETTERS) for part in _PART_BOUNDARY.split(word) if part]
    if len(parts) > 1:
        parts.append("".join(parts))
    # A stemmer must not be shared between threads, and costs little to make.
    stemmer = Stemmer.Stemmer("english", 0)
    return tuple(stemmer.stemWords([part for part in parts if part not in STOP_WORDS]))


_COMMON_TERMS = frozenset(terms(COMMON_WORDS))
