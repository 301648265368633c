"""Each view's numbers against the tables, on audits of every kind, and how the page behaves."""

import io
import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

import faultline
from browsing import cells, go, needs_chromium, opened, views
from builders import ROOT, call, save_parity_model, small_digits, write_config, write_digits
from firefox import firefox, needs_firefox

pytestmark = needs_chromium
OLD_NOTES = (ROOT / "tests/formats/notes-1.json").read_text()
SCORED = ["labelled", "unlabelled", "partly", "anonymous"]


class Run(NamedTuple):
    results: Path
    stdout: str


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """`new` is damaged in its southern site, and 50 samples of `old` are in the training data."""
    folder = tmp_path_factory.mktemp("report")
    config = write_digits(folder)
    rng = np.random.default_rng(0)
    old, new = (pd.read_csv(folder / f"{name}.csv") for name in ("old", "new"))
    for index in new.query("site == 'south'").index:
        Image.fromarray(255 - small_digits()[0][120 + index]).save(folder / new["path"][index])
    old[:50].to_csv(folder / "fitted.csv", index=False)

    log = pd.DataFrame({"p": rng.random(400).round(3)})
    log["site"] = rng.choice(["north", "south", "猫"], 400)
    is_unlabelled = rng.random(400) < 0.6
    labels = np.where(rng.random(400) < log["p"], "Yes", "No")
    log["odd"] = np.where(is_unlabelled, "", labels)
    log.to_csv(folder / "log.csv", index=False)

    datasets = config["datasets"]
    for name, rows, offset in (("old", old, 0), ("new", new, 2)):
        embeddings = rng.normal(offset * (rows[["site"]] == "south"), size=(len(rows), 5))
        np.save(folder / f"{name}.npy", embeddings)
        bare = datasets[name] | {"columns": {"subgroups": "site"}, "independent_rows": True}
        datasets[f"bare_{name}"] = bare
        datasets[f"stored_{name}"] = bare | {"embeddings": f"{name}.npy"}
    config["datasets"] |= {
        "fitted": {"table": "fitted.csv"},
        "log": {"table": "log.csv", "columns": {"label": "odd", "subgroups": "site"}},
    }
    save_parity_model(folder / "other.onnx", sign=-1)
    classes = {"classes": ["No", "Yes"]}
    shift = {"shift": {"tests": "subsample"}}
    config["models"] |= {
        "other": {"path": "other.onnx", **classes},
        "logged": {"predictions": {"scores": "p"}, **classes},
    }
    whole = {
        "model": "parity",
        "reference": "old",
        "candidates": "new",
        "training": "fitted",
        "compare": "other",
        **shift,
    }
    whole["require"] = [{"metric": "accuracy", "at_least": 0.8, "by": "site"}]
    config["audits"] = {
        "labelled": whole | {"report": {"images": 60}},
        "anonymous": whole | {"report": {"anonymous": True}},
        "unlabelled": {"model": "parity", "reference": "bare_old"},
        "partly": {"model": "logged", "reference": "log"},
        "stored": {"reference": "stored_old", "candidates": "stored_new", **shift},
    }
    stdout = call("faultline", "run", write_config(config, folder / "c.yaml"), cwd=folder).stdout
    return Run(folder / "results", stdout)


@pytest.fixture(scope="module")
def browser(run):
    with opened(run.results / "partly/report.html", run.results.parent) as page:
        yield page


@pytest.fixture
def show(run, browser):
    def show(audit, **state):
        browser.goto("about:blank")
        browser.goto(f"{(run.results / audit / 'report.html').as_uri()}#{urlencode(state)}")
        return browser

    yield show
    browser.set_viewport_size({"width": 1280, "height": 720})
    browser.evaluate("localStorage.clear()")


def table(run, audit, name):
    return faultline.load(run.results / audit).table(name)


def percent(share):
    return "–" if pd.isna(share) else f"{share:.1%}"


def download(page, button):
    with page.expect_download() as event:
        button.click()
    return Path(event.value.path())


def listed_samples(page):
    return pd.read_csv(download(page, page.locator("#view .csv").last), encoding="utf-8-sig")


def text_of(pdf):
    pages = (page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    return [" ".join(normalize("NFKC", text).split()) for text in pages]


@pytest.mark.parametrize("audit", SCORED)
def test_overview_and_confusion_have_the_tables_numbers(run, show, audit):
    for name, performance in table(run, audit, "performance").groupby("dataset"):
        page = show(audit, view="overview", dataset=name)
        errors = (performance["n"] * (1 - performance["accuracy"])).map(
            lambda n: "–" if pd.isna(n) else f"{n:.0f}"
        )
        expected = zip(
            (performance["n"] + performance["unlabelled"]).astype(str),
            performance["n"].astype(str),
            performance["accuracy"].map(percent),
            errors,
            strict=True,
        )
        assert [tuple(row[1:]) for row in cells(page) + cells(page, 1)] == list(expected)
        classes = table(run, audit, "classes").query(
            "dataset == @name and subgroup == 'all' and n > 0"
        )
        assert sorted((r[0], r[2], r[4], r[5]) for r in cells(page, 2)) == [
            (r["class"], percent(r["recall"]), str(r["predicted"]), percent(r["precision"]))
            for _, r in classes.iterrows()
        ]
        go(page, "Confusion")
        rows = (
            table(run, audit, "predictions")
            .query("dataset == @name")
            .replace({"label": {"": "(unlabelled)"}})
        )
        counts = pd.crosstab(rows["label"], rows["predicted"], margins=True)[:-1]
        assert {row[0]: list(map(int, row[1:])) for row in cells(page)} == {
            key: list(row) for key, row in counts.iterrows()
        }


@pytest.mark.parametrize("audit", SCORED)
def test_every_count_leads_to_so_many_samples(show, audit):
    for view in ("rates", "strata", "calibration", "overview", "compare"):
        page = show(audit, view=view, subgroup="site=south")
        links = page.locator("#view td a").evaluate_all(
            "links => links.map(a => [a.textContent, a.hash])"
        )
        counts = [(text, address) for text, address in links if text.isdigit()]
        for text, address in counts:
            page.evaluate("address => location.hash = address", address)
            expect(page.locator("#view")).to_contain_text(re.compile(rf"(?<!\d){text} samples?\."))
    assert links or audit in ("unlabelled", "partly")


def test_a_finding_leads_to_all_its_errors_with_its_filters_in_view(run, show):
    page = show("labelled")
    card = page.locator(".finding", has_text="new is shifted")
    expect(card.locator(".examples img")).to_have_count(6)
    expect(card.locator(".statistics p")).to_be_hidden()
    card.get_by_text("See its errors").click()
    expect(page.locator("#choose-outcome")).to_have_value("wrong")
    expect(page.locator("#guide")).to_contain_text("new is shifted")
    truth = page.input_value("#choose-truth")
    rows = table(run, "labelled", "predictions").query("dataset == 'new' and label != predicted")
    rows = rows[rows["label"] == truth] if truth else rows
    assert sorted(listed_samples(page)["source"]) == sorted(rows["source"])
    assert page.locator("#view .tile").count() == len(rows)
    go(page, "Concepts")
    go(page, "Overview")
    expect(page.locator("#choose-dataset")).to_have_value("new")
    page.click("#clear")
    expect(page.locator("#view tbody").first.locator("tr")).to_have_count(2)


def test_a_filter_with_no_menu_shows_and_prints_and_can_be_cleared(run, show):
    page = show("labelled", view="compare")
    fixed = table(run, "labelled", "comparison_samples").query(
        "dataset == 'old' and change == 'fixed'"
    )
    page.locator("#view tbody").last.locator("tr").first.locator("a").nth(3).click()
    expect(page.locator("#view .tile").first).to_contain_text("other: ")
    assert sorted(listed_samples(page)["row"]) == list(fixed["row"])
    assert "Showing only Dataset: old; Outcome: right; other: wrong." in " ".join(
        text_of(page.pdf())
    )
    page.get_by_label("Clear other: wrong").click()
    expect(page.get_by_label("Clear other: wrong")).to_have_count(0)


def test_an_unlabelled_sample_does_not_look_right(show):
    page = show("partly", view="images", outcome="unlabelled")
    assert all(
        re.fullmatch(r"log, row \d+\nno label → \w+ \(\d+%\)", caption)
        for caption in page.locator("#view .tile").all_inner_texts()
    )


def test_leakage_lists_every_pair_from_either_side(run, show):
    leaks = table(run, "labelled", "leakage")
    for dataset in ("old", "fitted"):
        page = show("labelled", view="leakage", dataset=dataset)
        assert len(listed_samples(page)) == len(leaks) == 50
    assert "fitted, row 2: images/0.png" in cells(page)[0][1]
    page.select_option("#choose-dataset", "old")
    page.select_option("#choose-subgroup", "site=south")
    expect(page.locator("#view")).to_contain_text("Listed here: 24.")
    expect(show("stored", view="leakage").locator("#view")).to_contain_text(
        "Leakage was not checked"
    )
    expect(show("anonymous", view="good").locator("#good")).to_contain_text(
        "old has 50 samples with a match"
    )


@pytest.mark.parametrize(("audit", "name"), [("labelled", "new"), ("stored", "stored_new")])
def test_shift_gives_its_verdict_and_its_samples_in_any_subgroup(run, show, audit, name):
    page = show(audit, view="shift", dataset=name, subgroup="site=north")
    size = table(run, audit, "shift/verdicts")["effect_size"][0]
    expect(page.locator("#shift-verdict")).to_contain_text(
        f"{name} is shifted (1 of 1 test). The effect size is {size:.2f}"
    )
    share = table(run, audit, "shift_subgroups").set_index("subgroup")["shift_share"]["site=north"]
    assert cells(page)[0][3] == percent(share) and page.locator("#view select").count() == 2
    expect(page.locator("#view")).to_contain_text("Showing 24 of 30 samples")
    page.click("#brush-right")
    page.keyboard.type("60")
    page.keyboard.press("Tab")
    expect(page).to_have_url(re.compile("brush=0%2C0%2C60%2C100"))
    page.keyboard.type("70")
    page.keyboard.press("Tab")
    expect(page).to_have_url(re.compile("brush=0%2C0%2C60%2C70"))


def test_back_returns_to_the_same_place(show):
    page = show("partly", view="images")
    page.locator("#view .more").click()
    tile = page.locator("#view .tile").nth(90)
    tile.scroll_into_view_if_needed()
    scroll = page.evaluate("scrollY")
    tile.click()
    expect(page.locator("#title")).to_have_text("One sample")
    page.go_back()
    expect(tile).to_be_focused()
    assert page.evaluate("scrollY") == scroll


def test_back_restores_the_filters_and_the_numbers_together(run, show):
    page = show("labelled", view="images", dataset="old")
    page.select_option("#choose-subgroup", "site=south")
    expect(page.locator("#view .shown")).to_contain_text("of 60 samples")
    page.locator("#view .tile").first.click()
    expect(page.locator("#title")).to_have_text("One sample")
    for subgroup, n_samples in (("site=south", 60), ("", 120)):
        page.go_back()
        expect(page.locator("#view .shown")).to_contain_text(f"of {n_samples} samples")
        expect(page.locator("#choose-subgroup")).to_have_value(subgroup)
    page.go_forward()
    expect(page.locator("#view .shown")).to_contain_text("of 60 samples")
    expect(page.locator("#choose-subgroup")).to_have_value("site=south")


def test_the_comparison_has_each_measure_that_a_regression_rests_on(run, show):
    rows = table(run, "labelled", "comparison").query(
        "dataset == 'new' and subgroup == 'site=south'"
    )
    page = show("labelled", view="compare", dataset="new", subgroup="site=south")
    assert [row[-1] for row in cells(page)] == list(rows["verdict"].str.replace("_", " "))
    recalls = rows.query("metric == 'recall'")
    assert sorted((row[0], *row[1:4]) for row in cells(page, 1)) == [
        (row["class"], str(row["n"]), percent(row["value"]), percent(row["compare_value"]))
        for _, row in recalls.iterrows()
    ]


def test_a_sample_shows_its_id_and_a_download_has_it(run, show):
    expect(show("labelled", view="sample", sample=3).locator("#view")).to_contain_text("Idp1")
    listed = listed_samples(show("labelled", view="images", dataset="old"))
    predictions = table(run, "labelled", "predictions").query("dataset == 'old'")
    assert dict(zip(listed["row"], listed["id"], strict=True)) == dict(
        zip(predictions["row"], predictions["id"], strict=True)
    )


def test_downloads_have_their_own_names_and_hold_numbers(run, show):
    page = show("labelled", view="overview")
    page.evaluate("document.querySelectorAll('#good details').forEach(each => each.open = true)")
    files = {}
    for button in page.locator(".csv:visible").all()[-9:]:
        with page.expect_download() as event:
            button.click()
        files[event.value.suggested_filename] = pd.read_csv(
            event.value.path(), encoding="utf-8-sig"
        )
        page.wait_for_timeout(110)  # Chromium allows ten downloads a second
    assert len(files) == 9
    accuracy = table(run, "labelled", "performance").query("subgroup == 'all'")["accuracy"]
    by_dataset = files["labelled-accuracy-by-dataset.csv"]
    assert list(by_dataset["Accuracy"]) == pytest.approx(list(accuracy), abs=5e-4)
    pd.testing.assert_frame_equal(files["labelled-flow.csv"], table(run, "labelled", "flow"))


def test_a_long_note_prints_whole(show):
    page = show("labelled", view="notes")
    page.click("#add-note")
    page.keyboard.insert_text("\n".join(f"line {number}" for number in range(30)))
    assert "line 28 line 29" in " ".join(text_of(page.pdf()))


def test_a_table_is_one_tab_stop_and_terms_explain_themselves(show):
    page = show("labelled", view="overview")
    links = page.locator("#view table").first.locator("a")
    links.first.focus()
    page.keyboard.press("ArrowRight")
    expect(links.nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#view .csv").first).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#view .term", has_text="Accuracy").nth(1)).to_be_focused()
    expect(page.locator("#tip")).to_contain_text("share of labelled samples")
    page.locator("#view .term", has_text="Recall").hover()
    expect(page.locator("#tip")).to_contain_text("share of a class's samples")


@pytest.mark.parametrize(
    ("state", "place", "visible"),
    [
        ({"view": "summary"}, "Summary", "#finding-1"),
        ({"view": "good"}, "Is it good enough?", "#good h2"),
        ({"view": "stages", "to": "shift"}, "What happens on new data?", "#section-shift"),
        ({"view": "cell", "truth": "No", "predicted": "Yes"}, "Where does it fail?", "#title"),
        ({"view": "sample", "sample": 3}, "Where does it fail?", "#title"),
    ],
)
def test_links_land(show, state, place, visible):
    page = show("labelled", **state)
    expect(page.locator("#menu [aria-current=page]")).to_have_text(place)
    assert state["view"] == "summary" or page.locator(visible).bounding_box()["y"] < 720


@pytest.mark.parametrize("audit", [*SCORED, "stored"])
def test_every_view_opens_and_fits_a_phone(show, audit):
    page = show(audit)
    page.set_viewport_size({"width": 390, "height": 700})
    for name in views(page):
        go(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
        too_wide = (
            "[...document.querySelectorAll('.scroll')].filter(e => e.scrollWidth > e.clientWidth)"
        )
        assert page.evaluate(f"{too_wide}.length") == 0, name
        leaked_value = r"undefined|NaN|null|false\b(?![ -](alarm|positive|negative))"
        assert not re.search(leaked_value, page.locator("main").inner_text()), name


def test_an_anonymous_report_points_to_nothing_that_it_lacks(show):
    text = show("anonymous", view="full").locator("main").inner_text()
    assert "match in fitted" in text and not re.search(
        r"\.csv|\.json|images/|Here are|[Rr]ow \d", text
    )


def check_validation(run, pages):
    text = " ".join(pages)
    provenance = json.loads((run.results / "labelled/provenance.json").read_bytes())
    assert len(pages) <= 3
    assert provenance["hashes"]["model"] in text.replace(" ", "")
    for phrase in (
        "site=south",
        "Accuracy of at least 80%",
        "NPV",
        "fitted training 50",
        "Signature",
    ):
        assert phrase in text
    assert "Explore" not in text


def test_the_summary_prints_as_a_validation_summary_and_the_detail_is_a_choice(run, show):
    check_validation(run, text_of(show("labelled").pdf(format="A4")))
    assert "Is the new data different?" in " ".join(text_of(show("labelled", view="full").pdf()))


def test_the_terminal_and_the_markdown_say_each_headline_once(run):
    terminal = run.stdout.split("Audit: ")[1]
    summary = (run.results / "labelled/summary.md").read_text().replace("\\", "")
    titles = [finding.title for finding in faultline.load(run.results / "labelled").findings]
    assert len(titles) > 3 and len(terminal.splitlines()) <= 23
    assert terminal.count(titles[0]) == summary.count(titles[0]) == 2  # it opens them too
    assert all(terminal.count(title) == summary.count(title) == 1 for title in titles[1:])


def notes(page):
    return sorted(field.input_value() for field in page.locator(".notes textarea").all())


def import_notes(page, text):
    page.set_input_files(
        "input[type=file]",
        {"name": "n.json", "mimeType": "application/json", "buffer": text.encode()},
    )
    expect(page.locator("#kept")).to_contain_text(re.compile("mported"))


def exported(page):
    return download(page, page.locator("#export")).read_text()


def test_notes_go_there_and_back_and_no_text_is_lost(show):
    """Two audits stand for two people."""
    page = show("labelled", view="notes")
    page.click("#add-note")
    page.keyboard.insert_text("first")
    go(page, "Knowledge")
    page.fill("#description", "old words")
    sent = exported(page)
    import_notes(show("partly", view="notes"), sent)
    expect(page.locator("#kept")).to_contain_text("2 new")
    page.fill(".notes textarea", "second")
    go(page, "Knowledge")
    page.fill("#description", "new words")
    returned = exported(page)
    for text in (returned, sent):  # an older file undoes nothing
        import_notes(show("labelled", view="knowledge"), text)
        expect(page.locator("#description")).to_have_value("new words")
    go(page, "Notes")
    assert notes(page) == ["second"]
    page.fill(".notes textarea", "mine")
    show("partly", view="notes").fill(".notes textarea", "theirs")
    returned = exported(page)
    for _ in range(2):
        import_notes(show("labelled", view="notes"), returned)
        assert notes(page) == ["mine", "theirs"]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Delete").first.click()
    assert notes(show("labelled", view="notes")) == ["mine"]


def test_released_notes_open_and_two_projects_keep_theirs_apart(run, show):
    other = run.results / "elsewhere"
    shutil.copytree(run.results / "labelled", other, dirs_exist_ok=True)
    page = (other / "report.html").read_text()
    (other / "report.html").write_text(re.sub(r'"project":"\w+"', '"project":"another"', page))
    book = json.loads(OLD_NOTES)
    book["notes"].append(book["notes"][0] | {"text": "A copy"})  # with the same time
    page = show("labelled")
    page.evaluate(
        "text => localStorage.setItem('faultline:labelled:parity', text)", json.dumps(book)
    )
    assert notes(show("labelled", view="notes")) == ["A copy", "An old note"]
    page.locator(".notes textarea").first.fill("Edited")
    assert notes(show("labelled", view="notes")) == ["An old note", "Edited"]
    assert json.loads(exported(show("elsewhere", view="notes")))["notes"] == []
    assert page.get_by_text("Import 2 notes").count() == 2


@pytest.mark.parametrize(
    ("stored", "current"),
    [
        ("#view=findings", "#view=summary"),
        ("#view=stages", "#view=good"),
        ("#view=stages&to=decision", "#view=stages&to=regions"),
        ("#view=shift&candidate=new", "#view=shift&dataset=new"),
    ],
)
def test_a_released_notes_link_leads_to_its_view(show, stored, current):
    page = show("labelled", view="notes")
    import_notes(page, OLD_NOTES.replace("#view=matrix", stored))
    expect(page.get_by_text("The view it is about")).to_have_attribute("href", current)


def test_a_project_is_known_by_its_folder(run):
    pages = [(run.results / audit / "report.html").read_text() for audit in ("labelled", "partly")]
    assert len({re.search(r'"project":"\w+"', page)[0] for page in pages}) == 2


def test_two_tabs_lose_nothing(show):
    first = show("labelled", view="knowledge")
    second = first.context.new_page()
    second.goto(first.url)
    first.fill("#description", "from the first")
    expect(second.locator("#description")).to_have_value("from the first")
    second.fill("#questions", "from the second")
    expect(first.locator("#questions")).to_have_value("from the second")
    expect(first.locator("#description")).to_have_value("from the first")
    second.close()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b", "not a file of Faultline's notes"),
        ('{"format": "faultline-notes", "version": 1}', "an entry is damaged"),
        (OLD_NOTES.replace("Yes", "cat"), "no such class: “cat”"),
    ],
)
def test_an_import_says_what_is_wrong(show, text, message):
    page = show("labelled", view="notes")
    import_notes(page, text)
    expect(page.locator("#kept")).to_contain_text(message)


@needs_firefox
def test_notes_and_print_in_firefox(run):
    report = run.results / "labelled/report.html"
    all_notes = "[...document.querySelectorAll('textarea')].map(field => field.value).join()"
    with firefox() as tab:
        tab.open(report)
        check_validation(run, text_of(tab.pdf()))
        tab.open(report, "view=notes")
        tab.run(
            "document.querySelector('#add-note').click(), document.execCommand('insertText', "
            "false, 'Typed')"
        )
        tab.run(
            "window.taken = new Promise((done) => addEventListener('notebook', () => done())), 0"
        )
        tab.choose_file(ROOT / "tests/formats/notes-1.json")
        tab.run("taken")
        tab.open(report, "view=notes")
        assert tab.run(all_notes) == "An old note,Typed"
