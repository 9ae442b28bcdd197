"""The checked values that HTTP routes and MCP tools take."""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import BeforeValidator, Field

from rumen.text.dates import parse_date
from rumen.text.episodes import MAX_NAME_CHARACTERS
from rumen.text.limits import MAX_MEMORY_BYTES, MAX_QUERY_CHARACTERS, MAX_SEARCH_HITS
from rumen.text.records import storable_text

MAX_LISTED = MAX_SEARCH_HITS

_STORABLE = BeforeValidator(storable_text)

Name = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS), _STORABLE]
Words = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_CHARACTERS), _STORABLE]
Text = Annotated[str, Field(min_length=1, max_length=MAX_MEMORY_BYTES), _STORABLE]
Moment = Annotated[datetime, BeforeValidator(parse_date)]
Limit = Annotated[int, Field(ge=1, le=MAX_LISTED)]
Characters = Annotated[int, Field(ge=1)]
Ids = Annotated[list[UUID], Field(min_length=1, max_length=MAX_LISTED)]


def without_blanks(given: dict[str, Any], optional: Collection[str]) -> dict[str, Any]:
    """Models and generated clients write null or "" for what they mean to leave out."""
    return {name: value for name, value in given.items() if name not in optional or value not in (None, "")}
