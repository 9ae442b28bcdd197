"""A person's marks on insights. A dismissal also covers the insights that are like it."""

from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from rumen.db.connection import Connection
from rumen.engine.paid import tasks
from rumen.engine.paid.tasks import Lane
from rumen.errors import NotFoundError
from rumen.insights import listing, patterns
from rumen.insights.grouping import Comparables
from rumen.insights.listing import Mark
from rumen.insights.publish import PAID_PASS
from rumen.insights.rules.groups import Groups
from rumen.insights.rules.judging import FOUNDERS, are_alike
from rumen.search import vectors
from rumen.search.related import around
from rumen.source.ids import resolve_id, visible_ids
from rumen.text.ids import short_id


@dataclass(frozen=True)
class Dismissal:
    id: UUID
    dismissed: bool
    alike: list[UUID]


async def mark(conn: Connection, insight_id: UUID, given: Mark, was: Mark | None = None) -> list[UUID] | None:
    """Returns the other insights that a dismissal covers, or None if there is no such insight.

    It is refused if the insight's mark is no longer `was`.
    """
    if not await visible_ids(conn, [insight_id]):
        return None
    alike = await _alike(conn, insight_id) if given == "dismissed" else []
    restored = await listing.mark(conn, insight_id, given, alike, was)
    if restored:
        # While they were dismissed, the model was not asked for them.
        await tasks.enqueue(conn, Lane(PAID_PASS, live=False), dict.fromkeys(restored, 0.0))
    return None if restored is None else alike


async def dismiss(conn: Connection, id_or_prefix: str, *, undo: bool) -> Dismissal:
    key = await resolve_id(conn, id_or_prefix)
    async with conn.transaction():
        alike = await mark(conn, key, "unseen" if undo else "dismissed")
    if alike is None:
        raise NotFoundError(f"No insight has the id {short_id(key)}. Check it against `rumen insights`.")
    return Dismissal(key, not undo, alike)


async def _alike(conn: Connection, insight_id: UUID) -> list[UUID]:
    embedder = await vectors.embedder_in_use(conn) or "none"
    own = [key for pattern in await patterns.read(conn, [insight_id]) for key in pattern.members[:FOUNDERS]]
    groups = Groups.of(await patterns.memberships(conn, await around(conn, embedder, own), FOUNDERS))
    others = {
        key: list(islice(members, FOUNDERS))
        for key, members in groups.members.items()
        if key != insight_id and key not in groups.dismissed
    }
    notes = Comparables(conn, embedder)
    await notes.fetch({*own, *(key for members in others.values() for key in members)})
    return [key for key, members in others.items() if are_alike(notes.profiles, own, members)]
