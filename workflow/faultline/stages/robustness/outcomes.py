"""What a model did on one set of samples, clean or perturbed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from faultline.arrays import Array
from faultline.stages.robustness.activations import Layout, Neurons
from faultline.stages.robustness.calculators import Calculator
from faultline.stats.sampling import derive_seed

CLEAN, ALL = "clean", "all"
SKIPPED = -1  # in place of a prediction
# Run on all samples; stopped with its verdict clear, or still open; or left out.
Status = Literal["complete", "decided", "open", "not_run"]
Tally = dict[str, dict[str, Calculator]]  # by subgroup, then criterion


def sample_seed(seed: int, position: int) -> int:
    """Short enough for a spreadsheet to keep every digit."""
    return derive_seed(seed, "sample", position) % 10**12


def tally_of(
    batch: Neurons, members: Mapping[str, Array], blank: Mapping[str, Calculator]
) -> Tally:
    """`members` flags, for each subgroup, the samples of the batch that are in it."""
    return {
        subgroup: {name: one.copy().update(batch.take(flags)) for name, one in blank.items()}
        for subgroup, flags in members.items()
        if flags.any()
    }


def merge_into(total: Tally, part: Tally) -> Tally:
    for subgroup, calculators in part.items():
        own = total.setdefault(subgroup, {})
        for name, one in calculators.items():
            own[name] = own[name].merge(one) if name in own else one.copy()
    return total


@dataclass
class Outcome:
    perturbation: str
    severity: int
    predicted: list[int] = field(default_factory=list)
    tally: Tally = field(default_factory=dict)
    status: Status = "complete"
    error_share: float = 1.0  # of its intervals' 5 %, where it was looked at several times

    @property
    def rows(self) -> Array:
        """The samples that were run."""
        return np.flatnonzero(np.array(self.predicted) != SKIPPED)

    def record(self, rows: Array, predicted: Array, tally: Tally) -> None:
        for row, said in zip(rows.tolist(), predicted.tolist(), strict=True):
            self.predicted[row] = said
        merge_into(self.tally, tally)


_ABOUT = ("perturbation", "severity", "status", "error_share")


def save_outcomes(path: Path, outcomes: Sequence[Outcome]) -> None:
    arrays: dict[str, Any] = {key: [getattr(one, key) for one in outcomes] for key in _ABOUT}
    for place, outcome in enumerate(outcomes):
        arrays[f"predicted {place}"] = outcome.predicted
        arrays[f"subgroups {place}"] = np.array(list(outcome.tally), dtype=str)
        for index, calculators in enumerate(outcome.tally.values()):
            arrays |= {f"{n} {place} {index}": c.state for n, c in calculators.items()}
    np.savez_compressed(path, **arrays)


def load_outcomes(
    paths: Iterable[Path], blank: Mapping[str, Calculator], layout: Layout | None = None
) -> Iterable[Outcome]:
    """One at a time, since coverage by element is large. With no calculators, just predictions."""
    for path in paths:
        with np.load(path) as file:
            about = zip(*(file[key].tolist() for key in _ABOUT), strict=True)
            for place, (perturbation, severity, *stopping) in enumerate(about):
                tally = {
                    subgroup: {
                        name: one.copy().add(file[f"{name} {place} {index}"], layout)
                        for name, one in blank.items()
                        if layout
                    }
                    for index, subgroup in enumerate(file[f"subgroups {place}"].tolist())
                }
                predicted = file[f"predicted {place}"].tolist()
                yield Outcome(perturbation, severity, predicted, tally, *stopping)
