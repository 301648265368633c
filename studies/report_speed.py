"""The report's size, and how soon it answers in Chromium, with 50,000 samples of 1,000 classes.

The predictions and 5,000 annotations are made up, and handed straight to the report's internal
functions. The images are crops of a photo. The peer is a page that only parses the same data.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_sample_image

from faultline.auditing.explorer import Explorer
from faultline.auditing.population import Population
from faultline.auditing.results import Hashes, Provenance, Results
from faultline.config.scope import Scope
from faultline.data.samples import Samples
from faultline.models.image_input import ImageInput
from faultline.models.predictions import PredictionFiles
from faultline.report.explorer_data import explorer_data
from faultline.report.page import QUESTIONS, Page, Part
from faultline.report.rendering import render
from faultline.runner.config.loading import parse_config
from faultline.stages.mechanisms.stage import STAGE
from studies.common.datasets import photo_crops
from studies.common.results import Measurements, Row
from studies.common.timing import Workspace
from studies.config import ReportSpeed

_N_SAMPLES = 50_000
_N_ANNOTATED = 5000
_N_FILES = 50
_CLASSES = [f"class {index}" for index in range(1000)]
_VIEWS = (
    "overview",
    "matrix",
    "images",
    "concepts",
    "cell&truth=class 1&predicted=class 1",
    "query&query=1 AND NOT (2 OR 3)",
)
# Milliseconds until the frame after the view is drawn.
_TIME_VIEW = """async (hash) => {
  const start = performance.now();
  location.hash = hash;
  await new Promise((done) => addEventListener("hashchange", done, { once: true }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
_TIME_LOAD = "performance.getEntriesByType('navigation')[0].duration"


def _invent_predictions(folder: Path, rng: np.random.Generator) -> Population:
    for index, image in enumerate(photo_crops(_N_FILES, 224, rng)):
        Image.fromarray(image).save(folder / f"{index}.png")
    sources = [str(folder / f"{index % _N_FILES}.png") for index in range(_N_SAMPLES)]
    subgroups = {"site": list(rng.choice(list("abcdefgh"), _N_SAMPLES))}
    rows = list(range(_N_SAMPLES))
    samples = Samples(str(folder), rows, sources, subgroups=subgroups, root=str(folder))
    y_true = rng.integers(len(_CLASSES), size=_N_SAMPLES)
    correct = rng.random(_N_SAMPLES) < 0.8
    y_pred = np.where(correct, y_true, rng.integers(len(_CLASSES), size=_N_SAMPLES))
    confidence = rng.random(_N_SAMPLES)
    images = ImageInput(
        "x", "float32", (), (224, 224), None, "rgb", "channels_first", 255, [0], [1]
    )
    return Population(_CLASSES, images, {"d": samples}, y_true, y_pred, confidence)


def _invent_annotations(folder: Path, rng: np.random.Generator) -> Results:
    concepts = pd.DataFrame(
        {
            "row": np.repeat(range(_N_ANNOTATED), 6),
            "concept": rng.zipf(1.3, 6 * _N_ANNOTATED) % 200,
        }
    )
    empty = pd.DataFrame(columns=["row", "class", "mechanism", "verdict", "expected"])
    tables = {
        "mechanisms/concepts": concepts.drop_duplicates().astype({"concept": str}),
        "mechanisms/saliency": pd.DataFrame({"row": range(_N_ANNOTATED)}),
        "mechanisms/status": pd.DataFrame([{"simulated": True}]),
        "mechanisms/comparison": empty,
        "mechanisms/rules": empty,
        "mechanisms/implicit_errors": empty,
    }
    crop = load_sample_image("china.jpg")[:128, 200:328]
    images = np.broadcast_to(crop, (_N_ANNOTATED, 128, 128, 3))
    (folder / "mechanisms").mkdir()
    files = [folder / "mechanisms/pictures.npy", folder / "mechanisms/maps.npy"]
    np.save(files[0], images)
    np.save(files[1], (images[..., 0] / 255).astype(np.float16))

    keys = {
        "models": {"m": {"path": "m.onnx", "classes": _CLASSES}},
        "datasets": {"d": {"table": "t"}},
        "audits": {"a": {"model": "m", "reference": "d", "mechanisms": {}}},
    }
    config = parse_config(keys)
    provenance = Provenance(samples={"d": _N_SAMPLES}, hashes=Hashes(datasets={"d": {}}))
    return Results(Scope(config, "a"), provenance, tables, folder, folder, files)


def _render_report(folder: Path) -> str:
    rng = np.random.default_rng(0)
    population = _invent_predictions(folder, rng)
    results = _invent_annotations(folder, rng)
    page = Page([], {key: Part(title, [], [], []) for key, title in QUESTIONS.items()})
    data = explorer_data(
        results, [STAGE], Explorer(population, {}), [], PredictionFiles(None, None, {}), {}
    )
    return render(page, results, population.datasets, data)


def _time_in_browser(report: Path, peer: Path) -> Iterator[Row]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(peer.as_uri())  # to warm the browser up
        for name, file in (("loading the peer", peer), ("loading the report", report)):
            page.goto(file.as_uri())
            milliseconds = page.evaluate(_TIME_LOAD)
            yield {"step": name, "median_ms": milliseconds, "worst_ms": milliseconds}
        for view in _VIEWS:
            times = [page.evaluate(_TIME_VIEW, f"view={view}&try={turn}") for turn in range(5)]
            assert page.locator("#view a").count()
            yield {"step": view, "median_ms": np.median(times), "worst_ms": max(times)}


def measure(_settings: ReportSpeed, workspace: Workspace) -> Measurements:
    html = _render_report(workspace.scratch)
    report = workspace.scratch / "report.html"
    report.write_text(html, "utf-8")
    data = html[html.index('<script id="data"') : html.index('<script type="module">')]
    peer = workspace.scratch / "peer.html"
    peer.write_text(f"<meta charset=utf-8>{data}<script>JSON.parse(data.textContent)</script>")

    table = pd.DataFrame(_time_in_browser(report, peer))
    verdicts = [f"The report takes {report.stat().st_size / 1e6:.1f} MB."]
    for row in table.itertuples():
        verdicts.append(f"{row.step}: {row.median_ms:.0f} ms, at worst {row.worst_ms:.0f}.")
    return Measurements(table, verdicts)
