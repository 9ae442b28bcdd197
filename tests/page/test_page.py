"""What the page shows follows the store, and it keeps what the person typed and where they were."""

import asyncio
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.async_api import expect

from benchmarks.browser import view_times
from tests.page.using import assert_accessible, button, choice, follow, go_to, open_page, region, search
from tests.support.api import TOKEN, Api
from tests.support.conversations import month, say
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.review import TABS, add_series, scanned_cluster

MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"
ARABIC = "فشل البناء بعد ترقية Docker 24. يجب دائما تثبيت إصدار الصورة الأساسية في ملف البناء."


async def test_lists_counts_and_filters_agree(keyless, page):
    site = keyless.site
    await add_series(keyless, WEBHOOKS[:2], project="shop")
    for days, project in enumerate(("ledger", "charts")):
        await keyless.add(TIME_ZONES[days], project=project, created_at=month(1 + days))
    await add_series(keyless, TABS, source_type="decision", project="tools")
    api = Api(site)
    await open_page(page, api)
    insights, cards = region(page, "Insights"), page.locator("section .insight")

    async def assert_shown(count):
        await expect(cards).to_have_count(count)
        await expect(insights.get_by_role("button", pressed=True)).to_have_text(re.compile(f" {count}$"))

    await expect(cards.locator(".kind")).to_have_text(["Lesson", "Lesson", "Change"])
    picture = "Where and when it came up: ledger, 1 time from 1 Jan 2024; charts, 1 time from 1 Feb 2024"
    await expect(cards.first.get_by_role("img")).to_have_accessible_name(picture)
    await button(page, "Changes 1").click()
    await assert_shown(1)
    await page.locator(".pick", has_text="ebhook").click()
    await expect(page.get_by_role("dialog").locator(".insight")).to_contain_text("ebhook")
    await button(page, "Close").click()
    await assert_shown(1)

    await button(page, "Unseen lessons").click()
    await assert_shown(2)
    await button(cards.first, "Mark seen").press("Enter")
    await assert_shown(1)
    await expect(page.locator(".figures")).to_contain_text("Unseen lesson1")
    await expect(button(page, "Undo")).to_be_focused()
    await choice(page, "Project").select_option("shop")
    await button(page, "Undo").click()
    await expect(page.locator(".figures")).to_contain_text("Unseen lessons2")
    await assert_shown(1)

    # The second click of two may fall on the next card.
    await choice(page, "Project").select_option("")
    await assert_shown(2)
    await button(cards.first, "Dismiss").click()
    await assert_shown(1)
    await button(cards.first, "Dismiss").dispatch_event("click", {"detail": 2})
    await choice(page, "Show").select_option("dismissed")
    await button(cards, "Restore").click()
    await assert_shown(0)
    await expect(page.get_by_text("None here")).to_be_visible()
    assert site.value("SELECT count(*) FROM rumen.dismissed") == 0

    # Another tab gets in first.
    await choice(page, "Show").select_option("")
    await choice(page, "Project").select_option("shop")
    await expect(cards).to_contain_text(["ebhook"])
    await expect(cards).to_have_count(1)
    stale = api.read("/insights", project="shop")["insights"][0]["id"]

    async def dismiss_first(route):
        api.put(f"/insights/{stale}/mark", json={"mark": "dismissed"})
        await route.continue_()

    await page.route(re.compile("/mark"), dismiss_first)
    await button(cards, "Mark seen").click()
    await expect(page.get_by_text("marked dismissed in the meantime")).to_be_visible()
    await assert_shown(0)
    assert site.value("SELECT count(*) FROM rumen.dismissed") == 1


async def test_decisions_keep_typed_text_and_place_and_markup_stays_text(bench, page):
    site = bench.site
    [first, *_] = await scanned_cluster(bench, [f"{text} {MARKUP}" for text in WEBHOOKS[:3]])
    await add_series(bench, TABS, source_type="decision", project="<b>tools</b>")
    await open_page(page, Api(site))
    lesson = page.locator(".insight", has_text=re.compile("webhook", re.IGNORECASE)).first
    dialog, answer = page.get_by_role("dialog"), page.get_by_label("Your answer")
    await button(lesson, "Source 1").first.press("Enter")
    await expect(lesson.locator(".source")).to_contain_text(MARKUP)
    await assert_accessible(page)

    await answer.fill("Done.")
    await page.set_viewport_size({"width": 1280, "height": 500})
    await button(lesson, "3 sources").click()
    await lesson.get_by_role("link", name=first.hex[:8]).last.click()
    await expect(dialog).to_contain_text(re.compile("charged the customer twice.*has since connected to it"))
    await expect(region(page, "Trail")).to_be_in_viewport()
    await region(page, "Trail").locator("li", has_text="Publishing").get_by_role("link").click()
    await expect(dialog.locator(".insight")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(dialog).to_be_hidden()
    await page.evaluate("scrollTo(0, 300)")
    await follow(page, "#/memories")  # A click might scroll first.
    await expect(page.locator(".memory").first).to_be_visible()
    await page.evaluate("history.back()")
    await expect(page.locator("html")).to_have_js_property("scrollTop", 300)
    await page.reload()
    await expect(answer).to_have_value("Done.")

    await button(page, "Answer").click()
    await expect(page.get_by_role("alert")).to_contain_text("write a sentence")
    site.sql("UPDATE rumen_questions SET question = 'Which holds today?'")
    await expect(page.locator(".question")).to_contain_text("Which holds today?")
    await expect(answer).to_have_value("Done.")
    await answer.fill("Applications pin.")
    await button(page, "Answer").press("Enter")
    await expect(page.get_by_text("None is open")).to_be_visible()
    await expect(page.locator(".aside :focus")).to_have_count(1)

    await button(page, "Review").click()
    await expect(dialog.locator(".source")).to_contain_text([MARKUP] * 3)
    assert await page.locator("main :is(script, img, b)").count() == 0
    await assert_accessible(page)
    await page.get_by_label("Wording").fill(" ")
    await button(page, "Ratify").click()
    await expect(dialog.get_by_role("alert")).to_have_text("Write the wording first.")
    await page.get_by_label("Wording").fill("Make every webhook handler idempotent.")
    await page.keyboard.press("Escape")
    await button(page, "Review").press("Enter")
    await button(page, "Ratify").press("Enter")
    await expect(page.get_by_text("None to review")).to_be_visible()
    await expect(page.locator(".aside :focus")).to_have_count(1)
    newest = site.sql("SELECT content FROM memory_items ORDER BY created_at DESC LIMIT 2")
    assert [row["content"] for row in newest] == ["Make every webhook handler idempotent.", "Applications pin."]
    assert await page.title() == "Today · Rumen"


async def test_an_open_page_drops_a_private_source_with_no_worker(bench, page):
    site = bench.site
    await scanned_cluster(bench, WEBHOOKS[:3])
    await add_series(bench, TABS, source_type="decision", project="tools")
    await open_page(page, Api(site))
    tag = "UPDATE memory_items SET privacy_tags = %s WHERE content = ANY (%s)"

    await page.get_by_label("Your answer").fill("Half an answer")
    site.sql(tag, [["legal"], list(TABS)])
    await expect(page.locator(".question")).to_contain_text("has been withdrawn")
    await expect(page.get_by_text("lockfile")).to_have_count(0)
    await expect(page.get_by_label("Your answer")).to_have_value("Half an answer")

    await button(page, "Review").click()
    await page.get_by_label("Wording").fill("A webhook, reworded")
    site.sql(tag, [["legal"], list(WEBHOOKS)])
    await expect(page.get_by_role("dialog")).to_have_text(re.compile("This doctrine has been withdrawn"))
    await expect(page.get_by_text(re.compile("webhook", re.IGNORECASE))).to_have_count(0)
    await button(page, "Close").click()

    site.sql(tag, [[], list(WEBHOOKS)])
    await search(page, "webhook delivered twice")
    await expect(page.locator(".hit").first).to_be_visible()
    site.sql(tag, [["legal"], list(WEBHOOKS)])
    await expect(page.get_by_text("Nothing found")).to_be_visible()


async def test_memories_are_browsed_added_corrected_and_forgotten(keyless, page):
    site = keyless.site
    await keyless.add(ARABIC, project="متجر", created_at=month(1))
    await keyless.add(f"{ARABIC} حدث هذا مرة أخرى.", project="مدونة", created_at=month(3))
    await keyless.add("Let me check the tests.", created_at=month(4))
    site.insert_many(f"Shelf {number} holds the spare cables." for number in range(20))
    await open_page(page, Api(site))
    await expect(page.locator(".insight .stored bdi:dir(rtl)").first).to_contain_text("يجب دائما")
    await expect(page.locator(".insight .stored:dir(rtl)")).to_have_count(0)
    await expect(page.locator(".insight .stored bdi:dir(rtl)", has_text="متجر").first).to_have_text("متجر")

    await go_to(page, "Memories")
    cards = page.locator(".memory")
    await button(page, "Show older").press("Enter")
    await expect(cards).to_have_count(23)
    await expect(cards.nth(19)).to_be_focused()
    await go_to(page, "Today")
    await page.go_back()
    await expect(cards).to_have_count(23)
    await choice(page, "Show").select_option("true")
    await expect(cards).to_have_text([re.compile("Let me check.*skippednoise: conversational filler")])
    await choice(page, "Show").select_option("")

    await page.get_by_label("What should be remembered?").fill("We deploy on Fridays.")
    await page.get_by_label("In project").fill("ops ")
    await choice(page, "Type").select_option("decision")
    await button(page, "Add memory").click()
    await expect(cards.first).to_contain_text("We deploy on Fridays.")
    await button(cards.first, "Correct").click()
    await expect(page.get_by_label("Corrected text")).to_have_value("We deploy on Fridays.")
    await page.get_by_label("Corrected text").fill("We never deploy on Fridays.")
    await assert_accessible(page)
    await button(page, "Save correction").click()
    await expect(cards.first.locator(".stored")).to_have_text("We never deploy on Fridays.")
    active = "SELECT content, project, source_type FROM memory_items WHERE content ~ 'Fridays' AND is_active"
    assert site.sql(active) == [{"content": "We never deploy on Fridays.", "project": "ops", "source_type": "decision"}]

    await go_to(page, "Today")
    await button(page, "Source 1").first.click()
    await button(page, "Forget").click()
    await button(page, "Yes, forget it").click()
    await expect(page.get_by_text("No insights yet")).to_be_visible()
    assert site.value("SELECT count(*) FROM memory_items WHERE archived AND content ~ 'Docker'") == 1


async def test_search_shows_the_match_the_past_and_the_right_entity(bench, page):
    filler = " ".join(f"Paragraph {number} is about gardening and the weather." for number in range(120))
    await bench.add(f"{filler} {WEBHOOKS[0]} {MARKUP}")
    await say(bench, "We use Redis for the cache.", at=month(1), project="ledgerly")
    await say(bench, "We switched to Valkey for the cache.", at=month(6), project="ledgerly")
    await say(bench, "We use Kafka for the queue.", at=month(7), project="pulse")
    await bench.handle(*bench.site.insert_many(f"Shelf {number} holds spare cables." for number in range(23)))
    api = Api(bench.site)
    await open_page(page, api)
    hits, around = page.locator(".hit"), region(page, "Neighbourhood")

    await page.keyboard.press("/")
    await page.get_by_label("As of").fill(await page.evaluate("new Date().toLocaleDateString('sv')"))
    await search(page, "webhook delivered twice")
    await expect(hits).to_contain_text(["charged the customer twice"])
    await expect(hits.first).not_to_contain_text("Paragraph 0 ")
    await page.get_by_label("As of").fill("")
    await search(page, "shelf with spare cables")
    await button(page, "Show more").click()
    await expect(hits).to_have_count(23)

    await search(page, "Redis")
    await expect(hits.filter(has_text="Alice: We use Redis").locator(".outcome")).to_have_text("outdated")
    await expect(around.locator(".outcome")).to_have_text("outdated")
    await search(page, "Valkey")
    await expect(around.get_by_role("heading")).to_have_text("Valkey")
    await around.get_by_role("link").click()
    facts = around.get_by_role("listitem")
    await expect(facts).to_contain_text(["Valkeysince 1 Jun 2024", "Redis1 Jan 2024 – 1 Jun 2024"])
    await expect(choice(page, "Project")).to_have_value("ledgerly")
    await assert_accessible(page)
    await page.get_by_label("As of").fill("2024-03-01")
    await button(page, "Search").click()
    await expect(facts).to_contain_text(["Redis"])
    await expect(page.get_by_text("Valkey")).to_have_count(0)
    await follow(page, "#/search?q=Redis&as_of=20245-01-01")
    await expect(page.get_by_text("a year of four digits")).to_be_visible()

    times = await asyncio.to_thread(view_times, api.url, TOKEN, "webhook")
    assert list(times) == ["today", "memories", "search", "pipeline"]
    bench.site.stop(api.process)
    assert bench.site.value("SELECT count(*) FROM memory_recall_log") == 0


async def test_signing_in_and_what_another_site_can_do(site, page, tmp_path):
    api = Api(site)
    await page.goto(f"{api.url}/#token=wrong")
    await expect(page.get_by_text("This token was refused")).to_be_visible()
    await assert_accessible(page)
    await page.get_by_label("Link or token").fill(f" {api.url}/#token={TOKEN}")
    await button(page, "Sign in").click()
    await expect(page.get_by_text("No insights yet")).to_be_visible()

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
    await expect(page.get_by_text("You are still signed in")).to_be_visible()
    assert "token" not in page.url
    await button(page, "Sign out").click()
    await page.reload()
    await expect(button(page, "Sign in")).to_be_visible()


async def test_a_spaces_token_sees_that_space_alone_and_the_operator_chooses(page, keyless):
    await add_series(keyless, WEBHOOKS[:2], space="ana")
    await add_series(keyless, TIME_ZONES)
    api, refused, cards = Api(keyless.site), [], page.locator(".insight")
    token = keyless.site.ok("token", "create", "--space", "ana", "--read-only").strip()
    page.on("response", lambda response: response.ok or refused.append(response.url))
    await page.goto(f"{api.url}/#token={token}")
    await expect(cards).to_have_text([re.compile("ebhook")])
    await expect(page.get_by_text("Unseen lesson")).to_be_visible()
    await expect(page.get_by_text(re.compile("Spent yesterday|Pipeline|Dismiss$"))).to_have_count(0)
    await expect(choice(page, "Space")).to_have_count(0)
    await follow(page, "#/search?q=webhook+delivered+twice&space=default")
    await expect(page.get_by_text("charged the customer twice").first).to_be_visible()
    await follow(page, "#/pipeline")
    await expect(page.get_by_role("heading", name="Today")).to_be_visible()
    assert refused == []

    await follow(page, f"#token={TOKEN}")
    await expect(cards).to_have_text([re.compile("UTC")])
    await choice(page, "Space").select_option("ana")
    await expect(cards).to_have_text([re.compile("ebhook")])
    await go_to(page, "Memories")
    await page.get_by_label("What should be remembered?").fill("Ana prefers tea.")
    await button(page, "Add memory").click()
    await expect(page.locator(".memory")).to_have_count(3)
    assert keyless.site.value("SELECT space FROM memory_items WHERE content ~ 'tea'") == "ana"
