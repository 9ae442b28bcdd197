"""No request to a provider mixes two spaces, and no space takes all of the day's caps."""

from uuid import uuid4

import psycopg
import pytest

from rumen.engine.paid import tasks
from rumen.engine.paid.tasks import Lane
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.searching import searching

MARKERS = {"ana": "Quokkaberg", "tom": "Zanzibarton"}


def spent(site, column="calls"):
    return {
        row["space"]: row["sum"] for row in site.sql(f"SELECT space, sum({column}) FROM rumen.spend GROUP BY space")
    }


async def test_each_request_holds_one_spaces_texts_and_is_booked_to_it(site, model):
    ids = [
        site.insert(f"{text} Seen at {marker}.", space=space)
        for text in (*WEBHOOKS[:2], *TIME_ZONES)
        for space, marker in MARKERS.items()
    ]
    async with open_bench(site, model.openai_env | model.env | {"RUMEN_WRITES": "insights"}) as bench:
        await bench.handle(*ids, live=False)
        await bench.settle()
        await bench.sweep()
        async with searching(bench) as recall:
            await recall.search("What happened at Quokkaberg?", space="ana")

    for request in model.requests():
        assert sum(marker in str(request["body"]) for marker in MARKERS.values()) <= 1
    assert spent(site) == {"ana": 1, "tom": 1}
    booked = {(row["space"], row["pass"]) for row in site.sql("SELECT space, pass FROM rumen.spend WHERE usd > 0")}
    assert booked == {("ana", "search")} | {
        (space, name) for space in MARKERS for name in ("index", "synthesize", "writeback")
    }


async def test_a_task_whose_space_is_unknown_is_refused(keyless):
    with pytest.raises(psycopg.errors.NotNullViolation):
        async with keyless.ctx.store.transaction() as conn:
            await tasks.enqueue(conn, Lane("synthesize", live=True), {uuid4(): 1})


async def test_a_source_from_another_space_than_its_tasks_is_never_sent(site, model):
    async with open_bench(site, model.env) as bench:
        await bench.handle(*(site.insert(text, space="ana") for text in WEBHOOKS[:2]))
        site.sql("UPDATE rumen.tasks SET space = 'tom'")
        await bench.settle()
    assert model.requests() == []
    assert "SourceInAnotherSpaceError" in site.value("SELECT reason FROM rumen.tasks")
