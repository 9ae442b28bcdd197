"""The page never says that all is well when it is not, or when it does not know."""

import os
import re
import signal
from uuid import uuid4

from playwright.async_api import expect

from tests.page.using import assert_accessible, button, choice, go_to, open_page, region
from tests.support.api import Api
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS, related_pairs
from tests.support.review import add_series

FAIL = (
    "INSERT INTO rumen.dead_letters SELECT gen_random_uuid(), NULL, 'route', 'undecodable' FROM generate_series(1, %s)"
)


async def test_a_real_pipeline_in_health_and_in_trouble(streaming, model, page):
    """One test, since a worker takes long to start."""
    async with open_bench(streaming, {"RUMEN_RELATE_LEAD": "1"}) as strict:
        await add_series(strict, WEBHOOKS[:2], project="shop")
    worker = streaming.start_worker(model.env, wait=False)
    api = Api(streaming)
    await open_page(page, api)
    health, warnings = page.locator("#health"), region(page, "Warnings")
    await expect(page.get_by_text("No insights yet")).to_be_visible()
    streaming.await_worker(worker)
    streaming.insert(TIME_ZONES[0], project="ledger")
    streaming.insert(TIME_ZONES[1], project="charts")
    await expect(page.locator(".insight")).to_have_count(1)
    await expect(choice(page, "Project").locator("option")).to_have_text(["All", "charts", "ledger"])
    await go_to(page, "Pipeline")
    await expect(health).to_have_text("Running")

    await replay_adds_what_other_rules_missed(page, streaming)

    [first, second] = related_pairs(2)
    model.script("status", status=402, times=None)
    streaming.insert_many(first)
    await expect(warnings).to_contain_text(re.compile(r"The model refuses work.*credit.*The next try is at \d\d:"))
    model.clear_scripts()
    model.script("status", status=500, times=None)
    streaming.ok("migrate")  # All that `rumen up` runs on a stack whose settings are the same.
    await expect(warnings).to_contain_text("The model is failing")
    await expect(health).to_have_text("Held up")
    model.clear_scripts()
    await expect(health).to_have_text("Running")

    streaming.sql("UPDATE rumen.ledger SET usd = 1.99999; UPDATE rumen.spend SET usd = 1.99999")
    streaming.insert_many(second)
    await expect(warnings).to_contain_text(re.compile(r"1 item waiting for budget\. Too little of today's \$2"))
    await expect(page.get_by_role("group", name="On hold")).to_contain_text("1 waiting")
    await expect(page.locator(".meter.warn")).to_contain_text("Dollars today")
    await go_to(page, "Today")
    await expect(warnings).to_contain_text("waiting for budget")

    # The worker recorded its lag without being asked to.
    assert {"capture", "live", "calls"} <= api.read("/lag/history")[0]["seconds"].keys()
    streaming.stop(worker)
    waiting = streaming.insert(UNRELATED[0])
    await go_to(page, "Pipeline")
    await expect(page.get_by_role("group", name="Routing")).to_contain_text(
        re.compile(r"Stalled[1-9].* s[1-9]\d* wait")
    )
    await expect(warnings).to_contain_text("No worker is running")
    await expect(health).to_have_text("Needs attention")
    await assert_accessible(page)

    # A command stays selected while the figures around it change.
    await warnings.locator("code").first.select_text()
    lag = page.get_by_role("group", name="Routing").locator(".lag")
    await expect(lag).not_to_have_text(await lag.inner_text())
    assert (await page.evaluate("getSelection().toString()")).startswith("rumen up")

    await page.get_by_label("An id").fill(f"#{waiting.hex[:8]}")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text(re.compile("office plants.*on its way to a worker"))


async def replay_adds_what_other_rules_missed(page, site):
    replay = region(page, "Replay")
    await button(replay, "Preview").click()
    await expect(replay).to_contain_text(re.compile(r"1 result added.*Cost: about 1 model call and \$0\.0"))
    await expect(replay.locator("ins")).to_contain_text(["ebhook"])
    assert site.value("SELECT count(*) FROM rumen_insights") == 1
    await button(replay, "Start replay").click()
    await expect(replay).to_contain_text(re.compile("Replay finished: .*1 result added"))
    assert site.value("SELECT count(*) FROM rumen_insights") == 2

    # One that a command began is followed too. This one is held still, by a step that no worker is told of.
    step = "INSERT INTO rumen.replay_steps (id, run, stage, name, ids, shared) VALUES (%s, %s, 1, 'relate', %s, false)"
    site.sql(step, [uuid4(), uuid4(), [uuid4(), uuid4()]])
    await expect(replay).to_contain_text("2 of 2 left")
    site.sql("DELETE FROM rumen.replay_steps")

    compared = await page.evaluate("""async () => {
        const [{ html, render }, { Difference }] = await Promise.all(
            ["html", "pipeline/difference"].map((name) => import(`/page/${name}.js`)));
        const place = document.createElement("div");
        render(html`<${Difference} before="Seen twice in shop today" after="Seen 3 times in shop" />`, place);
        return [...place.firstChild.children].map((each) => `${each.localName} ${each.textContent}`);
    }""")
    assert compared == ["span Seen", "del twice", "ins 3 times", "span in shop", "del today"]


async def test_a_preview_drops_the_words_of_a_source_that_is_forgotten(streaming, page):
    """With no worker, and in a space other than the one on screen."""
    async with open_bench(streaming) as bench:
        [first, _] = await add_series(bench, WEBHOOKS[:2], project="shop", space="ana")
    api = Api(streaming, {"RUMEN_RELATE_LEAD": "1"})
    await open_page(page, api)
    await go_to(page, "Pipeline")
    replay = region(page, "Replay")
    await button(replay, "Preview").click()
    await expect(replay.locator("del")).to_contain_text(["ebhook"])
    assert "shop" in api.read("/memory/projects", space="ana")

    streaming.sql("UPDATE memory_items SET archived = true WHERE id = %s", [first])
    await expect(replay).to_contain_text("has changed since this preview")
    await expect(replay).not_to_contain_text("ebhook")
    streaming.sql("UPDATE memory_items SET archived = true")
    assert api.read("/memory/projects", space="ana") == []


async def test_what_was_not_measured_or_cannot_be_read_is_unknown(keyless, shared_servers, page):
    site = keyless.site
    [memory, _] = await add_series(keyless, WEBHOOKS[:2])
    site.sql(FAIL, [22])
    site.sql("INSERT INTO rumen.dead_letters VALUES (%s, 'memory_items', 'index', 'it broke', '2020-01-01')", [memory])
    site.sql(
        "INSERT INTO rumen.lag_samples SELECT now() - make_interval(secs => age), '{\"live\": 0.5}' "
        "FROM generate_series(-300, 600, 10) age WHERE age NOT BETWEEN 200 AND 270"
    )
    site.sql("DELETE FROM rumen.lag_samples WHERE at > now()")
    api = Api(site)
    await open_page(page, api)
    await go_to(page, "Pipeline")
    await expect(region(page, "Lag").locator("polyline.series-2")).to_have_count(2)
    await expect(region(page, "Lag").locator(".gap").first).to_be_visible()
    await expect(region(page, "Warnings")).to_contain_text("23 items failed")
    await expect(page.get_by_role("group", name="Routing")).to_contain_text("unknown")  # This site has no Kafka.

    waiting = region(page, "On hold and failed")
    await button(waiting, "Show more").click()
    await expect(button(waiting, "Retry")).to_have_count(23)
    await waiting.get_by_role("link", name=memory.hex[:8]).click()
    await expect(region(page, "Trail")).to_contain_text("it broke")
    api.post("/failed/retry", json={"ids": [str(memory)]})
    await expect(region(page, "Trail")).not_to_contain_text("it broke")
    await page.keyboard.press("Escape")
    await button(waiting, "Retry").first.press("Enter")
    await expect(button(waiting, "Retry all 21")).to_be_visible()
    await expect(waiting.locator(":focus")).to_have_count(1)

    name = site.settings.namespace
    shared_servers.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    try:
        shared_servers.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        await expect(region(page, "Warnings")).to_contain_text("Database.")
        await expect(waiting).to_contain_text("Unknown")
    finally:
        shared_servers.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    await expect(button(waiting, "Retry all 21")).to_be_visible()

    await go_to(page, "Today")
    await page.set_viewport_size({"width": 360, "height": 400})
    await button(page, "Dismiss").scroll_into_view_if_needed()
    os.kill(api.process.pid, signal.SIGSTOP)
    try:
        await expect(page.locator("#health")).to_have_text("Disconnected")
        await expect(page.get_by_text("this page is out of date")).to_be_in_viewport()
        await button(page, "Dismiss").click()
        await expect(page.get_by_text("Nothing was changed")).to_be_visible()
    finally:
        os.kill(api.process.pid, signal.SIGCONT)
    await expect(page.get_by_text("this page is out of date")).to_be_hidden()
    assert site.value("SELECT count(*) FROM rumen.dismissed") == 0
