"""A file of memories, as records and problems, read in constant memory."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import ijson  # type: ignore[import-untyped]
from xopen import xopen

from rumen.errors import BadInputError
from rumen.text.limits import MAX_RECORD_CHARACTERS
from rumen.text.nesting import TOO_DEEP, Nesting
from rumen.text.records import Record, to_record, unread_keys

_PIECE_CHARACTERS = 64 * 1024
_ARRAY_START = re.compile(r"\s*\[\s*(?:[{\]]|\Z)")
_TOO_LONG = f"longer than {MAX_RECORD_CHARACTERS:,} characters: give each memory a line of its own"
_NOT_UTF8 = "not UTF-8 text: save the file as UTF-8"
_REST_UNREAD = "nothing after this was read"
# Not strict, so that a raw tab or NUL inside a string does not cost the memory.
_DECODER = json.JSONDecoder(strict=False)


class FileRecord(NamedTuple):
    place: str
    """Such as `line 3`, or `item 3` in an array."""
    record: Record
    characters: int
    unread_keys: tuple[str, ...] = ()


class BadLine(NamedTuple):
    place: str
    cause: str


class _UnreadableError(Exception):
    pass


def read_records(stream: BinaryIO) -> Generator[FileRecord | BadLine]:
    """Reads JSON Lines, a JSON array or pretty-printed objects, compressed or not."""
    pieces = _pieces(stream)
    try:
        for line, first in pieces:
            if not first.strip():
                continue
            rest = chain([(line, first)], pieces)
            if _ARRAY_START.match(first):
                yield from _read_items(rest, "item")
            elif first.strip() == "{":
                yield from _read_items(rest, "")
            else:
                yield from _read_lines(rest)
            break
    except _UnreadableError as error:
        yield BadLine(*error.args)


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


def _read_lines(pieces: Iterable[tuple[int, str]]) -> Iterator[FileRecord | BadLine]:
    text, number = "", 0
    for number, piece in pieces:
        if len(text) <= MAX_RECORD_CHARACTERS:
            text += piece
        if piece.endswith("\n"):
            yield from _read_line(number, text)
            text = ""
    yield from _read_line(number, text)


def _read_line(number: int, text: str) -> Iterator[FileRecord | BadLine]:
    place = f"line {number}"
    if len(text) > MAX_RECORD_CHARACTERS:
        yield BadLine(place, _TOO_LONG)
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
            yield _entry(place, document, len(text))


def _read_items(pieces: Iterable[tuple[int, str]], prefix: str) -> Iterator[FileRecord | BadLine]:
    """With no line to start again from, an error in the JSON itself ends the reading."""
    documents = ijson.sendable_list()
    parser = _Parser(ijson.items_coro(documents, prefix, use_float=True, multiple_values=True))
    count = pending = line = 0
    for line, piece in chain(pieces, [(0, "")]):
        pending += len(piece)
        cause = _TOO_LONG if pending > MAX_RECORD_CHARACTERS else parser.feed(piece)
        for document in documents:
            count += 1
            yield _entry(f"item {count}", document, pending // len(documents))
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

    def feed(self, piece: str) -> str | None:
        """An empty piece ends the input. Returns what is wrong, if anything."""
        try:
            data = piece.encode()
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


def _entry(place: str, document: Any, characters: int) -> FileRecord | BadLine:
    try:
        return FileRecord(place, to_record(document), characters, unread_keys(document))
    except BadInputError as error:
        return BadLine(place, str(error))
