from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from builders import SHARED, needs_shared
from faultline import FaultlineError
from faultline.config.datasets import Dataset
from faultline.config.models import Wiring
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.regions import composition, draw_triplets
from faultline.stages.regions.scoring import TripletScorer
from faultline.stages.regions.stage import Drawing, Grid
from faultline.stages.regions.summary import (
    mean_over_triplets,
    over_prediction,
    preference,
    summarise,
)
from faultline.stages.regions.triplet_sets import ScoredTriplets
from faultline.stages.regions.triplets import dataset_groups, group_triplets

CORNERS = np.eye(3)  # so a virtual image is its estimate weights


@needs_shared
def test_dragen_golden_values():
    folder = SHARED / "golden/regions"
    columns = {"label": "COVID_positive", "id": "patient_id", "subgroups": ["sex"]}
    samples = read_samples(Dataset(table=str(folder / "table.csv"), columns=columns))
    scorer = TripletScorer(
        describe(folder / "model.onnx", Wiring()), Decision(["No", "Yes"]), samples
    )
    for row in pd.read_csv(folder / "expected.csv").to_dict("records"):
        triplet = np.flatnonzero(np.array(samples.subgroups["sex"]) == row["sex"])
        result = scorer.composition(
            triplet, Grid(grid="dragen", steps=row["steps"], shape=row["shape"])
        )
        assert abs(result.model_calls - row["points"]) <= 2
        assert result.shares[1] == pytest.approx(row["share_yes"], abs=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_the_exact_area_of_a_linear_model(seed):
    a, b, c = margins = np.random.default_rng(seed).uniform(0.1, 5, 3) * [1, -1, -1]
    exact = a**2 / ((a - b) * (a - c))
    adaptive = composition(lambda w: w @ margins, CORNERS)
    assert adaptive.shares[1] == pytest.approx(exact, abs=1e-9) and adaptive.model_calls < 50
    dense = composition(lambda w: w @ margins, CORNERS, grid="lattice", steps=200)
    assert dense.shares[1] == pytest.approx(exact, abs=0.01) and dense.model_calls == 201 * 202 / 2


def test_three_linear_classes_and_ties():
    np.testing.assert_allclose(composition(lambda w: w, CORNERS).shares, 1 / 3)
    assert composition(lambda w: np.zeros((len(w), 4)), CORNERS).shares.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("radius", [0.08, 0.2, 0.35])
def test_an_island_is_found_and_measured(radius):
    """A disc in a triangle of side √2. The smallest holds no point of the first grid."""

    def predict(weights):
        return radius**2 - ((weights - 1 / 3) ** 2).sum(axis=1)

    result = composition(predict, CORNERS, tolerance=0.001)
    assert result.shares[1] == pytest.approx(np.pi * radius**2 / (np.sqrt(3) / 2), abs=0.002)


@pytest.mark.parametrize("classes", [2, 6])
def test_adaptive_keeps_its_tolerance_on_relu_networks(classes):
    errors, calls = [], []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        first, second = rng.normal(size=(3, 30)), rng.normal(size=(30, classes))

        def predict(weights, first=first, second=second):
            return np.maximum((weights - 1 / 3) @ first + 0.3 * first[0, ::-1], 0) @ second

        result = composition(predict, CORNERS)
        dense = composition(predict, CORNERS, grid="lattice", steps=400)
        errors.append(np.abs(result.shares - dense.shares).max())
        calls.append(result.model_calls)
    assert np.mean(errors) < 0.01 and np.mean(calls) < 300


def test_corners_are_the_real_images_and_nothing_lies_outside():
    images = np.array([[0, 0], [1, 0], [-5, 0.1]])  # very obtuse
    for grid in ("adaptive", "lattice"):
        seen = []
        composition(lambda batch, seen=seen: seen.append(batch) or batch[:, 0], images, grid=grid)
        points = np.vstack(seen)
        weights = np.column_stack([points, np.ones(len(points))]) @ np.linalg.inv(
            np.column_stack([images, [1] * 3])
        )
        assert weights.min() > -1e-9
        assert all((points == image).all(axis=1).any() for image in images)


def test_equal_images_work_except_in_dragen():
    same = np.ones((3, 4, 4, 1))
    for grid in ("adaptive", "lattice"):
        assert composition(lambda b: b.sum(axis=(1, 2, 3)), same, grid=grid).shares.tolist() == [
            0,
            1,
        ]
    with pytest.raises(FaultlineError, match="equal or lie on one line"):
        composition(lambda b: b.sum(axis=(1, 2, 3)), same, grid="dragen")
    with pytest.raises(FaultlineError, match="NaN"):
        composition(lambda b: np.full(len(b), np.nan), same)


@pytest.mark.parametrize("seed", range(25))
def test_triplets_against_listing_them_all(seed):
    rng = np.random.default_rng(seed)
    ids, count = rng.integers(0, rng.integers(1, 9), rng.integers(1, 16)), int(rng.integers(1, 60))
    every = {t for t in combinations(range(len(ids)), 3) if len(set(ids[list(t)])) == 3}
    drawn = draw_triplets(ids, count, seed=seed)
    assert len(set(map(tuple, drawn))) == len(drawn) == min(count, len(every))
    assert set(map(tuple, drawn)) <= every
    np.testing.assert_array_equal(drawn, draw_triplets(ids, count, seed=seed))


def test_a_huge_group_and_a_huge_id():
    assert draw_triplets(np.arange(1_000_000), 1000).shape == (1000, 3)
    ids = np.r_[np.zeros(100_000), np.arange(1, 30)]
    assert np.mean(ids[draw_triplets(ids, 1000)] == 0) < 0.1


def test_groups_and_mixing():
    y_true = np.array([0] * 40 + [1] * 8 + [-1] * 2)
    sites = ["a", "b"] * 23 + ["c"] * 4
    samples = Samples("t", list(range(50)), [""] * 50, subgroups={"site": sites})

    def groups(**mix):
        return dataset_groups(samples, y_true, ["F", "M"], Drawing(**mix))

    sizes = {group.name: group.n_ids for group in groups()}
    assert sizes == {
        "F, site=a": 20,
        "F, site=b": 20,
        "M, site=a": 3,
        "M, site=b": 3,
        "M, site=c": 2,
    }
    assert len(group_triplets(groups()[-1], y_true, np.arange(50), 9, 0)) == 0
    assert [group.name for group in groups(mix_subgroups=True)] == ["F", "M"]
    (mixed,) = groups(mix_subgroups=True, mix_classes=True)
    corners = y_true[group_triplets(mixed, y_true, np.arange(50), 200, 0)]
    assert corners.mean() == pytest.approx(0.5, abs=0.1)  # not 8 in 48


def simulated(rng, ids, triplets, bias=0.0, rare=False):
    """Two classes whose shares come mostly from their ids. The overall mean is 0.5 + bias / 2."""
    shares, corners = [], []
    for index in (0, 1):
        by_id = (rng.random(ids) > 0.05) * 0.9 if rare else rng.uniform(0.2, 0.9, ids)
        drawn = draw_triplets(np.arange(ids), triplets, seed=rng.integers(2**32))
        kept = by_id[drawn].mean(axis=1) + rng.uniform(-0.05, 0.05, len(drawn)) * (not rare)
        shares.append(
            np.column_stack([kept + bias, 1 - kept - bias] if index == 0 else [1 - kept, kept])
        )
        corners.append(drawn + index * ids)
    y_true = np.repeat([0, 1], len(drawn))
    names = np.array(["F", "M"], dtype=object)[y_true]
    return ScoredTriplets(
        ["F", "M"], np.vstack(shares), np.vstack(corners), np.tile(y_true, (3, 1)).T, names, names
    )


@pytest.mark.parametrize(
    ("ids", "triplets", "rare"), [(6, 20, 0), (15, 200, 0), (2000, 50, 0), (40, 100, 1)]
)
def test_intervals_cover_and_no_preference_is_invented(ids, triplets, rare):
    rng = np.random.default_rng(0)
    covered = named = 0
    for _ in range(200):
        scored = simulated(rng, ids, triplets, rare=rare)
        first = scored.y_true[:, 0] == 0
        estimate = mean_over_triplets(
            scored.shares[first], scored.ids[first], scored.groups[first]
        )[0]
        covered += estimate.low <= (0.855 if rare else 0.55) <= estimate.high
        named += preference(scored)["preferred"].any()
    assert covered >= 182 and named <= 18


def test_intervals_are_not_needlessly_wide_and_a_preference_is_found():
    scored = simulated(np.random.default_rng(0), 5000, 400, bias=0.05)
    row = summarise(scored).iloc[0]
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * row["sd"] / 20, rel=0.35)
    assert preference(scored).query("preferred")["class"].tolist() == ["F"]


def test_classes_weigh_equally_and_one_class_names_no_preference():
    y_true = np.repeat([0, 1], [90, 10])
    names = np.array(["F", "M"], dtype=object)[y_true]

    def scored(rows):
        parts = (
            np.eye(2)[y_true],
            np.arange(300).reshape(-1, 3),
            np.tile(y_true, (3, 1)).T,
            names,
            names,
        )
        return ScoredTriplets(["F", "M"], *(part[rows] for part in parts))

    assert preference(scored(slice(None)))["share"].tolist() == [0.5, 0.5]
    assert not preference(scored(slice(90)))["preferred"].any()


def test_over_prediction():
    y_true = np.repeat([0, 1, -1], 100)
    y_pred = np.where(np.arange(300) < 140, 0, 1)
    table = over_prediction(y_pred, y_true, np.arange(300), ["F", "M"], "F")
    assert table["predicted_share"].tolist() == [0.7, 0.3] and table["n"][0] == 200
    assert table["over_predicted"].tolist() == table["preferred"].tolist() == [True, False]
    one_patient = over_prediction(y_pred, y_true, np.arange(300) // 50, ["F", "M"], "F")
    assert not one_patient["over_predicted"].any()
    unlabelled = over_prediction(y_pred, np.full(300, -1), np.arange(300), ["F", "M"], None)
    assert unlabelled["true_share"].isna().all() and unlabelled["over_predicted"].isna().all()
