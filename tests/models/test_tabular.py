"""Models that read a table's rows, against scikit-learn's own predictions."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import faultline
from faultline import FaultlineError
from faultline.cli.main import main
from faultline.data.features import Feature
from faultline.data.samples import Samples
from faultline.stages.leakage.matches import same_rows
from faultline.stages.robustness.selection import build_perturbation
from faultline.stages.shift.columns import moved_columns
from stripes import audited, initialised, scored

pytestmark = pytest.mark.usefixtures("here")
NUMBERS = ["Age (years)", "dose"]
CATEGORIES = ["sex", "site"]


def patients(count, seed=0, gaps=0.1):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({NUMBERS[0]: rng.integers(20, 90, count), "dose": rng.gamma(2, 1, count)})
    rows = rows.astype("f").assign(
        sex=rng.choice(["F", "M"], count), site=rng.choice(["N", "S", "E"], count)
    )
    risk = (rows[NUMBERS[0]] - 55) / 20 + rows["dose"] - 2 + rng.normal(0, 0.5, count)
    rows[["dose", "site"]] = rows[["dose", "site"]].mask(rng.random((count, 2)) < gaps)
    return rows.assign(outcome=np.where(risk > 0, "ill", "well"))


def pipeline(encoder):
    steps = make_column_transformer((SimpleImputer(), NUMBERS), (encoder, CATEGORIES))
    return make_pipeline(steps, LogisticRegression(max_iter=500))


def fit_and_export(model, rows, features, path="model.onnx"):
    x = rows[features] if "sex" in features else rows[features].to_numpy()
    onnx.save(to_onnx(model.fit(x, rows["outcome"]), x[:1]), path)
    return model.predict_proba(x)


def config_of(features, /, **model):
    columns = {"label": "outcome", "features": features}
    return audited(model, {"table": "t.csv", "columns": columns})


@pytest.mark.parametrize(
    "encoder", [OneHotEncoder(handle_unknown="ignore"), OrdinalEncoder(encoded_missing_value=-1)]
)
def test_an_input_for_each_column_with_categories_and_blanks(encoder):
    rows = patients(200)
    expected = fit_and_export(pipeline(encoder), rows, NUMBERS + CATEGORIES)
    rows.assign(sex=rows["sex"].str.lower()).to_csv("t.csv", sep=";", decimal=",", na_rep="NA")
    np.testing.assert_allclose(scored(config_of(CATEGORIES + NUMBERS))[2], expected, atol=1e-5)


def test_trees_that_route_blanks_get_them():
    rows = patients(300)
    expected = fit_and_export(HistGradientBoostingClassifier(max_iter=5), rows, NUMBERS)
    rows.to_csv("t.csv")
    np.testing.assert_allclose(scored(config_of(NUMBERS, features=NUMBERS))[2], expected, atol=1e-5)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), GradientBoostingClassifier(n_estimators=3)]
)
@pytest.mark.parametrize(("cell", "cause"), [("", "'dose' is blank"), ("high", "takes a number")])
def test_a_cell_that_the_model_cannot_take_is_named(model, cell, cause):
    rows = patients(50, gaps=0)
    fit_and_export(model, rows, NUMBERS)
    rows = rows.astype(object)
    rows.loc[7, "dose"] = cell
    rows.to_csv("t.csv")
    with pytest.raises(FaultlineError, match=f"t.csv, row 9: .*{cause}"):
        scored(config_of(NUMBERS, features=NUMBERS))


def test_unknown_categories_and_wrong_features():
    rows = patients(50, gaps=0)
    fit_and_export(pipeline(OneHotEncoder()), rows, NUMBERS + CATEGORIES)
    rows.assign(site=rows["site"].mask(rows.index == 30, "W")).to_csv("t.csv")
    with pytest.raises(FaultlineError, match="t.csv, row 32: the column 'site' holds 'W'"):
        scored(config_of(NUMBERS + CATEGORIES))
    with pytest.raises(FaultlineError, match="no feature has the name of its input.*'site'"):
        scored(config_of([*NUMBERS, "sex"]))
    fit_and_export(LogisticRegression(), rows, NUMBERS)
    with pytest.raises(FaultlineError, match="takes 2 features, and the config lists 1"):
        scored(config_of(["dose"]))


def test_the_order_of_a_matrix_is_stated_or_refused(capsys):
    rows = patients(200, gaps=0)
    expected = fit_and_export(LogisticRegression(), rows, NUMBERS)
    rows[[*NUMBERS[::-1], "outcome"]].to_csv("t.csv", index=False)
    with pytest.raises(FaultlineError, match=r'order .* `features: \["dose", "Age \(years\)"\]`'):
        scored(config_of(NUMBERS[::-1]))
    flags = ["--model", "model.onnx", "--table", "t.csv", "--label", "outcome"]
    assert main(["init", *flags]) != 0
    assert """--set 'features=["dose", "Age (years)"]'""" in capsys.readouterr().err
    for config in (
        config_of(NUMBERS[::-1], features=NUMBERS),
        initialised(*flags, "--set", f"features={NUMBERS}"),
        initialised(*flags, "--set", f"columns.features={NUMBERS}"),
    ):
        np.testing.assert_allclose(scored(config)[2], expected, atol=1e-5)


# studies/library_trees.py fitted these, and put the libraries' predictions in rows.csv.
TREES = Path(__file__).with_name("library_trees")
WARDS = [10, 20, 30, 40, 50, 60]


def boosted(name, **keys):
    model = {"path": str(TREES / f"{name}.onnx"), "features": ["dose", "ward"], **keys}
    return audited(model, {"table": "t.csv", "columns": {"label": "outcome"}})


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("lightgbm", WARDS),
        ("lightgbm_ordered", WARDS),
        ("xgboost", WARDS),
        ("lightgbm_array", "as_is"),
        ("lightgbm_numbers", None),
        ("catboost", None),
    ],
)
def test_boosted_trees_predict_as_in_their_library_or_are_refused(name, codes):
    rows = pd.read_csv(TREES / "rows.csv")
    rows.astype({"ward": float}).to_csv("t.csv", sep=";", decimal=",", float_format="%.4f")
    if codes:
        with pytest.raises(FaultlineError, match="'ward' as codes.*`category_codes: {ward: "):
            scored(boosted(name))
    config = boosted(name, category_codes={"ward": codes}) if codes else boosted(name)
    np.testing.assert_allclose(scored(config)[2][:, 1], rows[name], atol=1e-5)


def test_categories_may_be_words_and_init_passes_them_on():
    rows = pd.read_csv(TREES / "rows.csv")
    words = dict(zip(WARDS, ["heart", "lung", "eye", "ear", "skin", "bone"], strict=True))
    rows.assign(ward=rows["ward"].map(words).str.upper()).iloc[:, :3].to_csv("t.csv", index=False)
    config = initialised(
        *("--model", TREES / "lightgbm.onnx", "--table", "t.csv", "--label", "outcome"),
        *("--set", "features=[dose, ward]", "--set", f"category_codes.ward={[*words.values()]}"),
    )
    np.testing.assert_allclose(scored(config)[2][:, 1], rows["lightgbm"], atol=1e-5)
    with pytest.raises(FaultlineError, match="no value of the column 'ward'"):
        scored(boosted("lightgbm", category_codes={"ward": WARDS}))
    with pytest.raises(FaultlineError, match="`category_codes` names 'room'"):
        scored(boosted("lightgbm", category_codes={"room": WARDS}))


def test_codes_are_found_behind_other_steps():
    shutil.copy(TREES / "rows.csv", "t.csv")
    model = onnx.load(TREES / "lightgbm.onnx")
    model.graph.node[0].input[0] = "joined"
    model.graph.node.insert(
        0, onnx.helper.make_node("Concat", ["dose", "ward"], ["joined"], axis=1)
    )
    del model.graph.input[:]
    for name in ("ward", "dose"):
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, 1, [None, 1]))
    onnx.save(model, "model.onnx")
    with pytest.raises(FaultlineError, match="read 'ward' as codes"):
        scored(config_of(["dose", "ward"]))


def test_perturbed_rows_stay_plausible():
    rows = patients(400)
    fit_and_export(pipeline(OneHotEncoder(handle_unknown="ignore")), rows, NUMBERS + CATEGORIES)
    rows.to_csv("t.csv")
    model_input = scored(config_of(NUMBERS + CATEGORIES))[1].input
    row = {NUMBERS[0]: 50.0, "dose": 2.0, "sex": "F", "site": None}

    def perturbed_copies(name):
        perturbation = build_perturbation(name, model_input, {}, {})
        return pd.DataFrame([perturbation(row, 5, seed) for seed in range(600)])

    noisy = perturbed_copies("measurement_noise")
    spread = np.ptp(rows[NUMBERS[0]].quantile([0.25, 0.75])) / 1.349
    assert noisy[NUMBERS[0]].std() == pytest.approx(0.2 * spread, rel=0.15)
    assert (noisy[NUMBERS[0]] % 1 == 0).all() and set(noisy["sex"]) == {"F"}
    assert perturbed_copies("missing_cells")["dose"].isna().mean() == pytest.approx(0.2, abs=0.05)
    mistyped = perturbed_copies("entry_errors")
    assert (mistyped["dose"] != 2).mean() == pytest.approx(0.05, abs=0.03)
    for name in ("measurement_noise", "rounding", "entry_errors", "missing_cells"):
        change = build_perturbation(name, model_input, {}, {})
        assert change(row, 0, 1) == row and change(row, 3, 1) == change(row, 3, 1)
    assert (
        mistyped["site"].isna().all() and len(perturbed_copies("rounding").drop_duplicates()) == 1
    )


def features_of(table):
    cells = table.astype(object).fillna("")
    return {name: Feature.of(list(cells[name].map(str))) for name in cells}


def compare_columns(old, new, repeats=1):
    sides = [side.drop(columns="outcome").loc[side.index.repeat(repeats)] for side in (old, new)]
    features = map(features_of, sides)
    ids = tuple(side.index.to_numpy() for side in sides)
    return moved_columns(*features, ids, np.random.default_rng(0))


@pytest.mark.parametrize(("count", "repeats"), [(15, 1), (200, 1), (60, 5)])
def test_columns_that_stay_are_seldom_said_to_move(count, repeats):
    runs = (
        compare_columns(patients(200, 2 * k), patients(count, 2 * k + 1), repeats)
        for k in range(80)
    )
    assert sum(table["moved"].any() for table in runs) <= 9  # 5 % of 80, and its 99th percentile


def test_the_column_that_moves_is_named_with_its_value():
    old = patients(400)
    new = patients(300, 1)
    top = compare_columns(old, new.assign(site="E")).iloc[0]
    share = (old["site"] == "E").mean()
    assert (top["column"], top["value"], top["moved"]) == ("site", "“E”", True)
    assert [top["distance"], top["reference_share"]] == pytest.approx([1 - share, share])
    table = compare_columns(old, patients(300, 1, gaps=0.5)).set_index("column")
    assert table["value"][["dose", "site"]].tolist() == ["blank"] * 2 and table["moved"]["dose"]


@pytest.mark.parametrize(("values", "leaked"), [(30, False), (10**9, True)])
def test_equal_rows_are_leakage_only_beyond_chance(values, leaked):
    cells = list(map(str, np.random.default_rng(0).integers(values, size=600)))
    old = Samples("a", list(range(300)), cells[:300], text=True, features=["x"])
    new = Samples("b", list(range(320)), cells[280:], text=True, features=["x"])
    assert len(list(same_rows(new, old))) == (20 if leaked else 0)


def test_from_init_to_the_report():
    model = pipeline(OneHotEncoder(handle_unknown="ignore"))
    rows = patients(400)
    fit_and_export(model, patients(500, 5), NUMBERS + CATEGORIES)
    fit_and_export(LogisticRegression(), patients(500, 5, 0), NUMBERS[:1], "age.onnx")
    rows.to_csv("old.csv", index=False)
    new = patients(300, 1)
    new.assign(dose=new["dose"] * 4, sex=new["sex"].replace("M", "X")).to_csv(
        "new.csv", index=False
    )
    config = initialised("--model", "model.onnx", "--table", "old.csv", "--candidate", "new.csv")
    config["models"]["age"] = {"path": "age.onnx", "features": NUMBERS[:1]}
    config["audits"]["model"]["robustness"] |= {"severities": [1, 5], "search": {"samples": 2}}
    config["audits"]["model"] |= {"compare": "age", "shift": {"tests": "subsample"}}
    audit = faultline.audit(config)
    predictions = audit.table("predictions").query("dataset == 'reference'")
    assert predictions["predicted"].tolist() == model.predict(rows[NUMBERS + CATEGORIES]).tolist()
    assert "better" in set(audit.table("comparison").query("dataset == 'reference'")["verdict"])
    assert set(audit.table("shift/columns").query("moved")["column"]) == {"dose", "sex"}
    (shift,) = (finding for finding in audit.findings if finding.kind == "shift")
    assert shift.severity == "high" and "The column that moved most is dose" in shift.summary
    assert not [
        finding for finding in audit.findings if finding.kind in ("leakage", "preprocessing")
    ]
    assert "missing_cells" in set(audit.table("robustness/summary")["perturbation"])
    remarks = json.loads(Path("results/model/provenance.json").read_bytes())["remarks"]
    assert "'sex' has a category that the model does not know: 'X'" in remarks["datasets"]["new"][0]
    assert "does not know" in audit.report.read_text("utf-8")
