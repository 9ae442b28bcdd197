"""Applies the rule of `insights/rules/judging.py` to signals, fetching what it has to compare. It writes nothing."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from uuid import UUID

from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome
from rumen.insights.rules.groups import Groups
from rumen.insights.rules.judging import Judgement, judge, shortlist
from rumen.insights.rules.similarity import Profile, keys_of, profile
from rumen.insights.rules.thresholds import Thresholds
from rumen.search import documents, neighbours
from rumen.search.calibration import scale_of
from rumen.search.neighbours import Comparable
from rumen.search.related import Finding
from rumen.settings import EmbedderName
from rumen.source import items, sessions
from rumen.text.ids import short_id


@dataclass(frozen=True)
class Decided:
    outcome: Outcome
    """The signal's."""
    strengths: dict[UUID, float]
    """Those that belong together, if any do."""
    hashes: dict[UUID, str]
    """The version of each of them that was compared."""
    founder: UUID
    """The latest of them."""
    like: UUID | None


@dataclass
class Comparables:
    """Memories as they are compared, each fetched once."""

    conn: Connection
    embedder: EmbedderName
    read: dict[UUID, Comparable] = field(default_factory=dict)
    profiles: dict[UUID, Profile] = field(default_factory=dict)

    async def fetch(self, ids: Collection[UUID]) -> None:
        if missing := [key for key in ids if key not in self.read]:
            found = await neighbours.notes(self.conn, self.embedder, missing)
            statistics = await documents.statistics(self.conn, ((each.space, keys_of(each.text)) for each in found))
            scale = await scale_of(self.conn, self.embedder)
            self.read |= {each.id: each for each in found}
            self.profiles |= {
                each.id: profile(each.text, each.project, each.vector, statistics[each.space], each.source_type, scale)
                for each in found
            }

    def apart(self, ids: Collection[UUID]) -> list[tuple[UUID, UUID]]:
        judged = [note for key in ids if (note := self.read.get(key)) and note.sides]
        return [
            (one.id, other.id)
            for one, other in combinations(judged, 2)
            if any(other.sides.get(verdict, side) != side for verdict, side in one.sides.items())
        ]


async def decide(
    conn: Connection,
    embedder: EmbedderName,
    thresholds: Thresholds,
    findings: Sequence[Finding],
    groups: Groups,
    give_way: Callable[[], Awaitable[None]] | None,
) -> list[Decided]:
    """Judges each signal in turn, and changes `groups` to match."""
    notes, decided = Comparables(conn, embedder), []
    for found in findings:
        if give_way:
            await give_way()
        signal, judgement = found.signal, await _judge(notes, found, groups, thresholds)
        together = [notes.read[key] for key in judgement.strengths]
        founder = max(together, key=lambda each: each.place).id if together else signal.id
        if together:
            groups.unite(judgement.strengths, founder)
        feed = sessions.FEED if signal.kind == sessions.KIND else items.FEED
        outcome = Outcome(signal.id, "relate", feed, signal.hash, "done" if together else "skipped", judgement.reason)
        decided.append(
            Decided(outcome, judgement.strengths, {each.id: each.hash for each in together}, founder, judgement.like)
        )
    return decided


async def _judge(notes: Comparables, found: Finding, groups: Groups, thresholds: Thresholds) -> Judgement:
    signal = found.signal
    if signal.routine:
        return Judgement("routine: it holds nothing to learn from but its template or its headline")
    # A session and its summary are one event.
    if summary := next((each for each in found.summaries if each in groups.homes), None):
        insight = groups.homes[summary]
        return Judgement(
            f"its summary, memory {short_id(summary)}, already speaks for it in insight {short_id(insight)}"
        )
    listed = shortlist(signal.id, signal.project, found.matches, groups, thresholds, found.keywords.documents)
    await notes.fetch(listed.compared)
    return judge(listed, notes.profiles, groups, thresholds, notes.apart(listed.compared))
