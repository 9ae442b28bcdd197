"""Learns each space's templates as its memories are indexed, and finds the memories that are routine."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection
from rumen.engine.plugin import Context
from rumen.insights import shapes as templates
from rumen.insights.rules.templates import FOOTER_REPEATS, LEAST_REPEATS, outline, read
from rumen.search import documents
from rumen.search.types import Document

_BATCH = 256
# Past this count a shape has long been a template, and its first holders have been read again.
_YOUNG_SHAPE = 2 * FOOTER_REPEATS

_Counts = Mapping[str, Counter[int]]
"""Of shapes, by space."""


@dataclass(frozen=True)
class Learned:
    shapes: dict[UUID, frozenset[int]]
    routine: set[UUID]
    misjudged: list[UUID]
    """Earlier memories that now turn out to be all template, or mostly."""
    shortened: list[UUID]
    """Earlier memories that now turn out to have any label or template line more."""
    added: _Counts


async def learn(conn: Connection, memories: Sequence[Document]) -> Learned:
    """Reads memories whose shapes are about to be counted, and marks the earlier ones that they show to be routine."""
    if not memories:
        return Learned({}, set(), [], [], {})
    outlines = {each.id: outline(each.text) for each in memories}
    added: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for each in memories:
        added[each.space].update(outlines[each.id].shapes)
    before = await _counts(conn, memories)
    after = {space: before[space] + added[space] for space in added}
    young = {
        space: [each for each in new if 0 < before[space][each] <= _YOUNG_SHAPE and after[space][each] >= LEAST_REPEATS]
        for space, new in added.items()
    }
    holders = [each for each in await templates.holders(conn, young) if each.id not in outlines]
    misjudged, shortened = await _read_again(conn, holders, added) if holders else ([], [])
    return Learned(
        {key: each.shapes for key, each in outlines.items()},
        {each.id for each in memories if read(outlines[each.id], after[each.space]).is_routine},
        misjudged,
        shortened,
        added,
    )


async def _read_again(conn: Connection, holders: Sequence[Document], added: _Counts) -> tuple[list[UUID], list[UUID]]:
    before = await _counts(conn, holders)
    after = {space: counts + added[space] for space, counts in before.items()}
    readings = {
        each.id: [read(outline(each.text), counts[each.space]) for counts in (before, after)] for each in holders
    }
    await templates.mark_routine(conn, [key for key, (_, now) in readings.items() if now.is_routine])
    misjudged = [
        key for key, (old, now) in readings.items() if now.is_routine or now.is_mostly_template > old.is_mostly_template
    ]
    return misjudged, [key for key, (old, now) in readings.items() if now.text != old.text]


async def _counts(conn: Connection, notes: Sequence[Document]) -> _Counts:
    found = await documents.statistics(conn, ((each.space, outline(each.text).shapes) for each in notes))
    return {space: Counter(each.counts) for space, each in found.items()}


async def own_words(conn: Connection, notes: Sequence[Document]) -> Mapping[UUID, str]:
    """Each memory's text without its template. Any other document's is left whole."""
    memories = [each for each in notes if each.kind == "memory"]
    counts = await _counts(conn, memories)
    own = {each.id: read(outline(each.text), counts[each.space]).quotable for each in memories}
    return {each.id: own.get(each.id) or each.text for each in notes}


async def catch_up(ctx: Context) -> None:
    """Counts the shapes of memories that were indexed without them. Their insights stay as they are until a redo."""
    while True:
        async with ctx.store.transaction() as conn:
            if not (memories := await templates.unshaped(conn, _BATCH)):
                return
            learned = await learn(conn, memories)
            await templates.add_shapes(conn, learned.shapes, learned.routine, learned.added)
