from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.stages.regions.composition import virtual_images
from faultline.stages.regions.examples import MAP_STEPS, SHEET_WEIGHTS, choose_examples, point_table
from faultline.stages.regions.grids import lattice
from faultline.stages.regions.scoring import TripletScorer
from faultline.stages.regions.stored import load_drawn


def map_regions(
    decision: Decision,
    spec: Path,
    sources: Path,
    drawn: Path,
    shares: Path,
    maps: TableFile,
    sheet: TableFile,
    pictures: Path,
    threads: int,
) -> None:
    triplets = load_drawn(drawn)
    matrix = np.load(shares)
    scorer = TripletScorer(load_spec(spec), decision, load_samples(sources))
    numbers = np.flatnonzero(~np.isnan(matrix[:, 0])).tolist()
    examples = {numbers[at]: kind for at, kind in choose_examples(triplets.scored(matrix)).items()}

    def points(triplet: int, weights: Array) -> pd.DataFrame:
        own = triplets.truth[triplet][0]
        logits = scorer.logits(triplets.indices[triplet], weights)
        about = {
            "triplet": triplet,
            "group": triplets.groups[triplets.group_of[triplet]].name,
            "true_class": triplets.classes[own],
            "example": examples[triplet],
            "share": matrix[triplet, own],
        }
        table = point_table(weights, logits, own, triplets.classes)
        return pd.DataFrame(about, index=table.index).join(table)

    grid = lattice(MAP_STEPS)
    maps.write(pd.concat(ordered_map(lambda t: points(t, grid), list(examples), threads)))
    sheet.write(pd.concat(points(triplet, SHEET_WEIGHTS) for triplet in examples))
    mixed = [virtual_images(scorer.pixels(triplets.indices[t]), SHEET_WEIGHTS) for t in examples]
    np.save(pictures, np.round(mixed).astype(np.uint8))
