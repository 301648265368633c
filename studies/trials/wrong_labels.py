"""Do planted wrong labels rank first, and are clean labels left in peace?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy
from sklearn.metrics import average_precision_score

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stages.wrong_labels.review import DIMENSIONS, review
from faultline.stats.components import PrincipalComponents
from studies.trials.domains import Domain
from studies.trials.verdicts import Row, counted_share, measured

NOISE = 0.1
CLEANLAB = ["self_confidence", "normalized_margin", "confidence_weighted_entropy"]
# Clean labels, under a model that is sound, has seen few samples, or has never seen one kind.
CLEAN = ("sound", "poor", "starved", "hard task")


def cleanlab_scores(task: Predictions) -> dict[str, Array]:
    """Its three rankings, or none where it is not installed."""
    try:
        from cleanlab.rank import get_label_quality_scores
    except ImportError:
        return {}
    chances = scipy.special.softmax(task.logits[:].astype(float), axis=1)
    return {
        method: -get_label_quality_scores(task.truth, chances, method=method) for method in CLEANLAB
    }


def _noisy(truth: Array, case: str, rng: np.random.Generator) -> Array:
    count, draws = truth.max() + 1, rng.random(len(truth))
    if case == "random":
        return np.where(draws < NOISE, (truth + rng.integers(1, count, len(truth))) % count, truth)
    # Half of the classes each lose labels to one other.
    losing, order = rng.permutation(count) < count / 2, rng.permutation(count)
    taken_for = np.roll(order, 1)[np.argsort(order)]
    return np.where(losing[truth] & (draws < 2 * NOISE), taken_for[truth], truth)


def trials(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for case in ("random", "by class", *CLEAN):
        fitted, audited = domain.split(rng, 0.35 if name == "xrays" else 0.5, 1500)
        truth, kinds = domain.finest, domain.column("kind")
        if case == "starved":
            truth = domain.finest if name == "speech" else domain.column("label")
            fitted = fitted[kinds[fitted] != rng.choice(np.unique(kinds))]
        elif case == "hard task":
            truth = domain.column("male") if name == "xrays" else rng.permutation(10)[truth] % 2
            truth = domain.column("label") if len(set(truth)) < 2 else truth
            fitted = fitted[:200]
        elif case == "poor":
            fitted = fitted[: 15 * (truth.max() + 1)]
        labels = truth if case in CLEAN else _noisy(truth, case, rng)
        model = domain.fit(domain.take(fitted), labels[fitted], int(rng.integers(2**32)))
        ids = domain.column("id")[audited]
        task, embeddings = model.evaluate(domain.take(audited), labels[audited], ids)
        found = review(task, PrincipalComponents.of(embeddings, DIMENSIONS)(embeddings), 0)
        wrong = (labels != truth)[audited]
        row = {"case": case, "share": wrong.mean(), "estimate": found.noise.share.value}
        row |= {"decided": found.noise.decided, "named": found.severity != "low"}
        rankings = {"faultline": found.scores} | cleanlab_scores(task)
        for method, scores in rankings.items() if wrong.any() else ():
            row[method] = average_precision_score(wrong, scores)
        yield row


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """With each method's average precision."""
    return runs.drop(columns="seed").groupby(["case", "domain"], sort=False).mean().reset_index()


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    clean, methods = runs["case"].isin(CLEAN), runs.columns.intersection(CLEANLAB)
    for case, own in runs[~clean].groupby("case", sort=False):
        ours, best = (
            own["faultline"].mean(),
            own[methods].max(axis=1).mean() if len(methods) else None,
        )
        beside = f", and {best:.2f} for the best of cleanlab's rankings" if best else ""
        yield measured(
            f"Average precision on noise that is {case}", ours, best, f"{ours:.2f}{beside}"
        )
    yield counted_share(
        "Audits with 10 % of wrong labels that get a finding", runs["named"][~clean]
    )
    yield counted_share("Audits with clean labels that get a finding", runs["named"][clean], 0.05)
