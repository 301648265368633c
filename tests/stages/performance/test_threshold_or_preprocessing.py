"""Another scaling can mend a poor threshold by accident. The finding must name the right cause."""

from dataclasses import replace
from pathlib import Path

import onnx
import pytest
from PIL import Image

from faultline.config.datasets import Dataset
from faultline.config.models import Wiring
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.models.predictions import make_predictions
from faultline.models.training import export_network, fit_network
from faultline.stages.performance.preprocessing import check_convention, rank_conventions
from faultline.stages.performance.wiring import save_note
from in_memory import findings_of, results_for, serious


def kinds_found(samples, threshold=0.5, classes=("No", "Yes"), **preprocess):
    spec = describe(Path("model.onnx"), Wiring(preprocess=preprocess))
    decision = Decision(list(classes), threshold)
    note = check_convention(rank_conventions(spec, spec.input, decision, samples, 1))
    note_file = Path("preprocessing.json")
    save_note(note, note_file)
    scores = [row for batch, _ in extract(spec, samples, 1) for row in batch]
    results = results_for({"old": make_predictions(decision, samples, scores, spec.scores)})
    findings = serious(findings_of(replace(results, files=[note_file])))
    return {finding.kind for finding in findings} & {"preprocessing", "threshold"}


@pytest.mark.parametrize("threshold", [0.02, 0.98])
def test_a_linear_model_with_a_poor_threshold_is_not_called_wrongly_fed(project, threshold):
    samples = read_samples(Dataset(table="old.csv", columns={"label": "odd"}))
    assert kinds_found(samples, threshold) == {"threshold"}
    assert kinds_found(samples) == set()
    assert kinds_found(samples, divide_by=255 * 255) == {"preprocessing"}


def test_a_network_that_is_wrongly_fed_is_still_called_so(here, mnist):
    pixels, odd = mnist[0][:, None], mnist[1] % 2
    paths = [f"{index}.png" for index in range(400)]
    for path, image in zip(paths, mnist[0], strict=False):
        Image.fromarray(image).save(path)
    samples = Samples("t", list(range(400)), paths, [str(value) for value in odd[:400]])
    signed = (pixels[1000:] / 127.5 - 1).astype("f")
    network = fit_network(signed, odd[1000:], hidden=[32], epochs=15, l2=1, seed=0)
    onnx.save(export_network(network, (1, 28, 28)), "model.onnx")
    assert kinds_found(samples, classes="01") == {"preprocessing"}
    assert kinds_found(samples, classes="01", mean=0.5, std=0.5) == set()
