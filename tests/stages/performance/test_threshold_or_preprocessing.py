"""Another scaling can mend a poor threshold by accident. The finding must name the right cause."""

from dataclasses import replace
from pathlib import Path

import numpy as np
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
from faultline.models.network import Network
from faultline.models.predictions import make_predictions
from faultline.models.training import export_network, fit_network
from faultline.stages.performance import preprocessing
from faultline.stages.performance.preprocessing import Trial, check_convention, rank_conventions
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


@pytest.mark.parametrize("seed", range(3))
def test_a_network_that_ranks_well_when_wrongly_fed_is_not_given_a_threshold(here, mnist, seed):
    pixels, odd = mnist[0][:, None], mnist[1] % 2
    paths = [f"{index}.png" for index in range(1000)]
    for path, image in zip(paths, mnist[0], strict=False):
        Image.fromarray(image).save(path)
    samples = Samples("t", list(range(1000)), paths, [str(value) for value in odd[:1000]])
    tensors = (pixels[1000:] / 255).astype("f")
    network = fit_network(tensors, odd[1000:], hidden=[64], epochs=15, l2=1, seed=seed)
    onnx.save(export_network(network, (1, 28, 28)), "model.onnx")
    assert kinds_found(samples, classes="01", mean=0.5, std=0.5) == {"preprocessing"}
    assert "preprocessing" not in kinds_found(samples, threshold=0.97, classes="01")


def test_races_of_unequal_length_are_compared_on_the_samples_that_both_saw():
    def trial(ranks):
        return Trial("", None, 0.5, is_binary=True, ranks=np.array(ranks))

    assert trial([1] * 20).beats(trial([2] * 20 + [1] * 80))
    assert not trial([1] * 100).beats(trial([1] * 20))


def test_ending_a_hopeless_race_saves_model_calls_and_changes_no_verdict(here, mnist, monkeypatch):
    paths = [f"{index}.png" for index in range(1000)]
    for path, image in zip(paths, mnist[0], strict=False):
        Image.fromarray(image).save(path)
    odd = mnist[1] % 2
    samples = Samples("t", list(range(1000)), paths, [str(value) for value in odd[:1000]])
    tensors = (mnist[0][1000:, None] / 255).astype("f")
    network = fit_network(tensors, odd[1000:], hidden=[32], epochs=15, l2=1, seed=0)
    onnx.save(export_network(network, (1, 28, 28)), "model.onnx")
    calls = []
    run = Network.run

    def run_and_count(network, feed):
        outputs = run(network, feed)
        calls.append(len(outputs[0]))
        return outputs

    def race():
        calls.clear()
        notes = []
        for std in (0.8, 0.9, 1.1, 1.25, 2, 4):
            spec = describe(Path("model.onnx"), Wiring(preprocess={"std": std}))
            trials = rank_conventions(spec, spec.input, Decision(["0", "1"]), samples, 1)
            notes.append(check_convention(trials))
        return notes, sum(calls)

    monkeypatch.setattr(Network, "run", run_and_count)
    notes, n_calls = race()
    monkeypatch.setattr(preprocessing._Race, "could_be_lost", lambda *_: True)
    notes_in_full, n_calls_in_full = race()
    assert notes == notes_in_full and any(notes) and n_calls < n_calls_in_full
