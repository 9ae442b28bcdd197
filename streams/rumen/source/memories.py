"""Remember and export, on the embedded store or on a Mnestra store of any age."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self
from uuid import UUID, uuid4

import psycopg
from psycopg.rows import DictRow, scalar_row
from psycopg.types.json import Jsonb

from rumen.db.connection import Connection, caller_space, fetch, fetch_column
from rumen.db.migrate import require_schema
from rumen.db.publication import OWN_MEMORIES
from rumen.db.sql import fill, load_sql
from rumen.errors import BadInputError, ConflictError, RumenError
from rumen.source import keys
from rumen.source.adding import columns_of, insert, written_table
from rumen.source.forgetting import no_such_memory
from rumen.source.ids import resolve_id
from rumen.spaces import DEFAULT_SPACE
from rumen.text.records import Record, storable, to_record
from rumen.text.redaction import is_blank_after_redaction, strip_private_blocks

# The store's answer to one row, as opposed to a failure that every row would meet.
ROW_REFUSALS = (psycopg.IntegrityError, psycopg.DataError, psycopg.errors.ProgramLimitExceeded)
NO_TAGS_COLUMN = "has privacy tags, which this store cannot hold: upgrade it to Mnestra's migration 023"
NO_SPACE_COLUMN = "is for another space than `default`, and this store's memory_items has no `space` column"
ONE_TEXT_IN_ALL = "this store's unique index allows a text only once in all projects: reword it"

_SQL = load_sql("source/memories")
_NOT_GIVEN = ("superseded_by", "created_at", "updated_at")
_WRITTEN_APART = (*_NOT_GIVEN, "embedding")
_EXPORT_ROWS_AT_ONCE = 100


@dataclass(frozen=True)
class MemoryTable:
    """`memory_items` as this store has it. Stores drift, so only the catalog can say."""

    name: str
    """In a mapped store, that of Rumen's own table."""
    columns: tuple[str, ...]
    """Those of a record's fields that the store has, less `space`."""
    has_content_hash: bool
    has_spaces: bool

    @classmethod
    async def probe(cls, conn: Connection) -> Self:
        table = await written_table(conn)
        found = await columns_of(conn, table)
        columns = tuple(name for name in Record.model_fields if name in found - {"space"})
        return cls(table, columns, "content_hash" in found, "space" in found)

    @property
    def has_tags(self) -> bool:
        return "privacy_tags" in self.columns

    def cannot_hold(self, record: Record) -> str | None:
        if record.privacy_tags and not self.has_tags:
            return NO_TAGS_COLUMN
        return None if self.has_spaces or record.space == DEFAULT_SPACE else NO_SPACE_COLUMN

    def statement(self, name: str, **parts: str) -> str:
        given = [column for column in self.columns if column not in _WRITTEN_APART] + ["space"] * self.has_spaces
        return fill(
            _SQL[name],
            written=self.name,
            columns=", ".join(self.columns),
            **parts,
            given_columns=", ".join(given),
            content_hash="m.content_hash" if self.has_content_hash else "md5(m.content)",
            space="m.space" if self.has_spaces else "'default'::text",
            privacy_tags="m.privacy_tags" if self.has_tags else "ARRAY[]::text[]",
        )

    def values(self, record: Record) -> dict[str, Any]:
        values = {column: getattr(record, column) for column in (*self.columns, "space")}
        return values | {"metadata": Jsonb(record.metadata)}

    async def insert(self, conn: Connection, record: Record) -> bool:
        """It is dated after a memory that this transaction has retired, so that an import of the two keeps both."""
        values = {name: value for name, value in self.values(record).items() if name not in _NOT_GIVEN}
        if not self.has_spaces:
            del values["space"]
        now = "statement_timestamp()"
        return await insert(conn, values, has_content_hash=self.has_content_hash, created_at=now, updated_at=now)


def refusal_cause(error: psycopg.Error) -> str:
    # The server's own message may quote the row.
    rule = error.diag.constraint_name
    return f"breaks the store's rule {rule}" if rule else f"was refused by the store ({type(error).__name__})"


@dataclass(frozen=True)
class Remembered:
    id: UUID
    project: str
    added: bool
    """False when the project had the text already, in which case `id` is the stored memory's."""


async def remember(conn: Connection, text: str, *, completed: Record | None = None, **fields: Any) -> Remembered:
    """`completed` is this text's `new_record` with the vector that an attached store needs."""
    table, old_id, record = await new_record(conn, text, **fields)
    if completed:
        record = record.model_copy(update={"embedding": completed.embedding, "metadata": completed.metadata})
    if old_id:
        return await _supersede(conn, table, old_id, record)
    return await _insert_unless_there(conn, table, record)


async def new_record(
    conn: Connection,
    text: str,
    *,
    project: str | None = None,
    category: str | None = None,
    source_type: str | None = None,
    privacy_tags: Sequence[str] = (),
    supersedes: str | None = None,
) -> tuple[MemoryTable, UUID | None, Record]:
    """`supersedes` is the id of a memory to retire.

    Its project and privacy tags pass on unless others are given, so that a correction is as private as the original.
    """
    await require_schema(conn)
    table = await MemoryTable.probe(conn)
    old = None if supersedes is None else await _to_supersede(conn, table, supersedes)
    if old:
        project, privacy_tags = project or old["project"], privacy_tags or old["privacy_tags"]
    # As in Mnestra, an unclosed block is stored as typed. Redaction still hides it from every pass.
    content = strip_private_blocks(text, keep_unclosed=True)
    if content != text and is_blank_after_redaction(content):
        raise BadInputError("Nothing is left to remember: the whole text is inside <private>.")
    fields = {
        "id": uuid4(),
        "content": content.strip(),
        "space": await caller_space(conn),
        "project": project,
        "category": category,
        "source_type": source_type,
        "privacy_tags": list(privacy_tags),
        "metadata": {"had_private_content": True} if content != text else {},
    }
    try:
        record = to_record(fields)
    except BadInputError as error:
        raise BadInputError(f"The memory's {error}.") from None
    if cause := table.cannot_hold(record):
        raise BadInputError(f"The memory {cause}.")
    return table, old["id"] if old else None, record


async def _insert_unless_there(conn: Connection, table: MemoryTable, record: Record) -> Remembered:
    try:
        if await table.insert(conn, record):
            return Remembered(record.id, record.project, added=True)
    except ROW_REFUSALS as error:
        raise BadInputError(f"The memory {refusal_cause(error)}. Check its type, category and project.") from None
    twins = await fetch(conn, table.statement("active_twin"), {"content": record.content, "project": record.project})
    if not twins:
        raise RumenError("The memory clashed with another change to the store. Try again.")
    twin = twins[0]
    if twin["project"] != record.project:
        raise ConflictError(
            f"Nothing was saved. The memory {twin['id']}, in project {twin['project']}, has this text, "
            f"and {ONE_TEXT_IN_ALL}."
        )
    if record.privacy_tags and not twin["privacy_tags"]:
        raise BadInputError(f"This text is already there with no tag. Run `rumen forget {twin['id']}`, then try again.")
    return Remembered(twin["id"], twin["project"], added=False)


async def _to_supersede(conn: Connection, table: MemoryTable, id_or_prefix: str) -> DictRow:
    memory_id = await resolve_id(conn, id_or_prefix)
    for row in await fetch(conn, table.statement("to_supersede"), {"id": memory_id}):
        return row
    raise await no_such_memory(conn, memory_id)


async def _supersede(conn: Connection, table: MemoryTable, old_id: UUID, record: Record) -> Remembered:
    async with conn.transaction():
        # First, so that the new memory may have the old one's text.
        if await fetch(conn, table.statement("retire"), {"id": old_id}):
            new = await _insert_unless_there(conn, table, record)
            await conn.execute(table.statement("link_successor"), {"id": old_id, "successor": new.id})
            return new
        successor = (await _to_supersede(conn, table, str(old_id)))["superseded_by"]
        if successor is None:
            raise ConflictError(f"Nothing was saved: {old_id} is no longer active, so there is nothing to supersede.")
        new = await _insert_unless_there(conn, table, record)
        # The same request may come twice.
        if new.id != successor:
            raise ConflictError(f"Nothing was saved: {successor} has superseded {old_id}. Supersede that one.")
        return new


async def export_lines(
    conn: Connection, *, project: str | None = None, since: datetime | None = None
) -> AsyncGenerator[str]:
    """Each memory of the caller's space as a JSON object, oldest first. Close the generator if you stop early."""
    table = await MemoryTable.probe(conn)
    await keys.note_all(conn)
    async with conn.transaction():
        await conn.execute(_SQL["export_in_utc"])
        # A store that Rumen has never been set up in can be exported too.
        [has_borrowings] = await fetch_column(conn, _SQL["has_borrowings"])
        statement = table.statement(
            "export",
            exported=_SQL["with_owners_rows"] if table.name == OWN_MEMORIES else table.name,
            outlives_a_source=_SQL["outlives_a_source"] if has_borrowings else "false",
            named_space="" if await caller_space(conn) == DEFAULT_SPACE else ", held.space",
        )
        async with conn.cursor("export", row_factory=scalar_row) as cursor:
            cursor.itersize = _EXPORT_ROWS_AT_ONCE
            await cursor.execute(statement, {"project": storable(project), "since": since})
            async for line in cursor:
                yield line
