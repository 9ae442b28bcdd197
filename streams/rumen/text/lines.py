"""Tells the lines that a person wrote from those that a program printed."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise

from rumen.text import printed
from rumen.text.patterns import any_of, word_set


class Kind(Enum):
    SENTENCE = auto()
    PHRASE = auto()
    """A few words with no grammar to go by, which a person or a program could have written."""
    HEADING = auto()
    CODE = auto()
    OUTPUT = auto()
    TRACE = auto()
    PATHS = auto()
    IDS = auto()
    SCRAP = auto()


PROSE = (Kind.SENTENCE, Kind.PHRASE)

_MARKER = re.compile(r"(?:[-*•>]\s+|\d{1,2}[.)]\s+|\[(?:user|assistant|human|tool|[ x])\]\s+)++", re.IGNORECASE)
_FENCE = re.compile(r"```(?=[^`]*\Z)|~~~|\{(?:code|noformat)\b[^}]{0,60}\}")
_HEADING = re.compile(r"(?:#{1,6}|h[1-6]\.)\s+|\*\*(?=[^*]{1,40}\*\*:?\Z)")
_TEMPLATE = any_of(
    r"(?:steps? to reproduce|(?:expected|actual)(?: results?| behaviou?r)?|description|environment"
    r"|additional (?:information|context)|stack ?trace)[\s:*]*\Z",
    r"(?:user[ -]agent|build id(?:entifier)?|reproducible):|<!--",
    flags=re.IGNORECASE,
)
_CODE = any_of(
    r"(?:def|class|function|fn|func) \w+ ?[(:{]|(?:const|let|var) \w+ ?[=:]",
    r"(?:return|raise|assert|throw) .*[(=;]",
    r"from \S+ import |import [\w.]+;?\Z|[\w.\[\]]+ [-+]?= \S+\Z|.*(?:\);|\{)\Z",
)
_PATH = re.compile(r"(?:[A-Za-z]:)?[\w.@~*+\[\]-]*+(?:[/\\][\w.@~*+\[\]-]*+)++|[\w.-]*\.[a-z]\w{0,9}")
_PATH_DRESSING = re.compile(r"\A(?:[MADRU?]{1,2}\s+|(?:Files?|Path|Modified|Edited):\s+)|(?::\d+)+|[,`\"']")
_ID = any_of(r"<?\w+://\S+|www\.\S+|(?:\w+[:_-])?(?=[a-fA-F-]*\d)[0-9a-fA-F-]{7,}|#\d+|[A-Z]+-\d+")
_WORD = re.compile(r"[^\W\d_]+(?:['’/-][^\W\d_]+)*")
_QUOTED = re.compile(r"\"[^\"]*\"|(?<!\w)'[^']*'")
_PUNCTUATION = ".,;:!?()\"'`*“”‘’«»¿¡…"
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1dff]{2}")
_PROGRESS_VERB = any_of(
    r"(?!Using \S+ [\d.]+\Z|(?:Stag|Bill|Logg|Pric|Cach|Meet|Rout|Host|Spr|Str)ing)[A-Z][a-z-]+ing\b",
    r"(?:Built|Ran|Found|Done|Wrote|Ready|Total|Tests?|Time)\b",
)
_DONE_VERB = re.compile(r"[A-Z][a-z]+ed:? (?:\d|in \d|\S+\Z)")

# The words that hold a sentence together, which commands and status lines do without.
_GRAMMAR = word_set(
    """a an the is are was were be been has have had does do doesn't don't isn't can can't cannot won't will
    would should must we our i my you it its this that these they when if but than only not after before
    while without needs need requires breaks fails hangs ignores takes uses causes works over every use"""
)
_LINKING = word_set("for with on in to from and or via of by per as at about failed")

# Programs say these too, so they only settle a line that is in doubt.
_REASONING = re.compile(
    r"\b(?:because|unless|instead|rather than|so that|otherwise|means|caused by \w+ |due to(?! \d)"
    r"|prefers?|always|never|avoid|remember|happens|whenever|until|every|solved|solution|we|our"
    r"|only (?:when|if|on|after))\b"
    r"|(?:, so|; [a-z]+|—|\s->) |\s#\s\w",
    re.IGNORECASE,
)
_LEARNING = re.compile(
    r"\b(?:turn(?:s|ed) out|root cause|fix(?:ed)? (?:is|was|by|it by)|workaround|lesson|learned|decided"
    r"|from now on|going forward|the (?:cause|culprit|trick) (?:is|was))\b",
    re.IGNORECASE,
)
_CIRCUMSTANCE = re.compile(r" (?:when|after|if|while|since|on|in) (?!\d|line|position|module)[A-Za-z]")

# A line's start says what it is, and the bound keeps every pattern's cost fixed.
_TELLING_CHARACTERS = 400
_WORDS_IN_ANY_SENTENCE = 10


def explains(line: str) -> bool:
    """Whether the line gives a reason, a rule or a remedy."""
    return bool(_REASONING.search(line) or _LEARNING.search(line))


def classified_lines(text: str) -> Iterator[tuple[Kind, str]]:
    """Each line that is not blank, without its colours or its list marker."""
    fenced = in_traceback = False
    for raw in text.splitlines():
        line = (printed.ANSI.sub("", raw) if "[" in raw or "\x1b" in raw else raw).strip()
        if not line:
            continue
        if _FENCE.match(line):
            fenced ^= "`" in line[:1] or len(_FENCE.findall(line)) % 2 == 1
        elif in_traceback and raw[0].isspace():
            yield Kind.TRACE, line
        else:
            in_traceback = line.startswith(("Traceback (", 'File "'))
            if marker := _MARKER.match(line):
                line = line[marker.end() :]
            kind = _kind(line[:_TELLING_CHARACTERS])
            yield Kind.CODE if fenced and kind in PROSE else kind, line


def _kind(line: str) -> Kind:
    heading = _HEADING.match(line)
    if heading:
        line = line[heading.end() :]
    if _TEMPLATE.match(line):
        return Kind.SCRAP
    kind = _kind_by_shape(line) or _kind_by_words(line)
    return Kind.HEADING if heading and kind in PROSE else kind


def _kind_by_shape(line: str) -> Kind | None:
    if printed.STACK_FRAME.match(line):
        return Kind.SENTENCE if _LEARNING.search(line) else Kind.TRACE
    if printed.CERTAIN_OUTPUT.match(line):
        return Kind.SENTENCE if _LEARNING.search(line) else Kind.OUTPUT
    if printed.EXCEPTION.match(line):
        return Kind.SENTENCE if _says_more(line) or _CIRCUMSTANCE.search(line) else Kind.TRACE
    if printed.LIKELY_OUTPUT.match(line):
        return Kind.SENTENCE if _says_more(line) else Kind.OUTPUT
    if _CODE.match(line):
        return Kind.SENTENCE if _says_more(line) else Kind.CODE
    return None


def _says_more(line: str) -> bool:
    """Whether a line that starts as output goes on as a person's remark."""
    return explains(line) or _grammar_count(line) >= 4 or len(_UNSPACED_SCRIPT.findall(line)) >= 6


def _grammar_count(line: str) -> int:
    return sum(word in _GRAMMAR for word in line.lower().split())


def _kind_by_words(line: str) -> Kind:
    if sum(map(str.isalpha, line.split())) >= _WORDS_IN_ANY_SENTENCE and not printed.COMMAND.match(line):
        return Kind.SENTENCE
    if _UNSPACED_SCRIPT.search(line) and not re.fullmatch(r"(?:\w+://\S+|[^\s，。]*/\S*\.[a-z]+)", line, re.A):
        return Kind.SENTENCE if sum(map(str.isalnum, line)) >= 3 else Kind.SCRAP
    tokens = [token for piece in line.split() if (token := piece.strip(_PUNCTUATION))]
    if not tokens:
        return Kind.SCRAP
    if all(map(_ID.fullmatch, tokens)):
        return Kind.IDS
    if (paths := _PATH_DRESSING.sub("", line).split()) and all(map(_PATH.fullmatch, paths)):
        return Kind.PATHS
    if len(tokens) == 1:
        return Kind.SCRAP
    unquoted = _QUOTED.sub("", line)
    if _OTHER_SCRIPT.search(line) or _grammar_count(unquoted) or explains(unquoted):
        return Kind.SENTENCE
    return Kind.OUTPUT if _is_command(line, tokens) or _is_status(line, tokens) else Kind.PHRASE


def _is_command(line: str, tokens: list[str]) -> bool:
    """As against a remark that opens with a tool's name, such as `git hooks run ruff`."""
    if not printed.COMMAND.match(line):
        return False
    bare = _QUOTED.sub("''", line).split()
    has_verb = any(
        word.isalpha() and (word in _LINKING or (word.endswith("s") and len(word) > 3 and after.isalpha()))
        for word, after in pairwise(bare[1:])
    )
    return not has_verb and (len(tokens) <= 4 or not all(word.isalpha() for word in bare))


def _is_status(line: str, tokens: list[str]) -> bool:
    if "   " in line or "\t" in line or line.count("  ") > 1 or printed.METER.search(line):
        return True
    words = [token for token in tokens if _WORD.fullmatch(token)]
    figures = len(tokens) - len(words)
    if line.endswith(("...", "…", "... Done", ", done.")) and line[0].isupper():
        return True
    if _PROGRESS_VERB.match(line) or _DONE_VERB.match(line):
        return 0 < figures >= len(words) - 2
    # A capital at the start is the mark of a note, such as `Upgrade Node from 18.2 to 20.1`.
    opens_as_a_note = (tokens[0] in words and line[0].isupper()) or len(_LINKING.intersection(words)) > 1
    if len(words) <= 1 and re.search(r"[\d/=]", line):
        return not opens_as_a_note or ": " in line
    return figures >= max(2, len(words)) and not opens_as_a_note
