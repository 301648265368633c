"""What the robustness jobs share: the chosen samples, their perturbations, and the bounds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faultline import limits
from faultline.data.samples import load_samples
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.spec import ModelSpec
from faultline.stages.robustness.activations import Bounds, Layout, Neurons
from faultline.stages.robustness.calculators import CALCULATORS, Calculator, calculator
from faultline.stages.robustness.config import Criteria, Custom
from faultline.stages.robustness.custom import configured
from faultline.stages.robustness.outcomes import CLEAN
from faultline.stages.robustness.perturbation import Perturbation
from faultline.stages.robustness.selection import Selection, select


@dataclass(frozen=True)
class Choice:
    decision: Decision
    most: int
    seed: int

    def select(self, samples: Path) -> Selection:
        data = load_samples(samples)
        return select(data, self.decision.truth(data), self.most, self.seed)


@dataclass(frozen=True)
class Recipe:
    names: list[str]
    custom: dict[str, Custom]
    recordings: dict[str, str]

    def build(self, spec: ModelSpec) -> dict[str, Perturbation]:
        about = spec.input, self.custom, self.recordings
        return {n: Perturbation(()) if n == CLEAN else configured(n, *about) for n in self.names}


def perturbed(
    chain: Perturbation, original: Any, severity: int, chosen: Selection, index: int
) -> Any:
    try:
        return chain(original, severity, chosen.seeds[index])
    except FaultlineError as error:
        raise FaultlineError(f"{chosen.samples.place(index)}: {error}") from error


def check_cells(layout: Layout, criteria: Criteria, subgroups: int, sets: int) -> None:
    """`sets` are those whose coverage a job holds at once."""
    if sum(layout.widths) * (5 + criteria.kmnc) * subgroups * sets > limits.COVERAGE_CELLS:
        raise FaultlineError(
            f"Coverage of {sum(layout.widths):,} neurons in {subgroups:,} subgroups is over the "
            "limit. Use `coverage.unit: channel`, or fewer layers, sections or subgroups."
        )


def load_calculators(bounds: Path, criteria: Criteria) -> tuple[dict[str, Calculator], Layout]:
    """All six, still blank."""
    with np.load(bounds) as file:
        layout = Layout(file["unit"].item(), tuple(file["widths"].tolist()))
        known = Bounds(margin=criteria.margin).update(Neurons(file["extremes"], layout))
    settings: dict[str, Any] = {"nc": {"t": criteria.nc}}
    settings |= {name: {"k": getattr(criteria, name)} for name in ("kmnc", "tknc", "tknp")}
    return {name: calculator(name, known, **settings.get(name, {})) for name in CALCULATORS}, layout
