"""Mapping files: reading one strictly, and writing one."""

import json
import re
import tomllib
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rumen.errors import BadInputError
from rumen.source.mapping import EXPRESSIONS, Mapping

_MAX_BYTES = 64 * 1024
_EXAMPLES = {
    "table": 'table = "public.notes"',
    "key": 'key = ["id"]',
    "text": 'text = "body"',
    "project": "project = \"metadata ->> 'project'\"",
    "space": 'space = "user_id"',
    "created_at": 'created_at = "inserted_at"',
    "type": "type = \"'fact'\"",
    "live": 'live = "deleted_at IS NULL"',
}
_REQUIRED = ("table", "key", "text")
_DEFAULTS = {field.name: field.default for field in fields(Mapping)}


@dataclass(frozen=True)
class MappingFile:
    mapping: Mapping
    toml: str
    path: str | None = None
    """None unless it is a person's own file."""

    def place(self, field: str) -> str:
        return _place(self.path, self.toml, field) if self.path else f"the mapping {self.mapping.name}"


def read(path: Path) -> MappingFile:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"Cannot read the mapping file {path} ({error.strerror}). Check --source.") from None
    if len(content) > _MAX_BYTES:
        raise BadInputError(f"{path} is over {_MAX_BYTES // 1024} KiB, which no mapping file is. Check --source.")
    try:
        toml = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError:
        raise BadInputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    toml = re.sub(r"\r\n?", "\n", toml)
    return MappingFile(parse(toml, path.name, str(path)), toml, str(path))


def parse(toml: str, name: str, path: str) -> Mapping:
    values = _values(toml, path)
    for field, value in values.items():
        if fault := _fault(field, value):
            raise BadInputError(f"{_place(path, toml, field)}: {fault}")
    for field in _REQUIRED:
        if field not in values:
            raise BadInputError(f"{path} has no {field}. Add a line such as: {_EXAMPLES[field]}")
    return Mapping(name=name, **values)


def given(mapping: Mapping) -> dict[str, str]:
    """The expressions that are not the defaults."""
    return {field: getattr(mapping, field) for field in EXPRESSIONS if getattr(mapping, field) != _DEFAULTS[field]}


def written(mapping: Mapping) -> MappingFile:
    values = {"table": mapping.table, "key": mapping.key} | given(mapping)
    return MappingFile(mapping, "".join(f"{field} = {as_toml(value)}\n" for field, value in values.items()))


def as_toml(value: object) -> str:
    if isinstance(value, str) and "\n" in value and "'''" not in value:
        return f"'''\n{value}'''"
    return json.dumps(value, ensure_ascii=False)


def did_you_mean(word: str, words: list[str]) -> str:
    close = get_close_matches(word.lower(), words, 1)
    return f"Did you mean {close[0]}? " if close else ""


def _values(toml: str, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(toml)
    except (ValueError, RecursionError) as error:
        cause, _, position = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", position)
        number = line[1] if line else len(toml.rstrip().split("\n"))
        raise BadInputError(
            f"{path}, line {number}: this is not TOML ({cause}). "
            f"Give each field once, with its value in straight quotes, as in: {_EXAMPLES['project']}"
        ) from None


def _fault(field: str, value: object) -> str | None:
    if field not in _EXAMPLES:
        known = f"The fields are {', '.join(_EXAMPLES)}, with no [heading] above them."
        return f"there is no field {field}. {did_you_mean(field, list(_EXAMPLES))}{known}"
    if field == "key":
        if isinstance(value, list) and value and all(map(_is_text, value)) and len(set(value)) == len(value):
            return None
        return f"key must list the key's columns, each once, as in: {_EXAMPLES[field]}"
    kind = "a name" if field == "table" else "an SQL expression"
    return None if _is_text(value) else f"{field} must be {kind} in quotes, as in: {_EXAMPLES[field]}"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _place(path: str, toml: str, field: str) -> str:
    """tomllib keeps no positions. A field starts on a line that names it, and that follows a whole document."""
    for found in re.finditer(rf"^[ \t\[\"']*{re.escape(field)}[ \t\"']*[=.\]]", toml, re.MULTILINE):
        before = toml[: found.start()]
        try:
            tomllib.loads(before)
        except tomllib.TOMLDecodeError:
            continue
        number = before.count("\n") + 1
        return f"{path}, line {number}"
    return path
