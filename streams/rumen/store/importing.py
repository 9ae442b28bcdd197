"""Loads records in file order, a chunk to a transaction, so that an import can be stopped and run again."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, Literal

from rumen.store.database import Connection, fetch, fetch_column
from rumen.store.memories import NO_TAGS_COLUMN, ONE_TEXT_IN_ALL, ROW_REFUSALS, MemoryTable, refusal_cause
from rumen.store.schema import require_schema
from rumen.text.record_files import Entry, Problem

Outcome = Literal["added", "present", "copies", "changed", "forgotten", "bad", "unlinked"]

_CHUNK_ROWS = 2000
_CHUNK_CHARACTERS = 8_000_000
_LINK_BYTES_AT_ONCE = 100_000
_PUBLIC_TWIN = "has privacy tags, but the store holds this memory with none: forget that one, or tag it there"
_ELSEWHERE = f"has the text of a memory in another project, and {ONE_TEXT_IN_ALL}"
_CLASH = "clashes with a stored memory under one of the store's unique indexes"


async def import_records(
    conn: Connection,
    entries: Iterable[Entry | Problem],
    *,
    on_problem: Callable[[Problem], None],
    on_progress: Callable[[Counter[Outcome]], None] = lambda counts: None,
) -> Counter[Outcome]:
    """Counts each entry under one outcome, and also under `unlinked` if what superseded it is missing."""
    await require_schema(conn)
    # A successor may be anywhere later in the input, so links wait on disk until the end.
    with TemporaryFile("w+") as links:
        loader = _Loader(conn, await MemoryTable.probe(conn), links, on_problem)
        for chunk in _chunks(loader.loadable(entries)):
            await loader.load(chunk)
            on_progress(loader.counts)
        await loader.link_superseded()
    return loader.counts


def _chunks(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    chunk: list[Entry] = []
    characters = 0
    for entry in entries:
        chunk.append(entry)
        characters += entry.characters
        if len(chunk) == _CHUNK_ROWS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


@dataclass
class _Loader:
    conn: Connection
    table: MemoryTable
    links: IO[str]
    on_problem: Callable[[Problem], None]
    counts: Counter[Outcome] = field(default_factory=Counter)

    def loadable(self, entries: Iterable[Entry | Problem]) -> Iterator[Entry]:
        for entry in entries:
            if isinstance(entry, Problem):
                self._refuse(entry.place, entry.cause)
            elif entry.record.privacy_tags and not self.table.has_tags:
                self._refuse(entry.place, NO_TAGS_COLUMN)
            else:
                yield entry

    async def load(self, chunk: Sequence[Entry]) -> None:
        try:
            async with self.conn.transaction():
                outcomes = await self._insert(chunk)
        except ROW_REFUSALS as error:
            # The server does not say which row it refused, so halve the chunk until that row stands alone.
            if len(chunk) == 1:
                self._refuse(chunk[0].place, refusal_cause(error))
            else:
                await self.load(chunk[: len(chunk) // 2])
                await self.load(chunk[len(chunk) // 2 :])
            return
        for (place, record, _), outcome in zip(chunk, outcomes, strict=True):
            if isinstance(outcome, Problem):
                self._refuse(place, outcome.cause)
                continue
            self.counts[outcome] += 1
            if record.superseded_by and outcome in ("added", "present"):
                print(record.id, record.superseded_by, file=self.links)

    async def link_superseded(self) -> None:
        self.links.seek(0)
        while lines := self.links.readlines(_LINK_BYTES_AT_ONCE):
            ids, successors = zip(*map(str.split, lines), strict=True)
            params = {"ids": list(ids), "successors": list(successors)}
            (missing,) = await fetch_column(self.conn, self.table.statement("link_superseded"), params)
            self.counts["unlinked"] += missing

    async def _insert(self, chunk: Sequence[Entry]) -> list[Outcome | Problem]:
        statement = self.table.statement
        await self.conn.execute(statement("create_incoming"))
        async with self.conn.cursor() as cursor, cursor.copy(statement("copy_incoming")) as copy:
            for position, entry in enumerate(chunk):
                await copy.write_row((position, *self.table.values(entry.record).values()))
        await self.conn.execute(statement("analyze_incoming"))
        added = set(await fetch_column(self.conn, statement("insert_incoming")))
        if len(added) == len(chunk):
            return ["added"] * len(chunk)

        await self.conn.execute(statement("record_copies"))
        stored = {row["position"]: row for row in await fetch(self.conn, statement("explain_incoming"))}
        unclaimed = set(added)
        outcomes: list[Outcome | Problem] = []
        for position, (place, record, _) in enumerate(chunk):
            outcome = stored[position]["outcome"]
            if record.id in unclaimed:
                unclaimed.remove(record.id)
                outcome = "added"
            elif record.privacy_tags and stored[position]["is_public"]:
                outcome = Problem(place, _PUBLIC_TWIN)
            elif outcome == "elsewhere":
                outcome = Problem(place, _ELSEWHERE)
            elif outcome == "present" and record.id in added:
                outcome = "copies"
            outcomes.append(outcome or Problem(place, _CLASH))
        return outcomes

    def _refuse(self, place: str, cause: str) -> None:
        self.counts["bad"] += 1
        self.on_problem(Problem(place, cause))
