"""A conversation as a caller gives it, checked and made fit to store."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import combinations
from typing import Annotated, Any, Self
from uuid import UUID, uuid4, uuid5

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rumen.text.chat_messages import TOOL_ROLES, plain_message
from rumen.text.dates import parse_date
from rumen.text.limits import MAX_EPISODE_CHARACTERS, MAX_MESSAGE_CHARACTERS, MAX_MESSAGES
from rumen.text.records import storable_text

MAX_NAME_CHARACTERS = 200

_DERIVED_IDS = UUID("b0c3e6d2-41f7-4c58-a7a9-5e0d8f2b6c14")
# In any time zone these stay within the years that Python can hold.
_YEARS = range(2, 9999)


def _name(value: object) -> object:
    # A stray space must not take a project off the list of excluded ones.
    return storable_text(value).strip() if isinstance(value, str) else value


def _moment(value: object) -> datetime:
    moment = parse_date(value)
    if moment.year not in _YEARS:
        raise ValueError(f"must be in the years {_YEARS[0]} to {_YEARS[-1]}")
    return moment


_Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS), BeforeValidator(_name)]
_Bounded = Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS)]
_Blocks = list[str | dict[str, Any]]
_Text = Annotated[_Bounded, BeforeValidator(storable_text, json_schema_input_type=_Bounded | _Blocks | None)]
_Moment = Annotated[datetime, BeforeValidator(_moment)]
_DATE_NAMES = ("at", "timestamp", "created_at")
_SEND_THE_REST = "send it as several episodes, each with an id of its own"


class _Given(BaseModel):
    """An unknown field is refused, since it may be meant to change something."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _one_name_each(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if cls is Message:
            given = _without_long_output(plain_message(given))
        # Chat libraries write null for each field that they do not use.
        fields = {name: value for name, value in given.items() if value is not None or name == "project"}
        if isinstance(messages := fields.get("messages"), list) and len(messages) > MAX_MESSAGES:
            raise ValueError(f"may hold at most {MAX_MESSAGES} messages: {_SEND_THE_REST}")
        _keep_first(fields, ("text", "content"), storable_text)
        _keep_first(fields, _DATE_NAMES, _moment)
        return fields


def _without_long_output(fields: dict[str, Any]) -> dict[str, Any]:
    """A tool's output has no limit, since it is not stored. Shorter ones identify an episode that 0.2.0 stored."""
    if fields.get("speaker", fields.get("role")) not in TOOL_ROLES:
        return fields
    return fields | {name: "" for name in ("text", "content") if len(str(fields.get(name))) > MAX_MESSAGE_CHARACTERS}


def _keep_first(fields: dict[str, Any], names: Sequence[str], read: Callable[[object], object]) -> None:
    for first, other in combinations(names, 2):
        if first in fields and other in fields and read(fields[first]) != read(fields.pop(other)):
            raise ValueError(f"`{first}` and `{other}` differ: give one of them")


class Message(_Given):
    speaker: _Name = Field(validation_alias=AliasChoices("speaker", "role"))
    """Also accepted as `role`."""
    text: _Text = Field(validation_alias=AliasChoices("text", "content"))
    """Also accepted as `content`. Of OpenAI's or Anthropic's content blocks, only the words are kept."""
    id: _Name | None = None
    """The caller's own id, which search results repeat as `message_id`."""
    name: _Name | None = None
    """Beside `role`, the speaker."""
    at: _Moment | None = None
    """When it was said. Default: with the message before it, or the first dated one, or else on arrival."""
    timestamp: _Moment | None = Field(None, validation_alias=AliasChoices("timestamp", "created_at"))
    """Stands in for `at`. Also accepted as `created_at`."""

    @property
    def words(self) -> str:
        return "" if self.speaker in TOOL_ROLES else self.text


class Episode(_Given):
    project: _Name = "global"
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    id: _Name | None = None
    """Lets it be sent again, and grow. Text counts within the project. In `default`, a UUID is kept as the id."""
    at: _Moment | None = Field(None, validation_alias=AliasChoices(*_DATE_NAMES))
    """The date of the first message, if that has none. Also accepted as `timestamp` or `created_at`."""

    @property
    def characters(self) -> int:
        return sum(len(message.words) for message in self.messages)

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.characters > MAX_EPISODE_CHARACTERS:
            raise ValueError(f"holds over {MAX_EPISODE_CHARACTERS:,} characters: {_SEND_THE_REST}")
        return self

    def said(self) -> list[dict[str, Any]]:
        """The messages, each with its speaker in `speaker`, its words in `text` and its date in `at`."""
        said = [
            vars(each) | {"speaker": each.name or each.speaker, "text": each.words, "at": each.at or each.timestamp}
            for each in self.messages
        ]
        said[0]["at"] = said[0]["at"] or self.at
        return said

    def stored_id(self) -> UUID:
        if self.id is None:
            return uuid4()
        try:
            return UUID(self.id)
        except ValueError:
            return uuid5(uuid5(_DERIVED_IDS, self.project), self.id)
