"""How alike memories are in what they themselves say, each against each."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from rumen.insights.rules.templates import OwnWords, outline, read
from rumen.search.bm25 import saturated, term_number
from rumen.search.scale import UNSCALED, Scale
from rumen.search.types import Statistics, Weights
from rumen.text.records import UNTYPED
from rumen.text.terms import terms

Matrix = NDArray[np.float64]

_MEANING_SHARE = 0.25
# Added to the store's size, so that the words of a lesson that fills a small store do not count as common.
_UNSEEN_DOCUMENTS = 200
# The store must be about this large before a word's absence from other projects means much.
_JARGON_DOCUMENTS = 50
_COSINE_PER_ROOT_OF_WORDING = 0.9


@dataclass(frozen=True)
class Profile:
    """A memory as it is compared."""

    project: str
    reading: OwnWords
    weights: Weights
    """Of unit length."""
    vector: NDArray[np.float32] | None
    scale: Scale = UNSCALED


# A note with no template is its own words, so both of its readings split one text.
_terms = lru_cache(maxsize=128)(terms)


@lru_cache(maxsize=512)
def keys_of(text: str) -> frozenset[int]:
    """The terms and shapes whose statistics `profile` needs."""
    return outline(text).shapes | set(map(term_number, _terms(outline(text).text)))


def profile(
    text: str,
    project: str,
    vector: NDArray[np.float32] | None,
    statistics: Statistics,
    source_type: str | None = None,
    scale: Scale = UNSCALED,
) -> Profile:
    reading = read(outline(text), statistics.counts)
    if source_type == UNTYPED:
        # Memory libraries write whole facts with no stop, which would pass for the titles of commits.
        reading = replace(reading, is_headline=False)
    # A word that only one project uses is its jargon, and would hide what the note shares with other projects.
    jargon = math.sqrt(_JARGON_DOCUMENTS / (_JARGON_DOCUMENTS + statistics.documents))
    most = statistics.documents + _UNSEEN_DOCUMENTS
    weights = {
        term: weight
        * math.log(most / min(max(statistics.counts.get(term, 1), 1), most - 1))
        * (1 if term in statistics.shared else jargon)
        for term, weight in _frequencies(reading.text).items()
    }
    length = math.hypot(*weights.values())
    # The vector was made from the whole text, template and all.
    own_vector = None if reading.is_mostly_template else vector
    return Profile(project, reading, {term: weight / length for term, weight in weights.items()}, own_vector, scale)


@lru_cache(maxsize=512)
def _frequencies(own_text: str) -> Weights:
    """The last line counts twice, since that is where a note gives its remedy."""
    body, _, last_line = own_text.rpartition("\n")
    return saturated(Counter(_terms(own_text)), terms(last_line) if body else ())


def similarities(profiles: Mapping[UUID, Profile], ids: Sequence[UUID]) -> Matrix:
    """Mostly the cosine of their wording, which tells one lesson from the next better than their vectors do."""
    chosen = [profiles[key] for key in ids]
    keys = np.fromiter((term for each in chosen for term in each.weights), np.int64)
    columns = np.unique(keys, return_inverse=True)[1]
    weights = np.zeros((len(chosen), columns.max(initial=0) + 1))
    rows = np.repeat(np.arange(len(chosen)), [len(each.weights) for each in chosen])
    weights[rows, columns] = [weight for each in chosen for weight in each.weights.values()]
    # `einsum` starts no threads, as the BLAS behind `@` would.
    wording = np.einsum("it,jt->ij", weights, weights)
    meaning = _COSINE_PER_ROOT_OF_WORDING * np.sqrt(wording)
    if embedded := [place for place, each in enumerate(chosen) if each.vector is not None]:
        vectors = np.array([chosen[place].vector for place in embedded])
        meaning[np.ix_(embedded, embedded)] = chosen[0].scale.of(np.einsum("id,jd->ij", vectors, vectors))
    mixed: Matrix = (1 - _MEANING_SHARE) * wording + _MEANING_SHARE * meaning
    return mixed
