"""A file of JSON in any of its usual forms, as documents and problems, read in constant memory."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

import ijson  # type: ignore[import-untyped]
from xopen import xopen

from rumen.text.limits import MAX_CONVERSATION_CHARACTERS, MAX_RECORD_CHARACTERS
from rumen.text.nesting import TOO_DEEP, Nesting

_PIECE_CHARACTERS = 64 * 1024
_ARRAY_START = re.compile(r"\s*\[\s*(?:[{\]]|\Z)")
_OBJECT_LINE = re.compile(r'^\s*\{\s*".*\}\s*$', re.MULTILINE)
_MARKDOWN = re.compile(r"^(#+ |---\s*$|[-*] |```)", re.MULTILINE)
_CONVERSATION_KEY = re.compile(r'"(?:mapping|chat_messages|parentUuid|sessionId)"\s*:')
# An escaped backslash, a whole surrogate pair, what may be the start of one at the end of a piece, or half of one.
_SURROGATES = re.compile(
    r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<cut>(?:ud[89ab]..\\)?(?:u\w{0,3})?\Z|ud[89ab]..\Z)|(?P<half>ud[89a-f]..))",
    re.IGNORECASE,
)
# The keys under which mem0 lists its rows.
_LISTS = ("results", "memories")
_HEAD_LINES = 100
_HEAD_EVENTS = 200
TOO_LONG = f"longer than {MAX_RECORD_CHARACTERS:,} characters: give each memory a line of its own"
_NOT_UTF8 = "not UTF-8 text: save the file as UTF-8"
_REST_UNREAD = "nothing after this was read"
# Not strict, so that a raw tab or NUL inside a string does not cost the memory.
_DECODER = json.JSONDecoder(strict=False)


class JsonDocument(NamedTuple):
    place: str
    """Such as `line 3`, or `item 3` in an array."""
    value: Any
    characters: int


class BadLine(NamedTuple):
    place: str
    cause: str


class _UnreadableError(Exception):
    pass


def read_documents(stream: BinaryIO) -> Generator[JsonDocument | BadLine]:
    """Reads JSON Lines, a JSON array, pretty-printed objects or an object around an array, compressed or not."""
    pieces = _pieces(stream)
    try:
        for line, first in pieces:
            if not first.strip():
                continue
            head = [(line, first)]
            if first.endswith("\n") and not _ARRAY_START.match(first) and not _OBJECT_LINE.match(first):
                head += _lines_ahead(pieces)
            start, rest = "".join(piece for _, piece in head), chain(head, pieces)
            if _ARRAY_START.match(first):
                yield from _read_items(rest, "item")
            elif key := _list_key(start):
                yield from _read_items(rest, f"{key}.item")
            elif first.strip() == "{":
                yield from _read_items(rest, "")
            elif cause := _other_format(start):
                yield BadLine(f"line {line}", cause)
            else:
                yield from _read_lines(rest)
            break
    except _UnreadableError as error:
        yield BadLine(*error.args)


def _lines_ahead(pieces: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for line, piece in islice(pieces, _HEAD_LINES):
        yield line, piece
        if not piece.endswith("\n"):
            break


def _list_key(start: str) -> str | None:
    """The key of the rows, if the text starts an object that lists them and is not a memory itself."""
    key = None
    with suppress(ijson.JSONError, UnicodeError):
        for prefix, event, _ in islice(ijson.parse(start.encode(errors="replace")), _HEAD_EVENTS):
            if prefix.lower() == "content":
                return None
            if event == "start_array" and prefix in _LISTS:
                key = prefix
    return key


def _other_format(start: str) -> str | None:
    if start.startswith("PK\x03\x04"):
        return "this is a ZIP archive: unpack it, and import the conversations.json in it"
    if start.lstrip().startswith("{") or _OBJECT_LINE.search(start) or len(start) >= _PIECE_CHARACTERS:
        return None
    if "\x00" in start:
        return _NOT_UTF8
    if _MARKDOWN.search(start):
        return "this is Markdown, not JSON: index its folder with `rumen vault add FOLDER`"
    return {"<": "this is HTML or XML, not JSON", "[": None}.get(start.lstrip()[0], "this is CSV or text, not JSON")


@dataclass
class _Limit:
    """On one document. A file that holds conversations has far longer ones."""

    characters: int = MAX_RECORD_CHARACTERS

    def notice(self, piece: str) -> None:
        if self.characters == MAX_RECORD_CHARACTERS and _CONVERSATION_KEY.search(piece):
            self.characters = MAX_CONVERSATION_CHARACTERS

    @property
    def cause(self) -> str:
        return TOO_LONG if self.characters == MAX_RECORD_CHARACTERS else f"longer than {self.characters:,} characters"


def _pieces(stream: BinaryIO) -> Iterator[tuple[int, str]]:
    """Lines with their numbers, long ones in several pieces."""
    line = 1
    try:
        # Bad bytes are carried along, so that they cost their own line and no other.
        with xopen(stream, "rt", threads=0, encoding="utf-8-sig", errors="surrogateescape") as text:
            while piece := text.readline(_PIECE_CHARACTERS):
                yield line, piece
                line += piece.endswith("\n")
    except Exception as error:  # Each decompressor has an error class of its own.
        raise _UnreadableError(f"line {line}", f"the file is damaged or cut off ({error}); {_REST_UNREAD}") from None


def _read_lines(pieces: Iterable[tuple[int, str]]) -> Iterator[JsonDocument | BadLine]:
    text, number, limit = "", 0, _Limit()
    for number, piece in pieces:
        if len(text) <= limit.characters:
            limit.notice(piece)
            text += piece
        if piece.endswith("\n"):
            yield from _read_line(number, text, limit)
            text = ""
    yield from _read_line(number, text, limit)


def _read_line(number: int, text: str, limit: _Limit) -> Iterator[JsonDocument | BadLine]:
    place = f"line {number}"
    if len(text) > limit.characters:
        yield BadLine(place, limit.cause)
    # Joining files with `cat` leaves byte order marks at the start of lines.
    elif text := text.lstrip("\ufeff").rstrip():
        try:
            if Nesting().after(text.encode()).too_deep:
                yield BadLine(place, TOO_DEEP)
                return
            document = _DECODER.decode(text)
        except UnicodeError:
            yield BadLine(place, _NOT_UTF8)
        except json.JSONDecodeError as error:
            syntax = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
            yield BadLine(place, _NOT_UTF8 if "\x00" in text else syntax)
        except ValueError:
            yield BadLine(place, "holds a number with thousands of digits")
        else:
            yield JsonDocument(place, document, len(text))


def _read_items(pieces: Iterable[tuple[int, str]], prefix: str) -> Iterator[JsonDocument | BadLine]:
    """With no line to start again from, an error in the JSON itself ends the reading."""
    documents = ijson.sendable_list()
    parser = _Parser(ijson.items_coro(documents, prefix, use_float=True, multiple_values=True))
    count = pending = line = 0
    limit = _Limit()
    for line, piece in chain(pieces, [(0, "")]):
        pending += len(piece)
        limit.notice(piece)
        cause = limit.cause if pending > limit.characters else parser.feed(piece)
        for document in documents:
            count += 1
            yield JsonDocument(f"item {count}", document, pending // len(documents))
        if documents:
            pending = 0
            documents.clear()
        if cause:
            place = f"item {count + 1}, line {line}" if line else f"item {count + 1}"
            raise _UnreadableError(place, f"{cause}; {_REST_UNREAD}")


@dataclass
class _Parser:
    receiver: Generator[None, bytes]
    nesting: Nesting = field(default_factory=Nesting)
    held_back: str = ""

    def feed(self, piece: str) -> str | None:
        """An empty piece ends the input. Returns what is wrong, if anything."""
        try:
            text, self.held_back = piece and self.held_back + piece, ""
            data = _SURROGATES.sub(self._mended, text).encode()
            nesting = self.nesting.after(data)
            if nesting.too_deep:
                # The items before the deep one still load.
                if shallow := self.nesting.shallow_part(data):
                    self.receiver.send(shallow)
                return TOO_DEEP
            self.nesting = nesting
            self.receiver.send(data)
        except StopIteration:
            pass
        except UnicodeError:
            return _NOT_UTF8
        except ijson.JSONError:
            # The parser's message quotes the text around the error.
            return "not valid JSON" if piece else "the JSON is cut off"
        return None

    def _mended(self, escape: re.Match[str]) -> str:
        """The parser fails on half a surrogate pair, as left by a cut through an emoji."""
        if escape["cut"] is not None:
            self.held_back = escape[0]
            return ""
        return "\\ufffd" if escape["half"] else escape[0]
