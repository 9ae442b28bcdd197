"""What workers derive, and what readers find, stays within a space."""

import asyncio
import random
from dataclasses import replace
from uuid import uuid4

import pytest

from rumen.db.connection import connect
from rumen.db.pool import lock_derived
from rumen.engine.paid.calls import run_call
from rumen.errors import BadInputError
from rumen.features.doctrine import review
from rumen.features.graph import episodes
from rumen.features.questions import feature as questions
from rumen.insights import marking, queries
from rumen.ops import briefing, why
from rumen.source import forgetting, memories
from rumen.source.ids import resolve_id
from tests.support.bench import open_bench
from tests.support.conversations import episode, say
from tests.support.memories import exported, load
from tests.support.notes import UNRELATED, WEBHOOKS
from tests.support.review import TABS, add_edge, add_series, change, close_window
from tests.support.searching import found, searching

pytestmark = pytest.mark.anyio


def reading(bench, space):
    return connect(bench.ctx.settings.model_copy(update={"space": space}))


def acting(bench, space):
    return replace(bench.ctx, store=bench.ctx.store.within(space))


async def test_one_batch_of_two_spaces_gives_each_its_own_insight_and_counts(keyless):
    site = keyless.site
    ids = {space: [site.insert(text, space=space) for text in WEBHOOKS[:2]] for space in ("ana", "default")}
    alone = site.insert(WEBHOOKS[2], space="tom")
    await keyless.handle(alone, *ids["ana"], *ids["default"], live=False)
    await keyless.settle()

    assert {each["space"]: each["source_memory_ids"] for each in keyless.insights()} == ids
    sizes = site.sql("SELECT space, documents FROM rumen.frequencies WHERE term = 0")
    assert {row["space"]: row["documents"] for row in sizes} == {"ana": 2, "default": 2, "tom": 1}


async def test_a_template_is_learned_in_its_own_space_only(keyless):
    bumps = [f"Bump the version of the billing package to 1.{n}.0" for n in range(12)]
    await keyless.handle(*(keyless.site.insert(text, space="busy") for text in bumps))
    first = await keyless.add(bumps[0], space="quiet")
    routine = keyless.site.sql("SELECT id FROM rumen.documents WHERE routine")
    assert (len(routine), {"id": first} in routine) == (12, False)


async def test_an_older_memory_that_lands_last_is_connected_within_its_space(keyless):
    site = keyless.site
    newer = {space: await keyless.add(WEBHOOKS[0], space=space) for space in ("ana", "tom")}
    older = site.insert(WEBHOOKS[1], space="tom", created_at="2020-01-01")
    await keyless.handle(site.insert(UNRELATED[0], space="ana", created_at="2019-01-01"), older)
    assert [each["source_memory_ids"] for each in keyless.insights()] == [[older, newer["tom"]]]


async def test_another_spaces_ids_do_not_exist(bench):
    [first, *_] = await add_series(bench, [*WEBHOOKS[:3]], space="ana")
    await add_series(bench, TABS, source_type="decision", space="ana")
    await close_window(bench)
    await bench.settle()
    async with reading(bench, "ana") as conn:
        brief = await briefing.brief(conn)
        [question], [doctrine], insight = brief.questions, brief.doctrine, brief.insights[0]
        talk = await episodes.add(conn, episode("We use Postgres."))
    ids = [first, question.id, doctrine.id, insight.id, talk]

    for space in ("default", "tom"):
        async with reading(bench, space) as conn:
            brief = await briefing.brief(conn)
            assert (brief.insights, brief.questions, brief.doctrine) == ([], [], [])
            assert (brief.totals.unseen_insights, brief.totals.open_questions, brief.totals.doctrine_to_review) == (
                0,
            ) * 3
            assert await why.trails(conn, ids) == await queries.newest(conn, ids=ids) == []
            assert [hits async for _, hits in why.top_related(conn, insight.source_memory_ids)][-1] == []
            assert (await episodes.progress(conn, talk), await episodes.forget(conn, talk)) == (None, False)
            assert await marking.mark(conn, insight.id, "dismissed") is None
            refused = [
                resolve_id(conn, first.hex[:8]),
                forgetting.forget(conn, str(first)),
                forgetting.erase(conn, str(first)),
                memories.remember(conn, "A correction.", supersedes=str(first)),
                questions.answer(acting(bench, space), question.id, "Pin them."),
                review.ratify(acting(bench, space), doctrine.id),
                review.reject(acting(bench, space), doctrine.id),
            ]
            for attempt in refused:
                with pytest.raises(BadInputError, match=r"^No "):
                    await attempt

    answered = await questions.answer(acting(bench, "ana"), question.id, "Pin every version.")
    ratified = await review.ratify(acting(bench, "ana"), doctrine.id)
    written = [answered.memory_id, ratified.memory_id]
    assert bench.site.value("SELECT array_agg(space) FROM memory_items WHERE id = ANY (%s)", [written]) == ["ana"] * 2


async def test_a_memory_that_moves_to_another_space_takes_nothing_with_it(keyless):
    ids = await add_series(keyless, WEBHOOKS[:3], space="ana")
    [moved, _] = await add_series(keyless, TABS, source_type="decision", space="ana")
    await close_window(keyless)
    keyless.site.sql("UPDATE memory_items SET space = 'tom' WHERE id = ANY (%s)", [[ids[0], moved]])
    async with reading(keyless, "ana") as conn:
        hidden = await briefing.brief(conn)
        assert (hidden.insights, hidden.questions, hidden.doctrine) == ([], [], [])
        await keyless.handle(ids[0], moved)
        await keyless.settle()
        assert [each.source_memory_ids for each in await queries.newest(conn)] == [ids[1:]]
    assert keyless.site.sql("SELECT 1 FROM rumen_questions UNION SELECT 1 FROM doctrine_registry") == []


async def test_rumens_edge_goes_when_one_of_its_ends_moves_to_another_space(keyless):
    first, _ = await add_series(keyless, WEBHOOKS[:2], space="ana")
    assert keyless.site.sql("SELECT 1 FROM memory_relationships")
    await change(keyless, first, "space = 'tom'")
    assert keyless.site.sql("SELECT 1 FROM memory_relationships") == []


async def test_the_owners_edges_make_no_doctrine_across_spaces(keyless):
    first, second = await add_series(keyless, WEBHOOKS[:2], space="ana")
    other = await keyless.add(WEBHOOKS[2], source_type="bug_fix", project="blog", space="tom")
    for each in (first, second):
        add_edge(keyless.site, each, other, "relates_to")
    await keyless.duty("mirror links")
    await close_window(keyless)
    assert keyless.site.sql("SELECT 1 FROM doctrine_registry") == []


async def test_a_deleted_memory_is_explained_in_its_own_space_only(keyless):
    gone = await keyless.add(WEBHOOKS[0], space="ana")
    await change(keyless, gone, "content = content || '.'")
    keyless.site.sql("DELETE FROM memory_items")
    await keyless.handle(gone)
    async with reading(keyless, "ana") as own, reading(keyless, "default") as other:
        assert [step.reason for step in await why.trails(own, [gone])] == ["deleted"]
        assert await why.trails(other, [gone]) == []


async def test_two_spaces_have_their_own_graphs_and_episode_ids(bench):
    given = str(uuid4())
    ids = {}
    for space, text in (("ana", "We use Postgres."), ("tom", "We switched from Postgres to Redis.")):
        async with reading(bench, space) as conn:
            ids[space] = await episodes.add(conn, episode(text, id=given))
            assert await episodes.add(conn, episode(text, id=given)) == ids[space]
        await bench.handle(ids[space], feed="episodes")
        await bench.settle()
    assert await say(bench, "We use Kafka.", id=str(ids["ana"])) not in ids.values()

    current = bench.site.sql("SELECT space, text FROM rumen.facts WHERE t_invalid IS NULL")
    assert {row["space"]: row["text"] for row in current} == {
        "ana": "We use Postgres",
        "tom": "We use Redis",
        "default": "We use Kafka",
    }
    async with searching(bench) as recall:
        assert await found(recall, "Redis", space="tom")
        assert not [hit for hit in await recall.search("Redis", space="ana") if "Redis" in hit.text]


async def test_a_small_space_finds_its_own_among_closer_texts_of_others(keyless):
    """The graph's walk would meet only the others' near copies."""
    site, rng = keyless.site, random.Random(1)
    crowd = [site.insert(f"{WEBHOOKS[0]} Seen {rng.random()}.", space=f"user {n}") for n in range(150)]
    own = [site.insert(text, space="small") for text in (WEBHOOKS[1], *UNRELATED)]
    await keyless.handle(*crowd, *own, live=False)
    async with searching(keyless) as recall:
        assert (await found(recall, WEBHOOKS[0], space="small"))[0] == own[0]
        assert await found(recall, WEBHOOKS[0], space="user 7") == [crowd[7]]
        assert await found(recall, WEBHOOKS[0]) == []


async def test_one_file_loads_into_two_spaces_and_each_exports_its_own(keyless):
    old, new = str(uuid4()), str(uuid4())
    lines = [
        {"id": old, "content": "Old.", "superseded_by": new},
        {"id": new, "content": "New."},
        {"content": "No id."},
    ]
    for space in ("default", "ana"):
        async with reading(keyless, space) as conn:
            assert await load(conn, *lines) == ({"added": 3}, [])
            assert await load(conn, *lines) == ({"present": 3}, [])
            first, second, _ = kept = await exported(conn)
            assert first["superseded_by"] == second["id"]
            assert {line.get("space") for line in kept} == {None if space == "default" else space}


async def test_a_line_goes_to_the_space_that_it_names_unless_the_command_names_another(keyless, conn):
    assert await load(conn, {"content": "One.", "space": "ana"}, {"content": "One.", "space": 7}) == ({"added": 2}, [])
    assert keyless.site.value("SELECT array_agg(space ORDER BY space) FROM memory_items") == ["7", "ana"]
    async with reading(keyless, "tom") as other:
        counts, problems = await load(other, *({"content": "Two.", "space": name} for name in ("ana", "", " ")))
    assert (counts, ["space" in each.cause for each in problems]) == ({"bad": 3}, [True] * 3)


async def test_a_table_with_no_space_column_takes_nothing_of_another_space(keyless):
    keyless.site.sql("ALTER TABLE memory_items DROP space CASCADE")
    async with reading(keyless, "ana") as conn:
        with pytest.raises(BadInputError, match="no `space` column"):
            await memories.remember(conn, "One.")
        assert (await load(conn, {"content": "One."}))[0] == {"bad": 1}


async def test_work_in_one_space_waits_for_that_space_and_for_no_other(bench, site):
    waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"

    async def until_it_waits(work):
        task = asyncio.create_task(work)
        while not site.sql(waiting):
            assert not task.done()
            await asyncio.sleep(0.02)
        return task

    moved, _ = [await bench.add(text, space="ana") for text in WEBHOOKS[:2]]
    async with bench.ctx.store.transaction() as peer:
        await lock_derived(peer, ["ana"])
        gone, _ = [await bench.add(text, space="tom") for text in WEBHOOKS[:2]]
        assert [each["method"] for each in bench.insights() if each["space"] == "tom"] == ["model"]
        site.sql("DELETE FROM memory_items WHERE id = %s", [gone])
        await bench.handle(gone)
        site.sql("UPDATE memory_items SET space = 'tom' WHERE id = %s", [moved])
        moving = await until_it_waits(bench.handle(moved))
        assert [each["space"] for each in bench.insights()] == ["ana"]
    await moving
    await bench.settle()
    assert [each["space"] for each in bench.insights()] == ["tom"]

    async with bench.ctx.store.transaction() as peer:
        await lock_derived(peer, None)
        adding = await until_it_waits(bench.add(WEBHOOKS[2], space="zoe"))
    await adding


async def test_a_call_leaves_the_graph_of_a_space_that_it_has_not_locked(site, model):
    async with open_bench(site, model.env | {"RUMEN_GRAPH_MEMORIES": "1"}) as bench:
        ids = {space: site.insert("We use Redis in the checkout service.", space=space) for space in ("ana", "tom")}
        await bench.handle(*ids.values())
    async with open_bench(site, model.env) as bench:
        await bench.admit()
        await run_call(bench.ctx, site.value("SELECT call FROM rumen.tasks WHERE space = 'tom'"))
        assert site.sql("SELECT owner FROM rumen.passages") == [{"owner": ids["ana"]}]
        await bench.duty("graph memories")
    assert site.sql("SELECT owner FROM rumen.passages") == model.requests() == []
