"""Foreign samples: whether they are found, and how many ordinary ones are named with them."""

import numpy as np
import pytest

from faultline.auditing.grading import FAMILY_LEVEL
from faultline.stages.outliers.jobs import find_strangest
from faultline.stats.novelty import NoveltyDetector

CENTRES = 4 * np.eye(4, 24)


def ordinary(rng, n_ids, rows_per_id=1):
    """The rows of one id lie close together."""
    ids = np.repeat(np.arange(n_ids), rows_per_id)
    points = CENTRES[rng.integers(4, size=n_ids)] + rng.normal(size=(n_ids, 24))
    return points[ids] + rng.normal(0, 0.1, (len(ids), 24)), ids


@pytest.mark.parametrize("is_tabular", [False, True])
def test_foreign_samples_are_named_with_few_false_discoveries(is_tabular):
    found, false_shares = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        detector = NoveltyDetector(*ordinary(rng, 800), is_tabular=is_tabular)
        points, ids = ordinary(rng, 800)
        points[:40] = rng.normal(size=(40, 24)) + 10 * np.eye(24)[20]
        search = find_strangest(detector, points, ids, FAMILY_LEVEL)
        named = search.positions[search.is_outlier]
        found.append(np.sum(named < 40) / 40)
        false_shares.append(np.mean(named >= 40))
    assert np.mean(found) > 0.9
    assert np.mean(false_shares) < 0.1 + 3 * np.std(false_shares) / np.sqrt(12)


@pytest.mark.parametrize("rows_per_id", [1, 5])
def test_ordinary_samples_have_even_p_values_and_seldom_give_a_finding(rows_per_id):
    n_found, small = 0, []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n_ids = 500 // rows_per_id
        detector = NoveltyDetector(*ordinary(rng, n_ids, rows_per_id), is_tabular=False)
        search = find_strangest(detector, *ordinary(rng, n_ids, rows_per_id), FAMILY_LEVEL)
        n_found += search.clear
        small.append(np.mean(search.p_values <= 0.1))
    assert n_found <= 2 and np.mean(small) == pytest.approx(0.1, abs=0.02)


def test_a_category_that_the_reference_lacks_is_found_among_copies():
    rng = np.random.default_rng(0)
    reference, candidate = (np.eye(4)[rng.integers(3, size=600)] for _ in range(2))
    candidate[:30] = np.eye(4)[3]
    detector = NoveltyDetector(reference, np.arange(600), is_tabular=True)
    search = find_strangest(detector, candidate, np.arange(600), FAMILY_LEVEL)
    assert sorted(search.positions[search.is_outlier]) == list(range(30))
