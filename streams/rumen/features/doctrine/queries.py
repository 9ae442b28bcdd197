"""The `doctrine_registry` and `doctrine_jobs` tables, which outside readers know and also write."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from psycopg.types.json import Jsonb

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.literals import Vector, literal
from rumen.db.sql import load_sql
from rumen.features.doctrine import links
from rumen.features.doctrine.types import LEAST_MEMBERS, Member
from rumen.search import vectors
from rumen.settings import EmbedderName

_SQL = load_sql("features/doctrine/queries")

Status = Literal["candidate", "drafted", "proposed", "ratified", "rejected", "superseded"]
Surface = Literal["command", "api"]

# The reason on a row that the model divided.
SPLIT = "split-into-subclusters"


@dataclass(frozen=True)
class RegistryRow:
    """A registry row as the passes need it."""

    id: UUID
    space: str
    status: Status
    title: str | None
    members: list[UUID]
    has_text: bool
    rejection_reason: str | None
    own: bool
    sources: list[UUID] | None
    is_part: bool
    returned: bool

    @property
    def undecided(self) -> bool:
        return self.status in ("candidate", "drafted")

    @property
    def disposable(self) -> bool:
        """Neither a person nor a model has spent anything on it."""
        return self.own and self.status == "candidate" and not self.returned


@dataclass(frozen=True)
class Text:
    title: str | None
    text: str
    evidence: list[dict[str, str]] = field(default_factory=list)
    trigger_hints: list[str] = field(default_factory=list)


@dataclass
class Job:
    pool_size: int = 0
    edge_count: int = 0
    components_scanned: int = 0
    clusters_qualified: int = 0
    clusters_split: int = 0
    candidates_drafted: int = 0
    candidates_reinforced: int = 0
    component_histogram: dict[int, int] = field(default_factory=dict)
    note: str | None = None
    error_message: str | None = None


@dataclass(frozen=True)
class Undrafted:
    id: UUID
    space: str
    merit: float
    asked: bool


@dataclass(frozen=True)
class Doctrine:
    """A registry row as people see it."""

    id: UUID
    space: str
    status: Status
    title: str | None
    text: str | None
    projects: list[str]
    source_memory_ids: list[UUID]
    evidence: list[Any]
    trigger_hints: list[str]
    occurrence_count: int
    rejection_reason: str | None
    created_at: datetime
    updated_at: datetime
    memory_id: UUID | None
    """The memory that ratifying it made."""
    parked: str | None
    """Why that memory has to wait."""
    version: str = ""
    """Names this wording, so that ratifying can refuse another."""


async def lock(conn: Connection, *, ids: Collection[UUID] = (), members: Collection[UUID] = ()) -> list[RegistryRow]:
    """The rows with these ids or members, oldest first. No outside reader can change them before the commit."""
    return await fetch_as(conn, RegistryRow, _SQL["rows"], {"ids": list(ids), "members": list(members)})


async def members(conn: Connection, embedder: EmbedderName, ids: Collection[UUID]) -> list[Member]:
    """Those that doctrine may be drawn from, oldest first."""
    values = {"ids": list(ids), "vectors": embedder != "none", "pool": links.POOL}
    found = await fetch_as(conn, Member, vectors.on_table_of(embedder, _SQL["members"]), values)
    return [each for each in found if each.vector or each.weights]


async def lost_members(conn: Connection, row_id: UUID) -> set[UUID]:
    """Those that have been forgotten, edited or made private since they joined."""
    return set(await fetch_column(conn, _SQL["lost_members"], {"id": row_id}))


async def nearest(conn: Connection, space: str, centroid: Vector, least_cosine: float) -> list[UUID]:
    """At most one row, and never one that was split."""
    values = {"space": space, "centroid": literal(centroid), "least": least_cosine, "split": SPLIT}
    return await fetch_column(conn, _SQL["nearest"], values)


async def create(conn: Connection, row_id: UUID, space: str, *, is_part: bool) -> None:
    await conn.execute(_SQL["create"], {"id": row_id, "space": space, "is_part": is_part})


async def set_members(conn: Connection, row_id: UUID, ids: Sequence[UUID], *, grew: bool = False) -> None:
    """The centroid column is in the store's own space, so only OpenAI's vectors fill it."""
    openai = await vectors.embedder_in_use(conn) == "openai"
    await conn.execute(_SQL["set_members"], {"id": row_id, "members": list(ids), "grew": grew, "openai": openai})


async def remove(conn: Connection, row_id: UUID) -> None:
    await conn.execute(_SQL["remove"], {"id": row_id})


async def write_text(
    conn: Connection, row_id: UUID, text: Text, sources: Collection[UUID], *, outgrown: bool = False
) -> None:
    values = {"id": row_id, "evidence": Jsonb(text.evidence), "sources": list(sources), "outgrown": outgrown}
    await conn.execute(_SQL["write_text"], vars(text) | values)


async def erase_text(conn: Connection, row_id: UUID, *, keep_title: bool) -> None:
    """A draft is a candidate again. Any other status is kept."""
    await conn.execute(_SQL["erase_text"], {"id": row_id, "keep_title": keep_title})


async def set_status(
    conn: Connection, row_id: UUID, status: Status, reason: str | None = None, *, by_model: bool = False
) -> None:
    await conn.execute(_SQL["set_status"], {"id": row_id, "status": status, "reason": reason, "by_model": by_model})


async def spaces_around(conn: Connection, ids: Collection[UUID]) -> list[str]:
    """Those of these memories, and of the rows that they are members of."""
    return await fetch_column(conn, _SQL["spaces_around"], {"ids": list(ids)})


async def undrafted(conn: Connection, spaces: Collection[str] | None) -> list[Undrafted]:
    """The rows that the model should look at, best first. With None, in any space."""
    values = {"least_members": LEAST_MEMBERS, "spaces": None if spaces is None else list(spaces)}
    return await fetch_as(conn, Undrafted, _SQL["undrafted"], values)


async def record_job(conn: Connection, job: Job, asking_for: Collection[UUID] = ()) -> None:
    values = vars(job) | {"component_histogram": Jsonb(job.component_histogram)}
    [job_id] = await fetch_column(conn, _SQL["record_job"], values)
    if asking_for:
        await conn.execute(_SQL["asked_by"], {"ids": list(asking_for), "job_id": job_id})


async def count_call(conn: Connection, row_id: UUID) -> None:
    """On the job that asked for this row's draft."""
    await conn.execute(_SQL["count_call"], {"id": row_id})


async def read(
    conn: Connection,
    *,
    only: UUID | None = None,
    statuses: Collection[Status] | None = None,
    limit: int | None = None,
    project: str | None = None,
) -> list[Doctrine]:
    """In the caller's space. What is nearest to a decision comes first, then what spans the most projects."""
    values = {"id": only, "statuses": None if statuses is None else list(statuses), "limit": limit, "project": project}
    return await fetch_as(conn, Doctrine, _SQL["read"], values)


async def note_shown(conn: Connection, surface: Surface, shown: Sequence[Doctrine], *, in_briefing: bool) -> None:
    if versions := {each.id: each.version for each in shown}:
        values = {"surface": surface, "ids": list(versions), "versions": list(versions.values())}
        await conn.execute(_SQL["note_shown"], values | {"in_briefing": in_briefing})


async def take_shown(conn: Connection, surface: Surface, row_id: UUID) -> str | None:
    """The version last shown there."""
    return next(iter(await fetch_column(conn, _SQL["take_shown"], {"id": row_id, "surface": surface})), None)
