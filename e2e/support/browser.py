"""A real browser."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, ConsoleMessage, Page, Request, sync_playwright

from support.home import program
from support.waiting import DEADLINE

# Chromium logs this for a page that rightly asks its visitor to sign in, or refuses a form.
REFUSED = re.compile("the server responded with a status of 40[01]")


@contextlib.contextmanager
def chromium(home: Path) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"),
            args=["--disable-gpu", "--disable-quic"],
            env={"HOME": str(home), "PATH": os.environ["PATH"]},
        )


@contextlib.contextmanager
def visitor(browser: Browser, origin: str) -> Iterator[Page]:
    """A tab with no cookies. Its pages must log no errors, and ask no other origin for anything."""
    problems: list[str] = []
    requests: list[Request] = []

    def note(message: ConsoleMessage) -> None:
        pages = [request.url for request in requests if request.is_navigation_request()]
        is_refusal = REFUSED.search(message.text) and message.location["url"] in pages
        if message.type in ("error", "warning") and not is_refusal:
            problems.append(message.text)

    with browser.new_context(base_url=origin, viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(DEADLINE * 1000)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request))
        yield page
    assert problems == []
    assert [request.url for request in requests if not request.url.startswith(f"{origin}/")] == []


def save_screenshots(page: Page, name: str) -> None:
    """Does nothing unless WAKELINE_SCREENSHOTS names a folder."""
    if folder := os.environ.get("WAKELINE_SCREENSHOTS"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True, caret="initial")
