"""The figures on risk models equal those that other libraries gave for the same log."""

import json

import numpy as np
import pytest
from sklearn.metrics import class_likelihood_ratios, precision_score, recall_score

from in_memory import binary_logits, results_for, task
from studies.library_verdicts import RECORD, simulated_log

LOG = simulated_log()
RECORDED = json.loads(RECORD.read_text())


def tables(ids=None, **options):
    logits = binary_logits(LOG["log_odds"].to_numpy())
    predictions = task(LOG["y"], logits, ids, sex=LOG["sex"], age=LOG["age"])
    return results_for({"old": [predictions]}, **options).table


def with_interval(row, name):
    return list(row[[name, f"{name}_low", f"{name}_high"]])


@pytest.mark.parametrize(("key", "prevalence"), [("dcurves", None), ("dcurves_at_a_tenth", 0.1)])
def test_net_benefit_is_that_of_dcurves(key, prevalence):
    sweep = tables(prevalence=prevalence)("thresholds").set_index("threshold")
    rows = sweep.loc[RECORDED[key]["thresholds"]]
    assert list(rows["net_benefit"]) == pytest.approx(RECORDED[key]["model"])
    assert list(rows["net_benefit_of_all"]) == pytest.approx(RECORDED[key]["all"])


def test_error_rates_are_those_of_fairlearn():
    table = tables()
    rates = RECORDED["fairlearn"]
    pair = table("disparities").set_index("subgroup").loc["sex=f"]
    for error in ("fpr", "fnr"):
        expected = [rates["sex=f"][error], rates["sex=m"][error]]
        assert list(pair[[error, f"other_{error}"]]) == pytest.approx(expected)
    intersections = table("intersections")
    assert intersections["subgroup"].iloc[0] == "sex=f & age=old"
    for row in intersections.itertuples():
        assert row.rate == pytest.approx(rates[row.subgroup][row.error])


def test_calibration_and_intervals_are_those_of_statsmodels():
    expected = RECORDED["statsmodels"]
    risk = tables(LOG["id"].to_numpy())("risk_calibration").iloc[0]
    for name in ("slope", "intercept"):
        assert with_interval(risk, name) == pytest.approx(expected[name], abs=1e-4)
    table = tables()
    assert with_interval(table("thresholds").iloc[0], "recall") == pytest.approx(expected["recall"])
    # Its score interval is a little narrower than one from exact parts.
    ratio = with_interval(table("predictive_values").iloc[0], "positive_lr")
    assert ratio == pytest.approx(expected["positive_lr"], rel=0.015)


def test_every_threshold_has_the_measures_of_scikit_learn():
    table = tables()
    for row in table("thresholds").iloc[::9].itertuples():
        y_pred = LOG["p"] > row.threshold
        assert row.flagged == pytest.approx(y_pred.mean())
        assert row.recall == pytest.approx(recall_score(LOG["y"], y_pred))
        assert row.specificity == pytest.approx(recall_score(LOG["y"], y_pred, pos_label=0))
        precision = precision_score(LOG["y"], y_pred, zero_division=np.nan)
        assert row.precision == pytest.approx(precision, nan_ok=True)
    ratios = table("predictive_values").iloc[0][["positive_lr", "negative_lr"]]
    assert list(ratios) == pytest.approx(class_likelihood_ratios(LOG["y"], LOG["p"] > 0.5))
