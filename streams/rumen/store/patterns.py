"""Patterns and their members. Every change here is made under `lock_derived`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from rumen.store.database import Connection, fetch, fetch_as, fetch_column, queries

_SQL = queries("patterns")

Method = Literal["model", "extractive"]


@dataclass(frozen=True)
class Pattern:
    id: UUID
    signal_id: UUID
    method: Method | None
    shown: list[UUID]
    written_for: int
    # One entry per member, oldest first.
    members: list[UUID]
    kinds: list[str]
    projects: list[str]
    dates: list[datetime]
    strengths: list[float]

    @property
    def memories(self) -> list[UUID]:
        """The members that can be cited, which sessions cannot."""
        return [member for member, kind in zip(self.members, self.kinds, strict=True) if kind == "memory"]


async def containing(conn: Connection, ids: Collection[UUID]) -> dict[UUID, UUID]:
    """The pattern of each of these documents that is in one."""
    return {row["id"]: row["pattern_id"] for row in await fetch(conn, _SQL["containing"], {"ids": list(ids)})}


async def create(conn: Connection, pattern_id: UUID, signal_id: UUID) -> None:
    await conn.execute(_SQL["create"], {"id": pattern_id, "signal_id": signal_id})


async def join(conn: Connection, pattern_id: UUID, strengths: Mapping[UUID, float]) -> None:
    values = {"id": pattern_id, "members": list(strengths), "strengths": list(strengths.values())}
    await conn.execute(_SQL["join"], values)


async def move_members(conn: Connection, source: UUID, target: UUID) -> None:
    await conn.execute(_SQL["move_members"], {"source": source, "target": target})


async def dissolve(conn: Connection, pattern_ids: Collection[UUID]) -> list[UUID]:
    """Removes the patterns with their insights and tasks. Returns their members."""
    return await fetch_column(conn, _SQL["dissolve"], {"ids": list(pattern_ids)})


async def read(conn: Connection, pattern_ids: Collection[UUID]) -> list[Pattern]:
    return await fetch_as(conn, Pattern, _SQL["read"], {"ids": list(pattern_ids)})


async def choose_sources(conn: Connection, pattern_id: UUID, shown: list[UUID], members: int) -> None:
    await conn.execute(_SQL["choose_sources"], {"id": pattern_id, "shown": shown, "members": members})
