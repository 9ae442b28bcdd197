"""Which memories get connected, whatever the order and wherever a worker dies."""

import asyncio
import json
from itertools import count, islice, permutations
from uuid import uuid4

import psycopg
import pytest
from more_itertools import chunked

from benchmarks.probes import pairs
from rumen.engine.embed import index
from rumen.features.memories.extract import extract
from rumen.insights import relate as relating
from rumen.search import related
from rumen.text.citations import cited
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS

CHINESE = (
    "数据库连接池耗尽导致接口超时，解决办法是调大连接池并设置超时时间。",
    "今天中午和同事去楼下吃了牛肉面，味道很不错。",
    "周末打算带孩子去动物园看熊猫。",
    "接口又超时了，原因还是数据库连接池耗尽，已经调大连接池。",
)


def groups(bench):
    return [set(insight["source_memory_ids"]) for insight in bench.insights()]


@pytest.mark.parametrize("embedder", ["local", "none"])
async def test_only_related_memories_connect(site, embedder):
    async with open_bench(site, {"RUMEN_EMBEDDER": embedder}) as bench:
        first = await bench.add(WEBHOOKS[0], project="billing", created_at="2026-01-05")
        quiet = [await bench.add(text, created_at="2026-02-01") for text in UNRELATED]
        second = await bench.add(WEBHOOKS[1], project="shop", created_at="2026-03-09")

        [insight] = bench.insights()
        assert (insight["signal_id"], insight["source_memory_ids"]) == (second, [first, second])
        assert (insight["projects"], insight["method"]) == (["billing", "shop"], "extractive")
        assert cited(insight["insight_text"]) == [first.hex[:8], second.hex[:8]]
        assert 0.15 <= insight["confidence"] <= 1
        assert {bench.outcome(each, "relate")[0] for each in quiet} == {"skipped"}


async def test_chinese_connects_by_its_words_and_not_by_being_chinese(keyless):
    ids = [await keyless.add(text) for text in CHINESE]
    assert groups(keyless) == [{ids[0], ids[3]}]


async def test_another_instance_strengthens_the_insight(keyless):
    ids = [await keyless.add(text, project=f"p{n}") for n, text in enumerate(WEBHOOKS[:2])]
    [before] = keyless.insights()
    ids.append(await keyless.add(WEBHOOKS[2], project="p2"))
    [after] = keyless.insights()
    assert (after["id"], after["source_memory_ids"]) == (before["id"], ids)
    assert after["confidence"] > before["confidence"]


@pytest.mark.parametrize("order", list(permutations(range(4)))[::5])
async def test_memories_connect_whichever_is_handled_first(keyless, site, order):
    ids = [site.insert(text) for text in WEBHOOKS]
    for position in order:
        await keyless.handle(ids[position])
    assert groups(keyless) == [set(ids)]


async def test_the_later_memory_is_the_signal_even_if_it_was_related_first(keyless, site):
    older, newer = (site.insert(text) for text in TIME_ZONES)
    await keyless.handle(newer)
    assert keyless.outcome(newer, "relate")[0] == "skipped"
    await keyless.handle(older)
    assert [each["signal_id"] for each in keyless.insights()] == [newer]
    assert keyless.outcome(newer, "relate")[0] == "done"


async def test_an_old_memory_finds_its_later_match_among_many_later_ones(keyless, site):
    older, newer = (site.insert(text) for text in TIME_ZONES)
    others = site.insert_many([first for first, _ in islice(pairs(seed=1), 2 * related._EXACT_BELOW_FORWARD)])
    await keyless.handle(newer, *others, live=False)
    await keyless.handle(older)
    assert {older, newer} in groups(keyless)


async def test_rows_of_one_insert_connect_on_handlers_that_run_at_once(keyless, site):
    ids = site.insert_many([*WEBHOOKS, *TIME_ZONES])
    await asyncio.gather(*(keyless.handle(each) for each in [*ids, *ids]))
    assert sorted(groups(keyless), key=len) == [set(ids[4:]), set(ids[:4])]


@pytest.mark.parametrize("stages_done", [1, 2])
async def test_a_redelivery_after_death_between_stages_finishes_the_work(keyless, site, stages_done):
    first = await keyless.add(WEBHOOKS[0])
    second = site.insert(WEBHOOKS[1])
    await extract(keyless.ctx, [second], live=True)
    if stages_done == 2:
        await index(keyless.ctx, [second], "memory_items", live=True)
    assert groups(keyless) == []
    await keyless.handle(second)
    await keyless.handle(second)
    assert groups(keyless) == [{first, second}]
    assert site.value("SELECT count(*) FROM rumen_jobs WHERE status = 'done' AND completed_at IS NOT NULL") == 1


@pytest.mark.parametrize("commits_before_death", [1, 2, 3])
async def test_a_batch_of_many_insights_commits_in_parts_and_a_death_between_them_loses_none(
    keyless, site, monkeypatch, commits_before_death
):
    older, overtaker = (site.insert(text) for text in TIME_ZONES)
    await keyless.handle(overtaker)
    stories = [site.insert(text) for pair in islice(pairs(seed=1), 3) for text in pair]
    commit, commits = relating._commit, count()

    async def commit_or_die(*arguments):
        if next(commits) == commits_before_death:
            raise psycopg.OperationalError
        return await commit(*arguments)

    monkeypatch.setattr(relating, "_PLACED_AT_ONCE", 1)
    monkeypatch.setattr(relating, "_commit", commit_or_die)
    with pytest.raises(psycopg.OperationalError):
        await keyless.handle(older, *stories, live=False)
    assert 0 < len(groups(keyless)) <= commits_before_death

    await keyless.handle(older, *stories, live=False)
    assert sorted(map(sorted, groups(keyless))) == sorted(map(sorted, chunked([older, overtaker, *stories], 2)))
    assert keyless.outcome(overtaker, "relate")[0] == "done"


async def test_a_hit_that_is_forgotten_after_the_search_is_not_cited(keyless, site, monkeypatch):
    first = await keyless.add(WEBHOOKS[0])
    search = relating.earlier

    async def forget_after_searching(*arguments, **options):
        found = await search(*arguments, **options)
        site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [first])
        await extract(keyless.ctx, [first], live=True)
        return found

    monkeypatch.setattr(relating, "earlier", forget_after_searching)
    await keyless.add(WEBHOOKS[1])
    assert groups(keyless) == []


async def test_a_failed_search_is_an_error_and_not_a_quiet_outcome(keyless, site):
    memory = site.insert(WEBHOOKS[0])
    await extract(keyless.ctx, [memory], live=True)
    site.sql("ALTER TABLE rumen.frequencies RENAME TO away")
    with pytest.raises(Exception, match="frequencies"):
        await keyless.handle(memory)
    assert keyless.outcome(memory, "relate") is None


async def test_related_lists_earlier_memories_only_and_answers_for_an_imported_copy(keyless, site):
    ids = [await keyless.add(text) for text in (*UNRELATED, *WEBHOOKS[:3])]
    copy = uuid4()
    site.ok("import", "-", stdin=json.dumps({"id": str(copy), "content": WEBHOOKS[1]}))
    middle, copied = site.json("related", ids[-2], copy)
    found = [hit["id"] for hit in middle["related"]]
    assert (len(found), found[0]) == (5, str(ids[-3]))
    assert str(ids[-1]) not in found
    assert middle["related"][0]["similarity"] > 0.6
    assert [hit["id"] for hit in copied["related"][:2]] == [str(ids[-2]), str(ids[-3])]


async def test_insights_filters_and_shows_stored_text_harmlessly(keyless, site):
    await keyless.add(WEBHOOKS[0], project="shop\x1b[2J", category="debugging")
    await keyless.add(WEBHOOKS[1], project="billing")
    for text in TIME_ZONES:
        await keyless.add(text, project="charts")
    assert [each["projects"][-1] for each in site.json("insights")] == ["charts", "billing"]
    assert [each["projects"][-1] for each in site.json("insights", "--category", "debugging")] == ["billing"]
    shown = site.ok("insights", "--project", "billing")
    assert "webhook" in shown
    assert "\x1b" not in shown
    assert "UTC" not in shown
