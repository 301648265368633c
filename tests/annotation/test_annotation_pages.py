"""The annotation pages in Chromium, with slips of the finger and a server that comes and goes."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from annotating import app_of, batch_at, labels_in, queue_at, ready, texts
from browsing import CHROMIUM, needs_chromium
from faultline.annotation.database import WorkerLinks
from faultline.annotation.tasks import LABEL_STUDIO
from faultline.stages.mechanisms.annotation.store import read_answers, transaction

pytestmark = needs_chromium


class Server:
    """Answers the page's requests in this process, and fails those that hold a `broken` word."""

    def __init__(self, page):
        self.page, self.broken = page, []
        page.route("**/*", self.answer)

    def answer(self, route):
        request, path = route.request, urlsplit(route.request.url).path
        if any(word in path for word in self.broken):
            return route.abort()
        with self.client.open(path, method=request.method, data=request.post_data) as reply:
            route.fulfill(status=reply.status_code, headers=dict(reply.headers), body=reply.data)

    def open(self, work, broken=()):
        app, link = app_of(work)
        self.client, self.broken = app.test_client(), list(broken)
        self.page.goto(f"http://127.0.0.1{link}")
        return self.page


@pytest.fixture(scope="module")
def server():
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install()  # so that no test waits for the page to try again
        yield Server(page)
        assert not errors


def test_a_second_press_answers_nothing_unseen_and_an_answer_can_be_undone(server, tmp_path):
    batch = batch_at(tmp_path, ["<i>good", "1"], new=texts("<b>one</b>", "two", "three"))
    page = server.open(batch)
    passage, good = page.locator("blockquote"), page.get_by_role("button", name="<i>good")
    ready(page)
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 2)
    for press, following in ((good.click, "two"), (lambda: page.keyboard.press("Alt+0"), "three")):
        press()
        expect(passage).to_have_text(following)
        page.clock.run_for(400)
        press()
        page.clock.run_for(400)
        ready(page)
    page.clock.resume()
    assert labels_in(batch) == {0: "<i>good", 1: ""}
    page.keyboard.press("Alt+KeyZ")
    page.keyboard.press("Alt+KeyZ")
    expect(passage).to_have_text("<b>one</b>")
    expect(page.locator("#note")).to_contain_text("“<i>good”")
    ready(page)
    page.keyboard.press("1")  # the class of that name, and not the first
    expect(passage).to_have_text("three")
    assert labels_in(batch) == {0: "1", 1: ""}


def test_many_classes_are_searched(server, tmp_path):
    batch = batch_at(tmp_path, [*(f"tiger cat {n}" for n in range(20)), "Café_tiger", "tiger"])
    page = server.open(batch)
    for typed in ("cafe t", "tiger"):
        ready(page)
        before = page.locator("blockquote").inner_text()
        page.keyboard.insert_text(typed)
        page.keyboard.press("Enter")
        expect(page.locator("blockquote")).not_to_have_text(before)
    assert labels_in(batch) == {0: "Café_tiger", 1: "tiger"}


def test_boxes_outlast_a_reload_and_sending_waits_for_the_pictures(server, tmp_path):
    queue = queue_at(tmp_path, 1)
    page = server.open(queue)
    ready(page)
    page.keyboard.press("Alt+KeyN")
    page.keyboard.insert_text("ear")
    page.keyboard.press("Alt+KeyN")  # there is only one outlined area
    server.broken = [".png"]
    page.reload()
    expect(page.locator("#concepts [name=element]")).to_have_value("ear")
    expect(page.locator("#status")).to_have_text("Waiting for the pictures…")
    page.keyboard.press("Enter")
    server.broken = []
    page.clock.run_for(1000)
    ready(page)
    assert not read_answers(queue.path)
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 2
    saving = "document.querySelector('#send').click(), document.querySelector('#status').innerText"
    assert page.evaluate(saving) == "Saving…"
    expect(page.locator("#count")).to_contain_text("1 answered")
    ((mention,),) = (answer.value for answer in read_answers(queue.path))
    assert mention.element == "ear" and mention.box and not page.locator("#concepts li").count()


def test_the_page_says_why_it_has_no_task(server, tmp_path):
    queue = queue_at(tmp_path, "0.2")
    queue.export()
    page = server.open(queue, broken=["/task"])
    links = WorkerLinks([lambda: transaction(queue.path)])
    expect(page.locator("h1")).to_have_text("The server cannot be reached.")
    server.broken = []
    page.clock.run_for(5000)
    expect(page.locator("h1")).to_contain_text("An export to Label Studio holds 2")
    expect(page.locator("#note")).to_contain_text("faultline annotate CONFIG --release")
    assert links.release(LABEL_STUDIO) == 2
    page.clock.run_for(5000)
    expect(page.locator("h1")).to_contain_text("Draw a box")
    ready(page)
    links.revoke("w")
    page.locator("#unsure").click()
    expect(page.locator("#message")).to_contain_text("Not saved: Ask whoever sent you this link")
