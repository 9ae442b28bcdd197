"""The passes on a real Postgres, driven by hand instead of by Kafka, so that a test can order each step."""

import json
from contextlib import asynccontextmanager
from functools import cache
from uuid import uuid4

from rumen.db import queue
from rumen.db.outcomes import Row
from rumen.db.pool import open_store
from rumen.engine import sweep
from rumen.engine.paid import gate
from rumen.engine.paid.calls import run_call
from rumen.engine.paid.spend_table import SpendTable
from rumen.engine.paid.tasks import Rotation
from rumen.engine.plugin import Context
from rumen.models.embedders import open_embedder
from rumen.models.gateway import open_gateway
from rumen.registry import DUTIES, FEEDS, PASSES
from rumen.stream import poller, scheduler
from rumen.stream.urgent_forgets import WITHDRAWALS
from rumen.stream.worker import prepare
from tests.support.site import Site, settings_from


@cache
def _local_embedder():
    return open_embedder("local", None)


class Bench:
    def __init__(self, site: Site, store, settings):
        def embedder(name):
            return _local_embedder() if name == "local" else open_embedder(name, settings)

        self.site = site
        self.readers_store = store
        self.spend = SpendTable({})
        self.rotation = Rotation()
        self.gate_woken = False
        self.notified: list[tuple[Row, bool]] = []
        self.linked = set()
        self.steps = []
        self.published = []
        self.ctx = Context(settings, store.deriving(), self, PASSES, open_gateway(settings), cache(embedder), uuid4())

    async def notify(self, rows, *, live):
        self.notified += [(row, live) for row in rows]

    async def send_steps(self, steps):
        self.steps += steps

    def links_changed(self, memories):
        self.linked.update(memories)

    async def wake_gate(self, incarnation=None):
        """`settle` runs the gate anyway, but a request that waits for the ledger cannot wait for that."""
        self.gate_woken = True
        if incarnation:
            async with self.ctx.store.transaction() as conn:
                await self.spend.reconcile(conn, [incarnation])

    def report_spend(self, charge):
        self.spend.add(charge)

    async def publish(self, events):
        self.published += [json.loads(event) for _, event in events]

    def next_day(self):
        self.site.sql("UPDATE rumen.ledger SET day = day - 1; UPDATE rumen.spend SET day = day - 1")
        self.spend = SpendTable({})

    async def handle(self, *ids, feed="memory_items", live=True):
        await FEEDS[feed].handle(self.ctx, ids, live)

    async def add(self, content, **columns):
        """Inserts a memory, and does all that follows from it."""
        memory_id = self.site.insert(content, **columns)
        await self.handle(memory_id)
        await self.settle()
        return memory_id

    async def admit(self):
        await scheduler.report(self.ctx, ready=True)
        self.gate_woken = False
        return await gate.admit(self.ctx, self.spend, self.rotation, [None])

    async def settle(self):
        """Follows every notice and makes every admitted call, until nothing is left."""
        while True:
            notified, self.notified = self.notified, []
            for feed, live in dict.fromkeys((row.feed, live) for row, live in notified):
                ids = [row.id for row, lane in notified if (row.feed, lane) == (feed, live)]
                await self.handle(*dict.fromkeys(ids), feed=feed, live=live)
            calls = await self.admit()
            for call in calls:
                await run_call(self.ctx, call)
            if not (notified or calls or self.notified or self.gate_woken):
                return

    async def sweep(self):
        await sweep.sweep(self.ctx)
        await sweep.send(self.ctx)
        await self.settle()
        await self.withdraw_forgotten()

    async def withdraw_forgotten(self):
        """Does what overtakes the bulk lane. False if there was nothing."""
        queued = {row["kind"] for row in self.site.sql("SELECT DISTINCT kind FROM rumen.queue")}
        due = [work for work in WITHDRAWALS if work.kind in queued]
        for work in due:
            await poller.drain(work, self.ctx)
        return bool(due)

    async def duty(self, name):
        [duty] = (each for each in DUTIES if each.name == name)
        await duty.run(self.ctx)
        await self.settle()

    async def drain(self, kind, *, early=True):
        """Handles the queue's rows of this kind. With `early`, as if their time had come."""
        [work] = (work for each in PASSES for work in each.deferred if work.kind == kind)
        if early:
            self.site.sql("UPDATE rumen.queue SET due_at = now() WHERE kind = %s", [kind])
        async with self.ctx.store.transaction(live=True) as conn:
            due = await queue.due_kinds(conn, self.ctx.worker_id, {kind: work.needs})
        if due:
            await poller.drain(work, self.ctx)
        await self.settle()

    def skip_waits(self):
        """As if every back-off and pause had run out."""
        self.site.sql("UPDATE rumen.tasks SET due_at = now() WHERE state = 'parked'")
        self.site.sql("UPDATE rumen.pauses SET until = now()")

    def insights(self):
        return self.site.sql(
            "SELECT i.*, p.method, p.signal_id FROM rumen_insights i JOIN rumen.patterns p USING (id) "
            "ORDER BY created_at"
        )

    def outcome(self, row_id, stage):
        rows = self.site.sql("SELECT outcome, reason FROM rumen.outcomes WHERE id = %s AND stage = %s", [row_id, stage])
        return tuple(rows[0].values()) if rows else None


@asynccontextmanager
async def open_bench(site: Site, env=None):
    """Starts as a worker with these extra settings would, and leaves as one does."""
    settings = settings_from(site.env | (env or {}))
    async with open_store(settings) as store:
        bench = Bench(site, store, settings)
        await prepare(bench.ctx)
        try:
            yield bench
        finally:
            site.sql("DELETE FROM rumen.workers WHERE id = %s", [bench.ctx.worker_id])
            if bench.ctx.writer:
                await bench.ctx.writer.close()
            if paid_embedder := bench.ctx.embedders("openai"):
                await paid_embedder.close()
