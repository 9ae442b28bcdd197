"""The features on a mapped store: those that work, and those that need Mnestra's tables and stay off."""

import json
import re
from pathlib import Path

import pytest

from rumen.features.doctrine import review
from rumen.features.questions import feature as questions
from rumen.registry import DUTIES, PASSES
from rumen.source import keys
from rumen.source.mapping import Mapping
from tests.api.test_mcp import client
from tests.support.api import Api
from tests.support.mapped import add_notes, id_of, mapped_bench, shown
from tests.support.notes import WEBHOOKS
from tests.support.review import TABS, close_window, day
from tests.support.searching import searching

ALL_WRITES = {"RUMEN_WRITES": "stamp,promote,reinforce,links,insights"}
ANN = {"RUMEN_SPACE": "ann"}


@pytest.fixture
async def notes(bare):
    bare.env |= ANN
    async with mapped_bench(bare) as bench:
        yield bench


async def add_series(bench, texts):
    for position, text in enumerate(texts):
        add_notes(bench.site, [text], who="ann", day=day(15 * position).isoformat())
        await bench.sweep()


async def test_rows_with_no_type_give_doctrine_whose_borrowed_words_go_with_them(notes, bare):
    await add_series(notes, WEBHOOKS[:3])
    await close_window(notes)
    await notes.settle()
    [doctrine] = bare.json("doctrine", "list")
    await review.ratify(notes.ctx, bare.value("SELECT id FROM doctrine_registry"))
    assert bare.sql("SELECT source_type, space FROM rumen.own_memories") == [
        {"source_type": "doctrine", "space": "ann"}
    ]
    assert bare.value("SELECT count(*) FROM notes") == 3

    bare.sql("DROP TABLE notes")
    assert doctrine["text"] not in bare.ok("export")
    await notes.sweep()
    await notes.sweep()
    await notes.duty("index doctrine")
    assert "idempotent" not in bare.dump_of_rumen()


async def test_rows_with_no_type_raise_a_question_whose_answer_is_a_memory(notes, bare):
    await add_series(notes, TABS)
    async with notes.ctx.store.transaction() as conn:
        [question] = await questions.listed(conn)
    await questions.answer(notes.ctx, question.id, "Applications pin every dependency version in the lockfile.")
    await notes.sweep()
    answer = bare.value("SELECT id FROM rumen.own_memories WHERE space = 'ann'")
    assert notes.outcome(answer, "extract")[0] == "done"


async def test_what_a_person_adds_is_related_to_the_owners_rows_and_only_it_can_be_forgotten(notes, bare):
    await add_series(notes, WEBHOOKS[:1])
    [added] = bare.json("remember", WEBHOOKS[1])
    await notes.sweep()
    [insight] = bare.json("insights")
    owners = str(id_of(bare, 1))
    cited = dict(zip(insight["source_memory_ids"], insight["source_keys"], strict=True))
    assert cited == {owners: {"id": 1}, added["id"]: None}

    for command in (["forget"], ["forget", "--erase"], ["remember", "Other words.", "--supersedes"]):
        refused = bare.run(*command, owners[:8])
        assert (refused.returncode, "public.notes" in refused.stderr, '{"id": 1}' in refused.stderr) == (2, True, True)
    elsewhere = bare.run("forget", owners, env={"RUMEN_SPACE": "bob"})
    assert (elsewhere.returncode, "No memory has the id" in elsewhere.stderr) == (2, True)

    [newer] = bare.json("remember", WEBHOOKS[2], "--supersedes", added["id"])
    await notes.sweep()
    assert set(bare.json("insights")[0]["source_memory_ids"]) == {owners, newer["id"]}
    bare.ok("forget", newer["id"])
    assert await shown(notes, "ann") == []
    bare.ok("forget", "--erase", newer["id"])
    assert str(bare.value("SELECT id FROM rumen.own_memories")) == added["id"]


async def test_an_export_has_both_kinds_of_memory_and_importing_it_doubles_nothing(notes, bare):
    add_notes(bare, WEBHOOKS[:1], who="ann")
    add_notes(bare, WEBHOOKS[1:2], who="bob")
    add_notes(bare, WEBHOOKS[2:3], who="ann", expires_at=day(0))
    bare.ok("import", "-", stdin=json.dumps({"content": WEBHOOKS[3]}))
    exported = bare.ok("export")
    lines = {line["content"]: line["metadata"] for line in map(json.loads, exported.splitlines())}
    assert lines == {WEBHOOKS[0]: {"source_key": {"id": 1}}, WEBHOOKS[3]: {}}
    bare.ok("import", "-", stdin=exported)
    assert bare.ok("export") == exported


async def test_the_api_gives_the_owners_keys(notes, bare):
    await add_series(notes, WEBHOOKS[:2])
    api = Api(bare)
    wanted = {str(id_of(bare, number)): {"id": number} for number in (1, 2)}
    [insight] = api.read("/insights", space="ann")["insights"]
    assert dict(zip(insight["source_memory_ids"], insight["source_keys"], strict=True)) == wanted
    assert {each["id"]: each["key"] for each in api.read("/memory/sources", id=list(wanted), space="ann")} == wanted
    hits = api.search("webhook delivered twice", space="ann")
    assert {
        source: key for hit in hits for source, key in zip(hit["sources"], hit["source_keys"], strict=True)
    } == wanted


async def test_mcp_and_the_manuals_join_lead_back_to_the_owners_rows(notes, bare):
    await add_series(notes, WEBHOOKS[:2])
    async with client(bare.env) as session:
        [insight] = (await session.call_tool("insights", {})).structured_content["result"]
    assert sorted(key["id"] for key in insight["source_keys"]) == [1, 2]
    manual = (Path(__file__).parents[2] / "docs/attach.md").read_text()
    join = re.search(r"```sql\n(SELECT i\.insight_text.*?)```", manual, re.DOTALL)[1].replace("alice", "ann")
    assert {row["body"] for row in bare.sql(join)} == set(WEBHOOKS[:2])


@pytest.mark.parametrize("shape", ["name text", "id uuid PRIMARY KEY"])
async def test_tables_with_mnestras_names_are_left_alone_whatever_the_settings_allow(bare, model, shape):
    others = [f"memory_{name}" for name in ("sessions", "inbox", "recall_log", "relationships")]
    tables = "".join(f"CREATE TABLE {name} ({shape});" for name in others)
    tables += "CREATE TABLE memory_items (name text PRIMARY KEY, body text)"
    mapping = Mapping("own.toml", "public.memory_items", ["name"], "body")
    async with mapped_bench(bare, tables, mapping, model.env | ALL_WRITES) as bench:
        bare.sql("INSERT INTO memory_items SELECT md5(body), body FROM unnest(%s::text[]) body", [list(WEBHOOKS[:3])])
        with bare.connect(autocommit=False) as owner:
            owner.execute(f"LOCK TABLE {', '.join(others)}; LOCK TABLE memory_items IN EXCLUSIVE MODE")
            await bench.sweep()
            await close_window(bench)
            assert [each.method for each in await shown(bench)] == ["model"]
            bare.ok("search", "webhook")
            bare.ok("forget", "--erase", bare.json("remember", WEBHOOKS[3])[0]["id"])
            for duty in (each for each in DUTIES if each.seconds_between):
                await bench.duty(duty.name)
            for work in (work for each in PASSES for work in each.deferred):
                await bench.drain(work.kind)
        bare.sql("TRUNCATE memory_items")
        await bench.sweep()
    assert bench.insights() == []
    assert bare.value("SELECT writes FROM rumen.installation") == []
    assert bare.sql("SELECT kind FROM rumen.queue WHERE parked UNION SELECT stage FROM rumen.dead_letters") == []


async def test_a_row_can_be_named_by_its_key_within_its_space(notes, bare):
    await add_series(notes, WEBHOOKS[:1])
    assert {step["id"] for step in bare.json("why", '{"id": 1}')} == {str(id_of(bare, 1))}
    for key, space in [('{"id": 1}', "bob"), ('{"id": "1"}', "ann"), ('{"id": "\\u0000"}', "ann"), ("{id: 1}", "ann")]:
        refused = bare.run("why", key, env={"RUMEN_SPACE": space})
        assert (refused.returncode, "No row of this space has the key" in refused.stderr) == (2, True)


@pytest.mark.parametrize("embedder", ["local", "openai"])
async def test_nothing_that_runs_for_one_change_or_on_a_short_timer_reads_the_whole_table(bare, model, embedder):
    bare.sql("CREATE SEQUENCE reads")
    env = model.env | model.openai_env | {"RUMEN_EMBEDDER": embedder}
    async with mapped_bench(bare, env=env, project="left(nextval('reads')::text, 0)") as bench:
        add_notes(bare, [""] * 1_000)
        await bench.sweep()
        bare.sql("ANALYZE; ALTER SEQUENCE reads RESTART")
        for number in add_notes(bare, WEBHOOKS[:3]):
            async with bench.ctx.store.transaction() as conn:
                await keys.note(conn, [{"id": number}])
            await bench.handle(id_of(bare, number))
        await bench.settle()
        assert len(await shown(bench)) == 1
        async with searching(bench) as recall:
            assert await recall.search("webhook delivered twice")
        bare.sql("DELETE FROM notes WHERE id = 1001")
        await bench.handle(id_of(bare, 1001))
        for duty in (each for each in DUTIES if 0 < each.seconds_between < 600):
            await bench.duty(duty.name)
    assert bare.value("SELECT last_value FROM reads") < 1_000
