"""Opens a local page in headless Chromium, found on PATH or named by CHROMIUM."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

WIDE, NARROW = 1100, 360
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@contextlib.contextmanager
def chromium():
    """Yields `open_page(path, scheme="light", width=WIDE)`. Skips the test without a browser.

    A page's `problems` lists its console errors, dialogs and attempts to load anything else.
    """
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)

        def open_page(path, scheme="light", width=WIDE):
            size, address = {"width": width, "height": 800}, Path(path).resolve().as_uri()
            page = browser.new_page(color_scheme=scheme, viewport=size, offline=True)
            page.problems = problems = []
            page.on(
                "console", lambda message: message.type == "error" and problems.append(message.text)
            )
            page.on("pageerror", lambda error: problems.append(error.message))
            page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
            page.on(
                "request", lambda request: request.url != address and problems.append(request.url)
            )
            page.goto(address)
            return page

        with contextlib.closing(browser):
            yield open_page


def overflows(page):
    """Whether the page scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def contrast(page, selector):
    """The WCAG contrast ratio of an element's text against the page's background."""
    text = page.locator(selector).first.evaluate("it => getComputedStyle(it).color")
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    darker, lighter = sorted(map(luminance, (text, ground)))
    return (lighter + 0.05) / (darker + 0.05)


def luminance(colour):
    """The relative luminance of a computed `rgb(r, g, b)`."""
    channels = [int(channel) / 255 for channel in colour[colour.index("(") + 1 : -1].split(",")[:3]]
    linear = [
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
        for channel in channels
    ]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
