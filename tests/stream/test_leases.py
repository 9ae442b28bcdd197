"""Two workers share the periodic duties."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from rumen.db import workers
from rumen.engine.plugin import Duty
from rumen.stream import scheduler
from tests.support.bench import open_bench


class Pair:
    """Two heartbeats, and a duty that runs until the test lets it end."""

    def __init__(self):
        self.started, self.cancelled, self.beats, self.frozen = [], [], {}, set()
        self.may_end = asyncio.Event()

    async def slow(self, ctx):
        self.started.append(ctx.worker_id)
        try:
            await self.may_end.wait()
        except asyncio.CancelledError:
            self.cancelled.append(ctx.worker_id)
            raise

    async def beat(self, times=5):
        before = dict(self.beats)
        await until(lambda: all(self.beats[each] >= before[each] + times for each in before.keys() - self.frozen))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
def two_workers(site, monkeypatch):
    @asynccontextmanager
    async def running(seconds_between):
        pair, report = Pair(), scheduler.report

        async def counted(ctx, *, ready):
            pair.beats[ctx.worker_id] += 1
            await until(lambda: ctx.worker_id not in pair.frozen)
            await report(ctx, ready=ready)

        async with open_bench(site) as first, open_bench(site) as second:
            monkeypatch.setattr(scheduler, "_BEAT_SECONDS", 0.02)
            monkeypatch.setattr(scheduler, "report", counted)
            pair.beats = {first.ctx.worker_id: 0, second.ctx.worker_id: 0}
            duties = [Duty("slow", seconds_between, pair.slow)]
            loops = [asyncio.create_task(scheduler.keep_up(each.ctx, duties, lambda: True)) for each in (first, second)]
            try:
                await until(lambda: pair.started)
                yield pair
            finally:
                for loop in loops:
                    loop.cancel()
                await asyncio.wait(loops)

    return running


async def test_a_duty_that_outlasts_its_interval_runs_on_one_worker(two_workers):
    async with two_workers(0.001) as pair:
        await pair.beat()
        assert len(pair.started) == 1
        pair.may_end.set()
        await until(lambda: len(pair.started) > 1)


async def test_a_duty_that_is_made_due_while_it_runs_runs_once_more_afterwards(two_workers, conn):
    async with two_workers(3600) as pair:
        await workers.make_due(conn, "slow")
        await pair.beat()
        assert len(pair.started) == 1
        pair.may_end.set()
        await until(lambda: len(pair.started) > 1)
        await pair.beat()
        assert len(pair.started) == 2


async def test_a_frozen_workers_duty_is_taken_over_and_it_stops_when_it_wakes(two_workers, site):
    async with two_workers(3600) as pair:
        [holder] = pair.started
        beats = pair.beats[holder]
        pair.frozen.add(holder)
        await until(lambda: pair.beats[holder] > beats)
        site.sql("UPDATE rumen.workers SET seen_at = now() - interval '9 seconds' WHERE id = %s", [holder])
        await until(lambda: len(pair.started) == 2)
        pair.frozen.clear()
        await pair.beat()
        assert (sorted(pair.started), pair.cancelled) == (sorted(pair.beats), [holder])


async def test_a_duty_with_no_interval_runs_on_every_worker(two_workers):
    async with two_workers(0) as pair:
        await pair.beat()
        assert sorted(pair.started) == sorted(pair.beats)
