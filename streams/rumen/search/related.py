"""The memories before and after an indexed document that are most like it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.search.hybrid import Keywords, ranked, weigh
from rumen.search.ranking import Ranked
from rumen.settings import EmbedderName
from rumen.store import neighbours
from rumen.store.database import Connection
from rumen.store.neighbours import Probe, Query, Scope

_PER_ARM = 20
_PER_ARM_FORWARD = 5
_POSTINGS = 400
_EXACT_BELOW = 200


@dataclass(frozen=True)
class Finding:
    signal: Probe
    keywords: Keywords
    hits: Sequence[Ranked]
    """Best first."""
    hashes: Mapping[UUID, str]
    """The version of each hit that was scored."""


async def earlier(
    conn: Connection, embedder: EmbedderName, ids: Collection[UUID], without: Collection[UUID] = ()
) -> list[Finding]:
    """Oldest signal first. An id that is not in the index has no finding."""
    signals = await neighbours.probes(conn, embedder, ids)
    if not signals:
        return []
    keywords = await weigh(conn, [signal.weights for signal in signals], postings=_POSTINGS, indexed=True)
    queries = [
        Query(words.weights, words.entry_terms, signal.vector, before=signal.place)
        for signal, words in zip(signals, keywords, strict=True)
    ]
    scope = Scope(["memory"], _PER_ARM, _EXACT_BELOW, without=without)
    findings = []
    for signal, words, found in zip(
        signals, keywords, await neighbours.find(conn, embedder, queries, scope), strict=True
    ):
        findings.append(Finding(signal, words, ranked(found), {each.id: each.hash for each in found}))
    return findings


async def later(conn: Connection, embedder: EmbedderName, findings: Sequence[Finding]) -> list[list[Ranked]]:
    """For each signal, later memories outside this batch; none if the batch came in order."""
    batch = [finding.signal.id for finding in findings]
    if not findings or not await neighbours.maybe_overtaken(conn, findings[0].signal.place, batch):
        return []
    queries = [
        Query(each.keywords.weights, each.keywords.entry_terms, each.signal.vector, after=each.signal.place)
        for each in findings
    ]
    scope = Scope(["memory"], _PER_ARM_FORWARD, _EXACT_BELOW, without=batch)
    return [ranked(found) for found in await neighbours.find(conn, embedder, queries, scope)]
