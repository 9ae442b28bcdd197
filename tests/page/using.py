"""What a person does on the page, and sees there."""

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from tests.support.api import TOKEN


async def open_page(page, api):
    await page.goto(f"{api.url}/#token={TOKEN}")
    await expect(page.get_by_role("heading", name="Today")).to_be_visible()


async def go_to(page, view):
    await page.get_by_role("navigation").get_by_role("link", name=view).click()
    await expect(page.get_by_role("heading", name=view, level=1)).to_be_visible()


async def follow(page, address):
    await page.evaluate("(address) => (location.hash = address)", address)


async def search(page, words):
    await go_to(page, "Search")
    await page.get_by_label("Words or a name").fill(words)
    await page.keyboard.press("Enter")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def choice(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


async def assert_accessible(page):
    """Dark and narrow, then light and wide."""
    for scheme, width in (("dark", 360), ("light", 1280)):
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size({"width": width, "height": 800})
        violations = (await Axe().run(page)).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []
        assert await page.evaluate("document.documentElement.scrollWidth") <= width
