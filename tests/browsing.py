"""Chromium for the dashboard's tests. A test that takes `page` runs in a wide and a narrow window, light and dark.

With SCREENSHOTS naming a folder, `look` saves a picture there.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
# Text that runs out of the window or of a dialog, other than where it scrolls or is cut on purpose.
OVERFLOWS = """() => [document.documentElement, ...document.querySelectorAll("dialog[open], .card, .file, .rows")]
    .filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.className || node.tagName)"""


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or name it in CHROMIUM."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@pytest.fixture(params=["1280-light", "1280-dark", "400-light", "400-dark"])
def page(request, browser):
    """No test may leave an error, an alert or a breach of the content policy behind."""
    width, scheme = request.param.split("-")
    with browser.new_page(viewport={"width": int(width), "height": 800}, color_scheme=scheme) as page:
        faults, page.variant = [], request.param
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
    assert not faults


def look(page, name):
    """All of the page fits its window, and nobody's text has become markup."""
    page.wait_for_selector(".loading", state="detached")
    assert page.evaluate(OVERFLOWS) == []
    assert page.locator("body script, main img, dialog img").count() == 0
    if folder := os.environ.get("SCREENSHOTS"):
        whole = not page.locator("dialog[open]").count()
        page.screenshot(path=Path(folder) / f"{name}-{page.variant}.png", full_page=whole)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()
