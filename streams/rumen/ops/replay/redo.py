"""Turns a replay's rows into steps, and either previews them or hands them to the workers and follows."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import UUID, uuid4

from more_itertools import chunked

from rumen.engine import replay, replay_steps
from rumen.engine.paid import budget, ledger
from rumen.engine.plugin import Context, Difference, Redo, ReplayStep, Show
from rumen.engine.replay_steps import FEED_STAGE, StepResult
from rumen.engine.rule_versions import InForce
from rumen.engine.totals import Totals
from rumen.errors import BadInputError, RumenError
from rumen.models.embedders import pinned
from rumen.models.prices import embedding_price, likely_embedding_usd, likely_usd
from rumen.ops.replay import embedder
from rumen.search import generations
from rumen.settings import EmbedderName
from rumen.stream.kafka.producer import ROWS_PER_RECORD

_INDEX = "index"
_POLL_SECONDS = 0.2
_BLOCKED_SECONDS = 20
# A prompt allows its reply a few times the length that it asks for.
_LIKELY_SHARE_OF_OUTPUT = 0.4

_Results = list[tuple[str, StepResult]]


@dataclass
class Report:
    dry_run: bool
    notices: int = 0
    swept: bool = False
    gaps: int = 0
    embedder: EmbedderName | None = None
    """The one that the index changes to."""
    calls: int = 0
    usd: Decimal = Decimal(0)
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Replay:
    ctx: Context
    """With the settings in force, and no writer: only workers call the model."""
    rules: InForce
    redos: Sequence[Redo]
    rows: Mapping[str, Sequence[UUID]]
    """By feed."""
    whole_store: bool
    report: Report
    show: Show
    run_id: UUID = field(default_factory=uuid4)

    async def run(self) -> None:
        steps = await self._steps()
        async with self.ctx.store.transaction() as conn:
            spent = (await ledger.today(conn)).spent
        results = await (self._preview(steps) if self.report.dry_run else self._hand_over(steps))
        for each in self.ctx.passes:
            own = [result for name, result in results if name in {redo.name for redo in each.redos}]
            self._list(own)
            calls = [call for result in own for call in result.calls]
            self._price(calls, spent, soft=any(work.stops_at_soft_cap for work in each.paid))
        if errors := [f"{name} failed with {result.error}" for name, result in results if result.error]:
            raise RumenError(f"The redo of {errors[0]}. The rest is done. See `rumen logs`, and run this again.")

    async def _steps(self) -> list[ReplayStep]:
        run = self.run_id
        steps = [
            ReplayStep(run, FEED_STAGE, feed, batch)
            for feed, ids in self.rows.items()
            for batch in chunked(ids, ROWS_PER_RECORD)
        ]
        wanted = await self._embedder() if self.redos else None
        for stage, redo in enumerate(self.redos, FEED_STAGE + 1):
            if redo.name == _INDEX and wanted:
                steps.append(ReplayStep(run, stage, redo.name, [], shared=False, embedder=wanted))
            if redo.plan:
                ids = list(dict.fromkeys(key for feed in redo.feeds for key in self.rows.get(feed, ())))
                if redo.select:
                    async with self.ctx.store.transaction() as conn:
                        ids = await redo.select(conn, ids)
                batches = chunked(ids, None if redo.sequential else ROWS_PER_RECORD)
                steps += [ReplayStep(run, stage, redo.name, batch, shared=not redo.sequential) for batch in batches]
        return steps

    async def _embedder(self) -> EmbedderName | None:
        """The one to head for. Naming the one in use gives up a build."""
        async with self.ctx.store.transaction() as conn:
            in_use, coming = await generations.embedders(conn)
        settings = self.ctx.settings
        wanted = await pinned(settings.embedder, settings, in_use, coming) if settings.embedder else coming or in_use
        if wanted == in_use:
            return wanted if coming and not self.report.dry_run else None
        if not self.whole_store or all(redo.name != _INDEX for redo in self.redos):
            self.report.notes.append(f"The index stays with {in_use}. Only a redo of all of it changes the embedder.")
            return None
        if wanted == "openai" and not self.rules.has_openai_key and not self.report.dry_run:
            raise BadInputError("Every worker needs OPENAI_API_KEY for that embedder. Set it, and restart them.")
        self.report.embedder = wanted
        if paid := await embedder.to_pay_for(self.ctx, wanted):
            self.report.usd += likely_embedding_usd(sum(paid), embedding_price(settings, wanted))
        return wanted

    async def _preview(self, steps: Sequence[ReplayStep]) -> _Results:
        ctx, planners = self.ctx, {redo.name: redo.plan for redo in self.redos}
        steps = [step for step in steps if step.stage != FEED_STAGE]
        results: _Results = []
        # An insight that one stage would withdraw is not there for the next to rewrite.
        gone: set[UUID] = set()
        async with AsyncExitStack() as exits:
            for done, step in enumerate(steps):
                self.show("Planning", done, len(steps))
                # A dry run sends nothing, even to a server that is free.
                if step.embedder and await embedder.to_pay_for(ctx, step.embedder):
                    self.report.notes.append(
                        "Some documents need paid vectors, or a server's. Until they have them, the change to insights "
                        "and its cost cannot be known: run `--redo --pass index`, then a dry run again."
                    )
                    break
                if step.embedder and step is not steps[-1]:
                    ctx = await exits.enter_async_context(embedder.trial(ctx, step.embedder, self.show))
                if planner := planners[step.name]:
                    plan = await planner(ctx, [key for key in step.ids if key not in gone])
                    gone.update(each.id for each in plan.differences if each.action == "withdrawn" and each.before)
                    results.append((step.name, StepResult.of(plan)))
        return results

    async def _hand_over(self, steps: Sequence[ReplayStep]) -> _Results:
        await replay.begin(self.ctx, self.run_id, steps)
        total, moving_at = 0, time.monotonic()
        while True:
            async with self.ctx.store.transaction() as conn:
                if not (progress := (await replay_steps.progress(conn)).get(self.run_id)):
                    return await replay_steps.take_results(conn, self.run_id)
                build = await generations.build(conn)
            left = progress.left + (build.left if build else 0)
            total = max(total, left)
            self.show("Handling", total - left, total)
            if not progress.blocked:
                moving_at = time.monotonic()
            elif time.monotonic() - moving_at > _BLOCKED_SECONDS:
                raise RumenError(f"The replay is held up: {progress.blocked}. The workers finish it when they can.")
            await asyncio.sleep(_POLL_SECONDS)

    def _list(self, results: Sequence[StepResult]) -> None:
        """A result that two redos of one pass change is listed under the first."""
        stages: dict[UUID, str] = {}
        for result in results:
            listed = [each for each in result.differences if stages.setdefault(each.id, each.stage) == each.stage]
            self.report.differences += listed
            self.report.notes += [note for note in result.notes if note not in self.report.notes]

    def _price(self, calls: Sequence[tuple[int, int]], spent: Totals, *, soft: bool) -> None:
        if not calls:
            return
        if not self.rules.writes:
            self.report.notes.append(f"{len(calls):,} calls will wait for a model, for which there is no key.")
            return
        settings, report = self.ctx.settings, self.report
        report.calls += len(calls)
        report.usd += sum(likely_usd(settings, size, round(most * _LIKELY_SHARE_OF_OUTPUT)) for size, most in calls)
        charge = budget.charge(report.calls, report.usd, live=False)
        if reason := budget.refusal(spent, charge, budget.caps_for(settings, soft=soft)):
            report.notes.append(f"Not all of it fits today's caps. The rest waits once {reason}.")
