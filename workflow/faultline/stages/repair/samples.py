"""The samples that a repair is fitted and evaluated on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.cells import fold
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.data.samples import Samples
from faultline.models.predictions import Predictions

# The dataset of the samples that the stage `shortcuts` edited. No user's dataset has a space.
EDITED = "samples with a shortcut changed"


@dataclass(frozen=True)
class RepairSamples:
    """Samples of several datasets together, the reference's first. Arrays have a row a sample."""

    datasets: Array  # names
    positions: Array  # within the dataset. An edited sample has its original's
    ids: Array
    y_true: Array
    weights: Array  # how many samples each stands for
    logits: Array  # (n_samples, n_classes), with no threshold applied
    embeddings: Array | None  # None where only the scores can be corrected
    cut: float = 0.0  # the threshold, as log-odds

    @staticmethod
    def of(
        name: str, task: Predictions, embeddings: Array | None, indices: Array, weights: Array
    ) -> "RepairSamples":
        """Take some samples of one dataset. `embeddings` and `weights` cover the whole of it."""
        return RepairSamples(
            datasets=np.full(len(indices), name, object),
            positions=indices,
            ids=_global_ids(name, task.samples, indices),
            y_true=task.truth[indices],
            weights=weights[indices],
            logits=task.logits[indices] + _threshold_offset(len(task.classes), task.cut),
            embeddings=None if embeddings is None else np.asarray(embeddings[indices], np.float32),
            cut=task.cut,
        )

    @staticmethod
    def joined(parts: list["RepairSamples"]) -> "RepairSamples":
        """Concatenate them, and turn the ids into numbers."""
        id_codes, _ = pd.factorize(np.concatenate([part.ids for part in parts]))
        embeddings = [part.embeddings for part in parts if part.embeddings is not None]
        return RepairSamples(
            datasets=np.concatenate([part.datasets for part in parts]),
            positions=np.concatenate([part.positions for part in parts]),
            ids=id_codes,
            y_true=np.concatenate([part.y_true for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            logits=np.concatenate([part.logits for part in parts]),
            embeddings=np.concatenate(embeddings) if embeddings else None,
            cut=parts[0].cut,
        )

    @property
    def n_samples(self) -> int:
        return len(self.y_true)

    @property
    def n_classes(self) -> int:
        return self.logits.shape[1]

    @property
    def names(self) -> list[str]:
        """Of its datasets, in order."""
        return list(pd.unique(self.datasets))

    @property
    def reference(self) -> str:
        return self.datasets[0]

    @property
    def offset(self) -> Array:
        """What the threshold takes from each class's logit."""
        return _threshold_offset(self.n_classes, self.cut)

    def take(self, selection: Array) -> "RepairSamples":
        """By indices or by a mask."""
        return RepairSamples(
            datasets=self.datasets[selection],
            positions=self.positions[selection],
            ids=self.ids[selection],
            y_true=self.y_true[selection],
            weights=self.weights[selection],
            logits=self.logits[selection],
            embeddings=None if self.embeddings is None else self.embeddings[selection],
            cut=self.cut,
        )

    def changed(self, positions: Array, logits: Array, embeddings: Array) -> "RepairSamples":
        """The samples that `shortcuts` made by editing those at these positions of this dataset.

        A shortcut says nothing of the truth, so each keeps its original's label. One whose original
        is not here is left out.
        """
        has_original = np.isin(positions, self.positions)
        originals = self.take(np.searchsorted(self.positions, positions[has_original]))
        return replace(
            originals,
            datasets=np.full(originals.n_samples, EDITED, object),
            logits=logits[has_original] + self.offset,
            embeddings=None if self.embeddings is None else embeddings[has_original],
        )

    def count_ids(self, mask: Array) -> int:
        return len(np.unique(self.ids[mask]))

    def predict(self, logits: Array) -> Array:
        """The classes that these logits give at the model's threshold."""
        return (logits - self.offset).argmax(axis=1)


def _threshold_offset(n_classes: int, cut: float) -> Array:
    return np.append(np.zeros(n_classes - 1), cut)


def _global_ids(dataset: str, samples: Samples, indices: Array) -> Array:
    """Ids that hold across datasets, so that a patient or a file in two stays on one side."""
    contents = samples.contents or samples.sources
    copies_are_one = kind_of_dataset(samples) is not ROWS  # a table's equal rows recur by chance

    def id_at(index: int) -> str:
        if samples.ids and samples.ids[index]:
            return f"id {fold(samples.ids[index])}"
        if copies_are_one and contents[index]:
            return contents[index]
        return f"{dataset} {index}"

    return np.array([id_at(index) for index in indices.tolist()], object)
