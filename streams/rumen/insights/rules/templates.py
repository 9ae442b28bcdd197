"""Tells a note's own words from its template.

A line's *shape* is the line with its numbers, paths and quoted names blanked. The index counts shapes as it counts
terms, so a store's templates, footers and labels are simply the shapes that many of its notes have.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from rumen.search.bm25 import term_number
from rumen.text.terms import is_weak, terms

LEAST_REPEATS = 3
"""So many different notes make a shape a template."""
# Advice that a few notes share word for word is a lesson. In more notes, it is a footer.
FOOTER_REPEATS = 8
_READ_CHARACTERS = 4_000
_SHAPED_AT_EACH_END = 25
_TITLE_WORDS = 14
_SENTENCE_WORDS, _UNPUNCTUATED_WORDS, _LOG_ENTRY_WORDS = 3, 20, 7
_OWN_SHARE = 0.6
_TELLING_TERMS = 4

_VALUE = re.compile(
    r"""\[[^\]]{0,200}\]\([^)]{0,500}\)|`[^`]*`|(?<![!-~])(?:"[^"]*"|'[^']*'|[!-~]*?(?:[\d/@]|\w[._]\w)[!-~]*)""",
    re.ASCII,
)
_BLANKS = re.compile(r"_\W*(?:_\W*)*")
_LABEL = re.compile(
    r"[\W\d_]{0,12}+((?:[^\s:：]{1,30} ){0,2}[^\s:：]{1,40}?)(?:\*\*)?(?::(?:\*\*)?\s+|：(?:\*\*)?\s*)(?=\S)"
)
_FIELD = re.compile(r"[\s*-]*[\w-]++:\s*+[!-~]*+\s*+")
_SCOPE = re.compile(r"\(.*")
_ADVICE = re.compile(
    r"\b(?:always|never|must|should|because|instead|rather than|otherwise|unless|so that|do not|don['’]t|we|I"
    r"|decided|turn(?:s|ed) out|root cause|workaround)\b|, (?:so|not) |^(?:use|prefer) ",
    re.IGNORECASE | re.MULTILINE,
)
_FINITE_VERB = re.compile(r"\b(?:is|are|was|were|does|did|has|have|can|cannot|will|needs|fails)\b|n['’]t\b")
# Stores of users' memories write "Likes tea" and "User adopted a beagle", with no stop. No piece of work is named so.
_ABOUT_A_PERSON = re.compile(
    r"(?:The u|U)ser(?:['’]s| (?:[a-z]+ly )?(?:[a-z]+(?:ed|s)|got|made|went|took|met|bought|felt|said)) "
    r"|(?:[A-Z][a-z]+ )?(?i:is|was|has|had|gets|got|went|likes|loves|enjoys|dislikes|hates|prefers|wants|plans|lives"
    r"|works|owns|takes|eats|drinks|plays|speaks|studies|feels|suffers|allergic|interested|favou?rite) "
)
_PAST_TENSE = re.compile(r"\s*[A-Z][a-z]+ed\b")
_SENTENCE_END = re.compile(r"""[.!?।؟][)"”*`]*(?:\s|$)|[。！？]""")
_WORD = re.compile(r"[^\W\d_]\S*")
_UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]")


@dataclass(frozen=True)
class ShapedLine:
    text: str
    shapes: tuple[int, ...]
    label_shape: int | None
    label_end: int
    """Where the text after an opening such as `Fix: ` begins."""


@dataclass(frozen=True)
class Outline:
    """All that can be known of a note's lines without the store."""

    lines: list[ShapedLine]
    whole: int
    """Counts the note's exact copies, which are one note as far as templates go."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def shapes(self) -> frozenset[int]:
        labels = (line.label_shape for line in self.lines if line.label_shape)
        return frozenset((self.whole, *labels, *(shape for line in self.lines for shape in line.shapes)))


@dataclass(frozen=True)
class OwnWords:
    """A note, read against its store's templates."""

    text: str
    """Its own lines, without their labels."""
    quotable: str
    """The same, but a line that has lost what came before it is a list item, and so starts a sentence."""
    is_mostly_template: bool
    is_routine: bool
    """It holds nothing but its template, or next to nothing."""
    is_headline: bool
    """It names a piece of work, and says nothing about it."""


# A memory is read again for each of its neighbours.
@lru_cache(maxsize=512)
def outline(text: str) -> Outline:
    lines = text[:_READ_CHARACTERS].strip().splitlines()
    written = [place for place, line in enumerate(lines) if line.strip()]
    shaped = {*written[:_SHAPED_AT_EACH_END], *written[-_SHAPED_AT_EACH_END:]}
    return Outline(
        [
            _line(line, is_title=place == 0) if place in shaped else ShapedLine(line, (), None, 0)
            for place, line in enumerate(lines)
        ],
        _number("note", " ".join(text.casefold().split())),
    )


def _line(text: str, *, is_title: bool) -> ShapedLine:
    blanked, values = _VALUE.subn("_", text.casefold())
    words = blanked.split()
    variants = [words]
    if is_title and values and len(words) <= _TITLE_WORDS:
        # In "Bump lodash from 4.1 to 4.2" a plain word is a value too.
        variants += ([*words[:place], "_", *words[place + 1 :]] for place in range(1, len(words)))
    shapes = {_number("line", _BLANKS.sub("_ ", " ".join(variant))) for variant in variants}
    label = _LABEL.match(text)
    label_shape = _number("label", _SCOPE.sub("", label[1].casefold())) if label else None
    return ShapedLine(text, tuple(shapes), label_shape, label.end() if label else 0)


def _number(kind: str, shape: str) -> int:
    # No term holds a space, so no shape is taken for one.
    return term_number(f"{kind} {shape}")


def read(note: Outline, counts: Mapping[int, int]) -> OwnWords:
    """`counts` says how many of the store's notes have each shape."""
    copies = max(counts.get(note.whole, 1) - 1, 0)
    own: list[str] = []
    quotable: list[str] = []
    templates: list[int] = []
    for place, line in enumerate(note.lines):
        is_bold = "**" in line.text[: line.label_end]
        is_label = is_bold or counts.get(line.label_shape or -1, 0) - copies >= LEAST_REPEATS
        text = line.text[line.label_end :] if is_label else line.text
        repeats = max((counts.get(shape, 0) for shape in line.shapes), default=0) - copies
        if repeats >= LEAST_REPEATS and (not _ADVICE.search(text) or (place > 0 and repeats >= FOOTER_REPEATS)):
            templates.append(place)
        else:
            is_cut_off = text != line.text or templates[-1:] == [place - 1]
            quotable.append(f"- {text}" if any(own) and is_cut_off and text.lstrip()[:1].islower() else text)
            own.append(text)
    written, to_quote = "\n".join(own).strip(), "\n".join(quotable).strip()
    is_mostly_template = len(written) < _OWN_SHARE * (len(written) + sum(len(note.lines[at].text) for at in templates))
    has_set_title, has_prose = templates[:1] == [0], _holds_prose(written)
    if (has_prose and not has_set_title) or _ADVICE.search(written):
        return OwnWords(written, to_quote, is_mostly_template, is_routine=False, is_headline=False)
    # What only restates a template's title, as the body of a version bump does, adds nothing to it.
    is_slight = (
        len(_telling_terms(written) - _telling_terms(note.lines[0].text if has_set_title else "")) < _TELLING_TERMS
    )
    is_headline = not has_prose or is_slight
    is_form = len(templates) >= LEAST_REPEATS and 2 * len(templates) >= sum(map(bool, own))
    is_routine = is_headline and (has_set_title or is_slight or is_form)
    return OwnWords(written, to_quote, is_mostly_template, is_routine, is_headline)


def _holds_prose(text: str) -> bool:
    if _ABOUT_A_PERSON.match(text):
        return True
    words, has_sentence = 0, False
    for lines in text.split("\n\n"):
        paragraph = " ".join(filter(_is_wordy, lines.split("\n")))
        words += (count := _word_count(paragraph))
        if words >= _UNPUNCTUATED_WORDS:
            return True
        if count >= _SENTENCE_WORDS and (_SENTENCE_END.search(paragraph) or _FINITE_VERB.search(paragraph)):
            has_sentence = True
    # "Updated the changelog." is a sentence, but no more than a headline.
    return has_sentence and not (words < _LOG_ENTRY_WORDS and _PAST_TENSE.match(text))


def _is_wordy(line: str) -> bool:
    """False for a field, and for a line that is mostly links, versions and names."""
    words = _VALUE.sub("", line)
    return 2 * len(words) > len(line) and not _FIELD.fullmatch(words)


def _word_count(text: str) -> int:
    # A word of Chinese or Thai is two or three characters.
    return len(_WORD.findall(_VALUE.sub(" ", text))) + len(_UNSPACED.findall(text)) // 3


def _telling_terms(text: str) -> set[str]:
    return {term for term in terms(_VALUE.sub(" ", text)) if not is_weak(term)}
