"""The topics: their names, partitions and retention."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rumen.db.publication import HEARTBEAT_TABLE, OWN_MEMORIES
from rumen.settings import PARTITIONS

DOCTRINE_TABLE = "clusters"
# In a mapped store, this table's topic has the notices for Rumen's own table of memories.
MEMORIES = "public.memory_items"

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS


def _kept_for(milliseconds: int) -> dict[str, str]:
    # Only closed segments expire. An outside broker may compact by default, which would leave holes.
    return {
        "cleanup.policy": "delete",
        "retention.ms": str(milliseconds),
        "segment.ms": str(min(milliseconds, _DAY_MS)),
    }


# A changelog is read in full on each start and rebalance, so it is compacted early.
_CHANGELOG = {
    "cleanup.policy": "compact,delete",
    "retention.ms": str(2 * _DAY_MS),
    "segment.ms": str(_HOUR_MS // 6),
    "min.cleanable.dirty.ratio": "0.1",
}


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int = 1
    config: dict[str, str] = field(default_factory=lambda: _kept_for(_HOUR_MS))


@dataclass(frozen=True)
class Topics:
    namespace: str
    partitions: int = PARTITIONS
    """Only those who create the topics of work, or spread records over them, need to give it."""

    def changes(self, table: str) -> Topic:
        """Debezium's notices for a schema-qualified table. These are what a replay reads."""
        return Topic(f"{self.namespace}.{table}", config=_kept_for(30 * _DAY_MS))

    def captured(self, tables: Iterable[str]) -> list[Topic]:
        """Of the feeds' tables, or of a publication's."""
        names = [table for table in tables if table != HEARTBEAT_TABLE]
        if OWN_MEMORIES in names:
            names = [MEMORIES, *(table for table in names if table.startswith("rumen.") and table != OWN_MEMORIES)]
        return [*map(self.changes, names), self.source]

    @property
    def source(self) -> Topic:
        """Debezium's notices for a mapped table, whatever it is called."""
        return self.changes("source")

    @property
    def live(self) -> Topic:
        return Topic(f"{self.namespace}.live", self.partitions, _kept_for(7 * _DAY_MS))

    @property
    def bulk(self) -> Topic:
        return Topic(f"{self.namespace}.bulk", self.partitions, _kept_for(7 * _DAY_MS))

    @property
    def budget(self) -> Topic:
        """Spend events, and ticks for the gate."""
        return Topic(f"{self.namespace}.budget", config=_kept_for(7 * _DAY_MS))

    @property
    def doctrine(self) -> Topic:
        """Link events, for the doctrine window."""
        return Topic(f"{self.namespace}.doctrine", config=_kept_for(7 * _DAY_MS))

    @property
    def calls(self) -> Topic:
        return Topic(f"{self.namespace}.calls", self.partitions, _kept_for(7 * _DAY_MS))

    @property
    def events(self) -> Topic:
        """CloudEvents for outside readers. No worker reads it."""
        return Topic(f"{self.namespace}.events", config=_kept_for(7 * _DAY_MS))

    @property
    def heartbeat(self) -> Topic:
        return Topic(f"{self.namespace}.{HEARTBEAT_TABLE}")

    def changelog(self, table: str) -> Topic:
        """Named as Faust names it."""
        return Topic(f"{self.namespace}-{table}-changelog", config=_CHANGELOG)

    def all(self, tables: Iterable[str]) -> list[Topic]:
        return [
            *self.captured(tables),
            self.live,
            self.bulk,
            self.budget,
            self.doctrine,
            self.calls,
            self.events,
            self.heartbeat,
            Topic(f"__debezium-heartbeat.{self.namespace}"),
            self.changelog("budget"),
            self.changelog(DOCTRINE_TABLE),
        ]
