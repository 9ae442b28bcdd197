"""What the model has read and has yet to read, and what each passage was found to say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

import orjson

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("features/graph/observations")
MEMORIES = _SQL["list_memories"]

WE = "we"
"""The key of the speakers' own group."""
UNNAMED = ""
"""The object of a claim that something has ended, where the text does not say what."""
Stance = Literal["holds", "ends", "replaces", "takes_over"]
"""`replaces` ends the subject's former object, and `takes_over` the object's former subject."""


class Graph(NamedTuple):
    """Each project of each space has its own."""

    space: str
    project: str


Touched = dict[Graph, set[str]]
"""For each graph, the keys whose observations have changed. `UNNAMED` is among them if a claim reached others."""


@dataclass(frozen=True)
class Passage:
    id: UUID
    owner: UUID
    feed: str
    hash: str
    sources: list[UUID]
    starts: list[int]
    ends: list[int]
    read: bool = False


@dataclass(frozen=True)
class Mention:
    source: UUID
    at: datetime
    key: str
    name: str
    type: str
    summary: str = ""
    same_as: str | None = None


@dataclass(frozen=True)
class Claim:
    source: UUID
    at: datetime
    place: int
    subject: str
    predicate: str
    object: str
    object_type: str
    purpose: str
    stance: Stance

    @property
    def reaches_others(self) -> bool:
        """It can close the facts of other subjects. What we have given up, our systems have too."""
        return self.stance == "takes_over" or (self.stance, self.subject) == ("ends", WE)


@dataclass(frozen=True)
class Lesson:
    source: UUID
    text: str
    """In the passage's own words."""


@dataclass(frozen=True)
class Observed:
    mentions: list[Mention]
    claims: list[Claim]
    lessons: list[Lesson]


@dataclass(frozen=True)
class Reading:
    """How far the model has come with an episode or a memory."""

    owner: UUID
    feed: str
    hash: str
    unread: int
    entities: int
    claims: int


@dataclass(frozen=True)
class Spelling:
    """Mentions that are alike."""

    key: str
    name: str
    type: str
    same_as: str | None
    times: int


def as_json(records: object) -> str:
    return orjson.dumps(records).decode()


async def add_passages(conn: Connection, passages: Sequence[Passage]) -> None:
    """One that is there already counts as unread again. What it was found to say stays until it is read."""
    await conn.execute(_SQL["add_passages"], {"rows": as_json(passages)})


async def read_passages(conn: Connection, ids: Collection[UUID]) -> list[Passage]:
    return await fetch_as(conn, Passage, _SQL["read_passages"], {"ids": list(ids)})


async def passages_of(conn: Connection, source_ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["passages_of"], {"ids": list(source_ids)})


async def passages_of_unread(conn: Connection, feed: str, among: Collection[UUID] | None = None) -> list[UUID]:
    """Every passage of each owner that has an unread one, among these or among all."""
    values = {"feed": feed, "ids": None if among is None else list(among)}
    return await fetch_column(conn, _SQL["passages_of_unread"], values)


async def memories_without_passage(conn: Connection, among: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["memories_without_passage"], {"ids": list(among)})


async def clear(conn: Connection, passage_ids: Collection[UUID]) -> Touched:
    """Removes what these passages were found to say."""
    rows = await fetch(conn, _SQL["clear"], {"ids": list(passage_ids)})
    return {Graph(row["space"], row["project"]): set(row["keys"]) for row in rows}


async def remove_passages(conn: Connection, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["remove_passages"], {"ids": list(ids)})


async def record(conn: Connection, passage_id: UUID, graph: Graph, observed: Observed) -> None:
    """Marks the passage as read."""
    rows = {"mentions": as_json(observed.mentions), "claims": as_json(observed.claims)}
    await conn.execute(_SQL["record"], rows | graph._asdict() | {"passage": passage_id})


async def readings(conn: Connection, owners: Collection[UUID]) -> list[Reading]:
    return await fetch_as(conn, Reading, _SQL["readings"], {"ids": list(owners)})


async def linked_keys(conn: Connection, graph: Graph, keys: Collection[str]) -> list[str]:
    """These keys, and all that any chain of aliases leads to."""
    return await fetch_column(conn, _SQL["linked_keys"], graph._asdict() | {"keys": list(keys)})


async def spellings(conn: Connection, graph: Graph, keys: Collection[str]) -> list[Spelling]:
    return await fetch_as(conn, Spelling, _SQL["spellings"], graph._asdict() | {"keys": list(keys)})


async def subjects_of(conn: Connection, graph: Graph, objects: Collection[str]) -> list[str]:
    return await fetch_column(conn, _SQL["subjects_of"], graph._asdict() | {"keys": list(objects)})


async def reaching(conn: Connection, graph: Graph, objects: Collection[str]) -> list[Claim]:
    """The claims about these objects that reach other subjects."""
    return await fetch_as(conn, Claim, _SQL["reaching"], graph._asdict() | {"keys": list(objects)})


async def claims_by(conn: Connection, graph: Graph, subjects: Collection[str]) -> list[Claim]:
    return await fetch_as(conn, Claim, _SQL["claims_by"], graph._asdict() | {"keys": list(subjects)})
