"""What becomes of paid work when the provider fails."""

import pytest

from rumen.engine.paid.calls import run_call
from rumen.engine.plugin import MAX_ATTEMPTS
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS


async def two_insights(bench):
    await bench.handle(*bench.site.insert_many([*WEBHOOKS[:2], *TIME_ZONES]))


async def one_attempt(bench):
    """Returns how long the provider is then left alone, from the start of the attempt."""
    bench.skip_waits()
    [call] = await bench.admit()
    started = bench.site.value("SELECT now()")
    await run_call(bench.ctx, call)
    return bench.site.value("SELECT extract(epoch FROM until - %s) FROM rumen.pauses", [started])


def methods(bench):
    return sorted(each["method"] for each in bench.insights())


def assert_nothing_failed(site):
    assert site.value("SELECT count(*) FROM rumen.tasks WHERE state = 'failed' OR attempts > 0") == 0
    assert site.value("SELECT count(*) FROM rumen.dead_letters") == 0


@pytest.mark.parametrize("mode", ["status", "disconnect"])
async def test_an_outage_doubles_the_wait_and_fails_nothing(bench, site, model, mode):
    await two_insights(bench)
    model.script(mode, times=None)
    for failures in range(MAX_ATTEMPTS + 2):
        assert await one_attempt(bench) >= 2**failures
    await bench.settle()
    assert model.counts().calls == MAX_ATTEMPTS + 2
    assert methods(bench) == ["extractive"] * 2
    assert_nothing_failed(site)

    model.clear_scripts()
    bench.skip_waits()
    await bench.settle()
    assert methods(bench) == ["model"] * 2
    assert site.sql("SELECT * FROM rumen.pauses") == []


async def test_retry_after_holds_back_new_work_and_a_new_worker_too(bench, site, model):
    await bench.handle(*site.insert_many(WEBHOOKS[:2]))
    model.script("status", status=429, retry_after=900)
    assert await one_attempt(bench) >= 900
    async with open_bench(site, model.env) as another:
        await another.handle(*site.insert_many(TIME_ZONES))
        await another.settle()
    assert model.counts().calls == 1
    assert methods(bench) == ["extractive"] * 2


@pytest.mark.parametrize(("mode", "status"), [("status", 401), ("status", 403), ("billing", 400)])
async def test_a_refusal_pauses_until_a_worker_starts_and_fails_nothing(bench, site, model, mode, status):
    await two_insights(bench)
    model.script(mode, status=status, times=None)
    for _ in range(MAX_ATTEMPTS + 1):
        assert await one_attempt(bench) >= 300
    await bench.settle()
    assert model.counts().calls == MAX_ATTEMPTS + 1
    assert site.value("SELECT refused FROM rumen.pauses")
    assert_nothing_failed(site)

    model.clear_scripts()
    async with open_bench(site, model.env) as with_a_new_key:
        await with_a_new_key.settle()
    assert methods(bench) == ["model"] * 2


def tasks_left(site):
    return sorted((row["state"], row["attempts"]) for row in site.sql("SELECT state, attempts FROM rumen.tasks"))


async def test_a_refused_text_is_found_and_then_not_sent_again(bench, site, model):
    await two_insights(bench)
    model.script("refusal", times=3)
    for _ in range(4):
        bench.skip_waits()
        await bench.settle()
    assert (methods(bench), model.counts().calls) == (["extractive", "model"], 4)
    assert tasks_left(site) == [("failed", 3)]
    assert "refused" in site.value("SELECT reason FROM rumen.tasks")


async def test_a_call_that_times_out_is_split_and_gives_way_to_other_work(bench, site, model):
    await two_insights(bench)
    model.script("status", status=504, times=None)
    for _ in range(MAX_ATTEMPTS + 1):
        await one_attempt(bench)
    asked = [each["body"]["messages"][0]["content"] for each in model.requests()]
    assert [each.count('"key"') for each in asked] == [2, 2, 1, 1, 1, 1]
    assert asked[2] != asked[3] != asked[4]
    assert [attempts for _, attempts in tasks_left(site)] == [2, 2]

    # One is answered. The other's timeouts are then its own.
    model.script("ok")
    bench.skip_waits()
    await bench.settle()
    assert methods(bench) == ["extractive", "model"]
    assert tasks_left(site) == [("parked", 3)]


async def test_a_reply_that_is_cut_off_keeps_its_complete_items(bench, model):
    await two_insights(bench)
    model.script("cut_off")
    [call] = await bench.admit()
    await run_call(bench.ctx, call)
    assert methods(bench) == ["extractive", "model"]
    bench.skip_waits()
    await bench.settle()
    assert methods(bench) == ["model"] * 2
    assert (model.counts().calls, model.counts().items) == (2, 3)


@pytest.mark.parametrize("mode", ["fenced", "thinking"])
async def test_a_wrapped_reply_costs_no_second_call(bench, model, mode):
    await two_insights(bench)
    model.script(mode)
    await bench.settle()
    assert (methods(bench), model.counts().calls) == (["model"] * 2, 1)
