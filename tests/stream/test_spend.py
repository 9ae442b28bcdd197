"""The ledger and Kafka's totals each hold the day's caps when the other is lost."""

import asyncio
import json
from decimal import Decimal

import pytest
from aiokafka import AIOKafkaProducer

from rumen.registry import CAPTURED_TABLES
from rumen.stream.kafka.admin import admin_client, client_options, create_topics
from rumen.stream.kafka.topics import Topics
from tests.support import kafka
from tests.support.notes import related_pairs
from tests.support.site import eventually

KEYWORDS = {"RUMEN_EMBEDDER": "none"}
TEN_CALLS = KEYWORDS | {"RUMEN_MAX_LLM_CALLS_HARD": "10"}
PAID_WORK = ("ledger", "spend", "tasks")


@pytest.fixture
def write(streaming):
    """Adds pairs of related memories one by one, so that each is live and costs a call of its own."""
    pairs = iter(related_pairs(60))

    def has_insight(memory):
        return streaming.sql("SELECT 1 FROM rumen_insights WHERE %s = ANY (source_memory_ids)", [memory])

    def write(count, *, wait=True):
        for _ in range(count):
            [_, last] = streaming.insert_many(next(pairs))
            eventually(lambda last=last: not wait or has_insight(last))

    return write


def back_up(site):
    """Returns a function that loads the tables of paid work afresh, as pg_restore does."""
    site.sql("".join(f"CREATE TABLE backup_{name} AS TABLE rumen.{name};" for name in PAID_WORK))

    def restore():
        for name in PAID_WORK:
            site.sql(f"TRUNCATE rumen.{name}; INSERT INTO rumen.{name} TABLE backup_{name}")

    return restore


def booked(site, column="usd"):
    return site.value(f"SELECT coalesce(sum({column}), 0) FROM rumen.ledger")


def delete_kafkas_data(site):
    async def delete():
        names = {topic.name for topic in Topics(site.settings.namespace).all(CAPTURED_TABLES) if "budget" in topic.name}
        async with admin_client(site.settings) as admin:
            await admin.delete_topics(list(names))
            while names & set(await admin.list_topics()):
                await asyncio.sleep(0.1)

    asyncio.run(delete())


def test_the_cap_on_calls_holds_through_restores_with_workers_stopped_running_and_in_mid_call(streaming, model, write):
    site, env = streaming, TEN_CALLS | model.env
    worker = site.start_worker(env)
    write(1)
    restore = back_up(site)
    write(3)
    site.stop(worker)
    restore()
    site.start_worker(env)
    write(2)
    restore()
    write(2)
    with model.holding():
        write(1, wait=False)
        model.wait_until(lambda counts: counts.held)
        restore()
        eventually(lambda: booked(site, "calls") == 9, timeout=20)
    write(4)
    assert model.counts().calls == 10


@pytest.mark.parametrize("paid_for", ["calls", "embeddings"])
def test_the_cap_on_dollars_holds_through_restores(streaming, model, write, paid_for):
    site = streaming
    env = KEYWORDS | model.env if paid_for == "calls" else model.openai_env
    restore = back_up(site)
    worker = site.start_worker(env)
    write(3)
    site.wait()
    site.stop(worker)
    spent, requests = booked(site), len(model.requests())
    assert spent > 0

    restore()
    # The cap has room for much more than one worst case, but only if the day's spend is forgotten.
    earlier = {"day": str(site.value("SELECT (now() AT TIME ZONE 'UTC')::date")), "call": "earlier", "settled": True}
    event = json.dumps({"charge": earlier | {"amount": {"usd": "1"}}}).encode()
    kafka.produce(site, Topics(site.settings.namespace).budget.name, [event, event])
    site.start_worker(env | {"RUMEN_MAX_USD_PER_DAY": str(1 + spent)})
    for _ in range(2):
        write(2)
        assert (len(model.requests()), booked(site)) == (requests, 1 + spent)
        restore()


def test_the_caps_hold_when_kafkas_data_is_deleted_and_then_through_a_restore(streaming, model, write):
    site, env = streaming, TEN_CALLS | model.env
    restore = back_up(site)
    worker = site.start_worker(env)
    write(6)
    site.stop(worker)
    spent = booked(site)
    delete_kafkas_data(site)

    worker = site.start_worker(env | {"RUMEN_MAX_USD_PER_DAY": str(spent + Decimal("0.00001"))})
    write(1)
    assert model.counts().calls == 6
    site.stop(worker)
    site.start_worker(env)
    write(1)
    site.wait()
    restore()
    write(5)
    assert model.counts().calls == 10


@pytest.mark.parametrize(("in_ledger", "in_changelog"), [(8, 3), (3, 8)])
def test_what_the_last_release_spent_today_counts(streaming, model, write, in_ledger, in_changelog):
    site, topics = streaming, Topics(streaming.settings.namespace)
    today = "INSERT INTO rumen.ledger (day, calls) VALUES ((now() AT TIME ZONE 'UTC')::date, %s) RETURNING day"
    key = json.dumps(str(site.value(today, [in_ledger]))).encode()

    async def leave_totals():
        await create_topics(site.settings, CAPTURED_TABLES)
        async with AIOKafkaProducer(**client_options(site.settings)) as producer:
            totals = json.dumps([in_changelog, 0, "0.01", "0"]).encode()
            await producer.send_and_wait(topics.changelog("budget").name, totals, key=key)
            await producer.send_and_wait(topics.budget.name, b"{}")

    asyncio.run(leave_totals())
    site.start_worker(TEN_CALLS | model.env)
    write(4)
    assert (model.counts().calls, site.sql("SELECT * FROM rumen.dead_letters")) == (2, [])
