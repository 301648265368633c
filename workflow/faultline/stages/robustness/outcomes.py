"""What a model did on one set of samples, clean or perturbed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from faultline.core.arrays import Array
from faultline.core.seeds import derive_seed
from faultline.stages.robustness.activations import Layout, Neurons
from faultline.stages.robustness.calculators import Calculator

CLEAN, ALL = "clean", "all"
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


def save_outcomes(path: Path, outcomes: Sequence[Outcome]) -> None:
    arrays: dict[str, Any] = {
        "perturbation": outcomes[0].perturbation,
        "severities": [outcome.severity for outcome in outcomes],
        "subgroups": np.array(list(outcomes[0].tally), dtype=str),
    }
    for outcome in outcomes:
        arrays[f"predicted {outcome.severity}"] = outcome.predicted
        for index, calculators in enumerate(outcome.tally.values()):
            arrays |= {f"{n} {outcome.severity} {index}": c.state for n, c in calculators.items()}
    np.savez_compressed(path, **arrays)


def load_outcomes(
    paths: Iterable[Path], blank: Mapping[str, Calculator], layout: Layout | None = None
) -> Iterable[Outcome]:
    """One at a time, since coverage by element is large. With no calculators, just predictions."""
    for path in paths:
        with np.load(path) as file:
            for severity in file["severities"].tolist():
                tally = {
                    subgroup: {
                        name: one.copy().add(file[f"{name} {severity} {index}"], layout)
                        for name, one in blank.items()
                        if layout
                    }
                    for index, subgroup in enumerate(file["subgroups"].tolist())
                }
                predicted = file[f"predicted {severity}"].tolist()
                yield Outcome(str(file["perturbation"]), severity, predicted, tally)
