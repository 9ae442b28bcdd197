"""Finds and deletes a space's rows by the catalog, so that a new table needs no entry in a list.

A row is in the space that its `space` names. With no such column, it is in the space of the ids that it holds.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import fill, load_sql, quoted

_SQL = load_sql("db/space_rows")

# Spend is never refunded, and a step of a replay also names the rows of other spaces.
# Withdrawals have yet to be published.
_KEPT = ["rumen.events", "rumen.forgetting", "rumen.spend", "rumen.replay_steps"]


@dataclass(frozen=True)
class SpacedTable:
    name: str
    has_space: bool
    always_has_space: bool
    uuids: list[str]
    uuid_arrays: list[str]
    parents: list[str]

    def statement(self, name: str) -> str:
        tests = [_SQL["in_space"]] if self.has_space else []
        if not self.always_has_space:
            tests += [fill(_SQL["names_id"], column=quoted(each)) for each in self.uuids]
            tests += [fill(_SQL["lists_id"], column=quoted(each)) for each in self.uuid_arrays]
        # One branch for each test, since `OR` would keep the planner from joining.
        rows = " UNION ALL ".join(fill(_SQL["rows"], table=quoted(self.name), test=test) for test in tests)
        return fill(_SQL[name], table=quoted(self.name), rows=rows)


async def tables(conn: Connection, shared: Collection[str]) -> list[SpacedTable]:
    """Those in the schema `rumen`, and those of `shared` that have a `space`. Each comes before those it refers to."""
    rows = await fetch_as(conn, SpacedTable, _SQL["tables"], {"shared": list(shared), "kept": _KEPT})
    found = {each.name: each for each in rows if each.has_space or each.uuids or each.uuid_arrays}
    order = TopologicalSorter({name: each.parents for name, each in found.items()}).static_order()
    return [found[name] for name in reversed(list(order)) if name in found]


async def note(conn: Connection, space: str, ids: Collection[UUID]) -> None:
    await _note(conn, _SQL["note"], {"space": space, "ids": list(ids)})


async def _note(conn: Connection, statement: str, values: Mapping[str, object]) -> None:
    if (await conn.execute(statement, values)).rowcount:
        await conn.execute(_SQL["analyze"])


async def note_all(conn: Connection, space: str, among: Sequence[SpacedTable]) -> None:
    """Notes the ids of the space's rows, and then of the rows that name those."""
    for table in sorted(among, key=lambda each: not each.has_space):
        if "id" in table.uuids:
            await _note(conn, table.statement("note_rows"), {"space": space})


async def noted(conn: Connection, space: str) -> list[UUID]:
    return await fetch_column(conn, _SQL["noted"], {"space": space})


async def mark_erased(conn: Connection, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["mark_erased"], {"ids": list(ids)})


async def delete(conn: Connection, space: str, table: SpacedTable) -> int:
    return (await conn.execute(table.statement("delete"), {"space": space})).rowcount


async def drop_notes(conn: Connection, space: str) -> None:
    await conn.execute(_SQL["drop_notes"], {"space": space})
