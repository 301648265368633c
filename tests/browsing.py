"""A report in Chromium, watched for errors and for any request."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="install Chromium, or set CHROMIUM")


PLACES = {
    "Summary": [],
    "Is it good enough?": ["Overview", "Compare", "Leakage"],
    "Where does it fail?": ["Confusion", "Samples"],
    "Why does it fail?": ["Concepts", "Query", "Knowledge", "Regions"],
    "What happens on new data?": ["Shift"],
    "Can it be fixed?": ["Notes"],
}


@contextmanager
def opened(report, folder=None):
    """Other files may be opened only within `folder`."""
    with sync_playwright() as playwright:
        page, trouble = (
            playwright.chromium.launch(executable_path=CHROMIUM).new_context().new_page(),
            [],
        )
        address = Path(report).absolute().as_uri()
        allowed = folder.as_uri() if folder else address
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on(
            "request",
            lambda r: r.url.startswith((allowed, "data:", "blob:")) or trouble.append(r.url),
        )
        page.goto(address)
        yield page
        assert not trouble


def go(page, name):
    """To a section or one of its views, by clicking."""
    place = next(place for place, own in PLACES.items() if name in (place, *own))
    for menu, text in [("menu", place), *[("tabs", name)] * (name not in (place, "Notes"))]:
        link = page.locator(f"#{menu}").get_by_text(text, exact=True)
        address = link.get_attribute("href")
        page.evaluate(
            "window.moved = new Promise((done) => addEventListener('hashchange', () => done())), 0"
        )
        moves = not page.url.endswith(address)
        link.click()
        if moves:
            page.evaluate("moved")


def cells(page, position=0):
    rows = page.locator("#view table").nth(position).locator("tbody tr")
    return rows.evaluate_all(
        "rows => rows.map(row => [...row.children].map(cell => cell.innerText))"
    )


def views(page):
    assert page.locator("#menu a").all_inner_texts() == list(PLACES)
    if page.locator("#sharing.anonymous").count():
        return [*PLACES, "Overview", "Compare", "Confusion", "Knowledge"]
    return [name for place, own in PLACES.items() for name in own or [place]]
