"""Reads a `.env` file strictly. A line that is skipped or misread can send a private project to a provider."""

import io
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dotenv.parser import parse_stream

from rumen.errors import BadInputError

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_LINE_START = re.compile(rf"^[ \t]*(?:export[ \t]+|set[ \t]+|\$env:)?({_NAME.pattern})", re.ASCII | re.MULTILINE)
_REFERENCE = re.compile(r"\$\{(?:(?P<name>\w+)(?::-(?P<default>[^}]*))?\})?")
_SHELL_ONLY = re.compile(r"\$[A-Z_][A-Z0-9_]*|\$\(.*\)|`.*`")
_QUOTES = "\"'“”‘’"


@dataclass(frozen=True)
class Assignment:
    place: str
    """The file and the line's number."""
    name: str
    """In upper case."""
    value: str
    written: str
    """All that follows the equals sign, with any quotes and comment."""

    @property
    def is_quoted(self) -> bool:
        return self.written.startswith(("'", '"'))


def bad_setting(place: str, cause: str) -> BadInputError:
    """The cause must not repeat a value, which may be a secret."""
    return BadInputError(f"Bad setting in {place}. {cause}")


def read(path: Path, names: Collection[str]) -> dict[str, Assignment]:
    """Every line, by its name. The values of those with one of these names are checked, and `${NAME}` is filled in."""
    found: dict[str, Assignment] = {}
    for line in _lines(path, names):
        earlier = found.get(line.name)
        found[line.name] = replace(line, value=_value(line, found)) if line.name in names else line
        if earlier and line.name in names and earlier.value != found[line.name].value:
            number = earlier.place.rpartition(", ")[2]
            raise bad_setting(line.place, f"{line.name} has another value on {number}. Keep one of the two lines.")
    return found


def _text(path: Path) -> str:
    not_utf8 = bad_setting(str(path), "The file is not UTF-8 text. Save it again as UTF-8.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8 from None
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not path.is_symlink():
            return ""
        raise bad_setting(str(path), f"The file cannot be read ({error.strerror}). Fix or remove it.") from None
    # UTF-16 with no byte order mark decodes without an error.
    if "\0" in text:
        raise not_utf8
    return text


def _lines(path: Path, names: Collection[str]) -> Iterator[Assignment]:
    for key, value, (source, start), is_broken in parse_stream(io.StringIO(_text(path))):
        if key is None and not is_broken:
            continue
        number = start + source.removesuffix(source.lstrip()).count("\n")
        place, source = f"{path}, line {number}", source.strip()
        # Any other first word may be a secret that was pasted on a line of its own.
        named = [name.upper() for name in _LINE_START.findall(source) if name.upper() in names]
        subject = named[0] if named and named[0] in source.partition("\n")[0].upper() else "The line"
        if key is None or value is None or not _NAME.fullmatch(key):
            raise bad_setting(
                place,
                f"{subject} cannot be read. Write NAME=value, with at most one pair of quotes around the whole value, "
                'as in NAME="one,two".',
            )
        if named and "\n" in source:
            raise bad_setting(place, f"{subject} opens a quote that it does not close. Close it on that line.")
        yield Assignment(place, key.upper(), value, source.partition("=")[2].lstrip())


def _value(line: Assignment, earlier: dict[str, Assignment]) -> str:
    def refusal(cause: str) -> BadInputError:
        return bad_setting(line.place, f"{line.name} {cause}")

    def referred_to(reference: re.Match[str]) -> str:
        name = reference["name"] or ""
        value = earlier[name.upper()].value if name.upper() in earlier else os.environ.get(name)
        if not value and reference["default"] is None:
            raise refusal("has a `${` that names no variable that is set. Set it, or put the value in single quotes.")
        return value or reference["default"]

    if not line.is_quoted and line.value != line.value.strip(_QUOTES):
        raise refusal("has a stray or curly quote. Put one pair of straight quotes around the whole value, or none.")
    if line.written.startswith("'"):
        return line.value
    if re.search(r"[\a\b\f\n\r\v]", line.value.strip()):
        raise refusal("has a backslash that reads as a control character. Put the value in single quotes.")
    if _SHELL_ONLY.fullmatch(line.value):
        raise refusal("is something that only a shell fills in. Write the value itself, or a variable as ${NAME}.")
    return _REFERENCE.sub(referred_to, line.value)
