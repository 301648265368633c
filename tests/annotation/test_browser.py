"""A scripted worker does every operation in Chromium, across a killed server."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from annotating import ready, served
from browsing import CHROMIUM, needs_chromium
from builders import call, save_parity_model, write_config

HOSTILE = "<script>document.title = 'ran'</script> & (so on)"


def answer(page, predicted):
    """Does the task on the page, and returns its operation."""
    body, keys = page.locator("body"), page.keyboard
    ready(page)
    operation, task = (body.get_attribute(f"data-{key}") for key in ("operation", "task"))
    question = page.locator("h1").inner_text()
    if operation == "expect":
        keys.type("Stroke")
        keys.press("Enter")
    elif operation == "annotate":
        picture = page.locator("img").first
        if predicted[int(re.search(r"\d+", picture.get_attribute("src"))[0])] == "Yes":
            expect(picture).to_have_js_property("complete", True)
            x, y, width, height = picture.bounding_box().values()
            page.mouse.move(x + width * 0.75, y + height * 0.5)
            page.mouse.down()
            page.mouse.move(x + width * 0.25, y + height * 0.25)
            page.mouse.up()
            keys.insert_text(HOSTILE)
        else:
            keys.press("Alt+KeyN")
            keys.type("line")
        keys.press("Enter")
    elif operation == "relate":
        page.locator(f"button[value={'unrelated' if HOSTILE in question else 'kind_of'}]").click()
    else:
        assert HOSTILE in question and page.locator("img").count()
        keys.press("Alt+KeyC")
        keys.press("1" if operation == "verify" else "2")
    expect(body).not_to_have_attribute("data-task", task)
    return operation


@needs_chromium
def test_every_operation_through_the_page_reaches_the_next_report(project):
    stage = {"images": 20, "budget": 5, "workers": {"most": 1, "gold": 0}}
    project["audits"] = {"a": {"model": "parity", "reference": "old", "mechanisms": stage}}
    output = call("faultline", "run", write_config(project)).stdout
    assert "Waiting for people's answers: 2 to expect, 20 to annotate" in output
    predicted = pd.read_csv("results/a/mechanisms/saliency.csv")["predicted_class"]

    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install()
        with served(0) as link:
            assert link.startswith("http://127.0.0.1:")
            page.goto(link)
            expect(page.locator("form")).to_be_visible()
            done = [answer(page, predicted) for _ in range(8)]
            ready(page)
        page.locator("#unsure").click()
        expect(page.locator("#message")).to_contain_text("Not saved")
        with served(link.split(":")[2].split("/")[0]) as again:
            assert again == link
            assert HOSTILE in page.eval_on_selector_all(
                "#elements *", "all => all.map(o => o.value)"
            )
            while page.locator("form").is_visible():
                done.append(answer(page, predicted))
            expect(page.locator("#count")).to_have_text(
                f"{len(done)} answered by you, 0 open for all"
            )
        assert set(done) == {"expect", "annotate", "relate", "verify", "judge"}
        assert not errors and page.title() == "Faultline annotation"

        shutil.rmtree("results")
        call("faultline", "run", "faultline.yaml")
        page.goto(Path("results/a/report.html").absolute().as_uri())
        expect(page.locator("#why .verdict")).to_contain_text(
            f"nobody expected. By typicality: “{HOSTILE}”"
        )
        page.locator("a[href*='query=']").first.evaluate("link => link.click()")
        expect(page.locator("#matches")).to_have_text(re.compile(r"^[1-9]\d* of"))
        assert page.title() == "Faultline: a"
    ledger = pd.read_csv("results/a/mechanisms/ledger.csv")
    assert list(ledger["operation"]) == done and ledger["used"].all()
    assert ledger.query("operation == 'judge'")["confidence"].tolist() == [0.7]
    box = ledger.query("operation == 'verify'")["item"].iloc[0].split(" | ")[-1]
    assert list(map(float, box.split(","))) == pytest.approx([0.25, 0.25, 0.5, 0.25], abs=0.01)

    save_parity_model("model.onnx", sign=-1)  # the answers were about the old model's maps
    call("faultline", "run", "faultline.yaml", path := "results/a/mechanisms/ledger.csv")
    ledger = pd.read_csv(path)
    assert set(ledger.query("not used")["operation"]) == {"annotate", "verify"}
    assert len(ledger) == len(done) and not ledger.query("operation == 'annotate'")["used"].any()
