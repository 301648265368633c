"""The report's size, and how soon it answers in Chromium, with 50,000 samples of 1,000 classes.

    python benchmarks/explorer.py

The predictions and 5,000 annotations are made up, and the pictures are crops of a photo. The peer
is a page that only parses the same data.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_sample_image

from faultline.auditing.explorer import Explorer
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.data.samples import Samples
from faultline.models.image_input import ImageInput
from faultline.report.bundle import bundle
from faultline.report.page import QUESTIONS, Page, Part
from faultline.report.rendering import render
from faultline.runner.config.loading import parse_config
from faultline.stages.mechanisms.stage import STAGE

SAMPLES, CLASSES, ANNOTATED = 50_000, 1000, 5000
PARSE = "JSON.parse(data.textContent)"
# Until the frame after the view is drawn.
TIMED = """async (hash) => {
  const start = performance.now();
  location.hash = hash;
  await new Promise((done) => addEventListener("hashchange", done, { once: true }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def write_report(folder):
    rng, photo = np.random.default_rng(0), load_sample_image("china.jpg")
    for index, (y, x) in enumerate(rng.integers(200, size=(50, 2))):
        Image.fromarray(photo[y : y + 224, x : x + 224]).save(folder / f"{index}.png")
    sources = [str(folder / f"{index % 50}.png") for index in range(SAMPLES)]
    subgroups = {"site": list(rng.choice(list("abcdefgh"), SAMPLES))}
    samples = Samples(
        str(folder), list(range(SAMPLES)), sources, subgroups=subgroups, root=str(folder)
    )
    truth = rng.integers(CLASSES, size=SAMPLES)
    predicted = np.where(rng.random(SAMPLES) < 0.8, truth, rng.integers(CLASSES, size=SAMPLES))
    form = ImageInput("x", "float32", (), (224, 224), None, "rgb", "channels_first", 255, [0], [1])
    classes = [f"class {index}" for index in range(CLASSES)]
    population = Population(classes, form, {"d": samples}, truth, predicted, rng.random(SAMPLES))

    (folder / "mechanisms").mkdir()
    named = {"row": np.repeat(range(ANNOTATED), 6), "concept": rng.zipf(1.3, 6 * ANNOTATED) % 200}
    concepts = pd.DataFrame(named).drop_duplicates().astype({"concept": str})
    empty = pd.DataFrame(columns=["row", "class", "mechanism", "verdict", "expected"])
    tables = dict.fromkeys(["mechanisms/comparison", "mechanisms/rules"], empty)
    tables |= {"mechanisms/concepts": concepts, "mechanisms/implicit_errors": empty}
    tables["mechanisms/saliency"] = pd.DataFrame({"row": range(ANNOTATED)})
    pictures = np.broadcast_to(photo[:128, 200:328], (ANNOTATED, 128, 128, 3))
    np.save(folder / "mechanisms/pictures.npy", pictures)
    np.save(folder / "mechanisms/maps.npy", (pictures[..., 0] / 255).astype(np.float16))
    config = {
        "models": {"m": {"path": "m.onnx", "classes": classes}},
        "datasets": {"d": {"table": "t"}},
        "audits": {"a": {"model": "m", "reference": "d", "mechanisms": {}}},
    }
    record = {
        "config": parse_config(config).model_dump(mode="json"),
        "remarks": {"models": {}, "datasets": {}},
        "samples": {"d": SAMPLES},
    }
    record["hashes"] = {"datasets": {"d": {}}}
    files = list(folder.glob("mechanisms/*.npy"))
    results = Results("a", record | {"model": None, "packages": {}}, tables, folder, folder, files)
    page = Page([], {key: Part(title, [], [], []) for key, title in QUESTIONS.items()})
    return render(page, results, population, bundle(results, [STAGE], Explorer(population, {}), []))


def main(folder):
    text = write_report(folder)
    data = text[text.index('<script id="data"') : text.index('<script type="module">')]
    (folder / "report.html").write_text(text, "utf-8")
    (folder / "peer.html").write_text(f"<meta charset=utf-8>{data}<script>{PARSE}</script>")
    print(f"Size: {len(text.encode()) / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        loads = []
        for name in ("peer", "peer", "report"):  # the first warms the browser up
            page.goto((folder / f"{name}.html").as_uri())
            loads.append(page.evaluate("performance.getEntriesByType('navigation')[0].duration"))
        print(f"Usable after {loads[2]:.0f} ms, {loads[2] / loads[1]:.1f} times the peer")
        views = ("overview", "matrix", "images", "concepts", "cell&truth=class 1&predicted=class 1")
        for view in (*views, "query&query=1 AND NOT (2 OR 3)"):
            times = [page.evaluate(TIMED, f"view={view}&try={attempt}") for attempt in range(5)]
            assert page.locator("#view a").count()
            print(f"{view}: {np.median(times):.0f} ms, at worst {max(times):.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
