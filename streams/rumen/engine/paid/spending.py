"""Books every paid request in the ledger and in Kafka, and leaves a failing provider alone."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from uuid import uuid4

from rumen.db.literals import Vector
from rumen.embedder_names import is_hosted
from rumen.engine.paid import budget, ledger
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context
from rumen.engine.totals import Charge, Totals
from rumen.errors import OverBudgetError
from rumen.models.failures import ModelError, ModelRefusedError, ModelUnavailableError
from rumen.models.local_model import ModelFilesError
from rumen.models.metering import Settle, Usage
from rumen.models.providers import NO_EMBEDDER_KEY
from rumen.settings import EmbedderName

# Every probe of a rejected key counts as a call. A restart, or `rumen up`, ends the pause.
_REFUSED_SECONDS = 300
# A Retry-After past this is taken for a mistake.
_LONGEST_RETRY_AFTER_SECONDS = 86_400
# A worker waits for the ledger to be reconciled only at the start of a day and after Postgres has restarted.
_RECONCILE_POLLS = 100
_RECONCILE_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class LedgerMeter:
    ctx: Context
    pass_name: str
    live: bool
    soft: bool = False
    space: str = field(kw_only=True)

    @property
    def _account(self) -> ledger.Booking:
        return ledger.Booking(self.space, self.pass_name)

    async def reserve(self, usd: Decimal, *, calls: int) -> Settle:
        ctx, worst_case = self.ctx, budget.charge(calls, usd, live=self.live)
        reserved = Charge(await self._book(worst_case), str(uuid4()), worst_case, settled=False)
        ctx.notifier.report_spend(reserved)

        async def settle(usage: Usage) -> None:
            cost = budget.charge(calls, usage.usd, live=self.live)
            tokens, unreported = (usage.input_tokens, usage.output_tokens), Decimal(0) if ctx.in_worker else usage.usd
            # Were this lost, the worst case would stay booked.
            async with ctx.store.transaction(durable=False, live=self.live) as conn:
                await ledger.settle(conn, reserved.day, self._account, cost - worst_case, tokens, unreported)
            ctx.notifier.report_spend(replace(reserved, amount=cost, settled=True))

        return settle

    async def _book(self, worst_case: Totals) -> date:
        ctx, caps = self.ctx, budget.caps_for(self.ctx.settings, soft=self.soft)
        reason = None
        for _ in range(_RECONCILE_POLLS):
            async with ctx.store.transaction(live=self.live) as conn:
                if day := await ledger.reserve(conn, self._account, worst_case, caps.most, in_worker=ctx.in_worker):
                    return day
                today = await ledger.today(conn)
                [share] = (await ledger.shares(conn, [self.space])).values()
                if reason := budget.refusal(today.spent, worst_case, caps, share.held_back):
                    # One space's large call must not stand for the others' small ones.
                    alone = self.space if share.held_back.usd else None
                    await ledger.note_refusal(conn, str(Lane(self.pass_name, self.live)), worst_case.usd, space=alone)
                    break
            await ctx.notifier.wake_gate(today.incarnation)
            await asyncio.sleep(_RECONCILE_POLL_SECONDS)
        raise OverBudgetError(reason or "today's spend has yet to be read from Kafka; it goes on once a worker has")


class NoVectorsError(Exception):
    """The embedder cannot be used now. The message says why."""


async def embed_texts(
    name: EmbedderName, texts: Sequence[str], meter: LedgerMeter, *, as_query: bool = False
) -> list["Vector | None"]:
    """Texts of the meter's space only. Call it outside any transaction.

    Stays within the budget, and sends nothing while the provider is paused.
    """
    ctx, pause = meter.ctx, None
    if (embedder := ctx.embedders(name)) is None:
        raise NoVectorsError(f"{NO_EMBEDDER_KEY}.")
    if is_hosted(name):
        async with ctx.store.transaction(live=meter.live) as conn:
            pause = (await ledger.pauses(conn)).get("embedder")
    if pause and pause.active:
        raise NoVectorsError(pause.reason)
    try:
        found = await embedder.embed(texts, meter, urgent=meter.live, as_query=as_query)
    except (OverBudgetError, ModelError, ModelFilesError) as error:
        if isinstance(error, ModelError):
            await pause_provider(ctx, "embedder", error)
        raise NoVectorsError(str(error)) from error
    if pause:
        async with ctx.store.transaction(durable=False) as conn:
            await ledger.end_pause(conn, "embedder")
    return found


async def pause_provider(ctx: Context, role: str, error: ModelError) -> None:
    refused = isinstance(error, ModelRefusedError)
    asked = error.retry_after if isinstance(error, ModelUnavailableError) else None
    seconds = _REFUSED_SECONDS if refused else min(asked or 0, _LONGEST_RETRY_AFTER_SECONDS)
    async with ctx.store.transaction() as conn:
        await ledger.pause(conn, role, str(error), at_least=seconds, refused=refused)
