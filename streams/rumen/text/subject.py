"""Names what several texts are about, in their own words."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby

from rumen.text.terms import is_weak, terms

_MOST_WORDS = 4
# One word names a subject only if the texts dwell on it.
_LEAST_WEIGHT = 1.5
# Such as "module" or "Update": alone, it names nothing.
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{,6}|[a-z]+ing")
_NUMBERED = re.compile(r"^\W*\d|\d{3}")
_MOST_CHARACTERS = 60
_CLAUSE_END = re.compile(r"[.,:;!?]\s|\s[-–—…]\s|[()\[\]“”\"]")


def shared_subject(passage: str, texts: Sequence[str]) -> str | None:
    """The weightiest phrase of the passage that most of the texts use, and whose words are in all of them."""
    sequences = [f" {' '.join(terms(text))} " for text in texts]

    def weight(phrase: str) -> float:
        wanted = terms(phrase)
        uses = [sequence.count(f" {' '.join(wanted)} ") for sequence in sequences]
        in_all = all(f" {term} " in sequence for term in wanted for sequence in sequences)
        if not in_all or 2 * sum(map(bool, uses)) <= len(texts):
            return 0
        return len(phrase.split()) + 2 * math.log2(sum(uses) / len(texts)) + len(wanted) / 10

    best = max(_phrases(passage), key=weight, default=None)
    return best if best and weight(best) >= _LEAST_WEIGHT else None


def _phrases(passage: str) -> Iterator[str]:
    """Unbroken runs of telling words, which are mostly names and noun phrases."""
    for clause in _CLAUSE_END.split(passage):
        for is_telling, group in groupby(clause.split(), _is_telling):
            words = list(group) if is_telling else []
            for start, end in combinations(range(len(words) + 1), 2):
                phrase = " ".join(words[start:end]).rstrip(".,:;!?…")
                if end - start <= _MOST_WORDS and len(phrase) <= _MOST_CHARACTERS and not _PLAIN_WORD.fullmatch(phrase):
                    yield phrase


def _is_telling(word: str) -> bool:
    return not _NUMBERED.search(word) and not all(map(is_weak, terms(word)))
