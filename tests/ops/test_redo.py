import random
from decimal import Decimal
from unittest import mock
from uuid import UUID

import pytest

from rumen.db.outcomes import Outcome
from rumen.engine import replay, rule_versions, sweep
from rumen.engine.plugin import ReplayStep
from rumen.engine.redo_queries import workers_rules
from rumen.engine.replay_steps import FEED_STAGE
from rumen.errors import RumenError
from rumen.features.memories import extract
from rumen.insights import prompt as insight_prompt
from rumen.insights import redo as redo_relate
from rumen.insights.grouping import Decided
from rumen.insights.regrouping import Regrouping
from rumen.insights.rules import thresholds
from rumen.insights.types import Membership
from rumen.registry import PASSES
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS, related_pairs
from tests.support.redo import load_sample, predicted, redo, snapshot, sources_of_insights, work_on_replay
from tests.support.site import settings_from

EAGER = {"RUMEN_RELATE_LEAD": "0.02"}
RETICENT = {"RUMEN_RELATE_LEAD": "0.7"}
SILENT = {"RUMEN_RELATE_LEAD": "1"}
OTHER_MODEL = {"RUMEN_SYNTH_MODEL": "claude-sonnet-4-5"}


class Killed(BaseException):
    """Passes every handler by, as the end of the process would."""


def texts(site):
    return {row["id"]: row["insight_text"] for row in site.sql("SELECT * FROM rumen_insights")}


def usd_spent(site):
    return site.value("SELECT coalesce(sum(usd), 0) FROM rumen.ledger")


async def test_with_unchanged_settings_nothing_changes_though_frequencies_have_moved_on(bench, model):
    await load_sample(bench, backwards=True)
    summary = f"[user] {WEBHOOKS[0]}"
    session = bench.site.value(
        "INSERT INTO memory_sessions (summary, project, messages_count, ended_at) "
        "VALUES (%s, 'p', 6, now() - interval '1 hour') RETURNING id",
        [summary],
    )
    await bench.handle(session, feed="memory_sessions")
    await bench.settle()
    assert bench.outcome(session, "relate")
    before, calls = snapshot(bench.site), len(model.requests())

    report = await redo(bench)

    assert (report.differences, report.calls) == ([], 0)
    assert snapshot(bench.site) == before
    assert len(model.requests()) == calls > 0


async def test_a_dry_run_predicts_a_change_of_threshold_and_going_back_is_free(site, model):
    async with open_bench(site, model.env | RETICENT) as bench:
        await load_sample(bench)
        await bench.add("The mail provider sends a webhook for each bounce, and we log its event id.", project="mail")
    site.sql("UPDATE rumen_insights SET acted_upon = true")
    original, original_texts = sources_of_insights(site), texts(site)
    actions = set()

    for change in (EAGER, SILENT):
        async with open_bench(site, model.env | change) as bench:
            before, untouched, calls = sources_of_insights(site), snapshot(site), len(model.requests())
            forecast = await redo(bench, dry_run=True)
            assert snapshot(site) == untouched

            done = await redo(bench)

            assert done.differences == forecast.differences
            assert sources_of_insights(site) == predicted(before, forecast)
            asked = [each for each in model.requests()[calls:] if each["task"] == "insight"]
            assert len(asked) == forecast.calls
            assert (await redo(bench, dry_run=True)).differences == []
            actions |= {each.action for each in forecast.differences}
            for row in bench.insights():
                assert row["method"] == "model"
                assert row["acted_upon"] or row["id"] not in original
    assert actions == {"added", "changed", "withdrawn"}

    async with open_bench(site, model.env | RETICENT) as bench:
        await redo(bench)
        assert sources_of_insights(site) == original
        assert all(row["acted_upon"] for row in bench.insights())
        assert sum(text == original_texts[key] for key, text in texts(site).items()) > len(original) / 2


async def test_it_groups_as_a_fresh_start_with_those_settings_would(shared_servers, site, tmp_path):
    contents = """SELECT array_agg(content ORDER BY content) FROM rumen.members JOIN memory_items USING (id)
                  GROUP BY pattern_id ORDER BY 1"""
    async with open_bench(site, SILENT) as bench:
        await load_sample(bench)
    async with open_bench(site, EAGER) as bench:
        await redo(bench)
    with shared_servers.site(tmp_path / "fresh") as fresh:
        async with open_bench(fresh, EAGER) as bench:
            await load_sample(bench)
        assert site.sql(contents) == fresh.sql(contents)


@pytest.mark.parametrize("change", ["model", "prompt"])
async def test_another_model_or_prompt_rewrites_within_the_caps_and_the_old_replies_are_kept(site, model, change):
    async with open_bench(site, model.env) as bench:
        await bench.handle(*site.insert_many(text for pair in related_pairs(6) for text in pair))
        await load_sample(bench)
    site.sql("UPDATE rumen_insights SET acted_upon = true, insight_text = 'Old. ' || insight_text")
    site.sql("UPDATE rumen.replies SET reply = jsonb_build_object('text', 'Old. ' || (reply ->> 'text'))")
    site.sql("TRUNCATE rumen.ledger")
    old = texts(site)
    assert 8 < len(old) <= 16
    model.reset()
    env = model.env | (OTHER_MODEL if change == "model" else {})

    with mock.patch.object(insight_prompt, "VERSION", "next" if change == "prompt" else insight_prompt.VERSION):
        async with open_bench(site, env | {"RUMEN_MAX_LLM_CALLS_SOFT": "2"}) as bench:
            forecast = await redo(bench, dry_run=True)
            assert {each.id for each in forecast.differences} == old.keys()
            assert forecast.calls == 2
            assert "today's caps" in forecast.notes[0]
            await redo(bench, passes=["synthesize"])
            assert len(model.requests()) == 1
            assert sum(text == old[key] for key, text in texts(site).items()) == len(old) - 8
            assert (await redo(bench, dry_run=True)).calls == 0
        async with open_bench(site, env) as bench:
            await bench.settle()
    assert len(model.requests()) == 2
    assert not any(text.startswith("Old.") for text in texts(site).values())
    assert Decimal("0.4") < usd_spent(site) / forecast.usd < Decimal("2.5")

    async with open_bench(site, model.env) as bench:
        assert (await redo(bench)).calls == 0
        assert texts(site) == old
        assert all(row["acted_upon"] for row in bench.insights())
    assert len(model.requests()) == 2


async def test_a_scope_leaves_other_insights_alone(site, model):
    async with open_bench(site, model.env) as bench:
        hooks = [await bench.add(text) for text in WEBHOOKS[:2]]
        zones = [await bench.add(text) for text in TIME_ZONES]
    async with open_bench(site, model.env | OTHER_MODEL | {"RUMEN_RELATE_LEAD": "1"}) as bench:
        with mock.patch.dict(thresholds.THRESHOLDS, local=thresholds.Thresholds(1, 1, 1, 1, 1)):
            report = await redo(bench, within={hooks[0]})
    assert [(each.action, each.sources) for each in report.differences] == [("withdrawn", sorted(hooks))]
    assert list(sources_of_insights(site).values()) == [sorted(zones)]


async def test_a_memory_forgotten_between_plan_and_commit_does_not_return(site):
    async with open_bench(site, SILENT) as bench:
        await load_sample(bench)
    async with open_bench(site, EAGER) as bench:
        forecast = await redo(bench, dry_run=True)
        forgotten = next(each for each in forecast.differences if each.action == "added").sources[0]
        apply = redo_relate.apply

        async def forget_first(*arguments):
            site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [forgotten])
            await bench.handle(forgotten)
            return await apply(*arguments)

        with mock.patch.object(redo_relate, "apply", forget_first):
            await redo(bench)
        assert (await redo(bench, dry_run=True)).differences == []
    assert not site.sql("SELECT 1 FROM rumen.members WHERE id = %s", [forgotten])
    assert not any(forgotten.hex[:8] in text for text in texts(site).values())


async def test_a_redo_whose_worker_dies_goes_on_and_live_memories_pass_it_by(site):
    async with open_bench(site, SILENT) as bench:
        await load_sample(bench)
    async with open_bench(site, EAGER) as bench:
        before = sources_of_insights(site)
        forecast = await redo(bench, dry_run=True)
        commits = redo_relate._commits

        def die_after_one(moves):
            yield next(commits(moves))
            locks = "pg_locks l, pg_database d WHERE l.database = d.oid AND datname = current_database()"
            raise Killed(site.value(f"SELECT count(*) FROM {locks} AND locktype = 'advisory'"))

        with (
            mock.patch.multiple(redo_relate, _PATTERNS_PER_COMMIT=2, _commits=die_after_one),
            pytest.raises(Killed) as death,
        ):
            await redo(bench)
        assert death.value.args == (0,)
        assert before != sources_of_insights(site) != predicted(before, forecast)

    async with open_bench(site, EAGER) as bench:
        while site.sql("SELECT 1 FROM rumen.replay_steps WHERE result IS NULL"):
            await work_on_replay(bench)

    assert sources_of_insights(site) == predicted(before, forecast)
    assert not site.sql("SELECT 1 FROM rumen.replay_steps WHERE result::text ~ 'before|after'")


async def test_a_step_whose_notice_is_lost_is_sent_again_after_a_sweep(keyless, site):
    memory, run = site.insert(WEBHOOKS[0]), UUID(int=1)
    await replay.begin(keyless.ctx, run, [ReplayStep(run, FEED_STAGE, "memory_items", [memory])])
    keyless.steps.clear()
    await work_on_replay(keyless)
    assert not keyless.steps

    await sweep.sweep(keyless.ctx)
    for _ in range(2):
        await work_on_replay(keyless)

    assert keyless.outcome(memory, "relate")
    site.sql("UPDATE rumen.replay_steps SET created_at = now() - interval '2 days'")
    await keyless.duty("retention")
    assert not site.sql("SELECT 1 FROM rumen.replay_steps")


async def test_a_step_that_fails_is_reported_and_holds_up_no_other(site):
    async with open_bench(site, SILENT) as bench:
        await load_sample(bench)
    async with open_bench(site, EAGER) as bench:
        before = sources_of_insights(site)
        with (
            mock.patch.object(extract, "redact", side_effect=ValueError),
            pytest.raises(RumenError, match="extract failed with ValueError"),
        ):
            await redo(bench)
    assert sources_of_insights(site) != before


async def test_new_redaction_rules_reach_memories_that_were_read_before(keyless):
    [first, _] = [await keyless.add(text) for text in TIME_ZONES]
    assert "Invoices" in keyless.site.dump_of_rumen()

    with mock.patch.object(extract, "redact", lambda text: text.replace("Invoices", "[hidden]")):
        report = await redo(keyless, passes=["extract"])

    assert [each.id for each in report.differences] == [first]
    assert "Invoices" not in keyless.site.dump_of_rumen()
    assert len(keyless.insights()) == 1


async def test_the_workers_settings_count_unless_the_command_names_its_own(site, conn):
    async def announced(env):
        async with open_bench(site, env) as bench:
            await bench.duty(rule_versions.ANNOUNCE.name)
            return await workers_rules(conn)

    workers = await announced(EAGER | {"RUMEN_MAX_USD_PER_DAY": "0.5", "RUMEN_MODEL_PRICE": "1,2"})

    adopted = rule_versions.in_force(settings_from(site.env | {"RUMEN_MAX_USD_PER_DAY": "9"}), PASSES, workers)
    assert (adopted.conflicts, adopted.settings.relate_lead) == ([], 0.02)
    assert (adopted.settings.max_usd_per_day, adopted.settings.model_price) == (Decimal("0.5"), (1, 2))
    own = rule_versions.in_force(settings_from(site.env | RETICENT), PASSES, workers)
    assert own.conflicts == ["RUMEN_RELATE_LEAD is 0.7 here and 0.02 in the workers"]
    with pytest.raises(RumenError, match="workers differ in RUMEN_RELATE_LEAD"):
        rule_versions.in_force(site.settings, PASSES, workers + await announced({}))


@pytest.mark.parametrize("seed", range(50))
def test_moves_share_no_member_and_leave_each_memory_in_one_pattern(seed):
    rng = random.Random(seed)
    ids = [UUID(int=rng.getrandbits(128)) for _ in range(30)]

    def regroup(existing, stale):
        memberships = [Membership(key, home, 1, False, False) for home, group in existing.items() for key in group]
        regrouping, decided = Regrouping(memberships, stale), []
        for position, signal in enumerate(ids):
            if signal in regrouping.signals:
                hits = rng.sample(ids[:position], min(position, rng.choice((0, 0, 1, 2))))
                strengths = dict.fromkeys([signal, *hits] if hits else [], 1)
                if strengths:
                    regrouping.groups.unite(strengths, signal)
                decided.append(Decided(Outcome(signal, "relate", "", "", "done", ""), strengths, {}, signal, None))
        return regrouping.moves(decided), regrouping.groups.members.values()

    groups = {}
    for stale in (ids, rng.sample(ids, 3), rng.sample(ids, 10)):
        moves, wanted = regroup(groups, set(stale))
        touched = [{*m.signals, *(k for g in (*m.before.values(), *m.after.values()) for k in g)} for m in moves]
        assert sum(map(len, touched)) == len(set().union(*touched))
        for move in moves:
            assert move.founders.keys() == move.after.keys() - groups.keys()
            groups = {key: group for key, group in groups.items() if key not in move.before} | move.after
        assert sorted(map(sorted, groups.values())) == sorted(map(sorted, wanted))
