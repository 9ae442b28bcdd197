"""A long text's pieces, each of which is embedded, and the excerpt of it that a hit shows."""

import re
from collections.abc import Collection, Iterator

from rumen.text.terms import spelt_as_terms

Span = tuple[int, int]

LONG_CHARACTERS = 800
"""The local embedder reads about this much of any text, and more only of plain prose."""
_PIECE_CHARACTERS = 400
_GAP = "…"
# What being the closest in meaning is worth, where holding all of a query's words, and alone, is worth 1.
_BY_MEANING = 0.35
_LONGEST_WORD = 30
# Best first: after a paragraph, a sentence or a line, and a word.
_BREAKS = [re.compile(each) for each in (r"\n\s*\n\s*", r"[.!?]\s+|[。！？]|\n\s*", r"\s+")]


def pieces(text: str) -> Iterator[Span]:
    """They follow each other and cover the text."""
    start = 0
    while start < len(text):
        end = start + _PIECE_CHARACTERS
        if end < len(text):
            found = (
                [each.end() for each in gap.finditer(text, start + _PIECE_CHARACTERS // 2, end)] for gap in _BREAKS
            )
            end = next(filter(None, found), [end])[-1]
        yield start, min(end, len(text))
        start = end


def excerpt(text: str, most: int, terms: Collection[str], closest: int | None = None) -> str:
    """At most `most` characters, around the piece that matches best.

    `terms` are the query's, and `closest` is where the piece starts that is closest to it in meaning.
    """
    if len(text) <= most:
        return text
    room = most - 2 * len(_GAP)
    if room < 1:
        return text[:most]
    start, end = _best_span(text, room, terms, closest)
    # What follows a match more often completes it than what comes before.
    start = max(0, min(start - max(0, room - (end - start)) // 3, len(text) - room))
    end, slack = start + room, min(_LONGEST_WORD, room // 4)
    if start and (gap := _BREAKS[-1].search(text, start - 1, start + slack)):
        start = gap.end()
    if end < len(text):
        end = max((gap.start() for gap in _BREAKS[-1].finditer(text, end - slack, end + 1)), default=end)
    return f"{_GAP * (start > 0)}{text[start:end].strip()}{_GAP * (end < len(text))}"


def _best_span(text: str, room: int, terms: Collection[str], closest: int | None) -> Span:
    spans = list(pieces(text))
    spelt = [spelt_as_terms(text[start:end]) for start, end in spans]
    # A stem may end in a letter that its word lacks, as `allergi` does.
    stems = {term[:-1] if len(term) > 4 and term.endswith("i") else term for term in terms}
    holders = {stem: [place for place, piece in enumerate(spelt) if stem in piece] for stem in sorted(stems)}
    scores = [_BY_MEANING * (start == closest) for start, _ in spans]
    for places in holders.values():
        for place in places:
            scores[place] += len(places) ** -0.5 / len(stems)
    best = scores.index(max(scores))
    start, end = spans[best]
    if end - start > room and (held := [stem for stem, places in holders.items() if best in places]):
        rarest = min(held, key=lambda stem: (len(holders[stem]), -len(stem)))
        start += spelt[best].index(rarest)
        end = start + len(rarest)
    return start, end
