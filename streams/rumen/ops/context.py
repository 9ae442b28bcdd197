"""The few lines that an agent is given unasked: at the start of a session, and on a prompt."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection
from rumen.features.doctrine import review
from rumen.features.doctrine.queries import Doctrine
from rumen.insights import queries as insights
from rumen.search import queries as search
from rumen.search.vaults import SHARED_PROJECT
from rumen.text.redaction import redact
from rumen.text.sentences import shorten

_MOST_DOCTRINE = 3
_MOST_LESSONS = 5
_LESSONS_WEIGHED = 30
_MOST_ON_A_PROMPT = 2
_MOST_PROJECTS = 3
_NOTE_CHARACTERS = 500


@dataclass(frozen=True)
class ContextNote:
    id: UUID
    kind: str
    """doctrine, insight or memory."""
    projects: list[str]
    """The first three that it is drawn from."""
    text: str


def _note(key: UUID, kind: str, projects: Sequence[str], text: str) -> ContextNote:
    return ContextNote(
        key, kind, list(projects[:_MOST_PROJECTS]), shorten(" ".join(redact(text).split()), _NOTE_CHARACTERS)
    )


async def opening(conn: Connection, project: str) -> list[ContextNote]:
    """The project's ratified doctrine, then the surest of its recent lessons. Those of `global` fill spare places."""
    names = [*(await search.survey(conn, project, "")).spellings, project, SHARED_PROJECT]
    ratified = await review.listed(conn, ["ratified"])
    doctrine, lessons = dict[UUID, Doctrine](), dict[UUID, insights.Insight]()
    for name in dict.fromkeys(names):
        doctrine |= {each.id: each for each in ratified if name in each.projects and each.text}
        found = await insights.newest(conn, project=name, kind="lesson", dismissed=False, limit=_LESSONS_WEIGHED)
        lessons |= {each.id: each for each in sorted(found, key=lambda each: -each.confidence)}
    rules = list(doctrine.values())[:_MOST_DOCTRINE]
    covered = {source for each in rules for source in each.source_memory_ids}
    others = [each for each in lessons.values() if not covered.issuperset(each.source_memory_ids)][:_MOST_LESSONS]
    return [
        *(_note(each.id, "doctrine", each.projects, each.text or "") for each in rules),
        *(_note(each.id, "insight", each.projects, each.text) for each in others),
    ]


async def best_of(conn: Connection, bearing: Collection[UUID]) -> list[ContextNote]:
    """The first few that may be shown and that share no source. A draft or a dismissed insight is not shown."""
    visible, notes, told = await search.visible(conn, bearing), list[ContextNote](), set[UUID]()
    for each in filter(None, map(visible.get, bearing)):
        if told.intersection(sources := each.sources or [each.id]) or not await _is_accepted(conn, each):
            continue
        told.update(sources)
        notes.append(_note(each.id, each.kind, each.projects or [each.project], each.text))
        if len(notes) == _MOST_ON_A_PROMPT:
            break
    return notes


async def _is_accepted(conn: Connection, document: search.VisibleDocument) -> bool:
    if document.kind == "insight":
        return bool(await insights.newest(conn, ids=[document.id], dismissed=False))
    # Ratified doctrine is indexed as a memory, which has no sources.
    return not (document.kind == "doctrine" and document.sources)
