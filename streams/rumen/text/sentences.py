"""The sentences that a person wrote in a memory, word for word."""

import regex

from rumen.text.lines import Kind, classified_lines
from rumen.text.noise import prose_lines

_TITLE = regex.compile(r"\s*+(.{1,200})\n[^\S\n]*\n")
_WRAPPED_WIDTHS = range(55, 121)
"""A line of such a length may have been broken by an editor, not by its author."""
_LONGEST_LINE = 4_000
"""Characters that are read of one line, which bounds the cost of the patterns."""

_INVISIBLE = regex.compile(r"\x1b\[[\d;]*[A-Za-z]|[\p{Cc}\p{Bidi_Control}\u200b\ufeff]")
_LINE_MARKER = regex.compile(r"^(?:#{1,6}|h[1-6]\.|bq\.|[-*>]|[a-z]\))\s+")
_LINK_PATH = regex.compile(r"(?<=\bhttps?://[^/\s\]]{1,100})/[^\s\])]*[^\s\].,;:)]")
# A form's fields are the same in every report, and say nothing about this one.
_FORM_FIELD = regex.compile(
    r"(?i)\W{0,3}(?:user[ -]?agent|build[ -]?(?:id|identifier)|environment|(?:\w+ )?version|os"
    r"|operating system|url) ?:|Created attachment \d|Mozilla/\d"
)
_FORM_LABEL = regex.compile(
    r"(?i)^\**(?:steps to reproduce|(?:actual|expected) (?:results?|behaviou?r)|description|summary)\** ?:\**\s*"
)
_SENTENCE_END = regex.compile(
    r"""`[^`]{1,300}`(*SKIP)(*FAIL)  # Code has stops of its own.
    | (?<=[.!?][)"”*]{0,2})(?<!\b(?:e\.g|i\.e|eg|ie|vs|etc|cf|z\. ?B|\p{L})\.|\.\.)\s+
    | (?<=[。！？।؟])(?![。！？」』”）])\s*""",
    regex.VERBOSE,
)
_LAST_WORD = regex.compile(r"\s+\S*\Z")
_LAST_CHARACTER = regex.compile(r"\P{M}\p{M}*\Z")


def title_of(text: str) -> str:
    """A short first line that a blank line sets apart, or nothing."""
    title = _TITLE.match(text)
    return title[1].strip() if title else ""


def sentences(text: str) -> list[str]:
    """In order, each once, without traces, logs, code or form headings. A title stays whole."""
    title = title_of(text)
    lines = prose_lines(text)
    found = []
    if _is_headline(title):
        found.append(_bare(title))
        lines = lines[len(prose_lines(title)) :]
    for line in _unwrapped(lines, text):
        line = _FORM_LABEL.sub("", _bare(line))
        if not _FORM_FIELD.match(line):
            found += _SENTENCE_END.split(line)
    return list(dict.fromkeys(each for each in found if any(map(str.isalpha, each))))


def _is_headline(title: str) -> bool:
    """A title is terse and full of names, so a good one may look like a program's output."""
    kinds = [kind for kind, _ in classified_lines(title.removeprefix("# "))]
    if kinds == [Kind.OUTPUT]:
        return title[0].isalpha() and sum(map(str.isalpha, title.split())) >= 2
    return kinds in ([Kind.SENTENCE], [Kind.PHRASE]) and not _FORM_FIELD.match(title)


def _unwrapped(lines: list[str], text: str) -> list[str]:
    # A line that has lost its list marker is not among these, and continues nothing.
    unmarked = set(map(str.strip, text.splitlines()))
    joined: list[str] = []
    wrapped = False
    for line in lines:
        if wrapped and line[:1].islower() and line in unmarked:
            joined[-1] += f" {line}"
        else:
            joined.append(line)
        wrapped = len(line) in _WRAPPED_WIDTHS
    return joined


def collapsed(text: str) -> str:
    """One line, with a space for each run of white space, colour codes and control characters."""
    return " ".join(_INVISIBLE.sub(" ", text).split())


def without_links(text: str) -> str:
    """Each link is cut to its host."""
    return _LINK_PATH.sub("", text)


def _bare(line: str) -> str:
    return _LINE_MARKER.sub("", collapsed(line[:_LONGEST_LINE]))


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where the script has spaces."""
    if len(text) <= limit:
        return text
    if limit < 1:
        return ""
    head = _LAST_WORD.sub("", text[:limit])
    if not limit // 2 <= len(head) < limit:
        head = _LAST_CHARACTER.sub("", text[:limit])[: limit - 1]
    return head.rstrip(" ,;:") + "…"
