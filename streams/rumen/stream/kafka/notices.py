"""What travels on the topics: ids, times and costs, never text."""

from collections.abc import Sequence
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from rumen.engine.totals import Charge


class Origin(BaseModel):
    transaction: int | None = Field(None, alias="txId")
    committed_ms: int = Field(alias="ts_ms")


class Key(BaseModel):
    """In a delete, Debezium invents the values of all other columns, and they need not be valid."""

    id: UUID


class Change(BaseModel):
    """Debezium's notice that a row was created, updated or deleted."""

    op: Literal["c", "u", "d", "r"]
    source: Origin
    before: Key | None = None
    after: dict[str, UUID | None] | None = None

    def subject(self, column: str) -> UUID | None:
        if self.after is not None:
            return self.after.get(column)
        return self.before.id if self.before and column == "id" else None


class KeyedChange(BaseModel):
    """The same for a mapped table, whose key may have any columns."""

    op: Literal["c", "u", "d", "r"]
    source: Origin
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None

    def keys(self, columns: Sequence[str]) -> list[dict[str, Any]]:
        """Two if an update has changed the key. None if the table had another key at the time."""
        found = [{name: row.get(name) for name in columns} for row in (self.before, self.after) if row]
        return [key for place, key in enumerate(found) if None not in key.values() and key not in found[:place]]


class Work(BaseModel):
    """Rows of one table to look at."""

    feed: str
    ids: list[UUID]
    since_ms: int
    """When the oldest of these changes was committed, or the rows were asked for."""
    step: UUID | None = None
    """The step of a replay that this is. In a redo, `feed` is the redo's name."""


class LinksChanged(BaseModel):
    """Memories that have gained or lost a link. With none, it only has the doctrine window look at the time."""

    memories: list[UUID] = []


class BudgetEvent(BaseModel):
    """A reservation or a settlement. With no charge it is a tick, which has the gate look at the queue."""

    charge: Charge | None = None
    incarnation: str | None = None


class Admitted(BaseModel):
    """A model call that the gate has let through."""

    call: UUID
