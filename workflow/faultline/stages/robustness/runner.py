"""The runner: a model on samples and on their perturbed copies, one pass for each set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.parallel import batches
from faultline.stages.robustness.activations import Neurons
from faultline.stages.robustness.calculators import Calculator
from faultline.stages.robustness.forms import kind_of
from faultline.stages.robustness.outcomes import (
    ALL,
    CLEAN,
    Outcome,
    merge_into,
    sample_seed,
    tally_of,
)
from faultline.stages.robustness.perturbation import Perturbation, perturbation_of
from faultline.stages.robustness.perturbators import Perturbator

if TYPE_CHECKING:
    import pandas as pd

Predict = Callable[[Any], ArrayLike | tuple[ArrayLike, Neurons]]


def scores_and_neurons(predict: Predict, samples: list[Any]) -> tuple[Array, Neurons | None]:
    found = predict(samples)
    given, active = found if isinstance(found, tuple) else (found, None)
    scores = np.asarray(given, dtype=np.float64)
    if scores.ndim != 2 or scores.shape < (len(samples), 2) or len(scores) != len(samples):
        raise FaultlineError(
            f"predict gave the shape {scores.shape} for {len(samples)} samples. Give a row for "
            "each, with a score for every class, also where there are two."
        )
    if not np.isfinite(scores).all():
        raise FaultlineError("predict gave NaN or infinity. Check the model and its input.")
    return scores, active if isinstance(active, Neurons) else None


def robustness_test(
    predict: Predict,
    samples: "Sequence[Any] | pd.DataFrame",
    labels: ArrayLike,
    perturbations: Sequence[str] | Mapping[str, str | Perturbator | Sequence[str | Perturbator]],
    *,
    severities: Sequence[int] = (1, 2, 3, 4, 5),
    calculators: Mapping[str, Calculator] | None = None,
    ids: ArrayLike | None = None,
    subgroups: Mapping[str, Sequence[str]] | None = None,
    batch: int = 32,
    seed: int = 0,
) -> "pd.DataFrame":
    """The rows of robustness/subgroups.csv, with the subgroup `all` for the whole.

    `predict` maps a list of samples to scores (samples, classes), or for `calculators` to those
    and their `neurons`. `labels` are positions among the classes. A DataFrame's rows are the
    samples, and `predict` then gets DataFrames. After InSynth 1.0.2.

    >>> def shouted(texts): return [[text.islower(), not text.islower()] for text in texts]
    >>> table = robustness_test(shouted, ["calm words " * 20], [0], ["letter_case"], severities=[5])
    >>> table["accuracy"].tolist()
    [1.0, 0.0, 0.0]
    """
    from faultline.data.subgroups import subgroup_rows  # these import pandas, which is slow
    from faultline.stages.robustness.summary import summarise

    truth = np.asarray(labels)
    units = np.arange(len(samples)) if ids is None else np.asarray(ids)
    sizes = {len(samples), truth.size, units.size, *map(len, (subgroups or {}).values())}
    if len(sizes) > 1 or truth.dtype.kind not in "iu" or not truth.size or truth.min() < 0:
        raise FaultlineError(
            "Give each sample a label, as a class's position from 0, and any id and attributes."
        )
    named = perturbations if isinstance(perturbations, Mapping) else {p: p for p in perturbations}
    if (
        not named
        or {CLEAN, ALL} & set(named)
        or not {*severities} <= {1, 2, 3, 4, 5}
        or not severities
    ):
        raise FaultlineError(
            "Give perturbations, not named clean or all, and severities of 1 to 5."
        )
    table: Any = samples if hasattr(samples, "columns") else None
    samples = samples if table is not None or not hasattr(samples, "iloc") else list(samples)
    kind = kind_of(samples[0] if table is None else table)
    chains = {name: perturbation_of(given, kind) for name, given in named.items()}
    groups = dict(subgroup_rows(subgroups or {}, len(samples)))
    flags = {name: np.isin(np.arange(len(samples)), rows) for name, rows in groups.items()}

    def run(name: str, chain: Perturbation, severity: int) -> Outcome:
        outcome = Outcome(name, severity)
        # A cell is drawn from its whole column, so a table is perturbed in one piece.
        whole = None if table is None else chain(table, severity, sample_seed(seed, 0))
        for part in batches(len(samples), batch):
            if whole is None:
                changed = [
                    chain(samples[i], severity, sample_seed(seed, i))
                    for i in range(part.start, part.stop)
                ]
            else:
                changed = whole.iloc[part]
            scores, active = scores_and_neurons(predict, changed)
            outcome.predicted += scores.argmax(axis=1).tolist()
            if calculators:
                if active is None:
                    raise FaultlineError("For calculators, predict must give (scores, neurons).")
                members = {subgroup: inside[part] for subgroup, inside in flags.items()}
                merge_into(outcome.tally, tally_of(active, members, calculators))
        return outcome

    def outcomes() -> Iterator[Outcome]:
        yield run(CLEAN, Perturbation(()), 0)
        yield from (run(name, chain, s) for name, chain in chains.items() for s in severities)

    return summarise(outcomes(), truth, units, groups)
