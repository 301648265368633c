"""Accuracy without labels, and what a few chosen labels show."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from faultline.auditing import performance_text
from faultline.auditing.tables import cells_of
from faultline.stages.estimate.accuracy import estimate_accuracy
from faultline.stages.labelling.design import (
    draw,
    guess_p_correct,
    guess_p_rare,
    inclusion_probabilities,
    select_samples,
)
from faultline.stages.labelling.jobs import VerdictRow
from faultline.stages.labelling.measures import (
    chosen_labels,
    compare_with_reference,
    weighted_measures,
)
from faultline.stats.intervals import binomial_interval
from in_memory import calibrated, heard, saved, task

CENTRES = 3.2 * np.eye(4, 12)


def four_classes(rng, count, shares=(0.25,) * 4, moved=0.0):
    """Four round classes under their best linear model. `moved` pushes all towards the first."""
    truth = rng.choice(4, count, p=shares)
    vectors = CENTRES[truth] + rng.normal(size=(count, 12))
    vectors[:, [0, 11]] += moved
    return task(truth, vectors @ CENTRES.T), vectors


def unlabelled(side):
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
        old, new = four_classes(rng, 800), four_classes(rng, 800, **options)
        row = estimate_accuracy(*old, *unlabelled(new))
        truth = accuracy(new)
        assert row.method == method
        assert abs(row.estimate.value - truth) < (0.08 if "moved" in options else 0.03)
        assert row.floor <= row.estimate.low <= truth <= row.estimate.high
    assert row.thresholded_confidence - truth > 0.15
    text = performance_text.describe_estimate(pd.Series(cells_of(row) | {"candidate": "new"}))
    assert f"a floor of {row.floor:.0%}" in text and "overlaps with the reference" in text


def test_the_estimate_never_sees_the_candidates_labels_and_needs_some_of_the_references():
    rng = np.random.default_rng(1)
    old, new = four_classes(rng, 300), four_classes(rng, 300, moved=2)
    with_labels = estimate_accuracy(*old, *new)
    without = estimate_accuracy(*old, *unlabelled(new))
    assert (with_labels.estimate, with_labels.floor) == (without.estimate, without.floor)
    assert np.isnan(estimate_accuracy(*four_classes(rng, 12), *new).estimate.value)


def drawn(old, new, rng, count=1):
    keys, chances = np.arange(len(new[1])), guess_p_correct(*old, *unlabelled(new), False)
    return [draw(keys, new[0].predicted, chances, new[1], rng) for _ in range(count)]


def selection_of(part, budget=50):
    keys = np.sort(part.keys)
    labelled = np.isin(keys, part.keys[:budget])
    return select_samples(keys, [part], budget, keys < 0, labelled, labelled)


def test_weighed_labels_are_unbiased_beat_random_ones_and_their_intervals_hold():
    rng = np.random.default_rng(2)
    old, new = four_classes(rng, 500), four_classes(rng, 400, moved=3)
    right, truth = new[0].truth == new[0].predicted, accuracy(new)
    result = []
    for part in drawn(old, new, rng, 100):
        rows, labels = chosen_labels(new[0].ids, selection_of(part), np.arange(400))
        result.append(labels.share(right[rows]))
    result = np.array(result)
    exact = binomial_interval(truth, 50)
    assert np.mean(result[:, 2] - result[:, 1]) < 0.75 * (exact.high - exact.low)
    assert abs(result[:, 0].mean() - truth) < 0.015
    assert result[:, 0].var() < truth * (1 - truth) / 50 / 1.5
    assert np.mean((result[:, 1] <= truth) & (truth <= result[:, 2])) >= 0.93


def test_chances_of_inclusion_sum_to_the_budget():
    rng = np.random.default_rng(3)
    for count in (1, 10, 99, 100):
        chances = inclusion_probabilities(rng.lognormal(0, 2, 100), count)
        assert chances.sum() == pytest.approx(count) and chances.max() <= 1


def test_a_draw_ignores_the_tables_order_and_makes_sure_of_a_rare_prediction():
    rng = np.random.default_rng(4)
    keys, y_pred = rng.integers(2**62, size=1000), (np.arange(1000) < 10).astype(int)
    columns = keys, y_pred, rng.random(1000), rng.normal(size=(1000, 3))
    first, second = (
        draw(*(part[order] for part in columns), np.random.default_rng(0))
        for order in (np.arange(1000), rng.permutation(1000))
    )
    assert (first.keys == second.keys).all() and np.isin(first.keys[:50], keys[:10]).sum() >= 2
    small, large = (select_samples(keys, [first], n, *[keys < 0] * 3).wanted for n in (20, 60))
    assert (large[:20] == small).all()


def test_rows_that_join_later_are_a_stratum_of_their_own():
    rng, keys = np.random.default_rng(5), np.arange(900)
    draws = [
        draw(part, 0 * part, rng.random(len(part)), rng.normal(size=(len(part), 2)), rng)
        for part in np.split(keys, [600])
    ]
    old = np.isin(keys, draws[0].keys[:50])
    before = select_samples(keys, draws, 50, keys < 0, old, old)
    assert not before.covers
    both = old | np.isin(keys, before.wanted)
    after = select_samples(keys, draws, 50, keys < 0, both, both)
    assert after.covers and [
        part.sum() for part in np.split(after.weights, [600])
    ] == pytest.approx([600, 300])


def test_fifty_labels_show_harm_and_seldom_accuse_a_sound_model():
    rng = np.random.default_rng(6)
    old, counts = four_classes(rng, 800), []
    for moved in (0, 3.5):
        new = four_classes(rng, 400, moved=moved)
        rows = [
            compare_with_reference(old[0], new[0], selection_of(part))
            for part in drawn(old, new, rng, 20)
        ]
        counts.append(sum(row.severity != "low" for row in rows))
    assert counts[0] <= 1 and counts[1] >= 19


def test_too_few_labels_say_how_many_more_and_a_missed_class_is_a_finding(tmp_path):
    rng = np.random.default_rng(7)
    old, near, far = four_classes(rng, 800), four_classes(rng, 400), four_classes(rng, 400, moved=7)
    rows, measured = [], []
    for name, new, budget in (("near", near, 12), ("far", far, 60)):
        selection = selection_of(drawn(old, new, rng)[0], budget)
        test = compare_with_reference(old[0], new[0], selection)
        rows.append(VerdictRow(name, waiting=0, answered=budget, labelled=budget, test=test))
        measured += weighted_measures(name, new[0], selection)
    results = saved(tmp_path, {"labelled_verdicts": rows, "labelled_measures": measured})
    (result,), (line,) = heard(results, "labelling")
    assert (result.kind, result.dataset) == ("weak_class", "far") and result.subject != "a"
    assert (
        line.startswith("Harm on near is not ruled out")
        and f"{rows[0].test.more_labels} more" in line
    )


def test_the_interval_reaches_towards_the_floor_as_the_overlap_goes():
    rng = np.random.default_rng(8)
    old, (predictions, vectors) = four_classes(rng, 600), four_classes(rng, 600, moved=1)
    apart = vectors + 12 * np.eye(12)[10]  # along an axis that the scores do not show
    near, far = (estimate_accuracy(*old, predictions, each) for each in (vectors, apart))
    assert near.separability < 0.7 and far.separability > 0.99
    assert far.estimate.low == pytest.approx(far.floor, abs=0.02)


def test_fifty_labels_hold_several_of_a_rare_class_and_do_not_overrate_its_recall():
    rng = np.random.default_rng(9)
    (old,), (new,) = (calibrated(rng, 5000, share=0.02, skill=2) for _ in range(2))
    new = replace(new, logits=new.logits + np.array([0, 3]))
    keys, recall = np.arange(5000), new.predicted[new.truth == 1].mean()
    guesses = new.confidence(), new.log_odds[:, None]
    positives, covered = [], []
    for _ in range(40):
        part = draw(keys, new.predicted, *guesses, rng, guess_p_rare(old, new))
        rows, labels = chosen_labels(keys, selection_of(part), keys)
        interval = labels.recall(new.truth[rows] == 1, new.predicted[rows] == 1)
        positives.append(new.truth[rows].sum())
        covered.append(interval.low <= recall <= interval.high)
    assert np.mean(positives) > 6 and np.mean(covered) >= 0.93  # random labels would hold 1
