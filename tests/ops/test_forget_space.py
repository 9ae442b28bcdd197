"""Forgetting a space leaves nothing of it, and all of the others."""

import asyncio
import json
from dataclasses import replace
from decimal import Decimal

import pytest

from rumen.db import dead_letters, space_rows
from rumen.db.dead_letters import Letter
from rumen.engine.paid.calls import run_call
from rumen.engine.paid.spending import LedgerMeter
from rumen.features.delivery.feature import publish
from rumen.features.doctrine import review
from rumen.features.graph import episodes
from rumen.features.questions import feature as questions
from rumen.features.vault import sync as vaults
from rumen.insights import marking
from rumen.models.metering import Usage
from rumen.ops import briefing, space_tokens
from rumen.ops.forget_space import forget_space
from rumen.source import items, memories
from rumen.stream.capture.mapped_table import identify
from rumen.stream.kafka.notices import KeyedChange
from tests.support.bench import open_bench
from tests.support.conversations import episode
from tests.support.mapped import add_notes, mapped_bench, shown
from tests.support.notes import TIME_ZONES, WEBHOOKS, related_pairs
from tests.support.redo import redo
from tests.support.review import TABS, add_series, as_attached, close_window
from tests.support.searching import searching
from tests.support.site import eventually

SPACE, MARKER = "ana-lindqvist", "Quokkaberg"
# They hold counts and times for the whole store.
COUNTERS = {"rumen.index_writes", "rumen.duties", "rumen.workers", "rumen.ledger", "public.rumen_jobs", "rumen.tallies"}


def all_rows(site):
    """Of every table in the catalog."""
    tables = site.sql(
        "SELECT schemaname || '.' || tablename AS name FROM pg_tables WHERE schemaname IN ('rumen', 'public')"
    )
    rows = " UNION ALL ".join(
        f"SELECT '{each['name']}' AS name, t::text AS row FROM {each['name']} t" for each in tables
    )
    return {(each["name"], each["row"]) for each in site.sql(rows)}


def holding(site, *words):
    return {name for name, row in all_rows(site) if any(str(word).lower() in row.lower() for word in words)}


async def fill(bench, space, marker, folder):
    """Uses every feature. Returns the memories."""
    ctx = replace(bench.ctx, store=bench.ctx.store.within(space))
    ids = await add_series(bench, [f"{text} At {marker}." for text in WEBHOOKS[:3]], space=space, project=marker)
    ids += await add_series(bench, [f"{text} At {marker}." for text in TABS], source_type="decision", space=space)
    await close_window(bench)
    await bench.settle()
    async with ctx.store.transaction() as conn:
        brief = await briefing.brief(conn)
        await marking.mark(conn, brief.insights[0].id, "seen")
        talk = await episodes.add(conn, episode(f"We use {marker}."))
        await space_tokens.create(conn, space, read_only=False)
        await dead_letters.add(conn, Letter(ids[0], "memory_items", "handle", "ValueError"))
    await bench.handle(talk, feed="episodes")
    ids.append((await questions.answer(ctx, brief.questions[0].id, f"Pin all at {marker}.")).memory_id)
    ids.append((await review.ratify(ctx, brief.doctrine[0].id)).memory_id)
    async with ctx.store.transaction() as conn:
        await marking.mark(conn, brief.insights[1].id, "dismissed")
    folder.mkdir()
    (folder / f"{marker}.md").write_text(f"The key to {marker} hangs by the door.")
    await vaults.add(ctx.store, vaults.survey(folder, space, "global")[0], lambda _: None)
    async with searching(bench) as recall:
        await recall.search(f"webhook retries at {marker}", space=space, log=True)
    await bench.sweep()
    await bench.sweep()
    await bench.duty("borrowed words")
    await bench.duty("index doctrine")
    await bench.drain("embed")
    return ids


@pytest.mark.parametrize("interrupted", [False, True])
async def test_no_word_id_or_name_is_left_and_the_other_space_is_as_it_was(
    site, model, tmp_path, monkeypatch, interrupted
):
    async with open_bench(site, model.env | {"RUMEN_WRITES": "insights,links,reinforce"}) as bench:
        await fill(bench, "tom", "Zanzibarton", tmp_path / "one")
        await publish(bench.ctx)
        before = all_rows(site)
        ids = await fill(bench, SPACE, MARKER, tmp_path / "two")
        await bench.handle(*(site.insert(text, space=SPACE) for text in TIME_ZONES))
        assert len(holding(site, MARKER)) > 10
        assert {"rumen.tasks", "rumen.tokens", "rumen.spend"} < holding(site, SPACE)
        spend = (
            "SELECT sum(calls) AS calls, sum(usd) AS usd FROM rumen.spend UNION ALL SELECT calls, usd FROM rumen.ledger"
        )
        spent, asked = site.sql(spend), len(model.requests())

        if interrupted:
            delete = space_rows.delete

            async def cut_short(conn, space, table):
                if table.name == "rumen.outcomes":
                    raise KeyError
                return await delete(conn, space, table)

            with monkeypatch.context() as patch, pytest.raises(KeyError):  # noqa: PT012
                patch.setattr(space_rows, "delete", cut_short)
                await forget_space(bench.ctx.settings, SPACE)
        assert (await forget_space(bench.ctx.settings, SPACE)).changed
        assert not (await forget_space(bench.ctx.settings, SPACE)).changed
        for feed in ("memory_items", "memory_recall_log"):
            await bench.handle(*ids, feed=feed)
        await bench.settle()
        await publish(bench.ctx)

    after = all_rows(site)
    assert holding(site, SPACE, MARKER, *ids) == set()
    assert {name for name, _ in before - after} <= COUNTERS
    assert {name for name, _ in after - before} <= COUNTERS | {"rumen.erased", "rumen.spend", "public.doctrine_jobs"}
    assert (site.sql(spend), len(model.requests())) == (spent, asked)


async def test_calls_and_embeddings_in_flight_leave_nothing(site, model):
    async with open_bench(site, model.openai_env | model.env) as bench:
        ids = [site.insert(text, space=SPACE) for text in (*WEBHOOKS[:2], TIME_ZONES[0])]
        await bench.handle(*ids[:2])
        [call] = await bench.admit()
        with model.holding():
            flying = asyncio.gather(run_call(bench.ctx, call), bench.handle(ids[2]))
            await asyncio.to_thread(model.wait_until, lambda counts: counts.held == 2)
            await forget_space(bench.ctx.settings, SPACE)
        await flying
        await bench.sweep()
        await publish(bench.ctx)
    assert holding(site, SPACE, "webhook", *ids) == set()
    assert site.value("SELECT sum(usd) FROM rumen.spend") == site.value("SELECT usd FROM rumen.ledger") > 0


async def test_an_attached_stores_rows_stay_and_only_a_later_text_is_indexed(keyless):
    site = keyless.site
    ids = await add_series(keyless, WEBHOOKS[:3], space=SPACE)
    as_attached(site)
    owners = site.sql("TABLE memory_items")
    for _ in range(2):
        done = await forget_space(keyless.ctx.settings, SPACE)
        assert (done.erased, done.left) == (0, 3)
    await keyless.handle(*ids)
    await keyless.sweep()
    await redo(keyless)
    await publish(keyless.ctx)
    assert (site.sql("TABLE memory_items"), holding(site, SPACE, *ids)) == (owners, {"public.memory_items"})

    site.sql("UPDATE memory_items SET content = content || ' Again.' WHERE id = ANY (%s)", [ids[:2]])
    await keyless.sweep()
    assert [each["source_memory_ids"] for each in keyless.insights()] == [ids[:2]]


async def test_a_mapped_tables_rows_stay_and_only_a_later_text_is_indexed(bare):
    async with mapped_bench(bare) as bench:
        add_notes(bare, WEBHOOKS[:2], who=SPACE)
        add_notes(bare, WEBHOOKS[:2], who="tom")
        async with bench.ctx.store.within(SPACE).transaction() as conn:
            await memories.remember(conn, f"The key to {MARKER} hangs by the door.")
        await bench.sweep()
        add_notes(bare, WEBHOOKS[2:3], who=SPACE)
        owners = bare.sql("TABLE notes")
        ids = [row["id"] for row in bare.sql("SELECT id FROM rumen.documents WHERE space = %s", [SPACE])]
        done = await forget_space(bench.ctx.settings, SPACE)
        await bench.handle(*ids)
        await bench.sweep()
        await publish(bench.ctx)
        assert (done.erased, done.left, bare.sql("TABLE notes")) == (1, 3, owners)
        assert (holding(bare, SPACE, MARKER, *ids), len(await shown(bench, "tom"))) == ({"public.notes"}, 1)

        bare.sql("UPDATE notes SET body = body || ' Again.' WHERE id = 1")
        add_notes(bare, WEBHOOKS[1:2], who=SPACE)
        await bench.sweep()
        assert [each.source_keys for each in await shown(bench, SPACE)] == [[{"id": 1}, {"id": 6}]]

        # As if row 2 had been deleted and written again: before the forget, and then after it.
        for at_ms, is_new in ((1, False), (2**42, True)):
            notice = KeyedChange.model_validate({"op": "d", "source": {"ts_ms": at_ms}, "before": {"id": 2}})
            assert bool(await identify(bench.ctx, [notice])) == is_new


@pytest.mark.parametrize("attached", [False, True])
async def test_the_default_space_includes_the_sessions(keyless, attached):
    site = keyless.site
    site.sql(
        "INSERT INTO memory_sessions (project, summary, messages_count, ended_at) "
        "VALUES ('shop', %s, 9, now() - interval '1 day')",
        [f"{WEBHOOKS[0]} At {MARKER}."],
    )
    await keyless.sweep()
    assert "rumen.documents" in holding(site, MARKER)
    if attached:
        as_attached(site)
    assert (await forget_space(keyless.ctx.settings, "default")).left == attached
    await keyless.sweep()
    assert holding(site, MARKER) == ({"public.memory_sessions"} if attached else set())


async def test_the_same_memories_can_be_imported_again(keyless):
    ids = await add_series(keyless, WEBHOOKS[:2], space=SPACE)
    await forget_space(keyless.ctx.settings, SPACE)
    for key, text in zip(ids, WEBHOOKS, strict=False):
        await keyless.add(text, id=key, space=SPACE)
    async with keyless.ctx.store.transaction() as conn:
        assert (len(keyless.insights()), await items.unfinished(conn, ids)) == (1, [])


async def test_the_commands_forget_a_space_only_when_told_and_keep_its_spend(keyless):
    site = keyless.site
    first, _ = await add_series(keyless, WEBHOOKS[:2], space=SPACE)
    for space in (SPACE, "tom"):
        settle = await LedgerMeter(keyless.ctx, "graph", live=True, space=space).reserve(Decimal("0.5"), calls=1)
        await settle(Usage(10, 2, Decimal("0.25")))

    def lines(*arguments):
        return [json.loads(line) for line in site.run(*arguments, "--json").stdout.splitlines()]

    [total] = lines("spend")
    assert list(total) == ["day", "pass", "calls", "input_tokens", "output_tokens", "usd"]
    assert (total["calls"], [row["calls"] for row in lines("spend", "--space", SPACE)]) == (2, [1])

    assert "--space" in site.run("forget", "--yes", env={"RUMEN_SPACE": SPACE}).stderr
    assert "--yes" in site.run("forget", "--space", SPACE).stderr
    assert site.run("forget", "", "--space", SPACE, "--yes").returncode == 2
    assert lines("forget", first, "--space", SPACE) == [{"id": str(first), "changed": True}]
    assert lines("forget", "--space", SPACE, "--yes") == [{"space": SPACE, "changed": True, "erased": 2, "left": 0}]
    assert "holds nothing" in site.run("forget", "--space", SPACE, "--yes").stdout

    assert lines("spend") == [total]
    assert [row["space"] for row in lines("spend", "--by-space")] == ["tom", None]
    assert "(forgotten spaces)" in site.run("spend", "--by-space").stdout


def test_a_worker_that_is_busy_with_the_space_does_not_undo_it_nor_does_a_replay(streaming, model):
    site = streaming
    site.start_worker(model.env)
    texts = [f"{text} At {MARKER}." for pair in related_pairs(150) for text in pair]
    added = "INSERT INTO memory_items (content, space) SELECT unnest(%s::text[]), %s RETURNING id"
    site.sql(added, [list(WEBHOOKS[:2]), "tom"])
    ids = [row["id"] for row in site.sql(added, [texts, SPACE])]
    eventually(lambda: site.sql("SELECT 1 FROM rumen.patterns WHERE space = %s", [SPACE]))

    assert site.json("forget", "--space", SPACE, "--yes")[0]["erased"] == len(ids)
    site.ok("replay")
    site.ok("wait")
    # The withdrawals stay until they are published, and ids may still be queued for a look.
    assert holding(site, MARKER) == set()
    eventually(lambda: not holding(site, SPACE, *ids), pause=0.5)
    assert site.sql("SELECT space FROM rumen_insights") == [{"space": "tom"}]
