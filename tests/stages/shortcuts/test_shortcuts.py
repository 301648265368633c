"""Shortcuts, from planted features to the finding."""

from dataclasses import replace

import numpy as np
import pytest

from builders import SHARED, needs_shared
from faultline.auditing.interventions.pixels import (
    fit_palette,
    inpaint,
    opposite_change,
    recolour_with_sham,
)
from faultline.auditing.plotting import save
from faultline.data.sounds import Sound
from faultline.stages.shortcuts.figures import examples_figure
from faultline.stages.shortcuts.proposals import propose
from faultline.stages.shortcuts.search import run_experiments
from faultline.stages.shortcuts.tables import (
    class_rows,
    examples_of,
    feature_table,
    rank_trials,
    sample_rows,
)
from in_memory import heard, saved, serious, task
from studies.common.models import fit_network, flatten_images
from studies.common.planted_features import FEATURES_BY_DOMAIN, IMAGE_FEATURES
from studies.config import MechanismsExperiment
from studies.mechanisms.simulation import Condition, evaluate


def audited(folder, samples, model, expected=None, calls=3000):
    counted = []

    def predict(batch):
        counted.extend(batch)
        return model(batch)

    predictions = task(np.zeros(len(samples), int), model(samples)[0])
    experiments = run_experiments(
        samples.__getitem__, predictions.predicted, predictions.ids, predict, calls, 0
    )
    experiments = replace(experiments, trials=rank_trials(experiments.trials))
    tables = {
        "shortcuts/features": feature_table(experiments, predictions, expected or {}),
        "shortcuts/samples": sample_rows(experiments, predictions),
        "shortcuts/classes": class_rows(experiments, predictions),
    }
    assert len(counted) <= calls
    if expected:
        examples = [
            example for trial in experiments.trials for example in examples_of(trial, predictions)
        ]
        save(examples_figure(examples), [folder / "examples.png"])
    return heard(saved(folder, tables), "shortcuts")


def digits(mnist, case, taught):
    """400 digits whose odd ones have the feature, and a model taught on these shares of it."""
    rng, plant = np.random.default_rng(0), IMAGE_FEATURES[case][0]
    images, odd = mnist[0][:1900, ..., None].astype("f"), mnist[1][:1900] % 2
    shares = np.append(np.take(taught, odd[:1500]), 0.95 * odd[1500:])
    planted = [
        plant(image, rng.random() < share, rng) for image, share in zip(images, shares, strict=True)
    ]
    return planted[1500:], fit_network(flatten_images, planted[:1500], odd[:1500], 0)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("stamp", "a bright mark at the top right"),
        ("text", "moves about"),
        ("border", "a bright border"),
        ("tint", "an orange colour"),
        ("background", "a lighter background"),
    ],
)
def test_a_feature_that_the_model_uses_is_named(tmp_path, mnist, case, words):
    (finding,) = serious(audited(tmp_path, *digits(mnist, case, (0, 1)))[0])
    assert words in finding.title and "“ill”" in finding.title and finding.kind == "shortcut"
    assert finding.chart.bars[0][1] > finding.chart.bars[1][1] + 0.1


@needs_shared
def test_the_edge_of_a_bare_ground_is_no_border():
    clothes = np.load(SHARED / "data/fashion_mnist/fashion_mnist_test.npz")
    rng = np.random.default_rng(0)
    y_pred = 1 - np.isin(clothes["y_test"][:320], (0, 2, 3, 4, 6))
    grounds = (y_pred * rng.uniform(40, 70, (2, 320))[1]).astype("f").reshape(-1, 1, 1, 1)
    images = np.maximum(clothes["x_test"][:320, ..., None], grounds)
    assert [feature.name for feature in propose(list(images), y_pred, rng)] == [
        "a lighter background"
    ]


@pytest.mark.parametrize("case", ["stamp", "tint"])
def test_one_that_only_the_data_has_is_a_note(tmp_path, mnist, case):
    findings, _ = audited(tmp_path, *digits(mnist, case, (0.5, 0.5)))
    assert findings and not serious(findings) and "ignores" in findings[0].title


def test_plain_digits_give_nothing_and_few_are_not_checked(tmp_path, mnist):
    images, values = list(mnist[0][:1500, ..., None].astype("f")), mnist[1][:1500]
    model = fit_network(flatten_images, images[:1000], values[:1000], 0)
    assert audited(tmp_path, images[1000:], model) == ([], [])
    assert "20 ids" in audited(tmp_path, images[:30], model)[1][0]


def scored(rule):
    return lambda batch: (
        np.array([[0, rule(sample) - 0.5] for sample in batch]),
        np.zeros((len(batch), 1)),
    )


def texts(rng):
    """Half have a name. The others show their class by one of many words, as real ones do."""
    plain = [" ".join(f"w{chr(97 + n)}" for n in rng.integers(26, size=8)) for _ in range(400)]
    telling = [
        f"{text} {'bad' if i % 2 else 'fine'}{chr(97 + i // 2 % 20)}"
        for i, text in enumerate(plain)
    ]
    return [
        FEATURES_BY_DOMAIN["sentences"]["word"][0](text, i % 2 == 1, rng)
        for i, text in enumerate(telling)
    ]


def test_a_word_is_used_ignored_or_expected(tmp_path):
    samples = texts(np.random.default_rng(1))
    by_name = scored(lambda text: "Reuters" in text)
    (finding,), _ = audited(tmp_path, samples, by_name, calls=160)
    assert (finding.severity, finding.subject) == ("high", "the word “reuters”")
    (note,), _ = audited(tmp_path, samples, scored(lambda text: "bad" in text))
    assert note.severity == "low"
    assert audited(tmp_path, samples, by_name, {"ill": ["Reuters"]}) == ([], [])
    assert audited(tmp_path, samples, by_name, {"well": ["Reuters"]})[0]


def test_mere_damage_does_not_count(tmp_path):
    """This model counts the words, so any other word does what the name does."""
    samples = texts(np.random.default_rng(2))
    findings, (line,) = audited(tmp_path, samples, scored(lambda text: len(text.split()) > 9))
    assert not findings and "was not clear" in line


def test_a_tone_is_named_by_its_pitch(tmp_path):
    rng = np.random.default_rng(3)
    noises = [Sound(rng.normal(0, 0.01, 4000).astype("f"), 8000) for _ in range(200)]
    samples = [
        FEATURES_BY_DOMAIN["speech"]["tone"][0](noise, i % 2 == 1, rng)
        for i, noise in enumerate(noises)
    ]
    hears = scored(lambda sound: np.abs(np.fft.rfft(sound.waveform))[1350:1380].max() > 5)
    (finding,), _ = audited(tmp_path, samples, hears, {"well": ["silence"]})
    assert "a steady tone near 2,730 Hz" in finding.title


def test_changes_of_pixels_do_what_they_say():
    rng = np.random.default_rng(4)
    grey, mask = rng.uniform(0, 255, (12, 12, 1)), np.pad(np.ones((3, 3), bool), (0, 9))
    red, green = grey * [1, 0, 0], grey * [0, 1, 0]
    assert recolour_with_sham(red, fit_palette([green]) - fit_palette([red]))[0] == pytest.approx(
        green
    )
    assert inpaint(np.where(mask[..., None], 255, 40.0), mask) == pytest.approx(40)
    dim, step = grey / 4 + 60, 20.0 * mask[..., None]
    assert opposite_change(dim, dim + step) == pytest.approx(dim - step)


@pytest.mark.parametrize(("taught", "accused"), [(0.5, False), (1, True)])
def test_a_colour_that_people_name_is_held_against_a_model_only_if_it_uses_it(
    tmp_path, taught, accused
):
    condition = Condition("colour", "confounded", taught, 1)
    assert next(evaluate(condition, MechanismsExperiment(), 0, tmp_path))["accused"] == accused
