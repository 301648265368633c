"""The swap of backgrounds, with given masks and with objects that are found."""

from dataclasses import replace

import numpy as np
import pytest

from faultline.stages.shortcuts.objects import find_objects
from faultline.stages.shortcuts.search import run_experiments
from faultline.stages.shortcuts.tables import class_rows, feature_table, rank_trials
from in_memory import heard, saved, serious, task

Y, X = np.indices((32, 32))


def scenes(rng, *, plain=False):
    """A light or dark disc, on grey stripes that run across for the light ones, and else down."""
    images, masks = [], []
    for label in np.arange(160) % 2:
        top, left = rng.integers(12, 20, size=2)
        masks.append(np.hypot(Y - top, X - left) < 7)
        stripes = rng.uniform(60, 190, 32)[Y if label else X] * (not plain)
        images.append(np.where(masks[-1], 20 + 220 * label, stripes)[..., None].astype("f"))
    return images, masks


def by_stripes(images):
    pixels = np.array(images)
    across, down = (np.abs(np.diff(pixels, axis=axis)).mean(axis=(1, 2, 3)) for axis in (2, 1))
    return np.column_stack([across, down]), np.zeros((len(pixels), 1))


def by_disc(images):
    centres = np.array(images)[:, 14:18, 14:18].mean(axis=(1, 2, 3))
    return np.column_stack([130 - centres, centres - 130]), np.zeros((len(centres), 1))


def audited(folder, model, images, masks, expected=None, calls=3000):
    called = []

    def predict(batch):
        called.extend(batch)
        return model(batch)

    predictions = task(np.zeros(len(images), int), model(images)[0])
    experiments = run_experiments(
        images.__getitem__,
        predictions.predicted,
        predictions.ids,
        predict,
        calls,
        0,
        lambda indices, _: [masks[index] for index in indices],
    )
    assert len(called) <= calls
    trials = [trial for trial in experiments.trials if trial.feature.kind == "scene"]
    experiments = replace(experiments, trials=rank_trials(trials))
    tables = {
        "shortcuts/features": feature_table(experiments, predictions, expected or {}),
        "shortcuts/classes": class_rows(experiments, predictions),
    }
    return trials, heard(saved(folder, tables), "shortcuts")[0]


@pytest.mark.parametrize("calls", [3000, 800])
def test_a_model_that_reads_the_background_is_named_with_pictures(calls, tmp_path):
    trials, (finding,) = audited(
        tmp_path, by_stripes, *scenes(np.random.default_rng(0)), calls=calls
    )
    assert finding.severity == "high" and "relies on the background" in finding.title
    assert trials[0].removed.rates.real > 0.9 and trials[0].removed.rates.sham < 0.1
    example = trials[0].removed.examples[0]
    assert example.changed[16, 16] == example.original[16, 16]
    assert not np.array_equal(example.changed[0], example.original[0])


def test_one_that_reads_the_object_is_not_though_the_background_would_do(tmp_path):
    trials, found = audited(tmp_path, by_disc, *scenes(np.random.default_rng(0)))
    assert [trial.outcome.verdict for trial in trials] == ["unused", "unused"] and not found


def test_an_expected_background_is_no_finding(tmp_path):
    expected = {"well": ["background"], "ill": ["the background"]}
    assert not serious(
        audited(tmp_path, by_stripes, *scenes(np.random.default_rng(0)), expected)[1]
    )


def test_plain_backgrounds_and_missing_masks_are_not_swapped(tmp_path):
    rng = np.random.default_rng(0)
    assert audited(tmp_path, by_disc, *scenes(rng, plain=True))[0] == []
    images, masks = scenes(rng)
    of_one_class = [mask if index % 2 else None for index, mask in enumerate(masks)]
    assert audited(tmp_path, by_disc, images, of_one_class)[0] == []


def test_objects_are_found_off_centre_among_backgrounds_that_vary_more():
    rng = np.random.default_rng(0)
    y, x = np.indices((16, 16))
    masks = np.array([np.hypot(y - a, x - b) < 4 for a, b in rng.integers(3, 13, (60, 2))])
    scenery = 1.5 * rng.normal(size=(3, 24))[rng.integers(3, size=60)][:, None, None]
    features = np.where(masks[..., None], rng.normal(size=24), scenery)
    found = np.array(find_objects(features + rng.normal(0, 0.5, features.shape), (16, 16)))
    assert (found & masks).sum() / (found | masks).sum() > 0.95
