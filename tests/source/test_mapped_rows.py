"""Reading a table through a mapping: its keys, its bad rows, expiry, and whatever its owner does to it."""

from dataclasses import replace

import psycopg
import pytest

from rumen.db import publication
from rumen.db.connection import connect
from rumen.engine import retention
from rumen.engine.sweep import outstanding
from rumen.errors import BadInputError
from rumen.insights import marking
from rumen.ops.why import trails
from rumen.registry import FEEDS
from rumen.source import items, keys
from rumen.source.mapping import Mapping
from rumen.stream.capture.repair import captured_keys
from rumen.stream.urgent_forgets import TRUNCATION
from tests.support.mapped import NOTES, NOTES_TABLE, add_notes, id_of, installing, mapped_bench, shown
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.site import eventually


@pytest.fixture
async def notes(bare):
    """With an insight from the rows 1 and 2."""
    async with mapped_bench(bare) as bench:
        add_notes(bare, WEBHOOKS[:2])
        await bench.sweep()
        assert len(await shown(bench)) == 1
        yield bench


@pytest.fixture
async def published(notes, bare):
    """Returns a function that gives the duty its turn, and says whether the table is captured."""
    async with connect(bare.settings) as conn:
        await publication.publish(conn, bare.settings.namespace, await captured_keys(conn))

        async def is_captured():
            await TRUNCATION.run(notes.ctx)
            return "public.notes" in await publication.published(conn, bare.settings.namespace)

        assert await is_captured()
        yield is_captured


async def test_names_and_expressions_may_hold_any_character(bare):
    table = '''CREATE SCHEMA "My App"; CREATE TABLE "My App"."It's ""Notes""" (
        "Tenant.Name" text, "no %s" int, text text, space text, PRIMARY KEY ("no %s", "Tenant.Name"))'''
    text = "text || replace(' $$ 100% @memories @{table} \\ ', '''', '') -- a comment"
    mapping = Mapping("odd", 'My App.It\'s "Notes"', ["Tenant.Name", "no %s"], text, space="space")
    async with mapped_bench(bare, table, mapping) as bench:
        for number, body in enumerate(WEBHOOKS[:2]):
            bare.sql('''INSERT INTO "My App"."It's ""Notes""" VALUES (%s, %s, %s, 'ann')''', ["ü'" * 9, number, body])
        await bench.sweep()
        [insight] = await shown(bench, "ann")
    assert sorted(each["no %s"] for each in insight.source_keys) == [0, 1]
    assert {each["Tenant.Name"] for each in insight.source_keys} == {"ü'" * 9}
    assert bare.value("SELECT bool_and(strpos(text, '$$ 100%' ) > 0) FROM rumen.documents WHERE kind = 'memory'")


async def test_a_table_is_found_whole_across_pages(bare, monkeypatch):
    monkeypatch.setattr(keys, "ROWS_AT_ONCE", 2)
    async with mapped_bench(bare) as bench:
        add_notes(bare, UNRELATED[:5])
        await bench.sweep()
    # Rows with no date are dated in the order of their keys.
    assert [row["text"] for row in bare.sql("SELECT text FROM rumen.documents ORDER BY created_at")] == [*UNRELATED[:5]]


@pytest.mark.parametrize(
    ("columns", "space", "reason"),
    [
        ({"day": "the quokka's birthday"}, "ann", "`created_at` in the mapping fails on it (Postgres error 22007)"),
        ({"body": None}, "ann", "its `text` is NULL or blank"),
        ({"body": " \n"}, "ann", "its `text` is NULL or blank"),
        ({"who": None}, "default", "its `space` is NULL, blank or over 200 characters"),
        ({"who": "\t\u00a0"}, "default", "its `space` is NULL, blank or over 200 characters"),
        ({"who": "x" * 201}, "default", "its `space` is NULL, blank or over 200 characters"),
    ],
)
async def test_a_row_that_cannot_be_read_is_skipped_with_its_reason_until_it_is_mended(bare, columns, space, reason):
    async with mapped_bench(bare) as bench:
        add_notes(bare, WEBHOOKS[:3], who="ann")
        bare.sql(f"UPDATE notes SET {next(iter(columns))} = %s WHERE id = 2", [*columns.values()])
        await bench.sweep()
        [insight] = await shown(bench, "ann")
        assert sorted(key["id"] for key in insight.source_keys) == [1, 3]
        assert not bare.sql("SELECT FROM rumen.documents WHERE space <> 'ann' UNION SELECT FROM rumen.dead_letters")
        async with bench.ctx.store.within(space).transaction() as conn:
            [step] = await trails(conn, [id_of(bare, 2)])
            assert (step.outcome, step.reason) == ("skipped", f"cannot be read: {reason}")
            assert await outstanding(conn, FEEDS.values()) == []

        bare.sql("UPDATE notes SET body = %s, who = 'ann', day = '2026-03-01' WHERE id = 2", [WEBHOOKS[1]])
        await bench.sweep()
        assert bench.outcome(id_of(bare, 2), "extract")[0] == "done"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE notes SET body = 'Something else entirely.' WHERE id = 1",
        "UPDATE notes SET who = 'bob' WHERE id = 1",
        "UPDATE notes SET day = 'never' WHERE id = 1",
        "UPDATE notes SET expires_at = now() WHERE id = 1",
        "DELETE FROM notes WHERE id = 1",
        "TRUNCATE notes",
        "DROP TABLE notes",
    ],
)
async def test_readers_hide_at_once_what_a_worker_then_withdraws(notes, bare, statement):
    bare.sql(statement)
    assert await shown(notes) == []
    assert bare.sql("SELECT FROM rumen_insights") == [{}]
    await notes.sweep()
    assert bare.sql("SELECT FROM rumen_insights UNION SELECT FROM rumen.dead_letters") == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE notes SET reads = reads + 1, expires_at = now() + interval '1 day'",
        "VACUUM FULL notes",
        "ALTER TABLE notes ALTER id DROP IDENTITY; ALTER TABLE notes ALTER id TYPE text",
        "ALTER TABLE notes ALTER id TYPE integer, ALTER body TYPE varchar(999), DROP reads",
        "ALTER TABLE notes REPLICA IDENTITY FULL",
        "ALTER TABLE notes DROP CONSTRAINT notes_pkey, ADD PRIMARY KEY (who, id)",
    ],
)
async def test_the_owner_may_change_the_table_and_what_reads_the_same_costs_no_work(notes, bare, published, statement):
    before = await shown(notes), bare.sql("SELECT * FROM rumen.outcomes ORDER BY id, stage")
    bare.sql(statement)
    bare.sql("UPDATE notes SET body = body")
    assert await published()
    if "TYPE text" in statement:
        # The keys are other keys now.
        await notes.sweep()
        [insight] = await shown(notes)
        assert sorted(key["id"] for key in insight.source_keys) == ["1", "2"]
    else:
        await notes.sweep()
        assert (await shown(notes), bare.sql("SELECT * FROM rumen.outcomes ORDER BY id, stage")) == before


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (body)"])
async def test_a_table_made_again_is_published_only_with_its_key(bare, published, key):
    bare.sql(f"DROP TABLE notes; CREATE TABLE notes (id int, body text{key})")
    assert not await published()
    bare.sql("UPDATE notes SET body = ''")
    bare.sql(f"DROP TABLE notes; {NOTES_TABLE}")
    assert await published()
    bare.sql("ALTER TABLE notes DROP CONSTRAINT notes_pkey")
    assert not await published()
    bare.sql("DELETE FROM notes")


async def test_an_open_transaction_of_rumens_holds_no_lock_on_the_table(notes, bare):
    async with notes.ctx.store.transaction() as conn:
        await keys.note_all(conn)
        assert len(await items.read(conn, [id_of(bare, 1), id_of(bare, 2)])) == 2
        bare.sql("BEGIN; LOCK TABLE notes NOWAIT; DROP TABLE notes; COMMIT")


async def test_a_read_that_waited_for_a_rewrite_still_sees_the_rows(notes, bare):
    row_id = id_of(bare, 1)
    with bare.connect(autocommit=False) as owner, bare.connect() as reader:
        owner.execute("ALTER TABLE notes ALTER reads TYPE bigint")
        reader.pgconn.send_query(f"SELECT content FROM rumen.memories() WHERE id = '{row_id}'".encode())
        eventually(lambda: bare.sql("SELECT 1 FROM pg_locks WHERE pid = %s AND NOT granted", [reader.info.backend_pid]))
        owner.commit()
        result = reader.pgconn.get_result()
        assert (result.status, result.ntuples) == (psycopg.pq.ExecStatus.TUPLES_OK, 1)
        assert result.get_value(0, 0).decode() == WEBHOOKS[0]
        assert reader.pgconn.get_result() is None


@pytest.mark.parametrize("statement", ["TRUNCATE notes RESTART IDENTITY", f"DROP TABLE notes; {NOTES_TABLE}"])
async def test_a_row_that_takes_an_old_key_inherits_nothing(notes, bare, statement):
    [old] = await shown(notes)
    async with notes.ctx.store.transaction() as conn:
        await marking.mark(conn, old.id, "dismissed")
    bare.sql(statement)
    assert add_notes(bare, TIME_ZONES) == [1, 2]
    await notes.handle(*old.source_memory_ids)
    await notes.sweep()
    [new] = await shown(notes)
    assert not new.dismissed
    assert not {new.id, *new.source_memory_ids} & {old.id, *old.source_memory_ids}
    assert sorted(key["id"] for key in new.source_keys) == [1, 2]


async def test_a_row_is_queued_for_its_expiry_and_a_renewed_one_stays(notes, bare):
    bare.sql("UPDATE notes SET expires_at = now() + interval '1 minute' * 2000 ^ (id - 1)")
    await notes.sweep()
    late = (
        "SELECT q.id, due_at - expires_at BETWEEN '0' AND '1 s' AS on_time FROM rumen.queue q, notes n WHERE n.id = 1"
    )
    assert bare.sql(f"{late} AND kind = 'expiry'") == [{"id": id_of(bare, 1), "on_time": True}]

    bare.sql("UPDATE notes SET expires_at = now() + interval '5 minutes' WHERE id = 1")
    before = await shown(notes)
    await notes.drain(keys.EXPIRY)
    assert await shown(notes) == before
    assert bare.sql(f"{late} AND kind = 'expiry'") == [{"id": id_of(bare, 1), "on_time": True}]

    bare.sql("UPDATE notes SET expires_at = now() WHERE id = 1")
    await notes.drain(keys.EXPIRY)
    assert notes.insights() == []
    assert notes.outcome(id_of(bare, 1), "extract") == ("skipped", "expired: its `live` is not true")


async def test_the_key_of_a_deleted_row_is_not_kept(notes, bare):
    bare.sql("DELETE FROM notes WHERE id = 1")
    await notes.sweep()
    await retention.PASS.duties[0].run(notes.ctx)
    assert bare.value("SELECT key FROM rumen.source_keys") == {"id": 2}


async def test_expressions_may_change_and_the_table_and_key_may_not(notes, bare):
    bare.sql("CREATE TABLE others (LIKE notes INCLUDING ALL)")
    for other in (None, replace(NOTES, table="public.others"), replace(NOTES, key=["id", "who"])):
        with pytest.raises(BadInputError, match=r"reads public\.notes by the key \(id\).*detach --purge"):
            await installing(bare, other)
    await installing(bare, replace(NOTES, space="'team'"))
    assert await shown(notes) == []
    await notes.sweep()
    bare.sql("VACUUM FULL notes")
    assert (len(await shown(notes, "team")), len(notes.insights())) == (1, 1)


async def test_a_key_of_another_type_and_rumens_own_store_are_refused(bare, site):
    bare.sql("CREATE EXTENSION vector; CREATE TABLE notes (id date PRIMARY KEY, body text)")
    with pytest.raises(BadInputError, match="no column id that is a UUID, an integer or text"):
        await installing(bare, NOTES)
    assert bare.value("SELECT to_regnamespace('rumen')") is None
    with pytest.raises(BadInputError, match="takes no mapping"):
        await installing(site, NOTES)
