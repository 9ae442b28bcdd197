"""Loads records a chunk to a transaction, so that an import can be stopped and run again."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, Any, Literal, NamedTuple
from uuid import UUID, uuid5

from rumen.db.connection import Connection, caller_space, fetch, fetch_column
from rumen.db.migrate import require_schema
from rumen.ops.importing_conversations import ConversationLoader, ConversationOutcome
from rumen.search import queries as search
from rumen.source import keys, recalls
from rumen.source.ids import spaces_of
from rumen.source.memories import ONE_TEXT_IN_ALL, ROW_REFUSALS, MemoryTable, refusal_cause
from rumen.spaces import DEFAULT_SPACE, id_in
from rumen.text.json_files import BadLine
from rumen.text.record_files import Entry, FileEpisode, FileRecord
from rumen.text.unknown import listed

Outcome = Literal[
    "added",
    "present",
    "updated",
    "copies",
    "changed",
    "forgotten",
    "bad",
    "unlinked",
    "messages_added",
    ConversationOutcome,
]

_CHUNK_ROWS = 2000
_CHUNK_CHARACTERS = 8_000_000
_LINK_BYTES_AT_ONCE = 100_000
_PUBLIC_TWIN = "has privacy tags, but the store holds this memory with none: forget that one, or tag it there"
_ELSEWHERE = f"has the text of a memory in another project, and {ONE_TEXT_IN_ALL}"
_OTHER_SPACE = "names another space than --space or RUMEN_SPACE does: leave out one of them"
_CLASH = "clashes with a stored memory under one of the store's unique indexes"


async def import_records(
    conn: Connection,
    entries: Iterable[Entry],
    *,
    on_problem: Callable[[BadLine], None],
    on_kept: Callable[[BadLine], None] = lambda difference: None,
    on_progress: Callable[[Counter[Outcome]], None] = lambda counts: None,
) -> Counter[Outcome]:
    """Counts each memory and conversation under one outcome, and also under `unlinked` if its successor is missing.

    `on_kept` is called for each line that differs from the stored memory of its id in a way that import leaves alone.
    """
    await require_schema(conn)
    # A successor may be anywhere later in the input, so links wait on disk until the end.
    with TemporaryFile("w+") as links:
        loader = _Loader(conn, await MemoryTable.probe(conn), links, on_problem, on_kept)
        for chunk in _chunks(loader.loadable(entries, await caller_space(conn))):
            if isinstance(chunk, FileEpisode):
                await loader.load_episode(chunk)
                on_progress(loader.counts)
                continue
            await _free_ids(conn, chunk)
            # A line that was exported from a mapped table is there already.
            owners = await keys.of(conn, [entry.record.id for entry in chunk])
            loader.counts.update("present" for entry in chunk if entry.record.id in owners)
            await loader.load([entry for entry in chunk if entry.record.id not in owners])
            on_progress(loader.counts)
        await loader.link_superseded()
    return loader.counts


def _chunks(entries: Iterable[FileRecord | FileEpisode]) -> Iterator[list[FileRecord] | FileEpisode]:
    chunk: list[FileRecord] = []
    characters = 0
    for entry in entries:
        if isinstance(entry, FileEpisode):
            yield entry
            continue
        chunk.append(entry)
        characters += entry.characters
        if len(chunk) == _CHUNK_ROWS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


async def _free_ids(conn: Connection, chunk: Sequence[FileRecord]) -> None:
    """An id that another space has is replaced by one that follows from it, so a second import finds it again."""
    records = [entry.record for entry in chunk]
    owners = await spaces_of(conn, {key for each in records for key in (each.id, each.superseded_by) if key})

    def free(key: UUID, space: str) -> UUID:
        return key if owners.setdefault(key, space) == space else uuid5(key, space)

    for record in records:
        # A plain assignment would make a field count as given.
        vars(record)["id"] = free(record.id, record.space)
        vars(record)["superseded_by"] = record.superseded_by and free(record.superseded_by, record.space)


class _Result(NamedTuple):
    outcome: Outcome
    differing: Sequence[str] = ()
    is_stored: bool = True
    """The store has the line's id, with the line's text."""


def _not_added(entry: FileRecord, stored: Mapping[str, Any], *, updated: bool, is_repeat: bool) -> _Result | BadLine:
    outcome = stored["outcome"]
    if entry.record.privacy_tags and stored["is_public"]:
        return BadLine(entry.place, _PUBLIC_TWIN)
    if outcome in (None, "elsewhere"):
        return BadLine(entry.place, _ELSEWHERE if outcome else _CLASH)
    if outcome in ("copies", "forgotten"):
        return _Result(outcome, is_stored=False)
    differing = [name for name in stored["differing"] if name in entry.record.model_fields_set]
    if updated or differing:
        return _Result("updated" if updated else "changed", differing, is_stored=outcome == "present")
    return _Result("copies" if is_repeat else "present")


@dataclass
class _Loader:
    conn: Connection
    table: MemoryTable
    links: IO[str]
    on_problem: Callable[[BadLine], None]
    on_kept: Callable[[BadLine], None]
    counts: Counter[Outcome] = field(default_factory=Counter)
    conversation: ConversationLoader | None = None

    def loadable(self, entries: Iterable[Entry], space: str) -> Iterator[FileRecord | FileEpisode]:
        """A line that names no space is in the caller's."""
        for entry in entries:
            if isinstance(entry, BadLine):
                self._refuse(entry.place, entry.cause)
                continue
            if isinstance(entry, FileEpisode):
                yield entry
                continue
            record, given = entry.record, entry.record.model_fields_set
            if "space" not in given:
                record.space = space
            if "id" not in given:
                vars(record)["id"] = id_in(record.space, record.id)
            if space not in (DEFAULT_SPACE, record.space):
                self._refuse(entry.place, _OTHER_SPACE)
            elif cause := self.table.cannot_hold(record):
                self._refuse(entry.place, cause)
            else:
                yield entry

    async def load(self, chunk: Sequence[FileRecord]) -> None:
        try:
            async with self.conn.transaction():
                results = await self._insert(chunk)
        except ROW_REFUSALS as error:
            # The server does not say which row it refused, so halve the chunk until that row stands alone.
            if len(chunk) == 1:
                self._refuse(chunk[0].place, refusal_cause(error))
            else:
                await self.load(chunk[: len(chunk) // 2])
                await self.load(chunk[len(chunk) // 2 :])
            return
        for entry, result in zip(chunk, results, strict=True):
            if isinstance(result, BadLine):
                self._refuse(entry.place, result.cause)
                continue
            self.counts[result.outcome] += 1
            if result.differing:
                self.on_kept(BadLine(entry.place, f"the stored memory keeps its own {listed(result.differing)}"))
            if entry.record.superseded_by and result.is_stored:
                print(entry.record.id, entry.record.superseded_by, file=self.links)

    async def load_episode(self, entry: FileEpisode) -> None:
        # An episode has one project, so its exclusion covers only a session that stayed there.
        if len(entry.visited) > 1 and await search.excluded(self.conn, entry.visited):
            self.on_kept(BadLine(entry.place, "left out, since the session has been in an excluded project"))
            return
        if self.conversation and self.conversation.name == entry.name:
            self.counts[self.conversation.outcome] -= 1
        else:
            self.conversation = ConversationLoader(self.conn, entry.name)
        self.counts["messages_added"] += await self.conversation.load(entry)
        self.counts[self.conversation.outcome] += 1

    async def link_superseded(self) -> None:
        self.links.seek(0)
        while lines := self.links.readlines(_LINK_BYTES_AT_ONCE):
            ids, successors = zip(*map(str.split, lines), strict=True)
            params = {"ids": list(ids), "successors": list(successors)}
            (missing,) = await fetch_column(self.conn, self.table.statement("link_superseded"), params)
            self.counts["unlinked"] += missing

    async def _insert(self, chunk: Sequence[FileRecord]) -> list[_Result | BadLine]:
        statement = self.table.statement
        await self.conn.execute(statement("create_incoming"))
        async with self.conn.cursor() as cursor, cursor.copy(statement("copy_incoming")) as copy:
            for position, entry in enumerate(chunk):
                await copy.write_row((position, *self.table.values(entry.record).values()))
        await self.conn.execute(statement("analyze_incoming"))
        # Before the insert, since a line may retire the memory whose text another line takes over.
        updated = await self._restrict_stored(chunk)
        added = set(await fetch_column(self.conn, statement("insert_incoming")))
        if len(added) == len(chunk):
            return [_Result("added")] * len(chunk)
        # And after it, since an id may come twice.
        updated |= await self._restrict_stored(chunk)

        await self.conn.execute(statement("record_copies"))
        stored = {row["position"]: row for row in await fetch(self.conn, statement("explain_incoming"))}
        unclaimed = set(added)
        results: list[_Result | BadLine] = []
        for position, entry in enumerate(chunk):
            if entry.record.id in unclaimed:
                unclaimed.remove(entry.record.id)
                results.append(_Result("added"))
            else:
                is_repeat = entry.record.id in added
                results.append(_not_added(entry, stored[position], updated=position in updated, is_repeat=is_repeat))
        return results

    async def _restrict_stored(self, chunk: Sequence[FileRecord]) -> set[int]:
        """Retires and tags the stored memories whose lines say so. Returns the positions of those lines."""
        positions: list[int] = []
        if not all(entry.record.is_active for entry in chunk):
            positions += await fetch_column(self.conn, self.table.statement("retire_stored"))
            forgotten = [chunk[each].record.id for each in positions if chunk[each].record.archived]
            await recalls.clear_queries(self.conn, forgotten)
        if any(entry.record.privacy_tags for entry in chunk):
            positions += await fetch_column(self.conn, self.table.statement("tag_stored"))
        return set(positions)

    def _refuse(self, place: str, cause: str) -> None:
        self.counts["bad"] += 1
        self.on_problem(BadLine(place, cause))
