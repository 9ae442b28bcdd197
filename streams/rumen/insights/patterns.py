"""Patterns and their members. Every change here is made under `lock_derived`."""

from collections.abc import Collection, Mapping
from uuid import UUID

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.insights.types import Membership, Pattern

_SQL = load_sql("insights/patterns")


async def containing(conn: Connection, ids: Collection[UUID]) -> dict[UUID, UUID]:
    """The pattern of each of these documents that is in one."""
    return {row["id"]: row["pattern_id"] for row in await fetch(conn, _SQL["containing"], {"ids": list(ids)})}


async def memberships(conn: Connection, ids: Collection[UUID], founders: int = 0) -> list[Membership]:
    """Of these documents, and of so many first members of each pattern that they are in. In the order of joining."""
    return await fetch_as(conn, Membership, _SQL["memberships"], {"ids": list(ids), "founders": founders})


async def create(
    conn: Connection, pattern_id: UUID, signal_id: UUID, members: Collection[UUID], like: UUID | None
) -> bool:
    """False if the id is in use. It inherits a mark that half of its coming members had in a former insight."""
    values = {"id": pattern_id, "signal_id": signal_id, "members": list(members), "like": like}
    return bool(await fetch(conn, _SQL["create"], values))


async def join(conn: Connection, pattern_id: UUID, strengths: Mapping[UUID, float]) -> None:
    values = {"id": pattern_id, "members": list(strengths), "strengths": list(strengths.values())}
    await conn.execute(_SQL["join"], values)


async def move_members(conn: Connection, sources: Collection[UUID], target: UUID) -> None:
    await conn.execute(_SQL["move_members"], {"sources": list(sources), "target": target})


async def remove_members(conn: Connection, ids: Collection[UUID]) -> dict[UUID, UUID]:
    """Takes the ids of members, or of patterns to empty. Returns the pattern that each member has left."""
    return {row["id"]: row["pattern_id"] for row in await fetch(conn, _SQL["remove_members"], {"ids": list(ids)})}


async def follow_members(conn: Connection, pattern_ids: Collection[UUID]) -> list[UUID]:
    """After members have left. Returns the patterns whose words may be from one of those."""
    rows = await fetch(conn, _SQL["follow_members"], {"ids": list(pattern_ids)})
    return [row["id"] for row in rows if row["method"] == "extractive"]


async def leave(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    """Takes these out of their patterns. Returns the patterns that need other words."""
    return await follow_members(conn, set((await remove_members(conn, ids)).values()))


async def changed_members(conn: Connection, pattern_ids: Collection[UUID]) -> list[UUID]:
    """Those that the store has changed or hidden since they were indexed."""
    return await fetch_column(conn, _SQL["changed_members"], {"ids": list(pattern_ids)})


async def dissolve(conn: Connection, pattern_ids: Collection[UUID]) -> list[UUID]:
    """Removes the patterns with their insights and tasks. Returns their members."""
    members = await remove_members(conn, pattern_ids)
    await conn.execute(_SQL["dissolve"], {"ids": list(pattern_ids)})
    return list(members)


async def keep_apart(conn: Connection, loners: Collection[UUID], rest: Collection[UUID]) -> None:
    """Until it is edited, none of the loners will share a pattern with another, or with any of the rest."""
    await conn.execute(_SQL["keep_apart"], {"loners": list(loners), "rest": list(rest)})


async def read(conn: Connection, pattern_ids: Collection[UUID]) -> list[Pattern]:
    return await fetch_as(conn, Pattern, _SQL["read"], {"ids": list(pattern_ids)})


async def choose_sources(conn: Connection, pattern_id: UUID, shown: list[UUID], members: int) -> None:
    await conn.execute(_SQL["choose_sources"], {"id": pattern_id, "shown": shown, "members": members})


async def members(conn: Connection, pattern_ids: Collection[UUID] | None = None) -> list[UUID]:
    return await fetch_column(conn, _SQL["members"], {"ids": None if pattern_ids is None else list(pattern_ids)})


async def waiting_for_model(conn: Connection, pattern_ids: Collection[UUID]) -> set[UUID]:
    return set(await fetch_column(conn, _SQL["waiting_for_model"], {"ids": list(pattern_ids)}))
