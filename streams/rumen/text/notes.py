"""Reads an Obsidian note: its front matter, its links, and its text in sections."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import PurePosixPath
from unicodedata import normalize
from urllib.parse import unquote

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from rumen.text.limits import MAX_NESTING
from rumen.text.records import storable
from rumen.text.redaction import is_blank_after_redaction, redact

SECTION_CHARACTERS = 1_200
"""About what the local embedder reads."""

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.{0,20000}?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
# In a table the bar before a link's label is escaped.
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#^\n\\]{1,300})(?:[|#^\\][^\[\]\n]{0,300})?\]\]")
_MARKDOWN_LINK = re.compile(r"\]\(<?([^()<>:#\n]{1,300}\.md)[#)>]")
_CODE_SPAN = re.compile(r"``[^\n]{1,500}?``|`[^`\n]{1,500}`")
_NAME_CHARACTERS = 200
_MOST_VALUES = 50
_MOST_NESTED = 200
_MOST_HEADINGS = 3
_BLOCKS = MarkdownIt().disable(["inline", "text_join"])


@dataclass(frozen=True)
class Note:
    names: list[str]
    """Its title, then its aliases."""
    addresses: list[str]
    """Every link target that means it."""
    links: list[str]
    """The targets of its links and embeds."""
    sections: list[str]
    """Each starts with the note's title. The first also has its aliases and other properties."""


def read_note(path: str, content: bytes) -> Note:
    """Redacted throughout. Never fails: what is not valid front matter is text."""
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    # As a whole, since a private block may span sections.
    text = redact(storable(re.sub(r"\r\n?", "\n", content.decode(encoding, "replace"))))
    properties, body = _split_front_matter(text)
    file = PurePosixPath(path)
    aliases = [
        alias.strip()[:_NAME_CHARACTERS]
        for key in ("aliases", "alias", "title")
        for value in properties.get(key, [])
        for alias in (value.split(",") if key == "alias" else [value])
        if alias.strip()
    ]
    listed = "\n".join(f"{key}: {', '.join(values)}" for key, values in properties.items() if values)
    tokens = _BLOCKS.parse(body)
    prose = _CODE_SPAN.sub("", "\n".join([listed, *(each.content for each in tokens if each.type == "inline")]))
    return Note(
        names=list(dict.fromkeys([file.stem, *aliases])),
        addresses=sorted(
            {_address("/".join(file.parts[n:])) for n in range(len(file.parts))} | {*map(_address, aliases)}
        ),
        links=sorted(set(_links(str(file.parent), prose))),
        sections=list(dict.fromkeys(_sections(file.stem, listed, body, tokens))),
    )


class _BoundedLoader(yaml.BaseLoader):
    """Builds only strings, lists and dictionaries, and gives up early on what would be slow to read."""

    aliases = 0

    def fetch_more_tokens(self) -> None:
        # Here and not in the parser: the scanner runs ahead of it, in time that grows with the square of the depth.
        if self.flow_level + len(self.indents) > MAX_NESTING or self.aliases > _MOST_VALUES:
            raise yaml.YAMLError
        super().fetch_more_tokens()

    def fetch_alias(self) -> None:
        self.aliases += 1
        super().fetch_alias()


def _split_front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        loaded = yaml.load(found[1], _BoundedLoader) or {}
    except (yaml.YAMLError, ValueError):
        loaded = None
    if not isinstance(loaded, dict):
        return {}, text
    properties = {_clean(key).lower(): _values(value) for key, value in list(loaded.items())[:_MOST_VALUES]}
    return properties, text[found.end() :]


def _values(value: object) -> list[str]:
    """A nested value comes after its key. The walk is bounded, since YAML's aliases can repeat a part endlessly."""
    found, waiting = list[str](), [("", value)]
    for _ in range(_MOST_NESTED):
        if not waiting or len(found) == _MOST_VALUES:
            break
        label, each = waiting.pop()
        if isinstance(each, dict):
            waiting += reversed([(f"{key}: ", item) for key, item in islice(each.items(), _MOST_VALUES)])
        elif isinstance(each, list):
            waiting += reversed([(label, item) for item in each[:_MOST_VALUES]])
        elif each and isinstance(each, str):
            found.append(_clean(label + each))
    return found


def _clean(value: str) -> str:
    """YAML's escapes can spell what the first redaction did not see."""
    return redact(storable(value))[:SECTION_CHARACTERS]


def _address(target: str) -> str:
    return normalize("NFC", storable(target)).strip().casefold().removesuffix(".md").lstrip("/")[-300:]


def _links(folder: str, prose: str) -> Iterator[str]:
    for target in (*_WIKI_LINK.findall(prose), *map(unquote, _MARKDOWN_LINK.findall(prose))):
        yield _address(posixpath.normpath(posixpath.join(folder, target)) if target.startswith(".") else target)


def _sections(title: str, listed: str, body: str, tokens: Sequence[Token]) -> Iterator[str]:
    lines = body.split("\n")
    headings = [
        (opening.map[0], opening.map[1], inline.content)
        for opening, inline in pairwise(tokens)
        if opening.type == "heading_open"
        and opening.level == 0
        and opening.map
        # A longer one is a paragraph with a rule under it.
        and len(inline.content) <= _NAME_CHARACTERS
    ]
    trail: list[str] = []
    for (_, start, heading), (end, _, _) in pairwise([(0, 0, title), *headings, (len(lines), 0, "")]):
        trail.append(heading)
        text = "\n".join(lines[start:end]).strip()
        # A heading with no text of its own goes with the next one, and the properties with the first text.
        if not is_blank_after_redaction(text) or end == len(lines) or len(trail) > _MOST_HEADINGS:
            label = " > ".join(dict.fromkeys([title, *trail]))
            yield from [f"{label}\n\n{piece}" for piece in _pieces(f"{text}\n\n{listed}".strip())] or [label]
            trail, listed = [], ""


def _pieces(text: str) -> Iterator[str]:
    """Cut between paragraphs if that leaves a fair piece, else between lines, else between words."""
    while len(text) > SECTION_CHARACTERS:
        cuts = (text.rfind(gap, SECTION_CHARACTERS // 2, SECTION_CHARACTERS) for gap in ("\n\n", "\n", " "))
        cut = next((each for each in cuts if each > 0), SECTION_CHARACTERS)
        yield text[:cut].rstrip()
        text = text[cut:].lstrip()
    if text:
        yield text
