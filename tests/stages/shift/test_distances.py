import json

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from builders import SHARED, needs_shared
from faultline import FaultlineError, shift
from faultline.stages.shift.distances import DISTANCES, between, prim_edges
from faultline.stages.shift.points import pairwise

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(40, 6)), rng.normal(0.5, 1.5, size=(31, 6))
every_distance = pytest.mark.parametrize("distance", DISTANCES.values(), ids=DISTANCES)


@needs_shared
@pytest.mark.parametrize("name", DISTANCES)
def test_golden_values(name):
    folder = SHARED / "golden/shift"
    found = getattr(shift, f"{name}_distance")(np.load(folder / "x.npy"), np.load(folder / "y.npy"))
    assert found == pytest.approx(
        json.loads((folder / "expected.json").read_text())[name], rel=1e-4
    )


def test_energy_against_scipy():
    expected = 2 * cdist(X, Y).mean() - cdist(X, X).mean() - cdist(Y, Y).mean()
    assert shift.energy_distance(X, Y) == pytest.approx(expected, rel=1e-6)


def test_local_energy_against_sorting():
    def near(a, b):
        return np.sort(cdist(a, b), axis=1)[:, :4].sum(axis=1).mean() / 3

    expected = near(X, Y) - near(X, X) + near(Y, X) - near(Y, Y)
    assert shift.local_energy_distance(X, Y, k=3) == pytest.approx(expected, rel=1e-6)


def test_spanning_trees_against_scipy():
    sets = np.array([np.random.default_rng(i).permutation(40)[:25] for i in range(70)])
    for rows, edges in zip(sets, prim_edges(pairwise(X), sets), strict=True):
        expected = minimum_spanning_tree(cdist(X[rows], X[rows])).data
        np.testing.assert_allclose(np.sort(edges), np.sort(expected), rtol=1e-6)


@every_distance
def test_symmetry_scale_order_and_rotation(distance):
    value = between(distance, X, Y)
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(6, 6)))[0]
    assert value > 0
    assert between(distance, Y, X) == pytest.approx(value, rel=1e-5)
    assert between(distance, 3 * X, 3 * Y) == pytest.approx(3 * value, rel=1e-5)
    assert between(distance, X[::-1] @ turn, Y @ turn) == pytest.approx(value, rel=1e-5)
    assert between(distance, X, X) == pytest.approx(0, abs=1e-5)


@every_distance
def test_near_equal_points_far_from_the_origin(distance):
    x, y = ((points / 100 + 1000).astype(np.float32) for points in (X, Y))
    expected = between(distance, x.astype(float) - 1000, y.astype(float) - 1000)
    assert between(distance, x, y) == pytest.approx(expected, rel=1e-5)


@every_distance
def test_a_batch_equals_its_pairs(distance):
    draws = np.array([np.random.default_rng(i).permutation(40) for i in range(5)])
    expected = [between(distance, X[rows[:15]], X[rows[15:]]) for rows in draws]
    np.testing.assert_allclose(distance(pairwise(X), draws[:, :15], draws[:, 15:]), expected, 1e-5)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (Y[:, :5], "6 dimensions"),
        (Y[:0], "shape"),
        (np.vstack([Y, [np.nan] * 6]), r"y\[31\] holds NaN"),
        (np.zeros((20_000, 6)), "20,000"),
    ],
)
def test_bad_sets_are_refused(y, cause):
    for name in DISTANCES:
        with pytest.raises(FaultlineError, match=cause):
            getattr(shift, f"{name}_distance")(X, y)


@pytest.mark.parametrize("width", [3, 64])
@pytest.mark.parametrize("clusters", [2, 150])
def test_tight_clusters_far_from_each_other_keep_their_small_distances(width, clusters):
    """Centring cannot help here, and float32 products alone would give noise."""
    own = np.random.default_rng(clusters)
    centres = own.normal(0, 300, (clusters, width))
    points = (centres[own.integers(clusters, size=600)] + own.normal(0, 0.01, (600, width))).astype(
        "f"
    )
    points[1] = points[0]
    np.testing.assert_allclose(pairwise(points), cdist(points, points), rtol=1e-4, atol=1e-4)
    assert (pairwise(points) == pairwise(points).T).all()


@every_distance
@pytest.mark.parametrize("seed", range(6))
def test_one_pair_equals_the_pooled_way_with_ties_and_at_any_scale(distance, seed):
    own = np.random.default_rng(seed)
    x, y = (own.integers(0, 4 + side, (own.integers(1, 520), 4)) for side in (0, 1))
    rows = np.split(np.arange(len(x) + len(y))[None], [len(x)], axis=1)
    expected = distance(cdist(*[np.vstack([x, y])] * 2).astype("f"), *rows)[0]
    for scale in (1, 1e-25, 1e25):
        assert between(distance, x * scale, y * scale) / scale == pytest.approx(expected, rel=1e-4)


def test_many_relabellings_of_like_sets_against_float64():
    own = np.random.default_rng(0)
    points = own.normal(size=(700, 40))
    draws, exact = np.array([own.permutation(700) for _ in range(20)]), cdist(points, points)
    weights = np.where(np.argsort(draws) < 300, 1 / 300, -1 / 400)
    found = DISTANCES["energy"](pairwise(points), draws[:, :300], draws[:, 300:])
    np.testing.assert_allclose(found, -np.einsum("ij,ij->i", weights @ exact, weights), rtol=1e-5)
