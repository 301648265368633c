"""Which of the reference's samples are perturbed, and how a shift test sees them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_rows
from faultline.errors import FaultlineError
from faultline.models.image_input import ImageInput
from faultline.models.model_input import load_sample
from faultline.models.spec import Input
from faultline.stages.robustness.outcomes import sample_seed
from faultline.stats.sampling import derive_seed


@dataclass(frozen=True)
class Selection:
    positions: Array  # in the whole dataset
    samples: Samples
    truth: Array
    ids: Array
    seeds: list[int]

    def subgroups(self) -> dict[str, Array]:
        return dict(subgroup_rows(self.samples.subgroups, len(self.samples)))


def select(samples: Samples, truth: Array, most: int, seed: int) -> Selection:
    """Up to `most` labelled samples, at random and in the table's order."""
    labelled = np.flatnonzero(truth >= 0)
    if not len(labelled):
        raise FaultlineError(f"{samples.table}: no row has a label. Robustness tests need some.")
    rng = np.random.default_rng(derive_seed(seed, "robustness"))
    chosen = np.sort(rng.permutation(labelled)[:most])
    seeds = [sample_seed(seed, position) for position in chosen.tolist()]
    return Selection(
        chosen, samples.take(chosen.tolist()), truth[chosen], samples.id_codes()[chosen], seeds
    )


def load_original(model_input: Input, samples: Samples, index: int) -> Any:
    """A sample as it is perturbed: at the model's size or rate, and a grey image still grey."""
    sample = load_sample(model_input, samples, index)
    if not isinstance(model_input, ImageInput):
        return sample
    if (sample == sample[..., :1]).all():
        sample = sample[..., 0]
    whole = sample.astype(np.uint8)
    return whole if (whole == sample).all() else np.clip(sample / np.float32(255), 0, 1)
