"""What is skipped and why, and what an edit or a forget withdraws."""

from uuid import uuid4

import pytest

from rumen.source import items
from rumen.text.limits import MAX_MEMORY_BYTES
from tests.support.bench import open_bench
from tests.support.notes import WEBHOOKS

MARKER = "zanzibarite"


async def test_each_skip_has_its_reason(site):
    rows = {
        "privacy tag": {"content": WEBHOOKS[0], "privacy_tags": ["health"]},
        "RUMEN_EXCLUDE_PROJECTS": {"content": WEBHOOKS[1], "project": "secret"},
        "own output": {"content": WEBHOOKS[2], "source_type": "doctrine"},
        "snapshot": {"content": WEBHOOKS[3], "source_type": "pre_compact_snapshot"},
        "nothing is left": {"content": "<private>my salary is low</private>"},
        "blank": {"content": " \n"},
        "no words": {"content": "🎉 🚀 !!!"},
        "paths": {"content": "src/app/main.py\nsrc/app/util.py"},
        "256 KiB": {"content": "word " * (MAX_MEMORY_BYTES // 5 + 1)},
        "forgotten": {"content": "An archived lesson about queues.", "archived": True},
    }
    async with open_bench(site, {"RUMEN_EXCLUDE_PROJECTS": "other, secret"}) as bench:
        for cause, row in rows.items():
            outcome, reason = bench.outcome(await bench.add(**row), "extract")
            assert outcome == "skipped"
            assert cause in reason
    assert site.sql("SELECT kind FROM rumen.documents") == [{"kind": "doctrine"}]


async def test_odd_rows_are_kept_and_related(keyless):
    first = await keyless.add(WEBHOOKS[0], project="p" * 20_000, created_at="-infinity", category="debugging")
    second = await keyless.add(WEBHOOKS[1], created_at="infinity", metadata="[]")
    assert "category debugging" in keyless.outcome(first, "extract")[1]
    assert [each["source_memory_ids"] for each in keyless.insights()] == [[first, second]]


async def test_a_session_name_may_be_of_any_length(keyless):
    memory = await keyless.add(WEBHOOKS[0], source_session_id="".join(uuid4().hex for _ in range(250)))
    assert keyless.outcome(memory, "extract")[0] == "done"


async def test_a_copy_is_skipped_until_its_original_goes(keyless, site):
    original = await keyless.add(WEBHOOKS[0])
    copy = await keyless.add(f"  {WEBHOOKS[0].upper()}\n")
    assert keyless.outcome(copy, "extract") == ("skipped", f"noise: a copy of {original.hex[:8]}")
    assert keyless.insights() == []

    site.sql("DELETE FROM memory_items WHERE id = %s", [original])
    await keyless.handle(original)
    await keyless.settle()
    assert keyless.outcome(original, "extract") == ("skipped", "deleted")
    assert keyless.outcome(copy, "extract")[0] == "done"


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE memory_items SET archived = true, is_active = false",
        "UPDATE memory_items SET superseded_by = id",
        "UPDATE memory_items SET privacy_tags = '{legal}'",
        "UPDATE memory_items SET content = 'The fern by the window prefers shade.'",
        "DELETE FROM memory_items",
    ],
)
async def test_a_change_withdraws_all_that_was_derived_and_derives_again(bench, site, change):
    gone = await bench.add(f"{MARKER}: {WEBHOOKS[0]}")
    left = [await bench.add(text) for text in WEBHOOKS[1:3]]
    assert bench.insights()[0]["source_memory_ids"] == [gone, *left]
    assert MARKER in site.value("SELECT string_agg(reply::text, '') FROM rumen.replies")

    site.sql(f"{change} WHERE id = %s", [gone])
    await bench.sweep()

    assert MARKER not in site.dump_of_rumen()
    [insight] = bench.insights()
    assert (insight["source_memory_ids"], insight["method"]) == (left, "model")
    counted = site.sql("SELECT term, documents FROM rumen.frequencies WHERE documents <> 0 AND term <> 0 ORDER BY 1")
    held = "SELECT unnest(terms) AS term, count(*)::int AS documents FROM rumen.documents WHERE kind = 'memory'"
    assert counted == site.sql(f"{held} GROUP BY 1 ORDER BY 1")


async def test_excluding_a_project_afterwards_withdraws_its_insights(site):
    async with open_bench(site) as bench:
        await bench.add(WEBHOOKS[0], project="open")
        await bench.add(f"{WEBHOOKS[1]} {MARKER}", project="client")
        assert len(bench.insights()) == 1
    async with open_bench(site, {"RUMEN_EXCLUDE_PROJECTS": "client"}), open_bench(site) as laxer:
        await laxer.sweep()
        assert laxer.insights() == []
    assert MARKER not in site.dump_of_rumen()


async def test_a_seen_mark_survives_the_insight_being_derived_again(keyless, site):
    first = await keyless.add(WEBHOOKS[0])
    await keyless.add(WEBHOOKS[1])
    site.sql("UPDATE rumen_insights SET acted_upon = true")
    site.sql("UPDATE memory_items SET content = content || ' It happened twice.' WHERE id = %s", [first])
    await keyless.sweep()
    assert [each["acted_upon"] for each in keyless.insights()] == [True]


async def test_a_recall_bump_causes_no_work(bench, site, model, conn):
    ids = [await bench.add(text) for text in WEBHOOKS[:2]]
    before = site.sql("SELECT * FROM rumen.outcomes ORDER BY id, stage"), bench.insights(), model.counts().calls
    site.sql("UPDATE memory_items SET recall_count = 9, recall_boost = 1.5, last_recalled_at = now()")
    assert await items.unfinished(conn, ids) == []
    await bench.handle(*ids)
    await bench.settle()
    assert (
        site.sql("SELECT * FROM rumen.outcomes ORDER BY id, stage"),
        bench.insights(),
        model.counts().calls,
    ) == before


async def test_why_tells_each_stage_and_names_an_unknown_id(keyless, site):
    await keyless.add(WEBHOOKS[0])
    second = await keyless.add(WEBHOOKS[1])
    unhandled = site.insert(WEBHOOKS[2])
    steps = site.json("why", "-", stdin=f"\ufeff{second.hex[:8]}\r\n{unhandled}\r\n")
    assert [(step["stage"], step["outcome"]) for step in steps] == [
        ("extract", "done"),
        ("index", "done"),
        ("relate", "done"),
        ("links", "done"),
        ("synthesize", "parked"),
        ("surface", "done"),
        ("route", "parked"),
    ]
    assert "ANTHROPIC_API_KEY" in steps[4]["reason"]
    unknown = site.run("why", uuid4())
    assert (unknown.returncode, "Nothing has the id" in unknown.stderr) == (2, True)
