import logging

import pytest

from benchmarks.model_server.embeddings import embedding
from rumen.engine import rule_versions
from rumen.errors import BadInputError
from rumen.ops.why import top_related
from rumen.search.generations import build, head_for
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.redo import load_sample, predicted, redo, snapshot, sources_of_insights


def count(site, table):
    return site.value(f"SELECT count(*) FROM rumen.{table}")


def in_use(site):
    return site.value("SELECT embedder FROM rumen.installation")


async def after_the_grace(bench):
    await bench.drain("old vectors")


@pytest.mark.parametrize(("old", "new"), [("none", "local"), ("local", "none")])
async def test_a_dry_run_predicts_a_change_of_embedder(site, old, new):
    async with open_bench(site, {"RUMEN_EMBEDDER": old, "RUMEN_RELATE_LEAD": "1"}) as bench:
        await load_sample(bench)
    async with open_bench(site, {"RUMEN_EMBEDDER": new, "RUMEN_RELATE_LEAD": "1"}) as bench:
        before, untouched = sources_of_insights(site), snapshot(site)
        forecast = await redo(bench, dry_run=True)
        assert snapshot(site) == untouched

        await redo(bench)
        await bench.drain("embed")
        await after_the_grace(bench)

    assert forecast.embedder == in_use(site) == new
    assert before != sources_of_insights(site) == predicted(before, forecast)
    assert count(site, "vectors_local") == (count(site, "documents") if new == "local" else 0)


async def test_the_old_vectors_answer_until_the_new_ones_are_complete(site, conn, model):
    async with open_bench(site) as bench:
        ids = [await bench.add(text) for text in (*TIME_ZONES, *WEBHOOKS[:2])]
    openai = model.openai_env | {"RUMEN_EMBEDDER": "openai"}

    async with open_bench(site, openai | {"RUMEN_MAX_USD_PER_DAY": "0"}) as bench:
        forecast = await redo(bench, dry_run=True)
        assert forecast.usd > 0
        assert "need paid vectors" in forecast.notes[0]
        await head_for(conn, "openai")
        await bench.drain("generation")
        assert "RUMEN_MAX_USD_PER_DAY" in (await build(conn)).blocked
        newcomer = await bench.add(WEBHOOKS[2])
        assert (in_use(site), model.requests()) == ("local", [])
        [(_, hits)] = [each async for each in top_related(conn, [newcomer])]
        assert hits[0].id in ids[2:]
        assert hits[0].similarity > 0.5
        await bench.ctx.embedders("openai").close()

    async with open_bench(site, openai) as bench:
        latest = await bench.add(WEBHOOKS[3])
        assert site.sql(
            "SELECT 1 FROM rumen.vectors_local JOIN rumen.vectors_openai USING (id) WHERE id = %s", [latest]
        )
        await redo(bench)
        assert (in_use(site), count(site, "vectors_openai")) == ("openai", count(site, "documents"))
        assert count(site, "vectors_local") > 0
        await after_the_grace(bench)
        assert (count(site, "vectors_local"), count(site, "vectors_openai")) == (0, count(site, "documents"))
        await bench.ctx.embedders("openai").close()


async def test_the_stores_own_vectors_are_free_and_predictable(site, model):
    async with open_bench(site) as bench:
        for text in TIME_ZONES:
            await bench.add(text, embedding=str(list(map(float, embedding(text, 1536)))))
    async with open_bench(site, model.openai_env | {"RUMEN_EMBEDDER": "openai"}) as bench:
        site.sql("DELETE FROM rumen.documents WHERE kind <> 'memory'")
        before = sources_of_insights(site)
        forecast = await redo(bench, dry_run=True)
        assert (forecast.usd, count(site, "vectors_openai")) == (0, 0)
        await redo(bench)
    assert (in_use(site), model.requests()) == ("openai", [])
    assert sources_of_insights(site) == predicted(before, forecast)


@pytest.mark.parametrize("embedder", ["local", "openai"])
async def test_a_dry_run_with_another_embedder_keeps_no_transaction_open(site, model, embedder):
    async with open_bench(site, {"RUMEN_EMBEDDER": "none"}) as bench:
        for text in TIME_ZONES:
            await bench.add(text, embedding=str(list(map(float, embedding(text, 1536)))))
    site.sql("DELETE FROM rumen.documents WHERE kind <> 'memory'")
    looks = []

    def as_the_owner(step, *_):
        site.sql("BEGIN; LOCK memory_items NOWAIT; COMMIT")
        held = "pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'"
        looks.append((step, site.value(f"SELECT count(*) FROM {held}")))

    async with open_bench(site, model.openai_env | {"RUMEN_EMBEDDER": embedder}) as bench:
        await redo(bench, dry_run=True, show=as_the_owner)

    assert set(looks[looks.index(("Embedding", 0)) :]) == {("Embedding", 0), ("Planning", 0)}


async def test_a_worker_with_another_embedder_keeps_the_indexs_and_says_what_to_run(site, caplog):
    async with open_bench(site) as bench:
        await bench.add(TIME_ZONES[0])
    async with open_bench(site, {"RUMEN_EMBEDDER": "openai"}) as bench:
        with caplog.at_level(logging.WARNING):
            for _ in range(2):
                await bench.duty(rule_versions.ANNOUNCE.name)
        memory = await bench.add(TIME_ZONES[1])
        assert bench.outcome(memory, "index") == ("done", "by keywords and local vector")
        with pytest.raises(BadInputError, match="OPENAI_API_KEY"):
            await redo(bench)
    assert caplog.text.count("RUMEN_EMBEDDER=openai rumen replay --redo") == 1


async def test_naming_the_embedder_in_use_gives_up_a_build(site, conn):
    async with open_bench(site, {"RUMEN_EMBEDDER": "local"}) as bench:
        await bench.add(TIME_ZONES[0])
        await head_for(conn, "openai")
        await redo(bench)
        await after_the_grace(bench)
    assert (await build(conn), in_use(site), count(site, "vectors_local")) == (None, "local", 1)
