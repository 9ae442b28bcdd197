from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from benchmarks.browser import chromium

# The limit only stops a hang.
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright:
        if not (chromium() or Path(playwright.chromium.executable_path).exists()):
            pytest.skip("Chromium is not installed")
        async with await playwright.chromium.launch(executable_path=chromium()) as browser:
            yield browser


@pytest.fixture
async def page(browser):
    """Fails the test if a script throws or the page breaks its own policy."""
    faults = []
    async with await browser.new_context() as context:
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert not faults
