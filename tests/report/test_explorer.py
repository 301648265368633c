"""The explorer on hostile names, with a second model, with notes, and with no samples shown."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from browsing import cells, go, needs_chromium, opened, views
from builders import ROOT, save_parity_model, snakemake, write_config
from faultline import FaultlineError
from faultline.auditing.plan import Plan
from faultline.cli.main import main
from faultline.config.scope import Scope
from faultline.runner.config.loading import parse_config
from faultline.stages.mechanisms.plan import MechanismsPlan

HOSTILE = "<img src=x onerror=alert(1)>&#</script>"
REPORT = "results/a/report.html"


@needs_chromium
def test_hostile_names_two_models_notes_and_an_anonymous_report(project):
    rows = pd.read_csv("old.csv").replace({"No": HOSTILE, "north": HOSTILE})
    rows.loc[0, "path"] = str(Path("images/0.png").rename("images/<b>'secret\".png"))
    rows.to_csv("old.csv", index=False)
    save_parity_model("other.onnx", sign=-1)
    classes = [HOSTILE, "Yes"]
    project["models"] = {n: {"path": f"{n}.onnx", "classes": classes} for n in ("model", "other")}
    audit = {"model": "model", "reference": "old", "report": {"compare": "other", "images": 50}}
    audit |= {"regions": {"triplets": 1}, "mechanisms": {"images": 120}}
    project["audits"] = {"a": audit}
    snakemake(project, "--until", "map_saliency")
    box = {"left": 0, "top": 0, "width": 4, "height": 4, "object_label": HOSTILE}
    mapped = pd.read_csv("results/a/mechanisms/saliency.csv")[:30]
    annotations = [
        {"image": row.image, "true_label": row.true_class, "predicted_label": row.predicted_class}
        for row in mapped.itertuples()
    ]
    lines = [json.dumps(annotation | {"boxes": [box]}) for annotation in annotations]
    Path("s.jsonl").write_text("\n".join(lines))
    assert main(["import", write_config(project), "s.jsonl"]) == 0
    snakemake(project)

    with opened(REPORT) as page:
        for name in views(page):
            go(page, name)
            assert not page.locator("img[src=x], b").count()
        go(page, "Concepts")
        assert cells(page)[0][0] == HOSTILE
        page.locator("#view td a").first.click()
        expect(page.locator("#matches")).to_have_text("30 of 30 annotated images match.")
        page.goto(page.url.split("#")[0] + "#view=sample&sample=0")
        expect(page.locator("#view")).to_contain_text("<b>'secret\".png")
        go(page, "Samples")
        expect(page.locator("#view")).to_contain_text(
            "of 120 samples. The report holds the content of 50"
        )
        go(page, "Compare")
        right = round(120 * pd.read_csv("results/a/performance.csv")["accuracy"][0])
        assert cells(page, 2)[0][4:] == [str(right), str(120 - right)]

        go(page, "Notes")
        page.click("#add-note")
        page.keyboard.insert_text(HOSTILE)
        page.set_input_files("input[type=file]", ROOT / "tests/formats/notes-1.json")
        expect(page.locator("textarea")).to_have_count(2)
        page.reload()
        notes = [field.input_value() for field in page.locator("textarea").all()]
        assert notes == ["An old note", HOSTILE]
        page.set_input_files("input[type=file]", "old.csv")
        expect(page.locator("#kept")).to_contain_text("Nothing was imported")
        go(page, "Knowledge")
        page.fill("#expected", "loop\n\n arc ")
        page.reload()
        with page.expect_download() as download:
            page.click("#export")
        download.value.save_as("notes.json")
    audit["mechanisms"] |= {"knowledge": "notes.json", "expected": {"Yes": ["bar"]}}
    config = parse_config(project)
    expected = MechanismsPlan(Plan(config), Scope(config, "a")).settings.expected
    assert expected == {HOSTILE: ["loop", "arc"], "Yes": ["bar", "stroke (thin) & hook"]}

    Path("notes.json").write_text(Path("notes.json").read_text().replace("Yes", "cat"))
    with pytest.raises(FaultlineError, match=r"notes\.json: 'cat' is not one of"):
        MechanismsPlan(Plan(config), Scope(config, "a"))

    audit["mechanisms"], audit["report"] = {"images": 120}, {"anonymous": True}
    snakemake(project)
    text = Path(REPORT).read_text("utf-8")
    pictures = re.findall(r"data:image/\w+;base64,\w", text)
    assert len(pictures) == text.count("<img alt") == 9  # plots of numbers only
    assert not re.search(r"images/|secret|\bp\d+\b|[Rr]ow \d", re.sub(r"base64,[^\"]*", "", text))
    with opened(REPORT) as page:
        for name in views(page):
            go(page, name)
        go(page, "Overview")
        assert cells(page)[0][4] == str(120 - right)
