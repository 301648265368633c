"""What a model did on one set. A set is the samples under one perturbation at one severity."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.stages.robustness.coverage import Calculator, Layout, Neurons
from faultline.stats.sampling import derive_seed

CLEAN = "clean"  # in place of a perturbation's name: the unchanged samples
ALL = "all"  # in place of a perturbation's or a subgroup's name: all of them together
SKIPPED = -1  # in place of a prediction

# Run on all samples; stopped with its verdict clear; stopped with it still open; or left out.
Status = Literal["complete", "decided", "open", "not_run"]
SubgroupCoverage = dict[str, dict[str, Calculator]]  # by subgroup, then criterion


def sample_seed(seed: int, position: int) -> int:
    """Short enough for a spreadsheet to keep every digit."""
    return derive_seed(seed, "sample", position) % 10**12


class CoverageMeter:
    """Measures a batch's coverage in each subgroup. It leaves the `calculators` as they are."""

    def __init__(
        self, calculators: Mapping[str, Calculator], subgroups: Mapping[str, Array], n_samples: int
    ) -> None:
        self._calculators = calculators
        self._masks = {
            subgroup: np.isin(np.arange(n_samples), members)
            for subgroup, members in subgroups.items()
        }

    def measure(self, batch: Neurons, indices: Array | slice) -> SubgroupCoverage:
        """`indices` say which of the samples the batch holds."""
        coverage: SubgroupCoverage = {}
        for subgroup, mask in self._masks.items():
            if mask[indices].any():
                members = batch.take(mask[indices])
                coverage[subgroup] = {
                    criterion: calculator.copy().update(members)
                    for criterion, calculator in self._calculators.items()
                }
        return coverage


def merge_coverage(total: SubgroupCoverage, part: SubgroupCoverage) -> None:
    """Add `part` to `total`."""
    for subgroup, calculators in part.items():
        merged = total.setdefault(subgroup, {})
        for criterion, calculator in calculators.items():
            if criterion in merged:
                merged[criterion].merge(calculator)
            else:
                merged[criterion] = calculator.copy()


class BatchResult(NamedTuple):
    y_pred: Array
    embeddings: Array
    coverage: SubgroupCoverage


@dataclass
class Outcome:
    perturbation: str
    severity: int
    y_pred: list[int] = field(default_factory=list)
    coverage: SubgroupCoverage = field(default_factory=dict)
    status: Status = "complete"
    alpha_share: float = 1.0  # of its intervals' 5 %, where it was analysed several times

    @property
    def indices(self) -> Array:
        """Of the samples that were run."""
        return np.flatnonzero(np.array(self.y_pred) != SKIPPED)

    def record(self, indices: Array, result: BatchResult) -> None:
        """Fill in samples that were skipped so far."""
        for index, prediction in zip(indices.tolist(), result.y_pred.tolist(), strict=True):
            self.y_pred[index] = prediction
        merge_coverage(self.coverage, result.coverage)

    def extend(self, y_pred: list[int], coverage: SubgroupCoverage) -> None:
        """Append the next samples."""
        self.y_pred += y_pred
        merge_coverage(self.coverage, coverage)


def concatenate_outcomes(parts: Iterable[Outcome]) -> list[Outcome]:
    """Join one perturbation's outcomes on consecutive samples, into one for each severity."""
    by_severity: dict[int, Outcome] = {}
    for part in parts:
        total = by_severity.setdefault(part.severity, Outcome(part.perturbation, part.severity))
        total.extend(part.y_pred, part.coverage)
    return list(by_severity.values())


_SCALAR_FIELDS = ("perturbation", "severity", "status", "alpha_share")


def save_outcomes(path: Path, outcomes: Sequence[Outcome]) -> None:
    arrays: dict[str, Any] = {}
    for name in _SCALAR_FIELDS:
        arrays[name] = [getattr(outcome, name) for outcome in outcomes]
    for set_index, outcome in enumerate(outcomes):
        arrays[f"predicted {set_index}"] = outcome.y_pred
        arrays[f"subgroups {set_index}"] = np.array(list(outcome.coverage), dtype=str)
        for subgroup_index, calculators in enumerate(outcome.coverage.values()):
            for criterion, calculator in calculators.items():
                arrays[f"{criterion} {set_index} {subgroup_index}"] = calculator.state
    np.savez_compressed(path, **arrays)


class Calculators(NamedTuple):
    """Calculators that have seen no data yet, and the neurons that they are for."""

    by_criterion: dict[str, Calculator]
    layout: Layout


def load_outcomes(
    paths: Iterable[Path], calculators: Calculators | None = None
) -> Iterator[Outcome]:
    """One at a time, since coverage by element is large. With no calculators, just predictions."""
    for path in paths:
        with np.load(path) as file:
            scalars = {name: file[name].tolist() for name in _SCALAR_FIELDS}
            for set_index in range(len(scalars["severity"])):
                yield Outcome(
                    y_pred=file[f"predicted {set_index}"].tolist(),
                    coverage=_read_coverage(file, set_index, calculators) if calculators else {},
                    **{name: values[set_index] for name, values in scalars.items()},
                )


def _read_coverage(
    file: Mapping[str, Array], set_index: int, calculators: Calculators
) -> SubgroupCoverage:
    coverage: SubgroupCoverage = {}
    for subgroup_index, subgroup in enumerate(file[f"subgroups {set_index}"].tolist()):
        coverage[subgroup] = {}
        for criterion, calculator in calculators.by_criterion.items():
            state = file[f"{criterion} {set_index} {subgroup_index}"]
            coverage[subgroup][criterion] = calculator.copy().add(state, calculators.layout)
    return coverage
