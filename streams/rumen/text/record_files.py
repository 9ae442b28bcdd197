"""A file of memories or conversations in any format that Rumen knows, read in constant memory."""

import pickle
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from tempfile import TemporaryFile
from typing import Any, BinaryIO, Literal, NamedTuple

from pydantic import ValidationError

from rumen.errors import BadInputError
from rumen.spaces import DEFAULT_SPACE, checked_space
from rumen.text import claude_code, exports
from rumen.text.conversations import Conversation
from rumen.text.episodes import Episode
from rumen.text.json_files import TOO_LONG, BadLine, JsonDocument, read_documents
from rumen.text.limits import MAX_RECORD_CHARACTERS
from rumen.text.records import Record, has_content, to_record, unread_keys
from rumen.text.unknown import listed

_USERS_APART = (
    "mem0's rows are of several users, and RUMEN_SPACE names one space, so none was loaded: "
    "unset it to give each user a space, or give --space to join them"
)


class FileRecord(NamedTuple):
    place: str
    record: Record
    characters: int
    unread_keys: tuple[str, ...] = ()
    user: str | None = None
    """For a row of mem0's, the space of its user. Empty if it has none."""


class FileEpisode(NamedTuple):
    """A conversation, or as much of it as one episode holds."""

    place: str
    name: str
    part: int
    episode: Episode
    visited: tuple[str, ...] = ()
    """The projects that a Claude Code session has been in so far."""


Entry = FileRecord | FileEpisode | BadLine


def read_records(stream: BinaryIO) -> Generator[Entry]:
    folders: dict[str, set[str]] = defaultdict(set)

    def noted(line: JsonDocument) -> Any:
        if folder := line.value.get("cwd"):
            folders[f"claude-code {line.value.get('sessionId')}"].add(str(folder))
        return line.value

    for is_transcript, documents in groupby(read_documents(stream), _is_transcript):
        if is_transcript:
            lines = (each for each in documents if isinstance(each, JsonDocument))
            first = next(lines)
            for session in claude_code.sessions(map(noted, chain([first], lines))):
                yield from _episodes(f"the transcript from {first.place}", session, folders[session.name])
        else:
            for each in documents:
                yield from [each] if isinstance(each, BadLine) else _entries(each)


def _is_transcript(document: JsonDocument | BadLine) -> bool:
    return isinstance(document, JsonDocument) and claude_code.is_entry(document.value)


def _entries(document: JsonDocument) -> Iterator[Entry]:
    place, value, characters = document
    keys = value.keys() if isinstance(value, dict) and not has_content(value) else set()
    try:
        if "mapping" in keys:
            yield from _episodes(place, exports.chatgpt_conversation(value))
        elif "chat_messages" in keys:
            yield from _episodes(place, exports.claude_conversation(value))
        elif characters > MAX_RECORD_CHARACTERS:
            yield BadLine(place, TOO_LONG)
        elif "memory" in keys:
            yield _record(document, *exports.mem0_memory(value))
        elif keys & {"entityType", "relationType"}:
            lines = exports.mcp_memories(value)
            yield from (_record(JsonDocument(place, line, len(line["content"])), line) for line in lines)
        elif keys:
            yield BadLine(place, f"content is missing, and no format that Rumen knows has the keys {listed(keys)}")
        else:
            yield _record(document, value)
    except (AttributeError, KeyError, TypeError, ValueError):
        # These errors may quote the file's text.
        yield BadLine(place, f"has the keys {listed(keys)}, but not the values that such an export gives them")


def _record(document: JsonDocument, line: Any, user: str | None = None) -> FileRecord | BadLine:
    try:
        return FileRecord(document.place, to_record(line), document.characters, unread_keys(line), user)
    except BadInputError as error:
        return BadLine(document.place, str(error))


def _episodes(place: str, conversation: Conversation, folders: Iterable[str] = ()) -> Iterator[FileEpisode | BadLine]:
    for part, body in enumerate(conversation.episodes()):
        visited = tuple(set(map(claude_code.project_of, folders)))
        try:
            yield FileEpisode(place, conversation.name, part, Episode.model_validate(body), visited)
        except ValidationError as error:
            fault = error.errors()[0]
            yield BadLine(place, f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}")


@dataclass
class UserSpaces:
    """Keeps mem0's users apart. Its rows wait on disk, since a second user may be anywhere in the files."""

    space: str
    join: bool
    users: Literal["one", "apart", "joined"] | None = None

    def placed(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        first_user, several, count = "", False, 0
        with TemporaryFile() as waiting:
            for entry in entries:
                if isinstance(entry, FileRecord) and entry.user is not None:
                    first_user = first_user or entry.user
                    several |= entry.user not in ("", first_user)
                    count += 1
                    pickle.dump(entry, waiting)
                else:
                    yield entry
            waiting.seek(0)
            rows = (pickle.load(waiting) for _ in range(count))
            if not several or self.join:
                self.users = "joined" if several else "one" if first_user else None
                yield from rows
            elif self.space != DEFAULT_SPACE:
                yield BadLine(next(rows).place, _USERS_APART)
            else:
                self.users = "apart"
                yield from map(_in_own_space, rows)


def _in_own_space(entry: FileRecord) -> FileRecord | BadLine:
    try:
        if entry.user:
            entry.record.space = checked_space(entry.user)
    except ValueError:
        return BadLine(entry.place, "user_id cannot name a space: correct it, or give --space to join the users")
    return entry
