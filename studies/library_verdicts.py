"""Records what dcurves, fairlearn and statsmodels make of one simulated log, for the tests.

dcurves needs an older pandas than Faultline is tested with, so this runs in an environment of its
own, as `python -I studies/library_verdicts.py`. It imports nothing of Faultline.
"""

import json
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

RECORD = Path(__file__).parents[1] / "tests/stats/library_verdicts.json"
_THRESHOLDS = [0.05, 0.1, 0.3, 0.6]


def simulated_log() -> pd.DataFrame:
    """An overconfident model that overrates old women. An id has three rows."""
    rng = np.random.RandomState(0)  # whose draws no release of numpy changes
    n_samples = 900
    log = pd.DataFrame(
        {"sex": rng.choice(["f", "m"], n_samples), "age": rng.choice(["old", "young"], n_samples)}
    )
    true_log_odds = rng.normal(-1, 1.5, n_samples)
    is_overrated = (log["sex"] == "f") & (log["age"] == "old")
    log["y"] = (rng.rand(n_samples) < 1 / (1 + np.exp(-true_log_odds))).astype(int)
    log["log_odds"] = 1.3 * true_log_odds + 0.4 + 1.5 * is_overrated
    return log.assign(p=1 / (1 + np.exp(-log["log_odds"])), id=log.index // 3)


def _by_dcurves(log: pd.DataFrame, prevalence: float | None) -> dict[str, list[float]]:
    curves = import_module("dcurves").dca(
        log[["y", "p"]].copy(), "y", ["p"], thresholds=_THRESHOLDS, prevalence=prevalence
    )
    benefits = curves.groupby("model")["net_benefit"].agg(list)
    return {"thresholds": _THRESHOLDS, "model": benefits["p"], "all": benefits["all"]}


def _by_fairlearn(log: pd.DataFrame) -> dict[str, dict[str, float]]:
    fairlearn = import_module("fairlearn.metrics")
    metrics = {"fpr": fairlearn.false_positive_rate, "fnr": fairlearn.false_negative_rate}
    rates = {}
    for columns in (["sex"], ["sex", "age"]):
        frame = fairlearn.MetricFrame(
            metrics=metrics, y_true=log["y"], y_pred=log["p"] > 0.5, sensitive_features=log[columns]
        )
        for values, row in frame.by_group.iterrows():
            pairs = zip(columns, np.atleast_1d(values), strict=True)
            rates[" & ".join(f"{column}={value}" for column, value in pairs)] = dict(row)
    return rates


def _by_statsmodels(log: pd.DataFrame) -> dict[str, list[float]]:
    api = import_module("statsmodels.api")
    clusters = {"groups": log["id"], "use_correction": False}

    def last_coefficient(design: object, offset: object = None) -> list[float]:
        model = api.GLM(log["y"], design, offset=offset, family=api.families.Binomial())
        fit = model.fit(cov_type="cluster", cov_kwds=clusters)
        return [fit.params.iloc[-1], *fit.conf_int().iloc[-1]]

    flagged = (log["p"] > 0.5).groupby(log["y"]).agg(["sum", "size"]).to_numpy()
    negatives, positives = flagged
    recall = positives[0] / positives[1]
    ratio = api.stats.confint_proportions_2indep(*positives, *negatives, "score", "ratio")
    return {
        "slope": last_coefficient(api.add_constant(log["log_odds"])),
        "intercept": last_coefficient(np.ones(len(log)), log["log_odds"]),
        "recall": [recall, *api.stats.proportion_confint(*positives, method="beta")],
        "positive_lr": [recall * negatives[1] / negatives[0], *ratio],
    }


def main() -> None:
    log = simulated_log()
    record = {
        "versions": {name: version(name) for name in ("dcurves", "fairlearn", "statsmodels")},
        "dcurves": _by_dcurves(log, None),
        "dcurves_at_a_tenth": _by_dcurves(log, 0.1),
        "fairlearn": _by_fairlearn(log),
        "statsmodels": _by_statsmodels(log),
    }
    RECORD.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
