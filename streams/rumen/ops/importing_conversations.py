"""Adds to a conversation's episodes the messages that they lack.

Messages are matched by id and not by position, since a later export may follow another branch.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal, NamedTuple
from uuid import UUID

from rumen.db.connection import Connection
from rumen.features.graph import episodes
from rumen.features.graph.episodes import Content
from rumen.source.ids import spaces_of
from rumen.text.conversations import episode_id, fits
from rumen.text.record_files import FileEpisode

ConversationOutcome = Literal[
    "conversations_added", "conversations_grown", "conversations_present", "conversations_forgotten"
]


class _Given(NamedTuple):
    message: dict[str, Any]
    characters: int
    occurrence: int
    """The pieces of a long message share its id."""


def _identity(message: Mapping[str, Any]) -> object:
    return message["id"] or hash((message["speaker"], message["text"], message["at"]))


@dataclass
class ConversationLoader:
    conn: Connection
    name: str
    outcome: ConversationOutcome = "conversations_present"
    _given: Counter[object] = field(default_factory=Counter)
    _stored: Counter[object] = field(default_factory=Counter)
    # How far `_stored` has come: a part, and the number of its messages.
    _part: int = 0
    _counted: int = 0

    async def load(self, entry: FileEpisode) -> int:
        """Returns how many messages were new. Each part has its own transaction, so that one lock is held at a time."""
        if entry.part == 0:
            self._given.clear()
        missing, added = self._numbered(entry), 0
        while missing and self.outcome != "conversations_forgotten":
            async with self.conn.transaction():
                key = await self._id_of(self._part)
                stored = await episodes.lock_content(self.conn, key)
                if stored and stored.messages is None:
                    # Which messages it had is no longer known, so any of these could bring one back.
                    self.outcome = "conversations_forgotten"
                    break
                self._count(stored)
                missing = [each for each in missing if each.occurrence > self._stored[_identity(each.message)]]
                is_closed = stored and await spaces_of(self.conn, [await self._id_of(self._part + 1)])
                if new := [] if is_closed else _fitting(stored, missing):
                    messages, characters = [each.message for each in new], sum(each.characters for each in new)
                    await episodes.append(self.conn, key, entry.episode.project, stored, messages, characters)
                    self._stored.update(map(_identity, messages))
                    self._counted += len(new)
                    added += len(new)
                    if self.outcome == "conversations_present":
                        self.outcome = "conversations_grown" if stored or self._part else "conversations_added"
            if missing := missing[len(new) :]:
                self._part, self._counted = self._part + 1, 0
        return added

    def _numbered(self, entry: FileEpisode) -> list[_Given]:
        said, numbered = entry.episode.said(), []
        for whole, message in zip(said, episodes.redacted(said), strict=True):
            self._given[_identity(message)] += 1
            numbered.append(_Given(message, len(whole["text"]), self._given[_identity(message)]))
        return numbered

    def _count(self, stored: Content | None) -> None:
        if stored and stored.messages:
            self._stored.update(map(_identity, stored.messages[self._counted :]))
            self._counted = stored.size

    async def _id_of(self, part: int) -> UUID:
        return await episodes.id_for(self.conn, episode_id(self.name, part))


def _fitting(stored: Content | None, missing: Sequence[_Given]) -> list[_Given]:
    size, characters = (stored.size, stored.characters) if stored else (0, 0)
    totals = enumerate(accumulate(each.characters for each in missing), size + 1)
    return [each for each, (count, total) in zip(missing, totals, strict=True) if fits(count, characters + total)]
