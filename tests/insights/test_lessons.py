"""Routine, kinds, the model's verdict, dismissals, and the loss of a source. The notes here are model-written."""

import json
from itertools import product

import pytest

from rumen.engine.paid.calls import run_call
from rumen.insights import patterns
from rumen.insights.withdraw import dissolve
from rumen.text.citations import cited
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.redo import redo, sources_of_insights

FORM = "The nightly stock count number {n} was completed on time and signed off by the usual checker."
FOOTER = (
    "This note was saved automatically by the workshop assistant at the end of the working day, together with the "
    "list of open windows, the current branch and the name of the machine on which it was running."
)
ALIKE_TEXT = "A payment webhook came twice from the bank. Handlers must be idempotent, whatever it promises."
OTHER_RULES = {"RUMEN_RELATE_LEAD": "0.19"}


async def add_all(bench, texts, projects="abcdefgh"):
    return [await bench.add(text, project=project) for text, project in zip(texts, projects, strict=False)]


def briefed(site):
    return [each["id"] for each in site.json("brief")[0]["insights"]]


def trail(site, memory):
    return {step["stage"]: step for step in site.json("why", memory)}


def insight_calls(model):
    return sum(each["task"] == "insight" for each in model.requests())


def verdict(model, finding, **fields):
    model.script("literal", task="insight", reply={"items": [{"key": "0", "verdict": finding, **fields}]})


async def test_routine_is_searchable_and_gives_nothing_else(bench, site, model):
    ids = [site.insert(FORM.format(n=n), project=f"p{n % 3}") for n in range(9)]
    await bench.handle(*ids)
    await bench.settle()
    assert (bench.insights(), site.sql("TABLE rumen.links"), model.requests()) == ([], [], [])
    assert trail(site, ids[0])["relate"]["reason"].startswith("routine")
    assert str(ids[4]) in {hit["id"] for hit in site.json("search", "nightly stock count 4")}


async def test_an_insight_made_before_its_template_was_known_is_taken_back(keyless, site):
    await add_all(keyless, [FORM.format(n=n) for n in range(2)])
    assert len(keyless.insights()) == 1
    await keyless.add(FORM.format(n=2))
    assert (keyless.insights(), site.sql("TABLE rumen.links")) == ([], [])


async def test_a_footer_connects_nothing_and_is_never_quoted(keyless):
    ids = await add_all(keyless, [f"{text}\n\n{FOOTER}" for text in (*UNRELATED[:4], *WEBHOOKS[:2])])
    [insight] = keyless.insights()
    assert insight["source_memory_ids"] == ids[4:]
    assert "workshop" not in insight["insight_text"]


async def test_the_briefing_has_lessons_and_changes_and_no_duplicates(keyless, site):
    await add_all(keyless, WEBHOOKS[:2])
    await add_all(keyless, TIME_ZONES, "cc")
    ruling = "Decided {} squash-merge pull requests in this repository."
    _, latest = await add_all(keyless, [ruling.format("to"), ruling.format("never to")], "dd")
    kinds = {each["kind"]: each for each in site.json("insights")}
    assert kinds.keys() == {"lesson", "duplicate", "change"}
    assert set(briefed(site)) == {kinds["lesson"]["id"], kinds["change"]["id"]}
    assert kinds["change"]["text"].startswith(f"“{ruling.format('never to')[:-1]}” [#{latest.hex[:8]}]")
    assert [each["id"] for each in site.json("insights", "--kind", "duplicate")] == [kinds["duplicate"]["id"]]


async def test_why_names_the_failed_test_and_the_insight_of_a_first_source(keyless, site):
    first, alone, _ = await add_all(keyless, [WEBHOOKS[0], UNRELATED[0], WEBHOOKS[1]])
    steps = trail(site, first)
    assert steps["surface"]["reason"] == f"cited by the extractive insight {keyless.insights()[0]['id'].hex[:8]}"
    assert steps["relate"]["outcome"] == "done"
    assert "is not close enough" in trail(site, alone)["relate"]["reason"]


@pytest.mark.parametrize("finding", ["unrelated", "routine"])
async def test_a_no_is_final_and_free_to_replay(site, model, finding):
    async with open_bench(site) as keyless:
        ids = await add_all(keyless, WEBHOOKS[:2])
    verdict(model, finding, text="There is no real connection.")
    async with open_bench(site, model.env | OTHER_RULES) as bench:
        await bench.settle()
        assert bench.insights() == []
        await redo(bench)
        await bench.sweep()
        assert (bench.insights(), insight_calls(model), site.sql("TABLE rumen.tasks")) == ([], 1, [])
    assert finding in trail(site, ids[0])["synthesize"]["reason"]


async def test_memories_found_unrelated_can_each_still_connect_with_another(bench, model):
    verdict(model, "unrelated")
    first, second, third = await add_all(bench, WEBHOOKS[:3])
    assert [set(each["source_memory_ids"]) for each in bench.insights()] in ([{first, third}], [{second, third}])


async def test_a_member_that_does_not_belong_leaves_for_good(site, model):
    ids = [site.insert(text, project=f"p{n}") for n, text in enumerate(WEBHOOKS[:3])]
    short = [each.hex[:8] for each in ids]
    verdict(model, "connected", outliers=short[1:2], change=True, text=f"Be idempotent [#{short[0]}] [#{short[2]}].")
    async with open_bench(site, model.env) as bench:
        await bench.handle(*ids)
        await bench.settle()
    async with open_bench(site, model.env | OTHER_RULES) as bench:
        await redo(bench)
    [insight] = site.json("insights")
    assert (insight["source_memory_ids"], insight["kind"]) == ([str(ids[0]), str(ids[2])], "change")
    assert (insight["method"], insight_calls(model)) == ("model", 1)


async def test_a_text_that_cites_its_own_outlier_is_refused(bench, site, model):
    ids = [site.insert(text) for text in WEBHOOKS[:3]]
    verdict(model, "connected", outliers=[ids[0].hex[:8]], text=f"Alike [#{ids[0].hex[:8]}] [#{ids[1].hex[:8]}].")
    await bench.handle(*ids)
    await run_call(bench.ctx, *await bench.admit())
    assert [(each["method"], each["source_memory_ids"]) for each in bench.insights()] == [("extractive", ids)]


@pytest.mark.parametrize("lost", [0, 1])
@pytest.mark.parametrize("mark", ["seen", "dismissed"])
async def test_a_mark_survives_the_loss_of_any_member_new_members_and_a_redo(site, mark, lost):
    async with open_bench(site) as bench:
        ids = await add_all(bench, WEBHOOKS[:2])
        site.ok(*(("dismiss", bench.insights()[0]["id"]) if mark == "dismissed" else ("brief", "--mark-seen")))
        site.ok("forget", ids[lost])
        await bench.handle(ids[lost])
        await bench.settle()
        assert bench.insights() == []
        await add_all(bench, WEBHOOKS[2:], "xy")
    async with open_bench(site, OTHER_RULES) as bench:
        await redo(bench)
    [insight] = site.json("insights")
    assert (len(insight["source_memory_ids"]), insight["seen"]) == (3, True)
    assert (insight["dismissed"], briefed(site)) == (mark == "dismissed", [])


async def test_a_dismissed_insight_grows_with_no_call_and_undo_brings_it_back(bench, site, model):
    await add_all(bench, WEBHOOKS[:2])
    [insight] = site.json("insights")
    site.ok("dismiss", insight["id"][:8])
    await add_all(bench, WEBHOOKS[2:], "xy")
    assert (insight_calls(model), briefed(site)) == (1, [])
    assert insight["id"][:8] not in site.ok("insights")
    assert insight["id"][:8] in site.ok("insights", "--dismissed")
    site.ok("dismiss", "--undo", insight["id"])
    assert briefed(site) == [insight["id"]]
    assert site.run("dismiss", insight["source_memory_ids"][0]).returncode == 2


@pytest.mark.parametrize("dismissed_first", [True, False])
async def test_an_insight_like_a_dismissed_one_stays_out_of_the_briefing(site, model, dismissed_first):
    # So strict that only near-copies connect, and the two pairs stay two insights.
    strict = {"RUMEN_RELATE_LEAD": "1"}
    async with open_bench(site, strict | model.env) as bench:
        await add_all(bench, [WEBHOOKS[2]] * 2, "ab")
        [first] = site.json("insights")
        if dismissed_first:
            site.ok("dismiss", first["id"])
        await add_all(bench, [ALIKE_TEXT] * 2, "cd")
        await add_all(bench, [TIME_ZONES[0]] * 2, "ef")
        if not dismissed_first:
            assert len(site.json("dismiss", first["id"])[0]["alike"]) == 1
        zones, alike, _ = site.json("insights")
        assert (briefed(site), alike["dismissed"]) == ([zones["id"]], True)
        assert insight_calls(model) == (2 if dismissed_first else 3)
        site.ok("dismiss", "--undo", first["id"])
        await bench.settle()
    assert len(briefed(site)) == 3
    assert {each["method"] for each in site.json("insights")} == {"model"}


@pytest.mark.parametrize("with_model", [False, True])
async def test_forgetting_one_source_leaves_the_rest_and_relates_none_again(site, model, with_model):
    texts = [
        f"The connection pool ran dry {where} at {place}, because an exception skipped the release."
        for where, place in product(["on Monday", "at peak", "overnight", "after a deploy"], ["Oslo", "Lima", "Pune"])
    ]
    async with open_bench(site, model.env if with_model else None) as bench:
        ids = site.insert_many([f"Zanzibarite: {texts[0]}", *texts[1:]])
        await bench.handle(*ids)
        await bench.settle()
        [before] = bench.insights()
        assert "Zanzibarite" in before["insight_text"]
        site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [ids[0]])
        await bench.handle(ids[0])
        assert bench.notified == []
        assert "Zanzibarite" not in site.dump_of_rumen()
        await bench.settle()
        [after] = bench.insights()
    assert (after["id"], after["created_at"], after["method"]) == (before["id"], before["created_at"], before["method"])
    assert after["source_memory_ids"] == ids[1:]
    assert ids[0].hex[:8] not in cited(after["insight_text"])


async def test_the_rest_of_a_large_forget_is_not_quoted_while_it_waits(keyless, site):
    ids = await add_all(keyless, [WEBHOOKS[0], f"Zanzibarite: {WEBHOOKS[1]}", *WEBHOOKS[2:]])
    site.sql("UPDATE memory_items SET archived = true WHERE id = ANY (%s)", [ids[:2]])
    await keyless.handle(ids[0])
    [insight] = keyless.insights()
    assert (insight["source_memory_ids"], "Zanzibarite" in insight["insight_text"]) == (ids[2:], False)


async def test_an_edited_founder_can_begin_another_insight(keyless, site):
    hooks = await add_all(keyless, WEBHOOKS[:3])
    zone = await keyless.add(TIME_ZONES[0], project="z", created_at="2020-01-01")
    site.sql("UPDATE memory_items SET content = %s WHERE id = %s", [TIME_ZONES[1], hooks[1]])
    await keyless.handle(hooks[1])
    assert sorted(sources_of_insights(site).values()) == sorted(map(sorted, [hooks[::2], [zone, hooks[1]]]))


async def test_a_redo_brings_a_store_with_no_shapes_to_the_rules_and_its_dry_run_shows_the_text(keyless, site):
    await add_all(keyless, WEBHOOKS[:2])
    chores = await add_all(keyless, [FORM.format(n=n) for n in range(2)])
    chores.append(await keyless.add("The fern prefers shade, so keep it away from the window."))
    # As an earlier release left it: no shapes counted, and the third chore already related.
    site.sql("UPDATE rumen.documents SET text = %s WHERE id = %s", [FORM.format(n=2), chores[2]])
    site.sql("UPDATE rumen.documents SET routine = NULL")
    site.sql("UPDATE rumen.judged SET relate = 'earlier rules'")
    site.sql("UPDATE rumen_insights SET insight_text = 'Old words.', acted_upon = true")
    await keyless.duty("count shapes")
    report = await redo(keyless, dry_run=True, passes=["relate"])
    changed, withdrawn = sorted(report.differences, key=lambda each: each.action)
    assert (withdrawn.action, withdrawn.before, withdrawn.after) == ("withdrawn", "Old words.", None)
    assert len(keyless.insights()) == 2
    await redo(keyless, passes=["relate"])
    assert [(each["insight_text"], each["acted_upon"]) for each in keyless.insights()] == [(changed.after, True)]
    assert changed.after.startswith("“")


def test_an_import_hands_its_memories_over_oldest_first(site):
    lines = [json.dumps({"content": text, "created_at": f"2026-0{9 - n}-01"}) for n, text in enumerate(UNRELATED)]
    site.ok("import", "-", stdin="\n".join(lines))
    assert [row["content"] for row in site.sql("SELECT content FROM memory_items ORDER BY ctid")] == [*UNRELATED[::-1]]


async def test_a_text_rewritten_beside_an_outlier_goes_with_its_new_source(bench, site, model):
    ids = await add_all(bench, [*WEBHOOKS[:2], f"Zanzibarite: {WEBHOOKS[2]}"])
    # As after a change of model or prompt, the first text is not there to go back to.
    site.sql("DELETE FROM rumen.replies")
    ids.append(site.insert(WEBHOOKS[3], project="d"))
    short = [each.hex[:8] for each in ids]
    verdict(model, "connected", outliers=short[3:], text=f"Be idempotent [#{short[0]}], as Zanzibarite [#{short[2]}].")
    await bench.handle(ids[3])
    await bench.settle()
    assert "Zanzibarite" in bench.insights()[0]["insight_text"]
    site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [ids[2]])
    await bench.handle(ids[2])
    assert "Zanzibarite" not in site.dump_of_rumen()


async def test_an_insight_that_a_redo_adds_is_covered_by_a_dismissal(site, model):
    async with open_bench(site, model.env | {"RUMEN_RELATE_LEAD": "1"}) as bench:
        await add_all(bench, [WEBHOOKS[2]] * 2, "ab")
        [first] = bench.insights()
        alike = await add_all(bench, [ALIKE_TEXT] * 2, "cd")
        # As if the earlier rules had not connected these two.
        async with bench.ctx.store.transaction() as conn:
            await dissolve(bench.ctx, conn, set((await patterns.containing(conn, alike)).values()))
        site.sql("DELETE FROM rumen.replies")
        site.sql("UPDATE rumen.judged SET relate = 'earlier rules'")
        site.ok("dismiss", first["id"])
        calls = insight_calls(model)
        assert (await redo(bench, dry_run=True)).calls == 0
        await redo(bench)
    assert [each["dismissed"] for each in site.json("insights")] == [True, True]
    assert (insight_calls(model), briefed(site)) == (calls, [])


async def test_a_question_quotes_no_label_and_no_footer(keyless, site):
    footer = "TODO: review this note, which the workshop assistant saved."
    await add_all(keyless, [f"{text}\n\n{footer}" for text in UNRELATED[:3]])
    for text, day in zip(WEBHOOKS[:2], ("2026-01-01", "2026-02-01"), strict=True):
        await keyless.add(f"{text}\n\n{footer}", project=day, created_at=day)
    assert (len(keyless.insights()), site.json("questions")) == (1, [])
    ruling = "**Ruling:** Decided {} squash-merge pull requests in this repository."
    await add_all(keyless, [ruling.format("to"), ruling.format("never to")], "dd")
    [asked] = site.json("questions")
    assert "Ruling" not in asked["question"] + asked["context"]


async def test_every_insight_like_a_dismissed_one_is_covered_and_not_only_the_first(site):
    others = [
        ALIKE_TEXT,
        "The courier's webhook arrived twice, and duplicates reached the warehouse. Its handler is idempotent now.",
        "Our mail webhook handler is not idempotent, so each event that arrived twice sent a second letter.",
        "Store the id of each billing event. A handler that skips duplicates survives a webhook's retries.",
    ]
    async with open_bench(site, {"RUMEN_RELATE_LEAD": "1"}) as bench:
        await add_all(bench, [WEBHOOKS[2]] * 2, "ab")
        [first] = bench.insights()
        site.ok("dismiss", first["id"])
        for text in others:
            await add_all(bench, [text] * 2, "cd")
    covered = site.sql("SELECT like_id FROM rumen.patterns WHERE id <> %s", [first["id"]])
    assert len(covered) > 2
    assert ({each["like_id"] for each in covered}, briefed(site)) == ({first["id"]}, [])


async def test_a_label_still_says_that_something_is_open(keyless, site):
    await add_all(keyless, [f"TODO: {text}" for text in UNRELATED[:3]])
    for text, day in zip(TIME_ZONES, ("2026-01-01", "2026-02-01"), strict=True):
        await keyless.add(f"TODO: {text}", project=day, created_at=day)
    assert [each["kind"] for each in site.json("questions")] == ["open"]


@pytest.mark.parametrize("mark", ["**Note:**", "-"])
async def test_labelled_or_listed_lines_in_lower_case_are_quoted_one_by_one(keyless, mark):
    form = f"{mark} the {{}} webhook was delivered twice and its handler did all the work twice\n{mark} {{}}"
    remedies = ["always store the event id and skip duplicates", "store each event id, and skip any duplicates"]
    await add_all(keyless, map(form.format, ["payment", "parcel"], remedies))
    assert keyless.insights()[0]["insight_text"].startswith(tuple(f"“{each}”" for each in remedies))


async def test_a_dismissal_hides_the_open_question_until_it_is_undone(keyless, site):
    ruling = "Decided {} squash-merge pull requests in this repository."
    await add_all(keyless, [ruling.format("to"), ruling.format("never to")], "dd")
    [asked], [insight] = site.json("questions"), keyless.insights()
    site.ok("dismiss", insight["id"])
    assert (site.json("questions"), "squash" in site.ok("brief")) == ([], False)
    site.ok("dismiss", "--undo", insight["id"])
    assert site.json("questions") == [asked]


async def test_a_label_that_is_learned_later_leaves_the_insights_that_quote_it(keyless):
    await add_all(keyless, [f"Gotcha: {text}" for text in WEBHOOKS[:2]])
    [before] = keyless.insights()
    await keyless.add(f"Gotcha: {UNRELATED[0]}")
    [after] = keyless.insights()
    assert ("Gotcha" in before["insight_text"], "Gotcha" in after["insight_text"]) == (True, False)
    assert (after["id"], after["created_at"]) == (before["id"], before["created_at"])


async def test_a_no_on_the_few_that_were_shown_does_not_end_a_large_insight(bench, site, model):
    places = product(["on Monday", "at peak", "overnight", "after a deploy"], ["Oslo", "Lima", "Pune"])
    ids = site.insert_many(
        f"The pool ran dry {when} at {where}, because an exception leaked." for when, where in places
    )
    verdict(model, "unrelated")
    await bench.handle(*ids)
    await bench.settle()
    bench.skip_waits()
    await bench.settle()
    [insight] = bench.insights()
    assert (len(insight["source_memory_ids"]), insight["method"], insight_calls(model)) == (8, "model", 2)
