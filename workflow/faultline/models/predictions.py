"""A dataset's cached scores, joined with its labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples, load_samples
from faultline.models.decision import Decision
from faultline.models.spec import load_spec


@dataclass(frozen=True)
class Predictions:
    samples: Samples
    truth: Array
    logits: Array
    ids: Array


def load_predictions(decision: Decision, spec: Path, samples: Path, scores: Path) -> Predictions:
    model, data = load_spec(spec), load_samples(samples)
    decision.check(model)
    logits = decision.logits(np.load(scores), model.scores)
    return Predictions(data, decision.truth(data), logits, data.id_codes())
