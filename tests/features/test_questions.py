import pytest
from markdown_it import MarkdownIt

from rumen.errors import BadInputError
from rumen.features.questions import feature as questions
from rumen.ops import briefing
from rumen.text import citations
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES
from tests.support.review import (
    EXPIRED,
    ROTATION,
    TABS,
    add_series,
    as_attached,
    change,
    close_window,
    day,
    derive_again,
    load_sample,
)

MARKED = (TABS[0].replace("lockfile", "quokkaberry lockfile"), TABS[1])
ANSWER = "Applications pin their dependencies, and libraries do not."


async def asked(bench, **options):
    async with bench.ctx.store.transaction() as conn:
        return await questions.listed(conn, **options)


async def disagree(bench, texts=TABS):
    ids = await add_series(bench, texts, source_type="decision", project="tools")
    [question] = await asked(bench)
    return ids, question


@pytest.mark.parametrize("embedder", ["local", "none"])
async def test_the_sample_raises_one_cited_question_of_each_kind(site, embedder):
    async with open_bench(site, {"RUMEN_EMBEDDER": embedder}) as bench:
        await load_sample(bench)
        found = await asked(bench)

    assert len(found) == site.value("SELECT sum(questions_generated) FROM rumen_jobs") == 3
    subjects = {"disagreement": "squash-merge", "recurring": "disk", "open": "restore"}
    for question in found:
        assert subjects.pop(question.kind) in question.question
        assert citations.cited(question.question) == [each.hex[:8] for each in question.source_memory_ids]


async def test_a_question_goes_when_a_later_memory_settles_it(bench):
    await add_series(bench, EXPIRED)
    await add_series(bench, ROTATION, source_type="fact")
    assert [each.kind for each in await asked(bench)] == ["open", "recurring"]

    await bench.add("The staging certificate now renews itself, so no browser has refused the site as expired.")
    await bench.add("Rotated the database password today and updated the vault.")
    assert not await asked(bench)


async def test_no_more_than_so_many_are_open(keyless, monkeypatch):
    monkeypatch.setattr(questions, "MOST_OPEN", 1)
    await disagree(keyless)
    await add_series(keyless, EXPIRED)
    assert [each.kind for each in await asked(keyless)] == ["disagreement"]


async def test_an_answer_becomes_a_memory_and_survives_a_replay(keyless, site):
    ids, question = await disagree(keyless)
    answered = await questions.answer(keyless.ctx, question.id, f" {ANSWER} <private>for Okapi</private>")

    [memory] = site.sql("SELECT * FROM memory_items WHERE id = %s", [answered.memory_id])
    assert (memory["content"], memory["project"]) == (f"{ANSWER} [redacted]", "tools")
    assert "Okapi" not in site.dump_of_rumen()

    await derive_again(keyless, [*ids, memory["id"]])
    await derive_again(keyless, [*ids, memory["id"]])
    assert await asked(keyless, answered_too=True) == [answered]
    assert await questions.answer(keyless.ctx, question.id, answered.answer) == answered
    with pytest.raises(BadInputError, match="has been answered"):
        await questions.answer(keyless.ctx, question.id, "Something else.")


@pytest.mark.parametrize("text", [" ", "<private>all of it</private>", "word " * 1000])
async def test_an_unusable_answer_is_refused(keyless, text):
    _, question = await disagree(keyless)
    with pytest.raises(BadInputError, match="The answer"):
        await questions.answer(keyless.ctx, question.id, text)
    assert await asked(keyless) == [question]


async def test_forgetting_a_source_drops_an_open_question(keyless, site):
    ids, question = await disagree(keyless, MARKED)
    assert "quokkaberry" in question.question
    await change(keyless, ids[0])

    assert not await asked(keyless, answered_too=True)
    assert "quokkaberry" not in site.dump_of_rumen()


async def test_an_answer_outlives_its_sources_but_not_its_own_memory(keyless, site):
    ids, question = await disagree(keyless, MARKED)
    answered = await questions.answer(keyless.ctx, question.id, ANSWER)
    await keyless.handle(answered.memory_id)

    await change(keyless, ids[0])
    [kept] = await asked(keyless, answered_too=True)
    assert (kept.question, kept.answer) == ("(withdrawn)", ANSWER)
    assert "quokkaberry" not in site.dump_of_rumen() + str(site.sql("SELECT * FROM memory_items WHERE is_active"))

    await change(keyless, answered.memory_id)
    assert "libraries" not in site.dump_of_rumen()
    assert not await asked(keyless)


async def test_on_an_attached_store_the_memory_waits_for_its_vector(site, model):
    as_attached(site)
    async with open_bench(site) as bench:
        _, question = await disagree(bench)
        answered = await questions.answer(bench.ctx, question.id, ANSWER)
        await bench.drain("decision")
    assert (answered.answer, answered.memory_id, "OPENAI_API_KEY" in answered.parked) == (ANSWER, None, True)
    assert site.value("SELECT count(*) FROM memory_items") == 2

    async with open_bench(site, model.openai_env) as bench:
        await bench.drain("decision")
    assert site.value("SELECT content FROM memory_items WHERE embedding IS NOT NULL") == ANSWER


async def test_the_commands_brief_ask_and_answer(keyless, site):
    await load_sample(keyless)
    await close_window(keyless)
    site.sql(
        "INSERT INTO rumen.spend (day, space, pass, calls, usd) SELECT (now() AT TIME ZONE 'UTC')::date - 1, space, "
        "'synthesize', 12, 0.031 FROM unnest(ARRAY['default', 'another']) space"
    )

    screen = site.ok("brief", "--mark-seen", env={"COLUMNS": "110"})
    assert all(part in screen for part in ("insights (3 of 7)", "squash-merge", "event id", "12 model calls, $0.03"))
    assert len(screen.splitlines()) <= 40
    question = site.json("questions")[0]
    assert "is now the memory" in site.ok("answer", question["id"][:8], "Logs rotate daily everywhere.")
    [after] = site.json("brief")
    assert (after["totals"]["unseen_insights"], after["totals"]["open_questions"]) == (4, 2)
    assert not any(each["id"][:8] in screen for each in after["insights"])


async def test_the_markdown_briefing_keeps_stored_text_as_text(keyless, site):
    async with keyless.ctx.store.transaction() as conn:
        assert "Nothing needs you" in briefing.as_markdown(await briefing.brief(conn))
    await keyless.add(TIME_ZONES[0], created_at=day(0))
    await keyless.add(TIME_ZONES[1])
    site.sql("UPDATE rumen_insights SET insight_text = %s", ["<b>x</b> ![a](b.png) *y* `z`\n# Heading &amp;"])

    async with keyless.ctx.store.transaction() as conn:
        html = MarkdownIt().render(briefing.as_markdown(await briefing.brief(conn)))
    assert "&lt;b&gt;x&lt;/b&gt; ![a](b.png) *y* `z` # Heading &amp;amp;</li>" in html
