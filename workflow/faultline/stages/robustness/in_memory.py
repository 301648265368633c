"""The robustness test of the Python API, for any function that gives scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.parallel import batches
from faultline.stages.robustness.coverage import Calculator, Neurons
from faultline.stages.robustness.outcomes import ALL, CLEAN, CoverageMeter, Outcome, sample_seed
from faultline.stages.robustness.perturbation import (
    NO_PERTURBATION,
    Perturbation,
    PerturbationLike,
    as_perturbation,
    perturbator_kind,
)

if TYPE_CHECKING:
    import pandas as pd

Predict = Callable[[Any], ArrayLike | tuple[ArrayLike, Neurons]]


def call_predict(predict: Predict, samples: Sequence[object]) -> tuple[Array, Neurons | None]:
    """The checked scores (n_samples, n_classes), and the neurons if `predict` gives them."""
    output = predict(samples)
    raw_scores, activations = output if isinstance(output, tuple) else (output, None)
    y_score = np.asarray(raw_scores, dtype=np.float64)
    if y_score.ndim != 2 or len(y_score) != len(samples) or y_score.shape[1] < 2:
        raise FaultlineError(
            f"predict gave the shape {y_score.shape} for {len(samples)} samples. Give a row for "
            "each, with a score for every class, also where there are two."
        )
    if not np.isfinite(y_score).all():
        raise FaultlineError("predict gave NaN or infinity. Check the model and its input.")
    return y_score, activations if isinstance(activations, Neurons) else None


def robustness_test(
    predict: Predict,
    samples: "Sequence[Any] | pd.DataFrame",
    labels: ArrayLike,
    perturbations: Sequence[str] | Mapping[str, PerturbationLike],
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

    n_samples = len(samples)
    y_true = np.asarray(labels)
    groups = np.arange(n_samples) if ids is None else np.asarray(ids)
    attributes = subgroups or {}
    _check_labels(y_true, [n_samples, groups.size, *map(len, attributes.values())])
    if not isinstance(perturbations, Mapping):
        perturbations = {name: name for name in perturbations}
    _check_sets(list(perturbations), severities)

    is_table = hasattr(samples, "columns")
    if not is_table and hasattr(samples, "iloc"):
        samples = list(samples)  # a Series, whose index need not start at 0
    kind = perturbator_kind(samples if is_table else samples[0])
    perturb_batches = _perturb_table if is_table else _perturb_samples
    chains = {name: as_perturbation(steps, kind) for name, steps in perturbations.items()}
    members = dict(subgroup_rows(attributes, n_samples))
    meter = CoverageMeter(calculators or {}, members, n_samples)
    parts = list(batches(n_samples, batch))

    def run_set(name: str, chain: Perturbation, severity: int) -> Outcome:
        outcome = Outcome(name, severity)
        perturbed_batches = perturb_batches(samples, parts, chain, severity, seed)
        for part, perturbed in zip(parts, perturbed_batches, strict=True):
            y_score, activations = call_predict(predict, perturbed)
            coverage = {}
            if calculators:
                if activations is None:
                    raise FaultlineError("For calculators, predict must give (scores, neurons).")
                coverage = meter.measure(activations, part)
            outcome.extend(y_score.argmax(axis=1).tolist(), coverage)
        return outcome

    def outcomes() -> Iterator[Outcome]:
        yield run_set(CLEAN, NO_PERTURBATION, 0)
        for name, chain in chains.items():
            for severity in severities:
                yield run_set(name, chain, severity)

    return summarise(outcomes(), y_true, groups, members)


def _check_labels(y_true: Array, other_lengths: list[int]) -> None:
    is_aligned = all(length == y_true.size for length in other_lengths)
    if not is_aligned or y_true.dtype.kind not in "iu" or not y_true.size or y_true.min() < 0:
        raise FaultlineError(
            "Give each sample a label, as a class's position from 0, and any id and attributes."
        )


def _check_sets(names: list[str], severities: Sequence[int]) -> None:
    names_are_valid = names and CLEAN not in names and ALL not in names
    if not (names_are_valid and set(severities) <= {1, 2, 3, 4, 5} and severities):
        raise FaultlineError(
            "Give perturbations, not named clean or all, and severities of 1 to 5."
        )


def _perturb_samples(
    samples: Any, parts: list[slice], chain: Perturbation, severity: int, seed: int
) -> Iterator[Any]:
    for part in parts:
        indices = range(part.start, part.stop)
        yield [chain(samples[index], severity, sample_seed(seed, index)) for index in indices]


def _perturb_table(
    samples: Any, parts: list[slice], chain: Perturbation, severity: int, seed: int
) -> Iterator[Any]:
    """A cell is drawn from its whole column, so a table is perturbed in one piece."""
    perturbed = chain(samples, severity, sample_seed(seed, 0))
    for part in parts:
        yield perturbed.iloc[part]
