"""The job that scores each candidate's samples by their distance from the reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.auditing.tables import TableFile, stacked
from faultline.data.samples import Samples, load_samples
from faultline.data.stored_embeddings import check_dimensions
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import PredictionFiles
from faultline.parallel import batches
from faultline.stages.outliers.stage import FALSE_DISCOVERIES
from faultline.stats.multiple_testing import discoveries
from faultline.stats.novelty import MIN_GROUPS, Excess, NoveltyDetector
from faultline.stats.sampling import subsample

_MAX_SEARCHED = 50_000
_BATCH_SIZE = 5000


@dataclass(frozen=True)
class Search:
    """The arrays have an entry for each sample that was searched, the strangest first."""

    positions: Array
    scores: Array
    p_values: Array
    is_outlier: Array
    excess: Excess
    clear: bool

    @property
    def excess_positions(self) -> Array:
        """As many of the strangest as there are too many."""
        return self.positions[: round(max(self.excess.excess.value, 0) * len(self.positions))]


@dataclass(frozen=True, kw_only=True)
class ShareRow:
    candidate: str
    searched: int
    excess: Excess
    clear: bool
    named: int
    labelled: int  # of the excess, on which the accuracy is measured
    accuracy: float
    reference_accuracy: float


def find_strangest(
    detector: NoveltyDetector, embeddings: Array, groups: Array, level: float
) -> Search:
    """No sample is named unless the candidate as a whole clearly has too many that lie far out."""
    positions = subsample(np.arange(len(groups)), _MAX_SEARCHED, np.random.default_rng(0))
    parts = batches(len(positions), _BATCH_SIZE)
    scores = np.concatenate([detector.scores(embeddings[positions[part]]) for part in parts])
    excess = detector.excess(scores, groups[positions])
    is_clear = excess.is_clear(level)
    order = np.argsort(-scores, kind="stable")
    p_values = detector.p_values(scores[order])
    is_outlier = discoveries(p_values, FALSE_DISCOVERIES) & is_clear
    return Search(positions[order], scores[order], p_values, is_outlier, excess, is_clear)


def _hits(prediction_files: PredictionFiles, dataset: str, positions: Array | slice) -> Array:
    """Whether the model is right, on those of these samples that have a label and a prediction."""
    if dataset not in prediction_files.files:
        return np.empty(0, bool)
    outcomes = Outcomes.of(prediction_files.load(dataset))
    return outcomes.right[positions][outcomes.labelled[positions]]


def _accuracy(hits: Array) -> float:
    return hits.mean() if len(hits) else np.nan


def _listing(samples: Samples, found: Search) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "row": np.array(samples.rows)[found.positions],
            "score": found.scores,
            "p_value": found.p_values,
            "outlier": found.is_outlier,
        }
    )


def find_outliers(
    prediction_files: PredictionFiles,
    datasets: list[str],
    embedding: str,
    samples: list[Path],
    embeddings: list[Path],
    outliers: TableFile,
    shares: TableFile,
) -> None:
    """The reference comes first."""
    reference = load_samples(samples[0])
    if reference.count_ids() < MIN_GROUPS or len(datasets) < 2:
        outliers.write([])
        shares.write([])
        return
    x = np.load(embeddings[0], mmap_mode="r")
    detector = NoveltyDetector(x, reference.id_codes(), is_tabular=embedding == "features")
    reference_accuracy = _accuracy(_hits(prediction_files, datasets[0], slice(None)))
    level = FAMILY_LEVEL / len(datasets[1:])
    listings = {}
    rows = []
    for name, samples_file, path in zip(datasets[1:], samples[1:], embeddings[1:], strict=True):
        candidate = load_samples(samples_file)
        check_dimensions(reference, candidate)
        found = find_strangest(detector, np.load(path, mmap_mode="r"), candidate.id_codes(), level)
        hits = _hits(prediction_files, name, found.excess_positions)
        listings[name] = _listing(candidate, found)
        rows.append(
            ShareRow(
                candidate=name,
                searched=len(found.positions),
                excess=found.excess,
                clear=found.clear,
                named=found.is_outlier.sum(),
                labelled=len(hits),
                accuracy=_accuracy(hits),
                reference_accuracy=reference_accuracy,
            )
        )
    outliers.write(
        stacked(listings, "dataset").sort_values("score", ascending=False, kind="stable")
    )
    shares.write(rows)
