"""The runner, the search, and the stage as a user runs it."""

import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from builders import call, rules_to_run, small_digits, snakemake, write_config
from faultline.auditing.tables import TableFile, write_result
from faultline.data.kinds import load_saved
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.robustness import Bounds, calculator, mildest_flip, neurons, perturb, robustness_test
from faultline.runner.outputs import TABLES
from faultline.stages.robustness.jobs import notice_perturbations
from faultline.stages.robustness.summary import breaking_points, class_scores, compare_guides
from faultline.stages.shift.config import Shift
from faultline.stages.shift.jobs import run_on_perturbed

IMAGES, DIGITS, WEIGHTS, BIAS = small_digits()


def parity(images):
    flat = np.reshape(images, (len(images), -1)) / 255
    return np.hstack([np.zeros((len(flat), 1)), flat @ WEIGHTS + BIAS]), neurons([flat])


def test_class_scores_match_scikit_learn():
    y_true, y_pred = np.random.default_rng(0).integers([[4], [6]], size=(2, 200))
    y_true += 1
    scores = class_scores(y_true, y_pred)
    for mean in ("macro", "weighted"):
        expected = precision_recall_fscore_support(
            y_true, y_pred, labels=[1, 2, 3, 4], average=mean
        )
        actual = [getattr(scores, f"{mean}_{name}") for name in ("precision", "recall", "f1")]
        assert actual == pytest.approx(expected[:3])


def test_a_planted_weakness_is_found_at_its_severity_and_in_its_subgroup():
    levels = [0.05] * 30 + [0.25] * 10  # the model is wrong above 0.5, and brightness adds s / 10

    def predict(images):
        means = np.mean(images, axis=(1, 2))[:, None]
        return np.hstack([0.5 - means, means - 0.5]), neurons([means])

    images = [np.full((4, 4), level) for level in levels]
    bounds = Bounds().update(predict(images)[1])
    table = robustness_test(
        predict,
        images,
        [0] * 40,
        ["brightness", "flip"],
        subgroups={"level": list(map(str, levels))},
        calculators={"snac": calculator("snac", bounds)},
        batch=7,
    )
    whole = table.query("subgroup == 'all'")
    assert list(whole["accuracy"]) == [1, 1, 1, 0.75, 0.75, 0, 1, 1, 1, 1, 1, 0.85]
    assert list(whole["flip_rate"]) == pytest.approx(1 - whole["accuracy"])
    assert whole["robustness_score"].iloc[-1] == pytest.approx(0.85)  # the clean row is not in it
    dark = table.query("subgroup == 'level=0.05' and perturbation == 'brightness'")
    assert list(dark["snac"]) == [0, 0, 1, 1, 1]
    points = breaking_points(table, 0.05).set_index(["perturbation", "subgroup"])["breaking_point"]
    assert points["brightness"].to_dict() == {"all": 3, "level=0.25": 3, "level=0.05": 5}
    assert points["flip"].isna().all()
    assert breaking_points(table, 0.25)["breaking_point"].iloc[0] == 5


NAMES = ["contrast", "rotation", "gaussian_noise", "occlusion"]


@pytest.mark.parametrize("guide", ["margin", "coverage", "random"])
def test_a_search_keeps_its_budget_and_its_chain_replays(guide):
    flips = 0
    for seed, image in enumerate(IMAGES[:12]):
        calls = []
        flip = mildest_flip(
            lambda batch, calls=calls: calls.append(len(batch)) or parity(batch),
            image,
            NAMES,
            guide=guide,
            budget=30,
            calculators={"tknc": calculator("tknc")},
            seed=seed,
        )
        assert sum(calls) == flip.model_calls <= 30
        if flip.chain:
            names, severities = zip(*flip.chain, strict=True)
            y_pred = parity([image, perturb(image, names, severities, seed)])[0].argmax(axis=1)
            assert y_pred[0] != y_pred[1] == flip.predicted
            flips += 1
    assert flips > 3


def test_with_budget_enough_the_search_finds_what_trying_everything_does():
    chains = [c for c in itertools.product(range(6), repeat=3) if 0 < np.count_nonzero(c) <= 2]
    for seed, image in enumerate(IMAGES[:8]):
        y_pred = parity([image, *(perturb(image, NAMES[:3], c, seed) for c in chains)])[0].argmax(1)
        best = min(
            (sum(c) for c, s in zip(chains, y_pred[1:], strict=True) if s != y_pred[0]),
            default=np.inf,
        )
        assert mildest_flip(parity, image, NAMES[:3], budget=200, length=2, seed=seed).cost == best


def test_the_sign_test_names_no_winner_between_equals_and_counts_an_id_once():
    def p_value(guided, random, ids):
        guides = ["margin"] * len(ids) + ["random"] * len(ids)
        frame = pd.DataFrame({"guide": guides, "cost": [*guided, *random], "model_calls": 1})
        return compare_guides(frame, np.array(ids))[0].against_random.p_value

    assert p_value([1] * 8, [np.nan] * 8, range(8)) == pytest.approx(2 / 2**8)
    assert p_value([1] * 8, [2] * 8, [0] * 4 + [1] * 4) == pytest.approx(0.5)
    assert p_value([2] * 8, [2] * 8, range(8)) == 1
    draws = np.random.default_rng(0).integers(1, 6, size=(200, 2, 30))
    assert np.mean([p_value(*pair, range(30)) <= 0.05 for pair in draws]) <= 0.05


def test_unchanged_sets_are_noticed_at_the_level_and_unnoticed_harm_comes_first(tmp_path):
    rng = np.random.default_rng(0)
    count = 120
    clean = (
        np.repeat(rng.normal(size=(count // 2, 1, 6)), 2, axis=0)
        + rng.normal(size=(count, 1, 6)) / 9
    )
    ids = [str(i // 2) for i in range(count)]
    Samples("t", list(range(count)), [""] * count, ["a"] * count, ids).save(tmp_path / "s.json")
    np.save(tmp_path / "clean.npy", clean[:, 0])
    np.save(tmp_path / "sets.npy", np.hstack([clean + 1] * 10 + [clean] * 200))
    drops = {"drop": [0.5] * 10 + [0.1] * 200, "drop_low": 0, "drop_high": 1, "status": "complete"}
    names = ["moved"] * 10 + ["same"] * 200
    write_result(
        pd.DataFrame({"perturbation": names, "severity": range(210)} | drops), tmp_path / "in.csv"
    )
    np.save(tmp_path / "chosen.npy", np.arange(count))
    files = [
        tmp_path / name for name in ("s.json", "clean.npy", "chosen.npy", "sets.npy", "v.json")
    ]
    run_on_perturbed(
        Shift(), Decision(["a", "b"]), ["p"], range(210), 0, *files[:3], files[3:4], files[4], 1
    )
    summary = TableFile(tmp_path / "in.csv", "", "perturbation:text")
    noticed = TableFile(tmp_path / "out.csv", "", TABLES["robustness/noticed"].columns)
    notice_perturbations(0.05, summary, files[4], noticed)
    actual = pd.read_csv(tmp_path / "out.csv")
    rates = actual.groupby("perturbation")["noticed"].mean()
    assert rates["moved"] == 1 and 0.01 <= rates["same"] <= 0.09  # 0.05, within its 99 % range
    assert actual["noticed"].is_monotonic_increasing


USER_CODE = "def invert(image, severity, rng):\n    return 1 - image if severity > {} else image\n"


def test_the_stage_with_a_users_function_and_a_chain(project):
    Path("own.py").write_text(USER_CODE.format(2))
    Path("measure.py").write_text("def above(values, low, high):\n    return values > high\n")
    custom = {"negative": {"function": "own.py:invert"}, "worn": {"chain": ["rotation", "jpeg"]}}
    stage = {"perturbations": list(custom), "custom": custom, "severities": [4, 1]}
    stage |= {
        "sampling": "full",
        "search": {"samples": 4, "budget": 9},
        "coverage": {"layers": ["flat"], "custom": ["measure.py:above"]},
    }
    project["audits"] = {"a": {"model": "parity", "reference": "old", "robustness": stage}}
    assert (
        "perturbations: negative, worn" in call("faultline", "check", write_config(project)).stdout
    )
    snakemake(project)
    folder = Path("results/a/robustness")

    chains = {"negative": lambda x, s, _: 1 - x if s > 2 else x, "worn": ["rotation", "jpeg"]}
    blank = {name: calculator(name) for name in ("nc", "tknp")}
    expected = robustness_test(
        parity, list(IMAGES[:120]), DIGITS[:120] % 2, chains, severities=[1, 4], calculators=blank
    )
    actual = pd.read_csv(folder / "summary.csv")
    for column in ("accuracy", "flip_rate", "macro_f1", "nc", "tknp", "tknp_joined"):
        assert list(actual[column]) == pytest.approx(list(expected[column]), abs=1e-5)
    assert actual["nbc"][0] == 0 < actual["nbc"][2]
    assert list(actual["custom_above"]) == list(actual["snac"]) and actual["snac"].any()
    assert ">above</th>" in Path("results/a/report.html").read_text()
    assert pd.read_csv(folder / "breaking_points.csv").iloc[0][
        ["perturbation", "breaking_point"]
    ].tolist() == ["negative", 4]

    failures = pd.read_csv(folder / "failures.csv").dropna(subset="after")
    assert set(failures["perturbation"]) == set(custom)
    for row in failures.itertuples():
        before, after = load_saved(folder / row.before), load_saved(folder / row.after)
        np.testing.assert_array_equal(before, IMAGES[row.row - 2])
        np.testing.assert_array_equal(
            after, perturb(before, chains[row.perturbation], row.severity, row.seed)
        )
        assert [["No", "Yes"][i] for i in parity([before, after])[0].argmax(1)] == [
            row.true_class,
            row.predicted_class,
        ]

    stage["max_drop"] = 0.2
    assert not rules_to_run(project) & {"run_perturbation", "measure_bounds", "search_flips"}
    Path("own.py").write_text(USER_CODE.format("None"))
    failed = snakemake(project, check=False).stderr
    assert re.search(r"old.csv, row \d+: The perturbator 'invert' failed at .*TypeError", failed)
    assert "perturbation=worn" not in failed and "measure_bounds" not in failed


def test_the_rows_of_a_dataframe_are_samples():
    table = pd.DataFrame({"x": np.linspace(-1, 1, 1000)}, index=range(5, 1005))
    actual = robustness_test(
        lambda rows: np.column_stack([-rows["x"], rows["x"]]),
        table,
        (table["x"] > 0).astype(int),
        ["resample_columns"],
        severities=[4, 5],
    )
    # A redrawn cell is on the right side half of the time.
    assert list(actual["accuracy"][:3]) == pytest.approx([1, 0.75, 0.5], abs=0.05)
