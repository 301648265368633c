"""A report in Chromium, watched for errors and for any request."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="install Chromium, or set CHROMIUM")


@contextmanager
def opened(report):
    with sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        address = Path(report).absolute().as_uri()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on(
            "request",
            lambda r: r.url.startswith((address, "data:", "blob:")) or trouble.append(r.url),
        )
        page.goto(address)
        yield page
        assert not trouble


def go(page, name):
    page.locator("#menu").get_by_text(name, exact=True).click()
    page.locator("#menu [aria-current=page]", has_text=name).wait_for()


def cells(page, position=0):
    rows = page.locator("#view table").nth(position).locator("tbody tr")
    return rows.evaluate_all(
        "rows => rows.map(row => [...row.children].map(cell => cell.innerText))"
    )


def views(page):
    return page.locator("#menu a").all_inner_texts()
