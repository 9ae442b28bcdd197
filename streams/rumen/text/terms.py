"""Splits text in any script into the terms that the keyword index holds."""

import unicodedata
from functools import lru_cache

import regex
import Stemmer

_STOP_WORDS = frozenset(
    """a about above after again all also am an and any are aren as at be because been before being below
    between both but by can cannot could couldn d did didn do does doesn doing don during each few for from
    further had hadn has hasn have haven having he her here hers him his how i if in into is isn it its itself
    just ll m me more most my no nor not now of on once only or other our ours re s same she should shouldn so
    some such t than that the their theirs them then there these they this those through to too until us ve
    very was wasn we were weren what when where which while who whom why will with would wouldn you your
    yours""".split()  # noqa: SIM905
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_UNSPACED_RUN = regex.compile(rf"{_UNSPACED}+")
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_ACCENT = regex.compile(r"[\u0300-\u036f]")


def terms(text: str) -> list[str]:
    return [term for token in text.replace("[redacted]", " ").split() for term in _token_terms(token)]


@lru_cache(maxsize=50_000)
def _token_terms(token: str) -> tuple[str, ...]:
    token = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", token).casefold()))
    words = [word for word in _WORD.findall(_UNSPACED_RUN.sub(" ", token)) if word not in _STOP_WORDS]
    pairs = [run[at : at + 2] for run in _UNSPACED_RUN.findall(token) for at in range(len(run))]
    return (*Stemmer.Stemmer("english").stemWords(words), *pairs)
