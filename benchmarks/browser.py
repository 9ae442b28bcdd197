"""The web page in a headless browser."""

import shutil
import time

from playwright.sync_api import sync_playwright

# Each view's address, and what has to be on screen for it to be of use.
_VIEWS = {
    "today": ("#/today", [".figures", "[aria-label=Insights] :is(.insight, .empty)"]),
    "memories": ("#/memories", [".split :is(.memory, .empty)"]),
    "search": ("#/search?q={query}", [".results :is(.hit, .empty)"]),
    "pipeline": ("#/pipeline", [".stage:not(.unknown)", ".meter"]),
}


def chromium() -> str | None:
    """The one on PATH. None stands for Playwright's own."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def view_times(url: str, token: str, query: str = "error after upgrade") -> dict[str, float]:
    """Milliseconds from opening each view in a new tab until it is usable. Search includes running the query."""
    times = {}
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium()) as browser:
        context = browser.new_context()
        with context.new_page() as page:
            page.goto(f"{url}/#token={token}")
            page.locator(".figures").wait_for()
        for view, (address, parts) in _VIEWS.items():
            with context.new_page() as page:
                started = time.perf_counter()
                page.goto(f"{url}/{address.format(query=query)}", wait_until="commit")
                # A locator looks less and less often; this looks at every frame.
                page.evaluate(_UNTIL_SHOWN, parts)
                times[view] = (time.perf_counter() - started) * 1000
                if page.get_by_text("Unknown for now").or_(page.get_by_text("That did not work")).count():
                    raise RuntimeError(f"The {view} view shows an error.")
    return times


_UNTIL_SHOWN = """async (parts) => {
    const deadline = performance.now() + 60000;
    while (!parts.every((part) => document.querySelector(part))) {
        if (performance.now() > deadline) throw new Error(`Not shown: ${parts}`);
        await new Promise(requestAnimationFrame);
    }
}"""
