"""A dataset's cached scores, joined with its labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faultline.core.arrays import Array
from faultline.core.data.samples import Samples, load_samples
from faultline.core.models.decision import Decision
from faultline.core.models.spec import load_spec


@dataclass(frozen=True)
class Predictions:
    samples: Samples
    truth: Array
    logits: Array
    ids: Array
    classes: list[str]


def load_predictions(decision: Decision, spec: Path, samples: Path, scores: Path) -> Predictions:
    model, data = load_spec(spec), load_samples(samples)
    decision.check(model)
    logits = decision.logits(np.load(scores), model.scores)
    return Predictions(data, decision.truth(data), logits, data.id_codes(), decision.classes)


@dataclass(frozen=True)
class Evaluated:
    """Where a model's predictions on some datasets lie, as a job gets them."""

    decision: Decision | None  # None where the model runs on none of them
    spec: Path
    files: dict[str, tuple[Path, Path]]  # by dataset: its samples and its scores

    def load(self, dataset: str) -> Predictions:
        assert self.decision
        return load_predictions(self.decision, self.spec, *self.files[dataset])

    def items(self) -> Iterator[tuple[str, Predictions]]:
        """One at a time, since the scores of many classes are large."""
        return ((name, self.load(name)) for name in self.files)

    def paths(self) -> list[str]:
        """For the rule to declare as its inputs."""
        pairs = self.files.values()
        return [str(path) for pair in pairs for path in pair] + [str(self.spec)] * bool(pairs)
