import pytest

from rumen.ops.why import trails
from tests.support.bench import open_bench
from tests.support.notes import UNRELATED, WEBHOOKS
from tests.support.review import TABS, add_edge, add_series, change, derive_again

OBSERVING = {"RUMEN_WRITES": "none"}


def own_links(site):
    return {(row["low"], row["high"]) for row in site.sql("SELECT * FROM rumen.links")}


def edges(site):
    return site.sql("SELECT * FROM memory_relationships ORDER BY created_at")


@pytest.mark.parametrize("embedder", ["local", "none"])
async def test_close_memories_are_linked_once_and_unrelated_ones_are_not(site, embedder):
    async with open_bench(site, {"RUMEN_EMBEDDER": embedder}) as bench:
        await add_series(bench, UNRELATED[:3])
        pair = await add_series(bench, WEBHOOKS[:2])
        await derive_again(bench, pair)

    [edge] = edges(site)
    assert own_links(site) == {(edge["source_id"], edge["target_id"])} == {tuple(sorted(pair))}
    assert (edge["relationship_type"], edge["inferred_by"]) == ("relates_to", "rumen")
    assert 0.5 < edge["weight"] <= 1


async def test_links_wait_until_they_are_allowed(site):
    async with open_bench(site, OBSERVING) as bench:
        await add_series(bench, WEBHOOKS)
        await bench.drain("links")
    assert len(own_links(site)) > 2
    assert not edges(site)

    async with open_bench(site) as bench:
        await bench.drain("links")
    assert {(edge["source_id"], edge["target_id"]) for edge in edges(site)} == own_links(site)


@pytest.mark.parametrize(
    "removal", ["DELETE FROM memory_relationships", "UPDATE memory_relationships SET invalid_at = now()"]
)
async def test_a_link_that_someone_removed_is_never_restored(keyless, site, removal):
    pair = await add_series(keyless, WEBHOOKS[:2])
    site.sql(removal)
    left = edges(site)

    await change(keyless, pair[1], "content = content || ' Really.'")
    await keyless.drain("links")

    assert own_links(site) == {tuple(sorted(pair))}
    assert edges(site) == left


async def test_the_owners_edge_is_neither_doubled_nor_restored(site):
    async with open_bench(site, OBSERVING) as bench:
        first, second, third = await add_series(bench, WEBHOOKS[:3])
        add_edge(site, first, second, "relates_to")
        await bench.duty("mirror links")
    site.sql("DELETE FROM memory_relationships")
    add_edge(site, max(first, third), min(first, third), "contradicts")

    async with open_bench(site) as bench:
        await bench.drain("links")

    assert len(own_links(site)) == 3
    assert [{each["source_id"], each["target_id"]} for each in edges(site)] == [{first, third}, {second, third}]


async def test_only_the_symmetric_type_is_written_and_never_between_opposites(keyless, site):
    await add_series(keyless, TABS, source_type="decision")
    await add_series(keyless, WEBHOOKS[:2])

    assert [row["opposed"] for row in site.sql("SELECT opposed FROM rumen.links ORDER BY 1")] == [False, True]
    assert [edge["relationship_type"] for edge in edges(site)] == ["relates_to"]


async def test_a_store_that_refuses_the_link_still_gets_its_insight(keyless, site):
    site.sql("ALTER TABLE memory_relationships ADD CONSTRAINT closed CHECK (false)")
    await add_series(keyless, WEBHOOKS[:2])
    assert len(keyless.insights()) == 1

    site.sql("ALTER TABLE memory_relationships DROP CONSTRAINT closed")
    await keyless.drain("links")
    assert len(edges(site)) == 1


async def test_an_early_store_gets_the_columns_that_it_has(keyless, site):
    site.sql("ALTER TABLE memory_relationships DROP weight, DROP inferred_at, DROP inferred_by, DROP invalid_at")
    await add_series(keyless, WEBHOOKS[:2])
    await keyless.duty("mirror links")

    [edge] = edges(site)
    assert site.sql("SELECT edge_id, state FROM rumen.owner_links") == [{"edge_id": edge["id"], "state": "written"}]


async def test_forgetting_drops_rumens_link_and_edge_and_leaves_the_owners_edge(keyless, site):
    first, second = await add_series(keyless, WEBHOOKS[:2])
    add_edge(site, first, second, "elaborates")
    assert len(edges(site)) == 2
    await change(keyless, first)

    assert not own_links(site)
    assert site.value("SELECT relationship_type FROM memory_relationships") == "elaborates"


async def test_the_originals_settings_keep_their_meaning(site):
    async with open_bench(site, {"GRAPH_INFERENCE_THRESHOLD": "0.99"}) as bench:
        await add_series(bench, WEBHOOKS[:3])
    assert not own_links(site)
    async with open_bench(site, {"GRAPH_INFERENCE_PER_ROW_K": "1"}) as bench:
        await bench.add(WEBHOOKS[3])
    assert len(own_links(site)) == 1


async def test_why_tells_what_became_of_a_link(site):
    async def told(bench):
        async with bench.ctx.store.transaction() as conn:
            [step] = (each for each in await trails(conn, [first]) if each.stage == "links")
        assert second.hex[:8] in step.reason
        return step.outcome

    async with open_bench(site, OBSERVING) as bench:
        first, second = await add_series(bench, WEBHOOKS[:2])
        assert await told(bench) == "parked"
    async with open_bench(site) as bench:
        await bench.drain("links")
        assert await told(bench) == "done"
        site.sql("DELETE FROM memory_relationships")
        await bench.duty("mirror links")
        assert await told(bench) == "skipped"


async def test_a_cosine_of_exactly_one_is_linked_beside_others(site, model):
    async with open_bench(site, model.openai_env) as bench:
        ids = [await bench.add(text) for text in WEBHOOKS[:2]]
        for key, start in zip(ids, ([1, 0], [0.96, 0.28]), strict=True):
            site.sql("UPDATE rumen.vectors_openai SET embedding = %s WHERE id = %s", [str(start + [0] * 1534), key])
        last = await bench.add(WEBHOOKS[2])
        site.sql("UPDATE rumen.vectors_openai SET embedding = %s WHERE id = %s", [str([1] + [0] * 1535), last])
        site.sql("DELETE FROM rumen.outcomes WHERE id = %s AND stage = 'relate'", [last])
        await bench.handle(last)
    weights = site.sql("SELECT weight FROM rumen.links WHERE %s IN (low, high) ORDER BY weight", [last])
    assert [round(row["weight"], 2) for row in weights] == [0.96, 1]
