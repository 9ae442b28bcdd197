"""Takes one proposal through the gates as far as it can go now, in one transaction."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from uuid import uuid5

import orjson

from rumen.db import migrate, outcomes, queue, workers
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome, Result
from rumen.engine.add_memory import add_memory
from rumen.engine.paid import tasks
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context
from rumen.features.inbox import queries
from rumen.features.inbox.queries import FEED, SETTLED
from rumen.features.inbox.rules import Rejection, Submission, duplicate_among, screen
from rumen.features.inbox.types import Proposal, Twin
from rumen.logs import logger
from rumen.search import documents, neighbours, vectors
from rumen.search.bm25 import document_weights
from rumen.search.hybrid import ranked, weigh
from rumen.search.neighbours import NeighbourScope, Query
from rumen.settings import EmbedderName
from rumen.spaces import DEFAULT_SPACE
from rumen.text.ids import short_id
from rumen.text.records import QUOTED
from rumen.text.redaction import safe_name

log = logger("promote")

STAGE = "promote"
# A second longer than a day, since times are read to the second.
_CAP_WINDOW = timedelta(days=1, seconds=1)
# A key comes with a worker's start, which retries whatever is parked.
_NO_KEY_SECONDS = 3_600
_POSTINGS = 400
_EXACT_BELOW = 200


@dataclass(frozen=True)
class Rules:
    allowed: bool
    attached: bool
    embedder: EmbedderName
    """Whose vectors duplicates are judged by: an attached store's own, or those of Rumen's index."""

    @classmethod
    async def read(cls, conn: Connection) -> Self:
        attached = not await migrate.owns_store(conn)
        embedder: EmbedderName = "openai" if attached else await vectors.embedder_in_use(conn) or "none"
        return cls("promote" in await workers.allowed_writes(conn), attached, embedder)


@dataclass(frozen=True)
class Capped:
    reason: str
    until: datetime


def _first_expiry(promotions: list[str]) -> datetime:
    """With no time to go by, as under a cap of 0, it is an hour from now."""
    try:
        return min(datetime.fromisoformat(each[:19]) for each in promotions).replace(tzinfo=UTC) + _CAP_WINDOW
    except ValueError:
        return datetime.now(UTC) + timedelta(hours=1)


async def free_gates(ctx: Context, conn: Connection, proposal: Proposal) -> Submission | Rejection | Capped:
    """The gates that cost nothing. Only what passes them may go to a provider."""
    candidate = screen(proposal)
    if isinstance(candidate, Rejection):
        return candidate
    cap = ctx.settings.promote_rate_cap_24h
    if len(promotions := await queries.promotions(conn, candidate.agent)) >= cap:
        reason = f"{candidate.agent} has had its {cap} promotions in 24 hours (RUMEN_PROMOTE_RATE_CAP_24H)"
        return Capped(reason, _first_expiry(promotions))
    same = await queries.same_text(conn, candidate.text, candidate.project)
    return (same and duplicate_among([same])) or candidate


@dataclass(frozen=True)
class ProposalRun:
    """Holds `lock_decisions`, and the row's own lock if it may be written."""

    ctx: Context
    conn: Connection
    rules: Rules
    proposal: Proposal

    async def make(self, *, live: bool, no_vector: str) -> bool:
        """True if it now waits for the model. `no_vector` is the reason, should it lack one."""
        candidate = await free_gates(self.ctx, self.conn, self.proposal)
        verdict = self.proposal.verdict
        if isinstance(candidate, Rejection):
            await self.reject(candidate)
        elif isinstance(candidate, Capped):
            await self._park(candidate.reason, candidate.until)
        elif not self.proposal.embedded:
            await self._park(
                no_vector, queue.RETRY_SECONDS if self.ctx.embedders(self.rules.embedder) else _NO_KEY_SECONDS
            )
        elif duplicate := duplicate_among(await self._nearest(candidate)):
            await self.reject(duplicate)
        elif verdict is None:
            await self._ask(candidate, live=live)
            return True
        elif verdict["lasting"]:
            await self._promote(candidate, verdict["source_type"], verdict["rationale"])
        else:
            await self.reject(Rejection("recipe-level", {"kitchen_rationale": verdict["rationale"]}))
        return False

    async def reject(self, rejection: Rejection) -> None:
        detail = rejection.audit.get("check") or rejection.audit.get("matched_memory_id", "")[:8]
        what = f"as {rejection.reason}" + (f" ({detail})" if detail else "")
        if not self.rules.allowed:
            await self._observe(f"reject it {what}")
            return
        audit = self._audit(**rejection.audit, rejected_at=timestamp())
        await queries.settle(self.conn, self.proposal.id, audit, reason=rejection.reason)
        await queries.drop(self.conn, [self.proposal.id])
        await self._end(SETTLED, "done", f"rejected {what}")
        log.info("rejected", id=self.proposal.id, reason=rejection.reason)

    async def _promote(self, candidate: Submission, source_type: str, rationale: str) -> None:
        if not self.rules.allowed:
            await self._observe(f"promote it to a {source_type} in {safe_name(candidate.project)}")
            return
        import numpy as np

        proposal, now = self.proposal, timestamp()
        origin = {"inbox_id": str(proposal.id), "promoted_by": "rumen-promotion", "promoted_at": now}
        stored = proposal.vector if self.rules.embedder == "openai" else None
        memory_id = await add_memory(
            self.conn,
            id=uuid5(proposal.id, proposal.text_hash),
            content=candidate.text,
            space=DEFAULT_SPACE,
            project=candidate.project,
            source_type=source_type,
            metadata={**origin, "kitchen_rationale": rationale, **candidate.metadata},
            vector=np.array(orjson.loads(stored), np.float32) if stored else None,
            source_agent=candidate.agent,
        )
        if memory_id is None:
            # A client has just stored the same text, or this very proposal was promoted once before.
            await self.reject(Rejection("duplicate", {}))
            return
        await queries.settle(self.conn, proposal.id, self._audit(promoted_at=now), memory_id=memory_id)
        await queries.keep(self.conn, proposal, self.rules.embedder, memory_id=memory_id)
        await self._end(SETTLED, "done", f"promoted to memory {short_id(memory_id)}")
        log.info("promoted", id=proposal.id, memory=memory_id)

    async def _nearest(self, candidate: Submission) -> list[Twin]:
        conn, vector, embedder = self.conn, self.proposal.vector, self.rules.embedder
        if vector and self.rules.attached:
            return await queries.nearest_in_store(conn, vector, candidate.project)
        # Read first: a promoted memory leaves this list only after it has entered the index.
        matches = await queries.nearest_unindexed(conn, vector, candidate.project, embedder) if vector else []
        [words] = await weigh(conn, [(DEFAULT_SPACE, document_weights(candidate.text))], postings=_POSTINGS)
        scope = NeighbourScope(["memory"], 3, _EXACT_BELOW, project=safe_name(candidate.project))
        query = Query(DEFAULT_SPACE, words.weights, words.entry_terms, vector, safe_name(candidate.project))
        [found] = await neighbours.find(conn, embedder, [query], scope)
        # A lesson from a conversation is not in the store, whose clients would then never recall it.
        quoted = {
            each.id for each in await documents.read(conn, [each.id for each in found]) if each.source_type == QUOTED
        }
        hits = ranked([each for each in found if each.id not in quoted])
        return matches + [Twin(hit.id, hit.score if hit.similarity is None else hit.similarity) for hit in hits]

    async def _ask(self, candidate: Submission, *, live: bool) -> None:
        parked = self.ctx.why_no_writer
        # Each agent's first proposal goes before any agent's second.
        priority = 1 / (1 + await queries.queued_ahead(self.conn, candidate.agent))
        await queries.keep(self.conn, self.proposal, self.rules.embedder)
        await tasks.enqueue(
            self.conn, Lane(STAGE, live), {self.proposal.id: priority}, parked=parked, space=DEFAULT_SPACE
        )
        await self._record(self.proposal.hash, "parked", parked or "waiting for the model's verdict")

    async def _observe(self, action: str) -> None:
        await self._park(f"would {action}; add `promote` to RUMEN_WRITES to allow it", None)

    async def _park(self, reason: str, retry: float | datetime | None) -> None:
        await queries.keep(self.conn, self.proposal, self.rules.embedder)
        await self._end(self.proposal.hash, "parked", reason, retry)

    async def _end(self, version: str, result: Result, reason: str, retry: float | datetime | None = None) -> None:
        await tasks.cancel(self.conn, STAGE, [self.proposal.id])
        await self._record(version, result, reason, retry)

    async def _record(self, version: str, result: Result, reason: str, retry: float | datetime | None = None) -> None:
        await outcomes.record(self.conn, [Outcome(self.proposal.id, STAGE, FEED, version, result, reason)])
        if retry is None:
            await queue.drop(self.conn, STAGE, [self.proposal.id])
        else:
            await queue.park(self.conn, STAGE, [self.proposal.id], reason, retry)

    def _audit(self, **facts: Any) -> dict[str, Any]:
        return {"run_id": str(self.ctx.worker_id), "last_claimed_at": timestamp(), **facts}


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
