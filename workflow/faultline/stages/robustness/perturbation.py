"""Perturbators applied to a sample: seeded, chained, and with a probability."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from faultline.data.texts import edit_texts
from faultline.errors import FaultlineError, suggestion
from faultline.stages.robustness.forms import is_empty, kind_of, restored, working_copy
from faultline.stages.robustness.perturbators import PERTURBATORS, Perturbator
from faultline.stats.sampling import derive_seed

Sample = TypeVar("Sample")


@dataclass(frozen=True)
class Perturbation:
    """A chain of named perturbators, each applied with `probability`. It is a perturbator too."""

    steps: tuple[tuple[str, Perturbator], ...]
    probability: float = 1.0

    def apply(self, sample: Sample, severities: Sequence[int], seed: int) -> Sample:
        seen: Counter[str] = Counter()
        for (name, function), severity in zip(self.steps, severities, strict=True):
            seen[name] += 1
            # A stream per step, so that a step draws the same in any chain and at any severity.
            rng = np.random.default_rng(derive_seed(seed, name, seen[name]))
            if not severity or is_empty(sample) or rng.random() >= self.probability:
                continue
            if isinstance(function, Perturbation):
                sample = function.apply(sample, [severity] * len(function.steps), seed)
                continue
            step = partial(_perturbed, name=name, function=function, severity=severity, rng=rng)
            sample = (
                cast(Sample, edit_texts(sample, step)) if isinstance(sample, str) else step(sample)
            )
        return sample

    def __call__(self, sample: Sample, severity: int, seed: Any) -> Sample:
        return self.apply(sample, [severity] * len(self.steps), seed)


def _perturbed(
    sample: Any, name: str, function: Perturbator, severity: int, rng: np.random.Generator
) -> Any:
    copy = working_copy(sample)
    try:
        return restored(function(copy, severity, rng), sample)
    except Exception as error:  # users' own code can raise anything
        cause = error if isinstance(error, FaultlineError) else repr(error)
        raise FaultlineError(
            f"The perturbator {name!r} failed at severity {severity}: {cause}."
        ) from error


def perturbation_of(
    given: str | Perturbator | Sequence[str | Perturbator], kind: str, probability: float = 1.0
) -> Perturbation:
    known, steps = PERTURBATORS[kind], []
    for step in [given] if isinstance(given, str) or callable(given) else given:
        if not isinstance(step, str):  # a partial goes by the name of its function
            steps.append((getattr(getattr(step, "func", step), "__name__", "custom"), step))
        elif step in known:
            steps.append((step, known[step]))
        else:
            raise FaultlineError(
                f"There is no {kind} perturbator {step!r}. {suggestion(step, known, 30)}"
            )
    return Perturbation(tuple(steps), probability)


def perturb(
    sample: Sample,
    perturbation: str | Perturbator | Sequence[str | Perturbator],
    severity: int | Sequence[int],
    seed: int = 0,
    *,
    probability: float = 1.0,
) -> Sample:
    """A changed copy of `sample`, of the same shape and type. Severity 0 changes nothing.

    A sample is an image (height, width[, 1 or 3]) of uint8, uint16 or floats from 0 to 1; a
    `Sound`; a text; or a DataFrame. `perturbation` is a name, a function
    `(sample, severity, rng)`, or a list of them to chain, with one severity or one each.

    >>> perturb(np.array([[0, 255]], dtype=np.uint8), "flip", 1)
    array([[255,   0]], dtype=uint8)
    """
    chain = perturbation_of(perturbation, kind_of(sample), probability)
    severities = [severity] * len(chain.steps) if np.isscalar(severity) else severity
    assert isinstance(severities, Sequence | np.ndarray)
    if len(severities) != len(chain.steps) or any(s not in range(6) for s in severities):
        raise FaultlineError(f"severity is {severity}. Give 0 to 5: one, or one for each step.")
    if not 0 <= probability <= 1:
        raise FaultlineError(f"probability is {probability}. It must lie from 0 to 1.")
    return chain.apply(sample, [int(s) for s in np.array(severities)], seed)
