from pathlib import Path

import numpy as np

from faultline.config.regions import Grid
from faultline.data.results import write_result
from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.regions.budget import virtual_image_count
from faultline.regions.scoring import TripletScorer
from faultline.regions.stored import MANY_CLASSES, load_drawn


def score_regions(
    grid: Grid,
    decision: Decision,
    spec: Path,
    sources: Path,
    drawn: Path,
    shares: Path,
    table: Path,
    threads: int,
) -> None:
    triplets = load_drawn(drawn)
    virtual_image_count(len(triplets.indices), grid, len(triplets.classes))
    scorer = TripletScorer(load_spec(spec), decision, load_samples(sources))
    found = list(
        ordered_map(lambda rows: scorer.composition(rows, grid), triplets.indices, threads)
    )
    matrix = np.array([one.shares for one in found])
    np.save(shares, matrix)

    triplet, index = np.nonzero((matrix > 0) | (matrix.shape[1] <= MANY_CLASSES))
    rows = triplets.table().iloc[triplet]
    rows["class"] = np.array(triplets.classes, dtype=object)[index]
    rows["share"] = matrix[triplet, index]
    rows["model_calls"] = np.array([one.model_calls for one in found])[triplet]
    write_result(rows, table)
