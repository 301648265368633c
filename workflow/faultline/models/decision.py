"""From a model's raw scores to classes, for binary, multi-class and multi-label models."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Scores
from faultline.data.labels import class_indices, is_unused
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, suggestion
from faultline.models.logits import log_scale
from faultline.models.spec import ModelSpec

_TIE = 1e-7  # so that rounding does not lift a probability that equals the threshold above it


@dataclass(frozen=True)
class Decision:
    outputs: list[str]  # the config's `classes`
    threshold: float = 0.5
    multi_label: bool | None = None
    target: str | None = None
    chosen: Path | None = None  # in place of `threshold`: the file of each output's log-odds
    logged: bool = False

    def __post_init__(self) -> None:
        if self.target and self.target not in self.outputs:
            remedy = suggestion(self.target, self.outputs)
            raise FaultlineError(f"The `target` {self.target!r} is not in `classes`. {remedy}")

    @property
    def classes(self) -> list[str]:
        return [f"not {self.target}", self.target] if self.target else self.outputs

    def tasks(self) -> list["Decision"]:
        """One for each class of a multi-label model that has no target. Otherwise just itself."""
        if self.multi_label and not self.target:
            return [replace(self, target=name) for name in self.outputs if not is_unused(name)]
        return [self]

    def before_choice(self) -> "Decision":
        """At the default threshold, if its own is still to be chosen from data."""
        return replace(self, chosen=None)

    def files(self) -> list[str]:
        """For a rule that applies it to declare as inputs."""
        return [str(self.chosen)] if self.chosen else []

    @cached_property
    def cut(self) -> float:
        """The log-odds above which the positive class is predicted."""
        if not self.chosen:
            return math.log(self.threshold / (1 - self.threshold)) + _TIE * (self.threshold != 0.5)
        cut = json.loads(self.chosen.read_bytes())[self.classes[-1]]
        if isinstance(cut, str):
            raise FaultlineError(cut)
        return cut

    def check(self, spec: ModelSpec) -> None:
        """Refuse settings that do not fit the model."""
        try:
            self._check(spec.width, spec.independent)
        except FaultlineError as error:
            raise FaultlineError(f"{spec.path}: {error}") from error

    def _check(self, width: int, independent: bool) -> None:
        if len(self.outputs) != max(width, 2):
            raise FaultlineError(
                f"`classes` has {len(self.outputs)} names, but the model gives {width} score(s). "
                f"List {max(width, 2)} classes, in output order."
            )
        if independent and self.multi_label is None:
            raise FaultlineError(
                "its probabilities do not sum to 1. Set `multi_label` to true, or to false to "
                "take the highest."
            )
        if self.multi_label and width == 1:
            raise FaultlineError("it gives one score, so it is binary. Remove `multi_label`.")
        if self.threshold != 0.5 and len(self.classes) > 2 and not self.multi_label:
            raise FaultlineError("`threshold` is for binary and multi-label models. Remove it.")

    def logits(self, scores: Array, kind: Scores) -> Array:
        """(samples, classes) on the log scale, shifted so that the highest is the prediction."""
        if self.target:
            scores = scores[:, [self.outputs.index(self.target)]]
        scores = np.asarray(scores, dtype=np.float64)
        if scores.shape[1] == 1:
            other = 1 - scores if kind == "probabilities" else np.zeros_like(scores)
            scores = np.hstack([other, scores])
        # float32 cannot tell 1 − p from 0 below about 1e-7; both classes get the same floor.
        floor = 1e-8 if scores.shape[1] == 2 and not self.logged else 1e-38
        scores = log_scale(scores, kind, floor)
        if scores.shape[1] == 2:
            scores = scores - [0, self.cut]
        return scores

    def truth(self, samples: Samples) -> Array:
        """Each sample's position in `classes`, or UNLABELLED."""
        return class_indices(samples, self.outputs, self.target)
