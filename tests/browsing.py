"""A report in Chromium, watched for errors and for any request."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="install Chromium, or set CHROMIUM")

# The entries of the menu, and the views under each.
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
    """Yield the report's page. It may open other files only within `folder`."""
    address = Path(report).absolute().as_uri()
    allowed = (folder.as_uri() if folder else address, "data:", "blob:")
    problems = []

    def check_message(message):
        if message.type == "error":
            problems.append(message.text)

    def check_request(request):
        if not request.url.startswith(allowed):
            problems.append(request.url)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_context().new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", check_message)
        page.on("request", check_request)
        page.goto(address)
        yield page
        assert not problems


def go(page, name):
    """Click through to an entry of the menu, or to one of its views."""
    place = next(place for place, tabs in PLACES.items() if name in (place, *tabs))
    _follow_link(page, "#menu", place)
    if name not in (place, "Notes"):  # the notes have no tab
        _follow_link(page, "#tabs", name)


def _follow_link(page, navigation, text):
    link = page.locator(navigation).get_by_text(text, exact=True)
    changes_address = not page.url.endswith(link.get_attribute("href"))
    # The closing 0 keeps Playwright from waiting for the promise here.
    page.evaluate(
        "window.moved = new Promise((done) => addEventListener('hashchange', () => done())), 0"
    )
    link.click()
    if changes_address:
        page.evaluate("moved")


def cells(page, position=0):
    """The texts in the body of one of the view's tables."""
    rows = page.locator("#view table").nth(position).locator("tbody tr")
    return rows.evaluate_all(
        "rows => rows.map(row => [...row.children].map(cell => cell.innerText))"
    )


def views(page):
    """The names that `go` takes in this report."""
    assert page.locator("#menu a").all_inner_texts() == list(PLACES)
    if page.locator("#sharing.anonymous").count():
        return [*PLACES, "Overview", "Compare", "Confusion", "Knowledge"]
    return [name for place, tabs in PLACES.items() for name in tabs or [place]]
