"""From a model's raw scores to classes, for binary, multi-class and multi-label models."""

from dataclasses import dataclass

import numpy as np

from faultline.core.arrays import Array
from faultline.core.config.models import Scores
from faultline.core.data.labels import class_indices
from faultline.core.data.samples import Samples
from faultline.core.errors import FaultlineError, suggestion
from faultline.core.models.spec import ModelSpec


@dataclass(frozen=True)
class Decision:
    outputs: list[str]  # the config's `classes`
    threshold: float = 0.5
    multi_label: bool | None = None
    target: str | None = None

    def __post_init__(self) -> None:
        if self.target and self.target not in self.outputs:
            remedy = suggestion(self.target, self.outputs)
            raise FaultlineError(f"The `target` {self.target!r} is not in `classes`. {remedy}")

    @property
    def classes(self) -> list[str]:
        return [f"not {self.target}", self.target] if self.target else self.outputs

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
        if self.target and width == 1:
            raise FaultlineError("it gives one score, so it is binary. Remove `multi_label`.")
        if self.threshold != 0.5 and len(self.classes) > 2:
            raise FaultlineError("`threshold` is for binary and multi-label models. Remove it.")

    def logits(self, scores: Array, kind: Scores) -> Array:
        """(samples, classes) on the log scale, shifted so that the highest is the prediction."""
        scores = np.asarray(scores, dtype=np.float64)
        if self.target:
            scores = scores[:, [self.outputs.index(self.target)]]
        if kind == "probabilities":
            if scores.shape[1] == 1:
                scores = np.hstack([1 - scores, scores])
            # float32 cannot tell 1 − p from 0 below about 1e-7; both classes get the same floor.
            floor = 1e-8 if scores.shape[1] == 2 else 1e-38
            scores = np.log(np.maximum(scores, 0) + floor)
        elif scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        if scores.shape[1] == 2:
            scores = scores - [0, np.log(self.threshold / (1 - self.threshold))]
        return scores

    def truth(self, samples: Samples) -> Array:
        """Each sample's position in `classes`, or UNLABELLED."""
        return class_indices(samples, self.outputs, self.target)
