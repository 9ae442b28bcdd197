import os
import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from benchmarks.browser import chromium

# The limit only stops a hang.
expect.set_options(timeout=60_000)

# The page looks every 2 s, and a test waits for many such looks.
_HURRY = "{ const every = setInterval; window.setInterval = (run, ms) => every(run, Math.min(ms, 700)); }"


def _launch(playwright):
    if os.environ.get("BROWSER_UNDER_TEST") == "firefox":
        # Mozilla's own build, over WebDriver BiDi.
        path = shutil.which("firefox-esr") or shutil.which("firefox")
        return playwright.firefox.launch(channel="moz-firefox", executable_path=path)
    if not (chromium() or Path(playwright.chromium.executable_path).exists()):
        pytest.skip("Chromium is not installed")
    return playwright.chromium.launch(executable_path=chromium())


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright, await _launch(playwright) as browser:
        yield browser


@pytest.fixture
async def page(browser):
    """Fails the test if a script throws or the page breaks its own policy."""
    faults = []
    async with await browser.new_context() as context:
        context.set_default_timeout(60_000)
        await context.add_init_script(_HURRY)
        page = await context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert not faults
