"""A mapping that stops fitting its table: readers hide, and nothing is destroyed until it is mended."""

from contextlib import suppress
from dataclasses import replace

import pytest

from rumen.db import publication
from rumen.db.connection import connect
from rumen.errors import UnfitMappingError
from rumen.features.doctrine import review
from rumen.ops.attach import queries as attached
from rumen.ops.forget_space import forget_space
from rumen.registry import DUTIES
from rumen.source import installing as installed
from rumen.source import keys
from rumen.source.mapping import Mapping
from rumen.stream.capture.repair import captured_keys
from rumen.stream.handlers import handle_rows
from rumen.stream.urgent_forgets import TRUNCATION
from tests.source.test_mapped_features import ANN, add_series, close_window
from tests.support.mapped import NOTES, add_notes, id_of, installing, mapped_bench, shown
from tests.support.notes import WEBHOOKS

HELD = ("rumen_insights", "doctrine_registry", "rumen.own_memories", "rumen.documents", "rumen.source_keys")


def held(site):
    return [site.sql(f"SELECT t::text FROM {table} t ORDER BY id") for table in HELD]


async def misfit(site):
    async with connect(site.settings) as conn:
        return await installed.misfit(conn)


@pytest.fixture
async def notes(bare):
    """Attached, with an insight in the space ann."""
    bare.env |= ANN
    async with mapped_bench(bare) as bench:
        async with connect(bare.settings) as conn:
            await publication.publish(conn, bare.settings.namespace, await captured_keys(conn))
            await attached.record(conn, bare.settings.namespace, None)
        await add_series(bench, WEBHOOKS[:3])
        yield bench


async def test_ratified_doctrine_outlasts_each_misfit(notes, bare):
    await close_window(notes)
    await notes.settle()
    doctrine, command = bare.value("SELECT id FROM doctrine_registry"), replace(notes.ctx, store=notes.readers_store)
    await review.ratify(command, doctrine)
    await notes.sweep()
    duties = [each for each in (*DUTIES, TRUNCATION) if each.seconds_between]
    for duty in duties:
        await duty.run(notes.ctx)
    await notes.settle()
    before, insights, row = held(bare), await shown(notes, "ann"), id_of(bare, 1)
    assert all(before)
    for change, cause, undo in [
        ("ALTER TABLE notes RENAME body TO words", '"body"', "ALTER TABLE notes RENAME words TO body"),
        ("ALTER TABLE notes RENAME id TO no", '"id"', "ALTER TABLE notes RENAME no TO id"),
        ("ALTER TABLE notes RENAME TO moved", '"public.notes"', "ALTER TABLE moved RENAME TO notes"),
    ]:
        bare.sql(change)
        assert await shown(notes, "ann") == []
        assert cause in str(await misfit(bare))
        with pytest.raises(UnfitMappingError, match="rumen attach --source"):
            await handle_rows(notes.ctx, "memory_items", [row], live=True)
        with pytest.raises(UnfitMappingError):
            await forget_space(bare.settings, "ann")
        with pytest.raises(UnfitMappingError):
            await review.ratify(command, doctrine, "Other words.")
        for duty in duties:
            with suppress(UnfitMappingError):
                await duty.run(notes.ctx)
        assert held(bare) == before
        assert not bare.sql("SELECT FROM rumen.dead_letters")
        bare.sql(undo)
        await TRUNCATION.run(notes.ctx)
        await notes.sweep()
        assert (await misfit(bare), await shown(notes, "ann"), held(bare)) == (None, insights, before)


async def test_a_mended_mapping_keeps_the_insights_though_the_table_was_rewritten(notes, bare):
    before = await shown(notes, "ann")
    bare.sql("ALTER TABLE notes RENAME body TO words; ALTER TABLE notes ALTER reads TYPE bigint")
    async with connect(bare.settings) as conn:
        # As `rumen wait` does.
        await keys.note_all(conn)
    await installing(bare, replace(NOTES, text="words"))
    await notes.sweep()
    assert await shown(notes, "ann") == before != []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("REVOKE SELECT ON app.notes FROM {}", "permission denied for table"),
        ("REVOKE USAGE ON SCHEMA app FROM {}", "permission denied for schema"),
        ("ALTER TABLE app.notes ENABLE ROW LEVEL SECURITY", "row-level security"),
    ],
)
async def test_a_lost_right_is_a_misfit(bare, change, cause):
    table = "CREATE SCHEMA app; CREATE TABLE app.notes (id int PRIMARY KEY, body text)"
    mapping = replace(NOTES, table="app.notes", space="'ann'", created_at="NULL", live="true")
    # A role that every server has, and which may use Rumen's schema and no more.
    role = "pg_signal_backend"
    async with mapped_bench(bare, table, mapping) as bench:
        bare.sql(f"""GRANT USAGE ON SCHEMA app, rumen TO {role}; GRANT SELECT ON app.notes TO {role};
                     GRANT SELECT ON ALL TABLES IN SCHEMA rumen TO {role};
                     GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA rumen TO {role}""")

        async def read():
            async with bench.ctx.store.transaction() as conn:
                await conn.execute(f"SET LOCAL ROLE {role}; SELECT FROM rumen.mapped_row('{{\"id\": 1}}')")

        await read()
        bare.sql(change.format(role))
        with pytest.raises(UnfitMappingError, match=cause):
            await read()


async def test_a_column_is_missed_whatever_its_name(bare):
    names = ["text", "project", "space", "created_at", "type", "live", "file", "field", "problem"]
    table = f"CREATE TABLE notes (id int PRIMARY KEY, {', '.join(f'{name} text' for name in names)})"
    async with mapped_bench(bare, table, Mapping("m", "public.notes", ["id"], f"concat({', '.join(names)})")):
        for name in names:
            bare.sql(f"ALTER TABLE notes RENAME {name} TO other")
            assert f'column "{name}" does not exist' in str(await misfit(bare))
            bare.sql(f"ALTER TABLE notes RENAME other TO {name}")


async def test_a_row_whose_error_looks_like_the_mappings_parks_nothing(bare):
    async with mapped_bench(bare, project="who::regclass::text") as bench:
        add_notes(bare, WEBHOOKS[:2], who="notes")
        add_notes(bare, WEBHOOKS[2:3], who="nobody")
        await bench.sweep()
        assert len(await shown(bench, "notes")) == 1
        assert "42P01" in bench.outcome(id_of(bare, 3), "extract")[1]


async def test_a_dropped_or_locked_table_is_no_misfit(notes, bare):
    with bare.connect(autocommit=False) as owner:
        owner.execute("DROP TABLE notes")
        assert await misfit(bare) is None
        owner.commit()
    assert await misfit(bare) is None
    await notes.sweep()
    assert notes.insights() == []


async def test_a_table_that_was_swapped_out_is_let_go(notes, bare):
    bare.sql("ALTER TABLE notes RENAME TO former; CREATE TABLE notes (LIKE former INCLUDING ALL)")
    for _ in range(2):
        await TRUNCATION.run(notes.ctx)
    bare.sql("ALTER TABLE former DROP CONSTRAINT notes_pkey; UPDATE former SET reads = 1; DROP TABLE notes")
    assert await misfit(bare) is None


async def test_a_forgotten_space_does_not_come_back_under_another_mapping(notes, bare):
    add_notes(bare, WEBHOOKS[:1], who="bob")
    assert (await forget_space(bare.settings, "ann")).left == 3
    await installing(bare, replace(NOTES, space="'team'", text="body || '!'"))
    await notes.sweep()
    assert bare.sql("SELECT key FROM rumen.source_keys") == [{"key": {"id": 4}}]
