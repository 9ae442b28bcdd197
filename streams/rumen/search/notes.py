"""Tier 3: notes by name, by their text, and by their links with the best of those."""

from dataclasses import replace
from uuid import UUID

from rumen.db.connection import Connection
from rumen.search import vaults
from rumen.search.fusion import best_first, with_walk
from rumen.search.hits import Hit
from rumen.search.matching import Meaning, SearchRequest, find, prepare
from rumen.search.queries import visible
from rumen.search.showing import hit_for
from rumen.text.names import name_key

_MOST_LINKED = 20
# Keeps a note that merely holds the words behind the one that has them as its name.
_BY_TEXT = 0.9


async def search(
    conn: Connection, request: SearchRequest, meaning: Meaning, *, is_small: bool, by_name_only: bool
) -> list[Hit]:
    """Best first, with one section from each note."""
    scores = dict.fromkeys(await vaults.named(conn, name_key(request.text), request.projects, request.limit), 1.0)
    if not by_name_only:
        prepared = await prepare(conn, request, request.scope(["note"]), is_small=is_small)
        for match in await find(conn, prepared, meaning, prepared.plan.per_arm):
            scores.setdefault(match.id, match.score * _BY_TEXT)
    homes = await vaults.homes(conn, scores)
    sections: dict[UUID, UUID] = {}
    for section in scores:
        if section in homes:
            sections.setdefault(homes[section].note, section)
    if not sections:
        return []
    by_note = {note: scores[section] for note, section in sections.items()}
    if not by_name_only:
        linked = await vaults.linked(conn, next(iter(sections)), _MOST_LINKED)
        by_note |= with_walk(by_note, dict.fromkeys(linked, 1))
        sections = linked | sections
    best = {sections[note]: by_note[note] for note in sorted(by_note, key=lambda note: -by_note[note])[: request.limit]}
    found = (await visible(conn, best)).values()
    hits = [hit_for(each, best[each.id]) for each in found if request.covers(each.created_at)]
    homes = await vaults.homes(conn, [hit.id for hit in hits])
    return [placed(hit, home.note, home.path) if (home := homes.get(hit.id)) else hit for hit in best_first(hits)]


def placed(section: Hit, note: UUID, path: str | None) -> Hit:
    return replace(section, tier=3, sources=[note], path=path)
