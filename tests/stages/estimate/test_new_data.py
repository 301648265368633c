"""Accuracy without labels, and what a few chosen labels show."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from faultline.auditing import wording
from faultline.stages.estimate.rows import estimate_row
from faultline.stages.labelling.design import draw, inclusion, sample_of
from faultline.stages.labelling.guessing import chances_right
from faultline.stages.labelling.measures import measures, share
from faultline.stages.labelling.verdicts import reference_metrics, verdict
from in_memory import heard, saved, task

CENTRES = 3.2 * np.eye(4, 12)


def world(rng, count, shares=(0.25,) * 4, moved=0.0):
    """Four round classes under their best linear model. `moved` pushes all towards the first."""
    truth = rng.choice(4, count, p=shares)
    vectors = CENTRES[truth] + rng.normal(size=(count, 12))
    vectors[:, [0, 11]] += moved
    return task(truth, vectors @ CENTRES.T), vectors


def blind(side):
    return replace(side[0], truth=np.full(len(side[1]), -1)), side[1]


def accuracy(side):
    return np.mean(side[0].truth == side[0].predicted)


def test_a_new_mix_of_classes_is_told_from_a_shift_and_each_estimate_holds():
    rng = np.random.default_rng(0)
    for options, method in (
        ({}, "class_mix"),
        ({"shares": (0.7, 0.2, 0.05, 0.05)}, "class_mix"),
        ({"moved": 3}, "shift"),
    ):
        old, new = world(rng, 800), world(rng, 800, **options)
        row, truth = estimate_row(*old, *blind(new)), accuracy(new)
        assert row["method"] == method and abs(row["estimate"] - truth) < (
            0.08 if "moved" in options else 0.03
        )
        assert row["floor"] <= row["estimate_low"] <= truth <= row["estimate_high"]
    assert row["thresholded_confidence"] - truth > 0.15
    said = wording.estimate_in_words(pd.Series(row | {"candidate": "new"}))
    assert f"a floor of {row['floor']:.0%}" in said and "After a shift" in said


def test_the_estimate_never_sees_the_candidates_labels_and_needs_some_of_the_references():
    rng = np.random.default_rng(1)
    old, new = world(rng, 300), world(rng, 300, moved=2)
    rows = [estimate_row(*old, *own) for own in (new, blind(new))]
    assert all(rows[0][key] == rows[1][key] for key in ("estimate", "estimate_low", "floor"))
    assert np.isnan(estimate_row(*world(rng, 12), *new)["estimate"])


def drawn(old, new, rng, count=1):
    keys, chances = np.arange(len(new[1])), chances_right(*old, *blind(new), False)
    return [draw(keys, new[0].predicted, chances, new[1], rng) for _ in range(count)]


def weights_of(own, budget=50):
    keys = np.sort(own.keys)
    labelled = np.isin(keys, own.keys[:budget])
    return sample_of(keys, [own], budget, keys < 0, labelled, labelled).weights


def test_weighed_labels_are_unbiased_beat_random_ones_and_their_intervals_hold():
    rng = np.random.default_rng(2)
    old, new = world(rng, 500), world(rng, 400, moved=3)
    right, truth = new[0].truth == new[0].predicted, accuracy(new)
    found = np.array(
        [
            list(share("", right[own > 0], np.flatnonzero(own), own[own > 0]).values())
            for own in map(weights_of, drawn(old, new, rng, 60))
        ]
    )
    assert abs(found[:, 0].mean() - truth) < 0.015
    assert found[:, 0].var() < truth * (1 - truth) / 50 / 1.5
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) >= 0.95


def test_chances_of_inclusion_sum_to_the_budget():
    rng = np.random.default_rng(3)
    for count in (1, 10, 99, 100):
        chances = inclusion(rng.lognormal(0, 2, 100), count)
        assert chances.sum() == pytest.approx(count) and chances.max() <= 1


def test_a_draw_ignores_the_tables_order_and_makes_sure_of_a_rare_prediction():
    rng = np.random.default_rng(4)
    keys, said = rng.integers(2**62, size=1000), (np.arange(1000) < 10).astype(int)
    given = keys, said, rng.random(1000), rng.normal(size=(1000, 3))
    first, second = (
        draw(*(own[order] for own in given), np.random.default_rng(0))
        for order in (np.arange(1000), rng.permutation(1000))
    )
    assert (first.keys == second.keys).all() and np.isin(first.keys[:50], keys[:10]).sum() >= 2
    small, large = (sample_of(keys, [first], n, *[keys < 0] * 3).wanted for n in (20, 60))
    assert (large[:20] == small).all()


def test_rows_that_join_later_are_a_stratum_of_their_own():
    rng, keys = np.random.default_rng(5), np.arange(900)
    draws = [
        draw(own, 0 * own, rng.random(len(own)), rng.normal(size=(len(own), 2)), rng)
        for own in np.split(keys, [600])
    ]
    old = np.isin(keys, draws[0].keys[:50])
    before = sample_of(keys, draws, 50, keys < 0, old, old)
    assert not before.covers
    both = old | np.isin(keys, before.wanted)
    after = sample_of(keys, draws, 50, keys < 0, both, both)
    assert after.covers and [own.sum() for own in np.split(after.weights, [600])] == pytest.approx(
        [600, 300]
    )


def test_fifty_labels_show_harm_and_seldom_accuse_a_sound_model():
    rng = np.random.default_rng(6)
    old, counts = world(rng, 800), []
    for moved in (0, 3.5):
        new = world(rng, 400, moved=moved)
        rows = [
            verdict(reference_metrics(old[0]), new[0], weights_of(own))
            for own in drawn(old, new, rng, 20)
        ]
        counts.append(sum(row["severity"] != "low" for row in rows))
    assert counts[0] <= 1 and counts[1] >= 19


def test_too_few_labels_say_how_many_more_and_a_missed_class_is_a_finding(tmp_path):
    rng = np.random.default_rng(7)
    old, near, far = world(rng, 800), world(rng, 400), world(rng, 400, moved=7)
    rows, measured = [], []
    for name, new, budget in (("near", near, 12), ("far", far, 60)):
        weights = weights_of(drawn(old, new, rng)[0], budget)
        about = {"candidate": name, "waiting": 0, "answered": budget, "labelled": budget}
        rows.append(about | verdict(reference_metrics(old[0]), new[0], weights))
        measured += [{"dataset": name} | one for one in measures(new[0], weights)]
    results = saved(tmp_path, {"labelled_verdicts": rows, "labelled_measures": measured})
    (found,), (line,) = heard(results, "labelling")
    assert (found.kind, found.dataset) == ("weak_class", "far") and found.subject != "a"
    assert (
        line.startswith("Harm on near is not ruled out")
        and f"{rows[0]['more_labels']} more" in line
    )
