"""One memory as a file or a caller gives it, checked and made fit to store."""

import json
import math
import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Literal, Self
from uuid import UUID, uuid5

import orjson
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from rumen.errors import BadInputError
from rumen.spaces import DEFAULT_SPACE, Space
from rumen.text.dates import parse_date
from rumen.text.limits import MAX_MEMORY_BYTES
from rumen.text.nesting import map_strings

# Older stores accept any type, but one outside this list would make their next upgrade fail.
SourceType = Literal[
    "fact",
    "decision",
    "preference",
    "bug_fix",
    "architecture",
    "code_context",
    "session_summary",
    "document_chunk",
    "commit_context",
    "pre_compact_snapshot",
    "doctrine",
    "consolidation_summary",
]
# Rumen's type for a row of a mapped table that has none of those. It may be a position, and feed doctrine.
UNTYPED = "memory"
# The type of a lesson that was quoted from a conversation.
QUOTED = "quoted_lesson"
VECTOR_WIDTH = 1536

_LARGEST_FLOAT32 = 3.4e38
_DERIVED_IDS = UUID("6f1d5c1e-8a52-4b0e-9d43-2c7b1a90e5f4")
# PostgreSQL's text holds neither NUL nor half of a surrogate pair, as left by a cut through an emoji.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable_text(value: Any) -> Any:
    """A string with U+FFFD for what PostgreSQL cannot hold, less the NULs that only pad it. Anything else as it is."""
    if not isinstance(value, str) or (value.isascii() and "\x00" not in value):
        return value
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value.rstrip("\x00"))


def storable(value: Any) -> Any:
    """The JSON value, with each of its strings made storable."""
    return map_strings(value, storable_text)


def _content(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a string")
    if not value.replace("\N{REPLACEMENT CHARACTER}", "").strip():
        raise ValueError("is empty")
    if len(value.encode()) > MAX_MEMORY_BYTES:
        raise ValueError(f"is over the limit of {MAX_MEMORY_BYTES // 1024} KiB: split it into several memories")
    return value


def _vector_literal(value: Any) -> str:
    try:
        numbers = orjson.loads(value) if isinstance(value, str) else value
        # One pass in C finds what is not a number, and what is too large or NaN.
        if not isinstance(numbers, list) or not math.hypot(*numbers) < _LARGEST_FLOAT32:
            raise TypeError
        literal = orjson.dumps(numbers).decode()
    except (TypeError, ValueError, OverflowError):
        raise ValueError("must be a list of finite numbers, or a string that holds one") from None
    if len(numbers) != VECTOR_WIDTH:
        raise ValueError(f"has {len(numbers)} dimensions, not {VECTOR_WIDTH}: leave it out to have it made anew")
    return literal


def _finite(metadata: dict[str, Any]) -> dict[str, Any]:
    try:
        json.dumps(metadata, allow_nan=False)
    except ValueError:
        raise ValueError("holds NaN or Infinity, which JSON does not allow") from None
    return metadata


# A stray space must not take a project off the list of excluded ones.
_Name = Annotated[str, AfterValidator(str.strip)]
_Date = Annotated[datetime, BeforeValidator(parse_date)]


class Record(BaseModel):
    """Columns of `memory_items`: those of Mnestra's export in its order, then those that it omits."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: UUID = UUID(int=0)
    content: Annotated[str, BeforeValidator(_content)]
    source_type: SourceType = "fact"
    category: _Name | None = None
    project: _Name = "global"
    metadata: Annotated[dict[str, Any], AfterValidator(_finite)] = {}
    is_active: bool = True
    archived: bool = False
    superseded_by: UUID | None = None
    created_at: _Date | None = Field(None, validation_alias=AliasChoices("created_at", "timestamp"))
    updated_at: _Date | None = None
    embedding: Annotated[str, BeforeValidator(_vector_literal)] | None = None
    privacy_tags: list[str] = []
    source_agent: str | None = None
    source_session_id: str | None = None
    space: Space = DEFAULT_SPACE

    @model_validator(mode="after")
    def _settle(self) -> Self:
        if self.archived or self.superseded_by:
            self.is_active = False
        if "id" not in self.model_fields_set:
            # The same line gets the same id, so a second import finds it whatever has become of it since.
            identity = (self.content, self.project, self.created_at, self.is_active, self.privacy_tags)
            # A plain assignment would make the id count as given.
            object.__setattr__(self, "id", uuid5(_DERIVED_IDS, orjson.dumps(identity).decode()))
        return self

    @property
    def may_have_lost_tags(self) -> bool:
        """Whether this reads as a line of Mnestra's export, which leaves privacy tags out."""
        given = self.model_fields_set
        return {"id", "is_active"} <= given and "privacy_tags" not in given


_FIELDS = {name.replace("_", ""): name for name in Record.model_fields} | {
    name: name for name in ("timestamp", "supersedes")
}


@lru_cache(maxsize=64)
def _field_named(key: str) -> str | None:
    """`privacyTags` and `Privacy Tags` must not pass for unknown keys, which are ignored."""
    return _FIELDS.get(re.sub(r"[\s_-]", "", key.lower()))


def has_content(document: Mapping[str, object]) -> bool:
    return "content" in document or "content" in map(_field_named, document)


def unread_keys(document: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(key for key, value in document.items() if value is not None and not _field_named(key))


def to_record(document: object) -> Record:
    """Raises BadInputError with each cause. No message repeats the memory's text."""
    if not isinstance(document, Mapping):
        raise BadInputError('not a JSON object: write each memory as {"content": "..."}')
    fields = {
        field: value if field in ("embedding", "space") else storable(value)
        for key, value in document.items()
        if (field := _field_named(key)) and value is not None and (value != "" or field in ("content", "space"))
    }
    if fields.get("supersedes"):
        raise BadInputError("supersedes is not read: give the old memory's line `superseded_by`, with this line's id")
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        raise BadInputError("; ".join(dict.fromkeys(map(_cause, error.errors())))) from None


def _cause(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        complaint = "is missing"
    elif error["type"].startswith("uuid"):
        complaint = "is not a UUID: correct it or leave it out"
    else:
        complaint = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{error['loc'][0]} {complaint}"
