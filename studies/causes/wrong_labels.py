"""Do planted wrong labels rank first, and do clean labels get no finding?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy
from sklearn.metrics import average_precision_score

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from studies.common.domains import Domain
from studies.common.results import Row, Verdict
from studies.common.stages import review_labels

_NOISE_SHARE = 0.1
_CLEANLAB_METHODS = ["self_confidence", "normalized_margin", "confidence_weighted_entropy"]
_NOISY_CASES = ("random", "by class")
# Clean labels, under a model that is sound, has seen few samples, has never seen one kind, or has
# a task that it can hardly learn.
_CLEAN_CASES = ("sound", "poor", "starved", "hard task")


def cleanlab_scores(predictions: Predictions) -> dict[str, Array]:
    """cleanlab's three rankings, or none where it is not installed."""
    try:
        from cleanlab.rank import get_label_quality_scores
    except ImportError:
        return {}
    y_proba = scipy.special.softmax(predictions.logits[:].astype(float), axis=1)
    return {
        method: -get_label_quality_scores(predictions.truth, y_proba, method=method)
        for method in _CLEANLAB_METHODS
    }


def _add_label_noise(y_true: Array, case: str, rng: np.random.Generator) -> Array:
    n_classes = y_true.max() + 1
    chance = rng.random(len(y_true))
    if case == "random":
        other_labels = (y_true + rng.integers(1, n_classes, len(y_true))) % n_classes
        return np.where(chance < _NOISE_SHARE, other_labels, y_true)
    # Half of the classes each lose labels to one other.
    losing = rng.permutation(n_classes) < n_classes / 2
    order = rng.permutation(n_classes)
    mistaken_for = np.roll(order, 1)[np.argsort(order)]
    return np.where(losing[y_true] & (chance < 2 * _NOISE_SHARE), mistaken_for[y_true], y_true)


def _hard_labels(domain: Domain, rng: np.random.Generator) -> Array:
    if domain.name == "xrays":
        return domain.column("male")
    regrouped = rng.permutation(10)[domain.fine_labels] % 2
    return regrouped if len(set(regrouped)) > 1 else domain.column("label")


def _run_trial(domain: Domain, case: str, rng: np.random.Generator) -> Row:
    train, test = domain.split(rng, 0.35 if domain.name == "xrays" else 0.5, 1500)
    y_true = domain.fine_labels
    if case == "starved":
        y_true = domain.labels_across_kinds
        kinds = domain.column("kind")
        train = train[kinds[train] != rng.choice(np.unique(kinds))]
    elif case == "hard task":
        y_true = _hard_labels(domain, rng)
        train = train[:200]
    elif case == "poor":
        train = train[: 15 * (y_true.max() + 1)]
    labels = _add_label_noise(y_true, case, rng) if case in _NOISY_CASES else y_true

    model = domain.fit_rows(train, labels, rng)
    predictions, embeddings = domain.evaluate_rows(model, test, labels)
    review = review_labels(predictions, embeddings)
    wrong = (labels != y_true)[test]
    row: Row = {
        "case": case,
        "share": wrong.mean(),
        "estimate": review.noise_share,
        "decided": review.decided,
        "named": review.severity != "low",
    }
    if wrong.any():
        rankings = {"faultline": review.scores} | cleanlab_scores(predictions)
        for method, scores in rankings.items():
            row[method] = average_precision_score(wrong, scores)
    return row


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for case in (*_NOISY_CASES, *_CLEAN_CASES):
        yield _run_trial(domain, case, rng)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A method's column holds its average precision."""
    return runs.drop(columns="seed").groupby(["case", "domain"], sort=False).mean().reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    noisy = runs[runs["case"].isin(_NOISY_CASES)]
    clean = runs[runs["case"].isin(_CLEAN_CASES)]
    peer_methods = runs.columns.intersection(_CLEANLAB_METHODS)
    for case, rows in noisy.groupby("case", sort=False):
        precision = rows["faultline"].mean()
        detail = f"{precision:.2f}"
        best_peer = None
        if len(peer_methods):
            best_peer = rows[peer_methods].max(axis=1).mean()
            detail += f", and {best_peer:.2f} for the best of cleanlab's rankings"
        yield Verdict(f"Average precision on noise that is {case}", precision, best_peer, detail)
    yield Verdict.of_share("Audits with 10 % of wrong labels that get a finding", noisy["named"])
    yield Verdict.of_share("Audits with clean labels that get a finding", clean["named"], 0.05)
