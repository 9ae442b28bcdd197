"""A short fault run, and proof that its checker can fail."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from tests.faults import checker, event_checker
from tests.faults.faults import FAULTS, schedule
from tests.faults.run import run
from tests.faults.scenes import marker
from tests.faults.writer import EXCUSED_TABLE, Writer
from tests.support.notes import WEBHOOKS
from tests.support.site import eventually


def test_a_short_schedule_has_no_findings(kafka, tmp_path):
    names = ["model answers 500", "kill a worker", "drop the slot", "kill postgres"]
    assert run(names, 1, tmp_path, print, scene="spaces", cap=40) == []


def test_a_schedule_follows_its_seed_and_has_every_fault():
    assert schedule(7, 30) == schedule(7, 30) != schedule(8, 30)
    assert len(schedule(7, 30)) == 30
    assert set(schedule(7, 30)) == set(FAULTS)


def test_events_are_lost_without_the_fix_to_fausts_recovery(streaming, model):
    site = streaming
    site.sql(EXCUSED_TABLE)
    writer = Writer(site.env["DATABASE_URL"], seed=1)
    writer.share_of_repeats = 1

    def findings_after_a_start(*options):
        for _ in range(40):
            writer.write_one()
        worker = site.spawn("-m", "tests.faults.worker", *options, env=model.env | {"RUMEN_EMBEDDER": "none"})
        while worker.poll() is None and not site.sql("SELECT 1 FROM rumen.workers WHERE ready"):
            writer.write_one()
        for _ in range(20):
            writer.write_one()
        eventually(lambda: worker.poll() is not None or not checker.unhandled(site.sql, writer.record))
        if worker.poll() is None:
            # The gate's table gives later starts a changelog to recover.
            site.wait()
            site.stop(worker)
        return checker.holes(site.logs())

    assert findings_after_a_start() == []
    assert findings_after_a_start("--slow-seek") == []
    # The loss is a race, which stock Faust sometimes wins.
    assert any(findings_after_a_start("--slow-seek", "--stock-recovery") for _ in range(4))
    writer.finish()


async def test_the_checker_finds_a_lost_change_a_doubled_effect_and_an_unbooked_call(keyless, site):
    writer = Writer(site.env["DATABASE_URL"], seed=1)
    for _ in range(3):
        writer.write_one()
    writer.finish()
    await keyless.handle(*(change.id for change in writer.record[:2]))
    assert checker.unhandled(site.sql, writer.record, every_stage=True) == writer.record[2:]
    edited = replace(writer.record[0], kind="edit", text="Something else.")
    assert checker.unhandled(site.sql, [edited]) == [edited]

    assert checker.wrong_effects(site.sql) == []
    site.sql("UPDATE rumen.frequencies SET documents = documents + 1 WHERE term = 0")
    assert len(checker.wrong_effects(site.sql)) == 1
    assert [len(checker.overspending(site.sql, calls, cap=1)) for calls in (0, 1, 2)] == [0, 1, 2]


async def test_the_checkers_find_a_crossed_space_and_a_lost_doubled_or_misplaced_event(keyless, site):
    for text in WEBHOOKS[:3]:
        await keyless.handle(site.insert(f"{text} {marker('default')}"))
    prompts = [{"body": marker("ana")}, {"body": f"{marker('ana')} {marker('ben')}"}]
    assert [len(checker.mixed_spaces(site.sql, prompts[:count])) for count in (1, 2)] == [0, 1]

    rows = site.sql("SELECT id::text, subject, revision AS sequence FROM rumen.events ORDER BY revision")
    published, ever = [*rows, rows[0]], datetime.min.replace(tzinfo=UTC)
    findings = [event_checker.unpublished(site.sql, each, ever) for each in (published, rows[1:], rows[::-1])]
    assert list(map(len, findings)) == [0, 1, 1]
    bodies = [json.dumps({"id": row["id"], "data": {}}) for row in rows]
    sent = ({"default": bodies}, {"default": bodies[1:]}, {"default": bodies, "ana": bodies[:1]})
    assert [len(event_checker.undelivered(site.sql, each)) for each in sent] == [0, 1, 1]
    assert event_checker.misrecorded(site.sql) == []
    site.sql("UPDATE rumen.events SET type = 'rumen.insight.created' WHERE type ~ 'insight'")
    assert event_checker.misrecorded(site.sql) == ["1 events are doubled or out of place"]

    site.sql("UPDATE rumen_insights SET space = 'ana', insight_text = %s", [marker("default")])
    assert len(checker.wrong_effects(site.sql)) == len(checker.mixed_spaces(site.sql, [])) == 1
