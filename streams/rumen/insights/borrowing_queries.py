"""The words that ratified doctrine and written-back insights, the holders, have taken from their sources."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.source.adding import on_written_table

_SQL = load_sql("insights/borrowing_queries")


@dataclass(frozen=True)
class Borrowing:
    source: UUID
    is_doctrine: bool
    written: str
    source_text: str
    is_intact: bool


@dataclass(frozen=True)
class HoldingMemory:
    id: UUID
    content: str
    is_as_ratified: bool


async def any_to_check(conn: Connection) -> bool:
    """Whether `note_doctrine` or `holders` would do anything."""
    return bool((await fetch_column(conn, _SQL["any_to_check"]))[0])


async def note_doctrine(conn: Connection, members: Sequence[UUID] | None = None) -> None:
    """Records them for whatever has been ratified since the last time, by anyone, or only if it has such a member."""
    await conn.execute(_SQL["note_doctrine" if members is None else "note_doctrine_of"], {"ids": list(members or ())})


async def note_copy(conn: Connection, insight_id: UUID, text: str, sources: Collection[UUID]) -> None:
    await conn.execute(_SQL["note_copy"], {"holder": insight_id, "text": text, "sources": list(sources)})


async def suspect(conn: Connection, sources: Collection[UUID]) -> list[str]:
    """Has `holders` check these. Returns whatever borrowed from them."""
    return await fetch_column(conn, _SQL["suspect"], {"ids": list(sources)})


async def holders(conn: Connection, among: Collection[str] | None = None) -> list[UUID]:
    """Those with a source that has gone."""
    return await fetch_column(conn, _SQL["holders"], {"holders": None if among is None else list(among)})


async def of(conn: Connection, holder: UUID) -> list[Borrowing]:
    return await fetch_as(conn, Borrowing, _SQL["of"], {"holder": holder})


async def drop(conn: Connection, holder: UUID, found: Collection[Borrowing]) -> None:
    await conn.execute(_SQL["drop"], {"holder": holder, "sources": [each.source for each in found]})


async def set_written(conn: Connection, holder: UUID, source: UUID, text: str) -> None:
    await conn.execute(_SQL["set_written"], {"holder": holder, "source": source, "text": text})


async def memories(conn: Connection, holder: UUID, *, is_doctrine: bool) -> list[HoldingMemory]:
    statement = await on_written_table(conn, _SQL["memories"])
    return await fetch_as(conn, HoldingMemory, statement, {"holder": holder, "is_doctrine": is_doctrine})


async def reword(conn: Connection, memory: HoldingMemory, text: str) -> bool:
    """With no text it is deleted. False if someone has changed it since it was read."""
    values = {"id": memory.id, "was": memory.content, "text": text}
    deleted = not text and await fetch_column(conn, await on_written_table(conn, _SQL["delete_memory"]), values)
    return bool(deleted or await fetch_column(conn, await on_written_table(conn, _SQL["reword_memory"]), values))


async def final_text(conn: Connection, doctrine_id: UUID) -> str | None:
    """The wording that a person settled on. None if there is none."""
    return next(iter(await fetch_column(conn, _SQL["final_text"], {"id": doctrine_id})), None)


async def return_doctrine(conn: Connection, doctrine_id: UUID, text: str) -> None:
    """Puts it up for review again, with what is left of its text."""
    await conn.execute(_SQL["return_doctrine"], {"id": doctrine_id, "text": text})
