"""Turns scored ids into hits. Text is read here, on every search, and only if its origins are intact."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.search.hits import Hit
from rumen.search.queries import VisibleDocument
from rumen.text.metadata import shown_metadata

# What the highest `recall_boost`, 2, adds to a score: enough to settle a close call.
_FULL_BOOST = 0.2
_SOURCES_CHECKED = 8


def hit_for(document: VisibleDocument, score: float) -> Hit:
    boost = min(2, max(1, document.boost or 1)) - 1
    return Hit(
        id=document.id,
        kind=document.kind,
        tier=2,
        text=document.text,
        score=score * (1 + _FULL_BOOST * boost),
        sources=document.sources or [document.id],
        project=document.project if document.projects in ([], [document.project]) else "global",
        created_at=document.created_at,
        message_id=document.message_id,
        projects=document.projects,
        metadata=shown_metadata(document.metadata),
    )


def sources_to_check(hits: Sequence[Hit]) -> set[UUID]:
    return {source for hit in hits for source in hit.sources[:_SOURCES_CHECKED]}


def supported(hits: Sequence[Hit], visible: Mapping[UUID, VisibleDocument]) -> list[Hit]:
    """The facts and entities that some intact source supports, each with that source's message."""
    kept = []
    for hit in hits:
        if sources := [source for source in hit.sources[:_SOURCES_CHECKED] if source in visible]:
            rest = hit.sources[_SOURCES_CHECKED:]
            kept.append(replace(hit, sources=[*sources, *rest], message_id=visible[sources[0]].message_id))
    return kept
