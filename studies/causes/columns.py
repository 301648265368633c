"""A column that is filled in after the outcome, and one that predicts it well by right."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import scipy
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier

from faultline.arrays import Array
from studies.causes.natural import judge, outcome, summarise
from studies.causes.stages import leaking_columns
from studies.common.domains import Domain
from studies.common.models import Sample, make_predictions
from studies.common.results import Row

__all__ = ["judge", "run_trials", "summarise"]

Column = Callable[[Array, np.random.Generator], Array]  # from the labels
_N_ROWS = 2000


def _filled(y: Array, rng: np.random.Generator) -> Array:
    """For most positives, and hardly any negative."""
    return rng.random(len(y)) < np.where(y, rng.uniform(0.75, 1), 0.003)


def _measure(y: Array, auc: float, rng: np.random.Generator) -> Array:
    return rng.normal(np.sqrt(2) * scipy.special.ndtri(auc) * y)


_LEAKS: dict[str, Column] = {
    "flag": lambda y, rng: y ^ (rng.random(len(y)) < rng.uniform(0, 0.05)),
    "blank": lambda y, rng: np.where(_filled(y, rng), rng.normal(size=len(y)), np.nan),
    "cost": lambda y, rng: _filled(y, rng) * rng.lognormal(size=len(y)),
    "code": lambda y, rng: _filled(y, rng) * rng.integers(1, 6, len(y)),
}
_FAIR: dict[str, Column] = {
    "noise": lambda y, rng: rng.normal(size=len(y)),
    "marker": lambda y, rng: _measure(y, rng.uniform(0.85, 0.96), rng),
    "test": lambda y, rng: y ^ (rng.random(len(y)) < rng.uniform(0.1, 0.2)),
    "grade": lambda y, rng: _measure(y, rng.uniform(0.85, 0.95), rng).round(),
}


def _tables(census: Domain, rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame, Array]]:
    """The census, and two medical sets that come with scikit-learn."""
    people = census.metadata.sample(_N_ROWS, random_state=rng)
    yield "census", people.loc[:, "AGEP":"RAC1P"], people["employed"].to_numpy()
    features, is_benign = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    yield "breast cancer", features, 1 - is_benign.to_numpy()
    features, progression = datasets.load_diabetes(return_X_y=True, as_frame=True)
    yield "diabetes", features, (progression > progression.quantile(0.7)).to_numpy(int)


def _accused_columns(features: pd.DataFrame, y: Array, rng: np.random.Generator) -> list[str]:
    """Half of the audits have the model, and half only its log."""
    train, test = np.array_split(rng.permutation(len(y)), 2)
    model = HistGradientBoostingClassifier(max_iter=40).fit(features.iloc[train], y[train])

    def predict(rows: Sequence[Sample]) -> tuple[Array, Array]:
        log_proba = np.log(model.predict_proba(pd.DataFrame(rows)))
        return log_proba, log_proba

    audited = features.iloc[test]
    predictions = make_predictions(y[test], predict(audited.to_dict("records"))[0])
    return leaking_columns(predictions, audited, predict if rng.random() < 0.5 else None)


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for data, features, y in _tables(domain, rng):
        for name, column in (_LEAKS | _FAIR).items():
            accused = _accused_columns(features.assign(added=column(y, rng)).astype(float), y, rng)
            is_fault = name in _LEAKS
            yield outcome(
                "a column leaks the outcome" if is_fault else "a fair column is strong",
                is_fault=is_fault,
                is_named=accused == ["added"] if is_fault else bool(accused),
                data=data,
                column=name,
            )
