"""The sentences that a person wrote in a memory, as plain text that can be quoted."""

import regex

from rumen.text.lines import Kind, classified_lines
from rumen.text.noise import prose_lines

_TITLE = regex.compile(r"\s*+(.{1,200})\n[^\S\n]*\n")
_WRAPPED_WIDTHS = range(55, 121)
"""A line of such a length may have been broken by an editor, not by its author."""
_LONGEST_LINE = 4_000
"""Characters that are read of one line, which bounds the cost of the patterns."""

_MARKUP = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\x1b\[[\d;]*[A-Za-z]|[\p{Cc}\p{Bidi_Control}\u200b\ufeff]", " "),
        (r"^\s*(?:#{1,6}|h[1-6]\.|bq\.|[-*>]|[a-z]\))\s+", ""),
        (r"!\[[^\]]{0,200}\]\([^)]{0,500}\)|![\w -]{1,100}\.(?:png|jpe?g|gif)[^!]{0,60}!", ""),
        (r"\[([^\]]{1,200})\]\([^)\s]{1,500}\)", r"\1"),
        (r"\[([^\]|]{1,200})\|\w+://[^\]]{1,500}\]", r"\1"),
        (r"\[?\bhttps?://([^/\s\]]+)(?:/[^\s\]]*[^\s\].,;:)]|/)?\]?", r"\1"),
        (r"\{(?:code|noformat|quote|color|panel)\b[^}]{0,60}\}|\{[*_]?\}", ""),
        (r"</?(?:a|b|i|p|br|em|code|pre|strong|details|summary)(?: [^<>]{0,200})?/?>", ""),
        (r"\{\{(.{1,200}?)\}\}", r"\1"),
        (r"`+|~~", ""),
        (r"(?<![\w*])(\*{1,3}|_)(?=[^\s_*])(.{1,200}?)(?<=\S)\1(?![\w*])", r"\2"),
    )
]
# A form's fields are the same in every report, and say nothing about this one.
_FORM_FIELD = regex.compile(
    r"(?i)(?:user[ -]?agent|build[ -]?(?:id|identifier)|environment|(?:\w+ )?version|os"
    r"|operating system|url) ?:|Created attachment \d|Mozilla/\d"
)
_FORM_LABEL = regex.compile(
    r"(?i)^(?:steps to reproduce|(?:actual|expected) (?:results?|behaviou?r)|description|summary) ?:\s*"
)
_SENTENCE_END = regex.compile(
    r"""(?<=[.!?][)"”]?)(?<!\b(?:e\.g|i\.e|eg|ie|vs|etc|cf|z\. ?B|\p{L})\.|\.\.)\s+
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
    """In order, each once, without traces, logs, code, form headings or markup. A title stays whole."""
    title = title_of(text)
    lines = prose_lines(text)
    found = []
    if _is_headline(title):
        found.append(plain(title))
        lines = lines[len(prose_lines(title)) :]
    for line in _unwrapped(lines):
        line = _FORM_LABEL.sub("", plain(line))
        if not _FORM_FIELD.match(line):
            found += _SENTENCE_END.split(line)
    return list(dict.fromkeys(each for each in found if any(map(str.isalpha, each))))


def _is_headline(title: str) -> bool:
    """A title is terse and full of names, so a good one may look like a program's output."""
    kinds = [kind for kind, _ in classified_lines(title.removeprefix("# "))]
    if kinds == [Kind.OUTPUT]:
        return title[0].isalpha() and sum(map(str.isalpha, title.split())) >= 2
    return kinds in ([Kind.SENTENCE], [Kind.PHRASE]) and not _FORM_FIELD.match(title)


def _unwrapped(lines: list[str]) -> list[str]:
    joined: list[str] = []
    wrapped = False
    for line in lines:
        if wrapped and line[:1].islower():
            joined[-1] += f" {line}"
        else:
            joined.append(line)
        wrapped = len(line) in _WRAPPED_WIDTHS
    return joined


def plain(text: str) -> str:
    """One line, without control characters or Markdown, Jira and HTML markup. A link becomes its host."""
    text = text[:_LONGEST_LINE]
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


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
