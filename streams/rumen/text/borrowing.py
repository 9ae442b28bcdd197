"""Finds the words that one text has taken from another, and cuts them out."""

import re
from collections.abc import Collection
from itertools import groupby

GAP = "[withdrawn]"
# So many words in a row are no coincidence. Each Chinese or Japanese character counts as a word.
_RUN = 4
_WORD = re.compile(r"\[withdrawn\]|\[#\w{8}\]|[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
# A word such as a key, an account number or a citation is a quotation all by itself.
_CODE = re.compile(r"(?=.*\d)\w{6,}|\[#\w{8}\]")


def _runs(text: str) -> dict[range, tuple[str, ...]]:
    words = [word.casefold() for word in _WORD.findall(text)]
    size = min(_RUN, len(words))
    places = [range(start, start + size) for start in range(len(words) - size + 1)]
    places += [range(start, start + 1) for start, word in enumerate(words) if _CODE.fullmatch(word)]
    return {place: tuple(words[place.start : place.stop]) for place in places}


def _phrases(texts: Collection[str]) -> set[tuple[str, ...]]:
    return {phrase for text in texts for phrase in _runs(text).values()}


def without(text: str, *, written: Collection[str], sources: Collection[str], intact: Collection[str] = ()) -> str:
    """Cuts what it shares with `written`, and what it shares with `sources` but not with `intact`.

    Empty if no word is left.
    """
    taken = _phrases(written) | (_phrases(sources) - _phrases(intact))
    cut = {position for place, phrase in _runs(text).items() if phrase in taken for position in place}
    if not cut:
        return text
    words = list(_WORD.finditer(text))
    if all(position in cut or word[0] == GAP for position, word in enumerate(words)):
        return ""
    for is_cut, group in groupby(reversed(range(len(words))), cut.__contains__):
        if is_cut:
            positions = list(group)
            text = text[: words[positions[-1]].start()] + GAP + text[words[positions[0]].end() :]
    return text
