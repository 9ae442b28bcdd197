"""The page in headless Chromium."""

import asyncio
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from benchmarks.browser import view_times
from tests.support.api import TOKEN, Api
from tests.support.conversations import month, say
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.review import TABS, add_series, scanned_cluster

MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"


async def open_page(page, api):
    await page.goto(f"{api.url}/#token={TOKEN}")
    await expect(page.get_by_role("heading", name="Today")).to_be_visible()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def assert_accessible(page):
    """Light and wide, then dark and narrow."""
    for scheme, width in (("dark", 360), ("light", 1280)):
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size({"width": width, "height": 800})
        violations = (await Axe().run(page)).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
        assert await page.evaluate("document.documentElement.scrollWidth") <= width


async def test_an_insight_arrives_live_and_a_stopped_worker_shows_as_lag(streaming, page):
    worker = streaming.start_worker(wait=False)
    api = Api(streaming)
    streaming.await_worker(worker)
    await open_page(page, api)
    for text in ("No insights yet", "Live", "No model key"):
        await expect(page.get_by_text(text)).to_be_visible()

    streaming.insert(TIME_ZONES[0], project="ledger")
    streaming.insert(TIME_ZONES[1], project="charts")
    await expect(page.locator(".insight")).to_contain_text("timestamps")
    await expect(page.locator(".figures")).to_contain_text("Unseen insights1")

    streaming.stop(worker)
    waiting = streaming.insert(WEBHOOKS[0])
    streaming.sql("INSERT INTO rumen.dead_letters VALUES (gen_random_uuid(), NULL, 'route', 'undecodable')")
    await page.get_by_role("link", name="Pipeline").click()
    route = page.get_by_role("group", name="route")
    await expect(route).to_contain_text(re.compile(r"Stalled[1-9][\d.]* s[1-9]\d* waiting"))
    await expect(page.get_by_text("No worker is running")).to_be_visible()
    await page.get_by_label("An id").fill(waiting.hex[:8])
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("region", name="Trail")).to_contain_text("on its way to a worker")
    await assert_accessible(page)
    await button(page, "Retry").click()
    await expect(page.get_by_text("undecodable")).to_have_count(0)

    streaming.stop(api.process)
    await expect(page.get_by_text("Disconnected")).to_be_visible()
    Api(streaming, port=api.port)
    await expect(route).to_be_visible()
    await expect(page.get_by_text("Disconnected")).to_be_hidden()


async def test_today_opens_sources_takes_decisions_and_keeps_markup_as_text(bench, page):
    site = bench.site
    await scanned_cluster(bench, [f"{text} {MARKUP}" for text in WEBHOOKS[:3]])
    await add_series(bench, TABS, source_type="decision", project="<b>tools</b>")
    await open_page(page, Api(site))
    cards = page.locator(".insight:visible")
    await expect(cards).to_have_count(2)
    await button(cards.last, "Source 1").first.press("Enter")
    await expect(cards.last.locator(".source")).to_contain_text(MARKUP)
    await assert_accessible(page)

    await button(page, "Review").click()
    await expect(page.get_by_role("dialog").locator(".source")).to_contain_text([MARKUP] * 3)
    assert await page.locator("main :is(script, img, b)").count() == 0
    await assert_accessible(page)
    await page.get_by_label("Wording").fill("Make every webhook handler idempotent.")
    await button(page, "Ratify").click()
    await expect(page.get_by_text("None to review")).to_be_visible()
    await page.get_by_label("Your answer").fill("Applications pin.")
    await button(page, "Answer").click()
    await expect(page.get_by_text("None is open")).to_be_visible()
    newest = site.sql("SELECT content FROM memory_items ORDER BY created_at DESC LIMIT 2")
    assert [row["content"] for row in newest] == ["Applications pin.", "Make every webhook handler idempotent."]

    await button(cards.last, "Mark seen").click()
    await expect(button(cards.last, "Mark unseen")).to_be_focused()
    await page.get_by_label("Project").select_option("<b>tools</b>")
    await expect(cards).to_have_count(1)
    await button(cards, "Dismiss").click()
    await expect(cards).to_have_count(0)
    await page.reload()
    await expect(page.get_by_text("None here")).to_be_visible()
    await expect(page.locator(".figures")).to_contain_text("Unseen insights0")
    assert await page.title() == "Today · Rumen"


async def test_what_is_withdrawn_or_reworded_changes_on_an_open_page(bench, page):
    site = bench.site
    await add_series(bench, WEBHOOKS[:2], project="shop")
    await add_series(bench, TABS, source_type="decision")
    await open_page(page, Api(site))
    await expect(page.locator(".insight")).to_have_count(2)
    await page.get_by_label("Your answer").fill("Half an answer")

    site.sql("UPDATE rumen_questions SET question = 'Which holds today?'")
    [forgotten] = site.sql("DELETE FROM memory_items WHERE content = %s RETURNING id", [WEBHOOKS[0]])
    await bench.handle(forgotten["id"])
    await expect(page.locator(".insight")).to_have_count(1)
    await expect(page.locator(".question")).to_contain_text("Which holds today?")
    await expect(page.get_by_label("Your answer")).to_have_value("Half an answer")
    await expect(page.get_by_text(re.compile("webhook", re.IGNORECASE))).to_have_count(0)


async def test_an_open_page_drops_a_private_source_with_no_worker(bench, page):
    site = bench.site
    await scanned_cluster(bench, WEBHOOKS[:3])
    await add_series(bench, TABS, source_type="decision", project="tools")
    await open_page(page, Api(site))
    tag = "UPDATE memory_items SET privacy_tags = %s WHERE content = ANY (%s)"

    await page.get_by_label("Your answer").fill("Half an answer")
    site.sql(tag, [["legal"], list(TABS)])
    await expect(page.locator(".question")).to_contain_text("has been withdrawn")
    await expect(page.get_by_label("Your answer")).to_have_value("Half an answer")

    await button(page, "Review").click()
    await expect(page.get_by_role("dialog").locator(".source")).to_have_count(3)
    site.sql(tag, [["legal"], list(WEBHOOKS)])
    await expect(page.get_by_role("dialog")).to_contain_text("This doctrine has changed")
    await expect(page.get_by_text(re.compile("webhook", re.IGNORECASE))).to_have_count(0)
    await button(page, "Close").click()

    site.sql(tag, [[], list(WEBHOOKS)])
    await page.get_by_role("navigation").get_by_role("link", name="Search").click()
    await page.get_by_label("Words or a name").fill("webhook delivered twice")
    async with page.expect_response(re.compile("memory/sources")):
        await page.keyboard.press("Enter")
    await expect(page.locator(".hit").first).to_be_visible()
    site.sql(tag, [["legal"], list(WEBHOOKS)])
    await expect(page.get_by_text("Nothing found")).to_be_visible()


async def test_search_shows_tiers_periods_and_the_past(bench, page):
    await bench.add(f"{WEBHOOKS[0]} {MARKUP}")
    await say(bench, "Ledgerly uses Redis for the cache.", at=month(1))
    await say(bench, "Ledgerly switched to Valkey for the cache.", at=month(6))
    api = Api(bench.site)
    await open_page(page, api)

    async def search(words):
        await page.keyboard.press("/")
        await page.get_by_label("Words or a name").fill(words)
        await page.keyboard.press("Enter")

    await search("webhook delivered twice")
    await expect(page.locator(".hit")).to_contain_text(["Tier 2"])
    await expect(page.locator(".hit")).to_contain_text(MARKUP)
    await search("Ledgerly")
    facts = page.get_by_role("region", name="Neighbourhood").get_by_role("listitem")
    await expect(facts).to_contain_text(["Valkeysince 1 Jun 2024", "Redis1 Jan 2024 – 1 Jun 2024"])
    await expect(page.locator(".hit").first).to_contain_text("Tier 1")
    await assert_accessible(page)
    await page.get_by_label("As of").fill("2024-03-01")
    await button(page, "Search").click()
    await expect(facts).to_contain_text(["Redis"])
    await expect(page.get_by_text("Valkey")).to_have_count(0)
    await search("sourdough starter hydration")
    await expect(page.get_by_text("Nothing found")).to_be_visible()

    times = await asyncio.to_thread(view_times, api.url, TOKEN, "webhook")
    assert list(times) == ["today", "search", "pipeline"]
    bench.site.stop(api.process)
    assert bench.site.value("SELECT count(*) FROM memory_recall_log") == 0


async def test_signing_in_and_what_another_site_can_do(site, page, tmp_path):
    api = Api(site)
    await page.goto(api.url)
    await page.get_by_label("Token").fill("wrong")
    await button(page, "Sign in").click()
    await expect(page.get_by_text("That token was refused")).to_be_visible()
    await assert_accessible(page)
    await open_page(page, api)
    assert TOKEN not in page.url

    # Another port on loopback is the nearest that another site can be: cookies would be shared with it.
    (tmp_path / "index.html").write_text(
        f'<form method=post enctype=text/plain action="{api.url}/memory/remember">'
        """<input name='{"text": "' value='planted"}'><button>Send</button></form>"""
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, args=[0.02], daemon=True).start()
        await page.goto(f"http://127.0.0.1:{other.server_port}")
        read = "url => fetch(url, {credentials: 'include'}).then(answer => answer.text(), () => 'blocked')"
        assert await page.evaluate(read, f"{api.url}/insights") == "blocked"
        await button(page, "Send").click()
        await expect(page.get_by_text("Authorization: Bearer")).to_be_visible()
        other.shutdown()
    assert site.value("SELECT count(*) FROM memory_items") == 0
    assert "frame-ancestors 'none'" in api.get("/").headers["content-security-policy"]

    await page.goto(f"{api.url}/#token=planted")
    await expect(page.get_by_text("No insights yet")).to_be_visible()


async def test_a_spaces_token_shows_that_space_and_asks_for_nothing_that_is_the_operators(page, keyless):
    await add_series(keyless, WEBHOOKS[:2], space="ana")
    await add_series(keyless, TIME_ZONES)
    api, refused = Api(keyless.site), []
    token = keyless.site.ok("token", "create", "--space", "ana").strip()
    page.on("response", lambda response: response.ok or refused.append(response.url))
    await page.goto(f"{api.url}/#token={token}")
    await expect(page.locator("article.insight")).to_contain_text(["ebhook"])
    await expect(page.locator("article.insight")).to_have_count(1)
    await expect(page.get_by_text("Unseen insights")).to_be_visible()
    await expect(page.get_by_text("Spent yesterday")).to_have_count(0)
    await expect(page.locator('a[href^="#/pipeline"]:visible')).to_have_count(0)
    await page.goto(f"{api.url}/#/search?q=webhook+delivered+twice")
    await expect(page.get_by_text("charged the customer twice").first).to_be_visible()
    await page.goto(f"{api.url}/#/pipeline")
    await expect(page.get_by_role("heading", name="Today")).to_be_visible()
    assert refused == []

    await open_page(page, api)
    await expect(page.get_by_role("link", name="Pipeline")).to_be_visible()
    await expect(page.locator("article.insight")).to_contain_text(["UTC"])
