"""Whether a passage holds the words that a model says it does. Nothing here reads what they mean."""

import re

from rumen.text.names import folded, names
from rumen.text.terms import terms

_ALIAS_CUE = r"(?:(?:is |which is )?(?:also )?(?:known as|called|short for|goes by)|aka|a k a|stands for)(?: the)?"
# Shorter than this, one name that begins another is usually another thing, as Java is to JavaScript.
_SHARED_START = 6
_LEAST_STEM = 4


def has_name(words: str, key: str, *, inflected: bool) -> bool:
    """`words` are folded. Where names are `inflected`, each word of one may have another ending."""
    if names(words, key):
        return True
    # As Node 22 is in "we bumped Node to 22".
    thing, _, version = key.rpartition(" ")
    if thing and version.isdigit() and re.search(rf"(?:^| ){re.escape(thing)}(?: \w+){{1,3}} {version}(?: |$)", words):
        return True
    endings = (_with_endings(word) if word.isalpha() else re.escape(word) for word in key.split())
    return inflected and bool(re.search(rf"(?:^| ){' '.join(endings)}(?: |$)", words))


def _with_endings(word: str) -> str:
    return word if len(word) < _LEAST_STEM else rf"{word[: max(_LEAST_STEM - 1, len(word) - 2)]}\w{{0,5}}"


def said_words(phrase: str, text: str) -> str:
    """The phrase, less its words that the text lacks. Empty unless it keeps one that means something."""
    known, words = set(terms(text)), folded(text)
    kept = " ".join(word for word in phrase.split() if known.issuperset(terms(word)) or folded(word) in words)
    return kept if terms(kept) else ""


def says_more(quote: str, fact: str) -> bool:
    """A quotation that is only the bare fact cannot be what tells of a change. Both are folded."""
    known = {*fact.split(), *terms(fact)}
    return not all(word in known or known.issuperset(terms(word) or [word]) for word in quote.split())


def supports(text: str, summary: str) -> bool:
    """Every name and number in the summary is in the text, and so are most of its words."""
    known = {*terms(text), *terms(folded(text))}
    marked = [word for word in summary.split() if word != word.lower() or any(map(str.isdigit, word))]
    said = terms(summary)
    return known.issuperset(terms(" ".join(marked))) and 2 * sum(each in known for each in said) > len(said)


def look_alike(one: str, other: str) -> bool:
    """One key is a part, the start or the initials of the other."""
    short, long = sorted((one, other), key=len)
    initials = "".join(word[0] for word in long.split())
    return (
        names(long, short)
        or (len(short) > 1 and short == initials)
        or (len(short) >= _SHARED_START and long.startswith(short))
    )


def introduces(text: str, speaker: str, name: str, alias: str) -> bool:
    """The text gives one key as another name for the other."""
    bracketed = folded(re.sub(r"\(([^(),]*)\)", r" aka \1 ", text))
    if re.search(rf"(?:^| ){re.escape(name)} {_ALIAS_CUE} {re.escape(alias)}(?: |$)", bracketed):
        return True
    return name == speaker and any(names(bracketed, f"{cue} {alias}") for cue in ("call me", "my name is"))
