"""What the six coverage calculators cost on ResNet-18, beside bare onnxruntime, and their memory.

Both sides use one thread and take turns. Ours starts from pixels, and the peer from ready tensors.
Memory is the peak of the job that the workflow runs, on images of 64 pixels.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
from PIL import Image

from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.graph import Graph
from faultline.robustness import Bounds, calculator
from faultline.stages.robustness.config import Criteria, Layers
from faultline.stages.robustness.coverage import CALCULATORS
from faultline.stages.robustness.instrumented import InstrumentedModel, choose_layers
from faultline.stages.robustness.jobs import measure_bounds, run_perturbation
from faultline.stages.robustness.selection import PerturbationSpecs, SampleSelector
from studies.common.datasets import photo_crops
from studies.common.models import bare_session, resnet_wiring, save_resnet
from studies.common.results import Measurements
from studies.common.timing import Workspace
from studies.config import CoverageCost

Unit = Literal["channel", "element"]


def _slowdown(model: Path, unit: Unit) -> float:
    """The median ratio of our time to bare inference, where a neuron is such a unit."""
    spec = describe(model, resnet_wiring(224))
    bare = bare_session(model, 1)
    subject = InstrumentedModel(spec, choose_layers(Graph(model), spec.output, []), unit)
    images = photo_crops(spec.batch, 224, np.random.default_rng(0))
    sources = [""] * len(images)
    feed = spec.input.feed(images)
    neurons = subject.run(images, sources).neurons
    assert neurons
    bounds = Bounds().update(neurons)
    calculators = [calculator(name, bounds) for name in CALCULATORS]
    ratios = []
    for _ in range(15):
        start = time.thread_time()
        expected = bare.run(None, feed)[0]
        middle = time.thread_time()
        response = subject.run(images, sources)
        assert response.neurons
        for coverage in calculators:
            coverage.update(response.neurons)
        ratios.append((time.thread_time() - middle) / (middle - start))
    np.testing.assert_allclose(response.scores, expected, atol=1e-3)
    return float(np.median(ratios))


def _perturb_and_get_peak_mb(folder: Path) -> float:
    run_perturbation(
        selector=SampleSelector(Decision([str(index) for index in range(1000)]), 10**6, 0),
        perturbations=PerturbationSpecs(["shot_noise"], {}, {}),
        severities=[3],
        criteria=Criteria(),
        embedding_tensor=None,
        span=(0, 10**6),
        spec=folder / "spec.json",
        samples=folder / "samples.json",
        bounds=folder / "bounds.npz",
        outcomes=folder / "outcomes.npz",
        embeddings=folder / "embeddings.npy",
        threads=2,
    )
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _peak_memory(model: Path, folder: Path) -> dict[int, float]:
    """Megabytes, by the number of samples."""
    describe(model, resnet_wiring(64)).save(folder / "spec.json")
    for index, image in enumerate(photo_crops(100, 64, np.random.default_rng(0))):
        Image.fromarray(image).save(folder / f"{index}.png")
    peaks: dict[int, float] = {}
    for count in (1000, 10_000):
        sources = [str(folder / f"{index % 100}.png") for index in range(count)]
        Samples("", list(range(count)), sources, ["0"] * count).save(folder / "samples.json")
        if not peaks:
            files = folder / "spec.json", folder / "samples.json", folder / "bounds.npz"
            measure_bounds(Layers(), False, *files, threads=2)
        # A forkserver's child does not inherit this process's peak.
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            peaks[count] = pool.submit(_perturb_and_get_peak_mb, folder).result()
    return peaks


def measure(_settings: CoverageCost, workspace: Workspace) -> Measurements:
    model = save_resnet(workspace.scratch / "resnet18.onnx")
    rows = [
        {"work": f"By {unit}", "value": _slowdown(model, unit), "unit": "times bare inference"}
        for unit in get_args(Unit)
    ]
    for count, peak in _peak_memory(model, workspace.scratch).items():
        rows.append({"work": f"{count:,} samples", "value": peak, "unit": "MB"})
    table = pd.DataFrame(rows)
    verdicts = [f"{row.work}: {row.value:.3g} {row.unit}." for row in table.itertuples()]
    return Measurements(table, verdicts)
