"""Derives again whatever was derived under other rules than today's. A dry run is the same, less the writing."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import UUID

from rumen.db.outcomes import Row
from rumen.engine.paid import budget, ledger, tasks
from rumen.engine.plugin import Context, Show
from rumen.engine.rule_versions import InForce
from rumen.errors import BadInputError, RumenError
from rumen.insights import routine, shapes
from rumen.models.prices import likely_embedding_usd, likely_usd
from rumen.models.prompts import Prompt
from rumen.ops.replay import redo_index, redo_others, redo_relate, redo_texts
from rumen.ops.replay.redo_others import Action, Difference
from rumen.ops.replay.redo_relate import Index, Regrouped
from rumen.ops.replay.redo_texts import Texts
from rumen.ops.replay.regrouping import Move
from rumen.search import generations
from rumen.settings import EmbedderName, Settings
from rumen.source import items

# Live work may overtake part of a plan, which is then made again.
_ROUNDS = 3
_POLL_SECONDS = 0.2
_BLOCKED_SECONDS = 20
# A prompt allows its reply a few times the length that it asks for.
_LIKELY_SHARE_OF_OUTPUT = 0.4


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
class Redo:
    ctx: Context
    """With the settings in force, and no writer: only workers call the model."""
    rules: InForce
    passes: Collection[str]
    within: Collection[UUID] | None
    report: Report
    show: Show
    watch: Callable[[Awaitable[None] | Sequence[Row]], Awaitable[None]]
    """Waits for this, or for these rows and the model's queue. Raises if the workers are gone."""

    async def run(self) -> None:
        if "extract" in self.passes:
            await self._extract()
        await self._know_templates()
        async with self._index() as index:
            if index:
                await self._insights(index)
                for name in (each for each in redo_others.PLANNERS if each in self.passes):
                    await self._other(name, index)
        if (self.report.differences or self.report.calls) and not self.report.dry_run:
            await self._hand_over()

    async def _extract(self) -> None:
        ids = await redo_index.misread(self.ctx, self.within, self.show)
        if not ids:
            return
        self.report.differences += [Difference("extract", "changed", key) for key in ids]
        self.report.notes.append(f"{len(ids):,} memories read differently now. What follows from that is not listed.")
        if not self.report.dry_run:
            await redo_index.read_again(self.ctx, ids, self.show)
            await self.watch([Row(items.FEED, key) for key in ids])

    async def _know_templates(self) -> None:
        """Just after an upgrade the workers may still be counting them, and this helps."""
        while True:
            async with self.ctx.store.transaction() as conn:
                if not await shapes.any_unshaped(conn):
                    return
            await routine.catch_up(self.ctx)
            await asyncio.sleep(_POLL_SECONDS)

    @asynccontextmanager
    async def _index(self) -> AsyncIterator[Index | None]:
        """None if a dry run cannot have the vectors without paying."""
        async with self.ctx.store.transaction() as conn:
            in_use, coming = await generations.embedders(conn)
        wanted = self.ctx.settings.embedder or coming or in_use
        if wanted != in_use and ("index" not in self.passes or self.within is not None):
            self.report.notes.append(f"The index stays with {in_use}. Only a redo of all of it changes the embedder.")
            wanted = in_use
        elif wanted != in_use:
            self.report.embedder = wanted
            paid = await redo_index.to_pay_for(self.ctx, wanted, self.show)
            self.report.usd += likely_embedding_usd(sum(paid)) if paid else 0
            if self.report.dry_run and paid:
                self.report.notes.append(
                    f"{len(paid):,} documents need paid vectors. Until they have them, the change to insights and "
                    "its cost cannot be known: run `--redo --pass index`, then a dry run again."
                )
                yield None
                return
            if self.report.dry_run:
                async with redo_index.trial(self.ctx, wanted, self.show) as index:
                    yield index
                return
            await self._change_embedder(wanted)
        elif coming and self.ctx.settings.embedder and not self.report.dry_run:
            await self._change_embedder(wanted)
        yield Index(wanted, self.ctx.store.transaction)

    async def _change_embedder(self, wanted: EmbedderName) -> None:
        if wanted == "openai" and not self.rules.has_openai_key:
            raise BadInputError("Every worker needs OPENAI_API_KEY for that embedder. Set it, and restart them.")
        async with self.ctx.store.transaction() as conn:
            await generations.head_for(conn, wanted)
        await self.watch(self._until_built())

    async def _until_built(self) -> None:
        total, blocked_for = 0, 0.0
        while True:
            async with self.ctx.store.transaction() as conn:
                build = await generations.build(conn)
            if build is None:
                return
            total = max(total, build.left)
            self.show("Embedding", total - build.left, total)
            blocked_for = blocked_for + _POLL_SECONDS if build.blocked else 0
            if blocked_for > _BLOCKED_SECONDS:
                raise RumenError(
                    f"{build.left:,} documents wait for their {build.embedder} vectors: {build.blocked}. "
                    "The workers go on by themselves when they can. Run this again then."
                )
            await asyncio.sleep(_POLL_SECONDS)

    async def _insights(self, index: Index) -> None:
        planned = Regrouped("")
        if "relate" in self.passes:
            planned = await redo_relate.plan(self.ctx, index, self.within, self.show)
        texts = await redo_texts.plan(self.ctx, planned.moves, self.within, rewrite="synthesize" in self.passes)
        await self._price(texts.prompts, soft=True)
        moves = planned.moves if self.report.dry_run else await self._regroup(index, planned)
        regrouped = [each for move in moves for each in _differences(move, texts)]
        listed = {each.id for each in regrouped}
        self.report.differences += regrouped + [
            _difference("synthesize", "changed", each.pattern.id, each.pattern.members, texts)
            for each in texts.outdated
            if each.pattern.id not in listed
        ]
        if not self.report.dry_run:
            await redo_texts.apply(self.ctx, texts.outdated, self.show)

    async def _regroup(self, index: Index, planned: Regrouped) -> list[Move]:
        made: list[Move] = []
        for _ in range(_ROUNDS):
            moves = await redo_relate.apply(self.ctx, planned, self.show)
            made += moves
            if len(moves) == len(planned.moves):
                return made
            planned = await redo_relate.plan(self.ctx, index, self.within, self.show)
        self.report.notes.append("Live work kept changing some insights. Run this again to finish them.")
        return made

    async def _other(self, name: str, index: Index) -> None:
        plan = await redo_others.PLANNERS[name](self.ctx, index, self.within, self.show)
        self.report.differences += plan.differences
        await self._price(plan.prompts, soft=False)
        if not self.report.dry_run:
            await redo_others.apply(self.ctx, plan, f"Redoing {name}", self.show)

    async def _price(self, prompts: Sequence[Prompt], *, soft: bool) -> None:
        if not prompts:
            return
        if not self.rules.writes:
            self.report.notes.append(f"{len(prompts):,} calls will wait for a model, for which there is no key.")
            return
        calls, usd = len(prompts), sum((_likely_usd(self.ctx.settings, each) for each in prompts), Decimal(0))
        self.report.calls += calls
        self.report.usd += usd
        async with self.ctx.store.transaction() as conn:
            spent = (await ledger.today(conn)).spent
        caps = budget.caps_for(self.ctx.settings, soft=soft)
        if reason := budget.refusal(spent, budget.charge(calls, usd, live=False), caps):
            self.report.notes.append(f"Not all of it fits today's caps. The rest waits once {reason}.")

    async def _hand_over(self) -> None:
        async with self.ctx.store.transaction() as conn:
            # Having no writer, this process parked what it asked for. The gate knows better.
            for lane in await tasks.waiting_lanes(conn):
                await tasks.unpark(conn, lane)
        await self.ctx.notifier.wake_gate()
        await self.watch([])


def _likely_usd(settings: Settings, prompt: Prompt) -> Decimal:
    output_tokens = round(prompt.max_output_tokens * _LIKELY_SHARE_OF_OUTPUT)
    return likely_usd(settings, len(prompt.instructions + prompt.document()), output_tokens)


def _differences(move: Move, texts: Texts) -> list[Difference]:
    withdrawn = [
        _difference("relate", "withdrawn", key, old, texts) for key, old in move.before.items() if key not in move.after
    ]
    return withdrawn + [
        _difference("relate", "changed" if key in move.before else "added", key, group, texts)
        for key, group in move.after.items()
        if group.keys() != move.before.get(key, {}).keys() or texts.after.get(key) not in (None, texts.before.get(key))
    ]


def _difference(stage: str, action: Action, key: UUID, members: Collection[UUID], texts: Texts) -> Difference:
    return Difference(stage, action, key, sorted(members), texts.before.get(key), texts.after.get(key))
